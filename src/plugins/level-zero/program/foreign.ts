/** Modules and kernels that native code made. Their parameters are read from the native binary, or declared. */
import { OffloadError } from '../../../core/error.js';
import { loadKoffi } from '../../../core/koffi.js';
import type { KernelParameter } from '../../../core/parameters.js';
import { reflect } from '../../../spirv/reflect.js';
import type { Declarations } from '../../interop.js';
import type { Foreign } from '../../ownership.js';
import * as c from '../api/generated/bindings.js';
import { ze } from '../api/library.js';
import { optionally } from '../api/result.js';
import { type Handle, query, queryAddresses, queryBytes } from '../api/struct.js';
import type { LevelZeroContext } from '../context.js';
import type { LevelZeroDevice } from '../device.js';
import { adoptForeign } from '../lifetime.js';
import { type KernelFacts, LevelZeroKernel } from './kernel.js';
import { LevelZeroModule, nativeCodeOf } from './module.js';
import { type Contents, splitNativeBinary } from './native-binary.js';
import { kernelsOf } from './plan.js';

const NO_CONTENTS: Contents = { spirv: [], largeBuffers: false };

/** SPIR-V that our validator rejects is left out. */
function contentsOf(module: Handle): Contents {
  const contents = optionally(() => splitNativeBinary(nativeCodeOf(module))[0].contents) ?? NO_CONTENTS;
  return optionally(() => contents.spirv.map(reflect)) ? contents : { ...contents, spirv: [] };
}

function kernelNamesOf(module: Handle): string[] {
  const addresses = queryAddresses((count, out) => ze.zeModuleGetKernelNames(module, count, out));
  return addresses.map((address) => loadKoffi().decode.string(address));
}

function declaredFacts(name: string, parameters: readonly KernelParameter[], { largeBuffers }: Contents): KernelFacts {
  return { name, parameters, indirect: true, largeBuffers };
}

function unknownParameters(name: string): OffloadError {
  const remedy = "Declare them with the parameters option of makeProgram or makeKernel, such as ['pointer', f32]";
  return new OffloadError(
    'UNSUPPORTED',
    `The module's native binary does not tell the parameters of ${name}. ${remedy}.`,
  );
}

/** A parameter that was left out would keep whatever value it had. */
function checkCount(kernel: Handle, { name, parameters }: Pick<KernelFacts, 'name' | 'parameters'>): void {
  const { numKernelArgs } = query(c.ze_kernel_properties_t, (out) => ze.zeKernelGetProperties(kernel, out));
  if (numKernelArgs === parameters.length) return;
  const problem = `Kernel ${name} has ${numKernelArgs} parameters, and ${parameters.length} are declared`;
  throw new OffloadError('INVALID_ARGUMENT', `${problem}.`);
}

export class ForeignModule extends LevelZeroModule {
  override readonly kernelNames: readonly string[];
  override readonly signatureSources: readonly Uint8Array[];
  readonly #declarations: Declarations;

  constructor(context: LevelZeroContext, device: LevelZeroDevice, foreign: Foreign, declarations: Declarations) {
    const names = kernelNamesOf(Number(foreign.handle));
    const contents = contentsOf(Number(foreign.handle));
    // Of two kernels with one name, the first wins.
    const kernels = [
      ...Array.from(declarations, ([name, parameters]) => declaredFacts(name, parameters, contents)),
      ...(optionally(() => kernelsOf(contents)) ?? []),
    ];
    super(context, device, [{ resource: adoptForeign('module', foreign), contents, kernels }]);
    this.kernelNames = names;
    this.signatureSources = declarations.size === 0 ? contents.spirv : [];
    this.#declarations = declarations;
  }

  override kernel(name: string): LevelZeroKernel {
    if (!this.parts[0].kernels.some((facts) => facts.name === name)) throw unknownParameters(name);
    const kernel = super.kernel(name);
    if (this.#declarations.has(name)) checkCount(kernel.handle, kernel);
    return kernel;
  }
}

export function adoptKernel(
  module: LevelZeroModule,
  foreign: Foreign,
  declared: readonly KernelParameter[] | undefined,
) {
  const handle = Number(foreign.handle);
  const [name] = queryBytes((size, out) => ze.zeKernelGetName(handle, size, out))
    .toString()
    .split('\0');
  if (!module.kernelNames.includes(name)) {
    const problem = `The kernel ${name} is not of this program, which has ${module.kernelNames.join(', ') || 'none'}`;
    throw new OffloadError('INVALID_ARGUMENT', `${problem}.`);
  }
  const known = module.parts.flatMap(({ kernels }) => kernels).find((facts) => facts.name === name);
  const facts = declared ? declaredFacts(name, declared, module.parts[0].contents) : known;
  if (!facts) throw unknownParameters(name);
  if (declared) checkCount(handle, facts);
  const kernel = new LevelZeroKernel(module, handle, facts);
  // Even a kernel whose ownership is transferred keeps the arguments and group size that native code set.
  kernel.isShared = true;
  return { kernel, release: adoptForeign('kernel', foreign).release };
}
