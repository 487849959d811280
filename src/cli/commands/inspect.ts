import { OffloadError } from '../../core/error.js';
import { readableName } from '../../image/demangle.js';
import type { Image } from '../../image/image.js';
import { unpack } from '../../image/open.js';
import type { Device } from '../../runtime/api/device.js';
import { devices, selectDevice } from '../../runtime/api/discovery.js';
import { stateOfDevice } from '../../runtime/device-state.js';
import { isWrapper, listNames, variableName, visibleVariables } from '../../runtime/launch/names.js';
import { isSpirv } from '../../spirv/read.js';
import { reflect } from '../../spirv/reflect.js';
import { defineCommand } from '../command.js';
import { type Argument, argumentsOf, type KernelFacts, openImageFile, signatureText } from '../images.js';
import { readProgram, SOURCE_OPTIONS } from '../sources.js';
import { columns, formatBytes, listFlags, section } from '../text.js';

interface Contents {
  label?: string;
  format: string;
  bytes: number;
  contents?: Contents[];
}

/** Payloads may overlap, so a small file could list them without end. */
const MOST_PAYLOADS = 256;

/** Every payload, also those that no device here would choose. */
function contentsOf(bytes: Uint8Array, label?: string, budget = { left: MOST_PAYLOADS }): Contents {
  const own = { label, format: isSpirv(bytes) ? 'SPIR-V' : 'other code', bytes: bytes.length };
  try {
    const container = unpack(bytes);
    if (!container) return own;
    const parts = container.payloads.flatMap(({ label, parts }) => parts.map((part) => ({ label, part })));
    const contents = parts.flatMap(({ label, part }) => (budget.left-- > 0 ? contentsOf(part, label, budget) : []));
    return { ...own, format: container.format, contents };
  } catch (error) {
    if (error instanceof OffloadError) return { ...own, format: 'damaged container' };
    throw error;
  }
}

function contentsText({ label, format, bytes, contents = [] }: Contents): string {
  return section(`${label}: ${format}, ${formatBytes(bytes)}`, ...contents.map(contentsText));
}

function argumentData({ name, kind, type, fields, isPadding }: Argument): Argument {
  return { name, kind, type, fields: fields?.map(argumentData), isPadding };
}

/** `name` is what `program.kernel` takes, and `symbol` is given where that is not the same. */
function kernelData(kernel: KernelFacts, dropped?: number[]) {
  const { requiredGroupSize, requiredSubgroupSize } = kernel;
  const name = readableName(kernel.name);
  const symbol = name === kernel.name ? undefined : kernel.name;
  return {
    name,
    symbol,
    args: argumentsOf(kernel).map(argumentData),
    dropped,
    requiredGroupSize,
    requiredSubgroupSize,
  };
}

type KernelData = ReturnType<typeof kernelData>;

function kernelText({ name, args, dropped, requiredGroupSize, requiredSubgroupSize }: KernelData): string {
  const group = requiredGroupSize && `in groups of ${requiredGroupSize.join('x')}`;
  const subgroup = requiredSubgroupSize && `in subgroups of ${requiredSubgroupSize}`;
  const lacks = dropped && `without the unused ${dropped.length > 1 ? 'arguments' : 'argument'} ${dropped.join(', ')}`;
  return [signatureText(name, args), lacks, group, subgroup].filter(Boolean).join(' ');
}

/** SYCL's wrappers are listed apart, and kernels that have one name by their symbols. */
function kernelsText(kernels: readonly KernelData[]): string[] {
  const names = kernels.map(({ name }) => name);
  const isShared = (name: string) => names.indexOf(name) !== names.lastIndexOf(name);
  const lines = (wrappers: boolean) =>
    kernels
      .filter(({ name }) => isWrapper(name) === wrappers)
      .map((kernel) => kernelText(isShared(kernel.name) ? { ...kernel, name: kernel.symbol ?? kernel.name } : kernel))
      .join('\n');
  return [section('Kernels', lines(false) || 'none'), ...(lines(true) ? [section('Wrappers', lines(true))] : [])];
}

