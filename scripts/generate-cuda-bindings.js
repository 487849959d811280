// Writes src/plugins/cuda/generated/api.ts from the driver API's header.
// usage: node scripts/generate-cuda-bindings.js PATH/include/cuda.h
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const [path] = process.argv.slice(2);
if (!path) {
  console.error('usage: node scripts/generate-cuda-bindings.js PATH/include/cuda.h');
  process.exit(2);
}
const header = readFileSync(path, 'utf8').replace(/\/\*[\s\S]*?\*\/|\/\/.*/g, '');
const words = (text) => text.trim().split(/\s+/);

/** Symbols as the library exports them. Where there are several versions, it is the oldest that will do. */
const SYMBOLS = words(`
  cuInit cuDriverGetVersion cuGetErrorString
  cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute cuDeviceGetUuid_v2 cuDeviceTotalMem_v2
  cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxGetState
  cuCtxGetDevice cuCtxDestroy_v2 cuDeviceCanAccessPeer cuCtxEnablePeerAccess
  cuCtxGetCurrent cuCtxSetCurrent cuCtxPushCurrent_v2 cuCtxPopCurrent_v2
  cuMemAlloc_v2 cuMemAllocManaged cuMemHostAlloc cuMemFree_v2 cuMemFreeHost cuMemGetInfo_v2 cuPointerGetAttribute
  cuMemHostRegister_v2 cuMemHostUnregister cuMemHostGetDevicePointer_v2
  cuMemcpyAsync cuMemcpyHtoDAsync_v2 cuMemsetD8Async cuMemsetD32Async cuMemPrefetchAsync cuMemAdvise
  cuStreamCreate cuStreamDestroy_v2 cuStreamQuery cuStreamSynchronize cuStreamWaitEvent cuStreamGetCtx
  cuEventCreate cuEventDestroy_v2 cuEventRecord cuEventQuery cuEventElapsedTime
  cuLinkCreate_v2 cuLinkAddData_v2 cuLinkComplete cuLinkDestroy
  cuModuleLoadDataEx cuModuleUnload cuModuleGetFunction cuModuleGetGlobal_v2
  cuModuleGetFunctionCount cuModuleEnumerateFunctions cuFuncGetName cuFuncGetParamInfo
  cuFuncGetAttribute cuFuncSetAttribute cuOccupancyMaxPotentialBlockSize cuLaunchKernel cuLaunchKernelEx
  cuStreamBeginCapture_v2 cuStreamEndCapture cuStreamGetCaptureInfo_v2
  cuGraphInstantiateWithFlags cuGraphExecKernelNodeSetParams cuGraphLaunch cuGraphExecDestroy cuGraphDestroy`);

/** For each enumeration: our name, the prefix of its members, and those that are wanted if not all are. */
const ENUMERATIONS = {
  CUresult: ['Status', /^CUDA_(ERROR_)?/],
  CUdevice_attribute: [
    'DeviceAttribute',
    'CU_DEVICE_ATTRIBUTE_',
    `MAX_BLOCK_DIM_X MAX_BLOCK_DIM_Y MAX_BLOCK_DIM_Z
     MAX_SHARED_MEMORY_PER_BLOCK MAX_SHARED_MEMORY_PER_BLOCK_OPTIN MULTIPROCESSOR_COUNT MAX_THREADS_PER_MULTIPROCESSOR
     INTEGRATED CLOCK_RATE COMPUTE_CAPABILITY_MAJOR COMPUTE_CAPABILITY_MINOR CONCURRENT_MANAGED_ACCESS
     SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO`,
  ],
  CUfunction_attribute: [
    'FunctionAttribute',
    'CU_FUNC_ATTRIBUTE_',
    'MAX_THREADS_PER_BLOCK SHARED_SIZE_BYTES LOCAL_SIZE_BYTES MAX_DYNAMIC_SHARED_SIZE_BYTES',
  ],
  CUjitInputType: ['JitInput', 'CU_JIT_INPUT_', 'CUBIN PTX FATBINARY'],
  CUpointer_attribute: [
    'PointerAttribute',
    'CU_POINTER_ATTRIBUTE_',
    'MEMORY_TYPE IS_MANAGED DEVICE_ORDINAL RANGE_START_ADDR RANGE_SIZE',
  ],
  CUmem_advise: [
    'Advice',
    'CU_MEM_ADVISE_',
    'SET_READ_MOSTLY UNSET_READ_MOSTLY SET_PREFERRED_LOCATION UNSET_PREFERRED_LOCATION',
  ],
};

const STRUCTURES = { CUDA_KERNEL_NODE_PARAMS_v1: 'KernelNodeParameters', CUlaunchConfig: 'LaunchConfig' };

/** Macros, and members of enumerations that the plugin never looks up by name. They keep the header's names. */
const CONSTANTS = words(`
  CU_MEMHOSTALLOC_PORTABLE CU_MEMHOSTALLOC_DEVICEMAP CU_MEMORYTYPE_HOST CU_MEM_ATTACH_GLOBAL
  CU_MEMHOSTREGISTER_PORTABLE CU_MEMHOSTREGISTER_DEVICEMAP
  CU_STREAM_NON_BLOCKING CU_STREAM_CAPTURE_MODE_RELAXED CU_EVENT_DEFAULT CU_EVENT_DISABLE_TIMING
  CU_JIT_ERROR_LOG_BUFFER CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`);