function moduleData({ bytes, options }: Image) {
  const { entryPoints: _, specConstants, variables, ...facts } = reflect(bytes);
  const visible = new Set(visibleVariables(variables.map(({ name }) => name)));
  return {
    ...facts,
    options,
    variables: variables.flatMap(({ name, bytes }) => (visible.has(name) ? { name: variableName(name), bytes } : [])),
    specConstants: [...specConstants]
      .sort(([a], [b]) => a - b)
      .map(([id, { name, ...rest }]) => ({ id, ...rest, name: name && readableName(name) })),
  };
}

function moduleText(module: ReturnType<typeof moduleData>): string {
  const constants = module.specConstants.map(({ id, name, type, size }) => {
    return `${id}${name ? ` (${name})` : ''}: ${type === 'bool' ? type : type + 8 * size}`;
  });
  const facts = columns([
    ['capabilities', module.capabilities.join(', ')],
    ['extensions', module.extensions.join(', ')],
    ['needs', listFlags(module.needs)],
    ['build options', module.options],
    ['constants', constants.join('\n')],
    ['variables', module.variables.map(({ name, bytes }) => `${name}: ${formatBytes(bytes)}`).join('\n')],
    [
      'imports',
      visibleVariables(module.imports)
        .map((each) => (each.startsWith('_Z') ? each : variableName(each)))
        .join('\n'),
    ],
  ]);
  return section(`SPIR-V ${module.version}`, facts);
}

/** Only a build can tell for certain. It also shows the kernels of native code. */
async function tryOn(device: Device, bytes: Uint8Array, symbols: readonly string[]) {
  const { id, name } = device;
  try {
    const program = await device.loadProgram(bytes);
    const kernels = program.kernelNames.map((each) => kernelData(program.kernel(each)));
    program.dispose();
    const lacking = symbols.filter((symbol) => !program.kernelNames.includes(symbol) && !isWrapper(symbol));
    if (lacking.length > 0)
      return { id, name, canRun: false, reason: `it runs all but ${listNames(lacking)}`, kernels };
    return { id, name, canRun: true, kernels };
  } catch (error) {
    if (error instanceof OffloadError) return { id, name, canRun: false, reason: error.message, kernels: [] };
    throw error;
  }
}

export const command = defineCommand({
  operands: ['IMAGE'],
  options: { device: { short: 'd', value: 'SELECTOR', help: 'The devices to try (default: all)' }, ...SOURCE_OPTIONS },
  details:
    "IMAGE is SPIR-V, a container that holds it, a device's native code, or a .cl or .cu file. It is built for each device.",
  async run([path], options) {
    const { bytes } = await readProgram(path, options);
    // For its error, where nothing matches.
    if (options.device !== undefined) selectDevice(options.device);
    const present = devices(options.device);
    const isNative = (code: Uint8Array) => present.some((device) => stateOfDevice(device).native.claims(code));
    const spirv = openImageFile(path, bytes, isNative).filter(({ format }) => format === 'spirv');
    const symbols = spirv.flatMap((image) => reflect(image.bytes).entryPoints.map(({ name }) => name));
    const trials = [];
    for (const device of present) trials.push(await tryOn(device, bytes, symbols));

    const container = contentsOf(bytes, path);
    const modules = spirv.map(moduleData);
    const reflected = spirv.flatMap((image) =>
      reflect(image.bytes).entryPoints.map((each) =>
        kernelData({ ...each, parameters: each.launchParameters() }, each.notes.dropped),
      ),
    );
    const kernels = spirv.length > 0 ? reflected : (trials.find(({ canRun }) => canRun)?.kernels ?? []);
    const verdicts = trials.map(({ id, name, canRun, reason }) => ({ id, name, canRun, reason }));
    const verdictRows = verdicts.map(
      ({ id, canRun, reason }) => [id, canRun ? 'can run it' : `cannot: ${reason}`] as const,
    );
    const text = [
      contentsText(container),
      ...kernelsText(kernels),
      ...modules.map(moduleText),
      section('Devices', columns(verdictRows) || 'none'),
    ].join('\n\n');
    return { data: { container, kernels, modules, devices: verdicts }, text };
  },
});