const SCALARS = {
  int: { koffi: 'int', bytes: 4 },
  CUdevice: { koffi: 'int', bytes: 4 },
  'unsigned int': { koffi: 'uint', bytes: 4 },
  'unsigned char': { koffi: 'uint8', bytes: 1 },
  'unsigned long long': { koffi: 'unsigned long long', bytes: 8 },
  size_t: { koffi: 'size_t', bytes: 8 },
  CUdeviceptr: { koffi: 'uint64', bytes: 8 },
};

function find(pattern, what) {
  const match = header.match(pattern);
  if (!match) throw new Error(`${path} has no ${what}`);
  return match;
}

function typeOf(declaration) {
  if (/^const char\s*\*\s*\w+$/.test(declaration)) return { koffi: 'str', bytes: 8 };
  const name = declaration.replace(/\s*\w+$/, '');
  if (name.includes('*') || header.includes(`*${name})(`)) return { koffi: 'void *', bytes: 8 };
  if (SCALARS[name]) return SCALARS[name];
  if (new RegExp(`typedef struct \\w+ \\*${name};`).test(header)) return { koffi: 'uintptr_t', bytes: 8 };
  find(new RegExp(`typedef enum[^;]*} ${name};`), `type ${name}`);
  return SCALARS.int;
}

/** A macro gives the newest version its plain name. Older ones are declared under their own, at the end. */
function parametersOf(symbol) {
  const plain = header.match(new RegExp(`#define (\\w+)\\s+(__CUDA_API_PT\\w+\\()?${symbol}\\b`))?.[1];
  const prototypes = [...header.matchAll(new RegExp(`CUresult CUDAAPI\\s+${plain ?? symbol}\\(([^)]*)\\)`, 'g'))];
  if (prototypes.length === 0) throw new Error(`${path} has no function ${symbol}`);
  const declarations = prototypes.at(plain ? 0 : -1)[1].split(',');
  return declarations.map((each) => ({ name: each.trim().match(/\w+$/)[0], ...typeOf(each.trim()) }));
}

function enumeration([type, [name, prefix, wanted]]) {
  const [, body] = find(new RegExp(`typedef enum \\w+\\s*{([^}]*)} ${type};`), `enumeration ${type}`);
  const members = new Map();
  let next = 0;
  for (const member of body.split(',').filter((each) => each.trim())) {
    const [key, given] = member.split('=').map((part) => part.trim().replace(prefix, ''));
    const value = given === undefined ? next : (members.get(given) ?? Number(given));
    members.set(key, value);
    next = value + 1;
  }
  const lines = (wanted ? words(wanted) : [...members.keys()]).map((key) => {
    if (!Number.isInteger(members.get(key))) throw new Error(`${type} has no plain member ${key}`);
    return `  ${key}: ${members.get(key)},\n`;
  });
  return `/** ${type} */\nexport const ${name} = {\n${lines.join('')}} as const;\n`;
}

function structure([type, name]) {
  const [, body] = find(new RegExp(`typedef struct \\w+\\s*{([^}]*)} ${type};`), `structure ${type}`);
  let end = 0;
  const lines = body
    .split(';')
    .slice(0, -1)
    .map((field) => {
      const { bytes } = typeOf(field.trim());
      end = Math.ceil(end / bytes) * bytes + bytes;
      return `  ${field.match(/\w+$/)[0]}: ${end - bytes},\n`;
    });
  const bytes = Math.ceil(end / 8) * 8;
  return `/** Byte offsets in ${type}. */\nexport const ${name} = {\n${lines.join('')}  bytes: ${bytes},\n} as const;\n`;
}

function constant(name) {
  const [, value] = find(new RegExp(`\\b${name}\\s+(?:=\\s*)?(\\d\\w*)`), name);
  return `export const ${name} = ${value};\n`;
}

function signature(symbol) {
  // A launch is given addresses as numbers, which koffi passes in a third of the time that it takes for arrays.
  const typeFor = (koffi) => (koffi === 'void *' && symbol.startsWith('cuLaunchKernel') ? 'uintptr_t' : koffi);
  const parameters = parametersOf(symbol).map(({ name, koffi }) => `['${name}', '${typeFor(koffi)}']`);
  return `  ${symbol.replace(/_v\d$/, '')}: { symbol: '${symbol}', parameters: [${parameters.join(', ')}] },\n`;
}

const sections = [
  `// Generated by scripts/generate-cuda-bindings.js from cuda.h, version ${find(/#define CUDA_VERSION (\d+)/, 'version')[1]}. Do not edit.\n`,
  'export type Handle = number;\n',
  `/** Each function's symbol, and its parameters with the types that koffi gives them. Each returns a \`Status\`. */\nexport const SIGNATURES = {\n${SYMBOLS.map(signature).join('')}} as const;\n`,
  ...Object.entries(ENUMERATIONS).map(enumeration),
  ...Object.entries(STRUCTURES).map(structure),
  CONSTANTS.map(constant).join(''),
];
const folder = new URL('../src/plugins/cuda/generated/', import.meta.url);
mkdirSync(folder, { recursive: true });
writeFileSync(new URL('api.ts', folder), sections.join('\n'));
