import type { KernelParameter } from '../core/parameters.js';
import type { Signature } from '../core/signature.js';
import type { ArgumentType, ElementType, ScalarType } from '../core/types.js';
import type { Range } from '../runtime/launch/range.js';
import type { SimulatedArguments } from '../simulation/arguments.js';
import { writeKernel } from '../spirv/write/module.js';
import { callFunc, type Definition, funcEntry, takeEntries } from './definition.js';
import { argumentsOf, finishKernel, lower, lowerKernel, usedValues } from './entry-point.js';
import type { Flow } from './flow.js';
import { checkOptions, parseBody } from './options.js';
import { keepOriginal } from './original.js';
import { callables } from './outside/functions.js';
import { unlessUnset, Versions } from './outside/versions.js';
import { Watch } from './outside/watch.js';
import { refusingDeepSource } from './syntax/program.js';
import { captureCallSite } from './syntax/source.js';
import type { KernelContext, ParametersOf, ResultOf } from './typing.js';

/** The first argument of `kernel`. */
export interface KernelOptions<Args extends readonly ArgumentType[] = readonly ArgumentType[], Use = object> {
  /** Names the kernel in errors and profiles, and in a saved file. It is `'kernel'` unless given. */
  name?: string;
  /** The type of each argument of a launch. */
  args: Args;
  /** Constants, tables, functions, classes and structs for the body to find in `k`. Plain data is copied at definition. */
  use?: Use;
  /** `f32` asks for single precision. By default every number is a double, as in JavaScript. */
  real?: ScalarType<'f32' | 'f64'>;
  /**
   * `'strict'` never fuses a multiply and an add, and is the default for doubles. `'fused'` may, and is the default with
   * `real: f32`. `'fast'` also allows approximations.
   */
  math?: 'strict' | 'fused' | 'fast';
  /** `false` drops the checks on indices and on overflow. A bad index may then corrupt memory, or lose the device. */
  checked?: boolean;
}

/** The first argument of `func`. */
export interface FuncOptions<
  Args extends readonly ArgumentType[] = readonly ArgumentType[],
  Returns extends ElementType | undefined = ElementType | undefined,
  Use = object,
> {
  /** Names the function in errors. */
  name?: string;
  args: Args;
  /** Left out if it returns nothing. */
  returns?: Returns;
  use?: Use;
}

export interface CompiledKernel {
  signature: Signature;
  spirv: Uint8Array;
  /** As a device will report them, so that a launch can be checked before the kernel is built. */
  parameters: KernelParameter[];
  localMemoryBytes: number;
}

/** A kernel is lowered at definition, for its errors, and finished when it is first needed. */
const states = new WeakMap<object, Flow | CompiledKernel>();

/** A kernel that reads anything from outside has no state of its own. It stands for one that is right for what that holds now. */
const versions = new WeakMap<object, Versions<Kernel>>();

type Simulator = (kernel: Kernel, range: unknown, args: unknown) => void;
let simulator: Simulator;

/** Simulation checks its arguments as the runtime does, and so lies above this layer. The package's entry supplies it. */
export function simulateWith(given: Simulator): void {
  simulator = given;
}

/** A compute kernel, made by `kernel`. It runs on any device. */
export class Kernel<Args extends readonly ArgumentType[] = readonly ArgumentType[]> {
  readonly name: string;
  readonly args: Args;

  /** @internal */
  constructor(name: string, args: Args, state: Flow | Versions<Kernel>) {
    this.name = name;
    this.args = args;
    if (state instanceof Versions) versions.set(this, state);
    else states.set(this, state);
    Object.freeze(this);
  }

  /** The kernel as one SPIR-V file, with its signature and its checks. `device.loadProgram` takes it. */
  toSpirv(): Uint8Array {
    return compiledKernel(this).spirv.slice();
  }

  /**
   * Calls the JavaScript function itself for each work-item, on typed arrays, so that a debugger can step through it.
   *
   * @throws OffloadError `UNSUPPORTED` if the kernel has a barrier or a collective.
   */
  simulate(range: Range, args: SimulatedArguments<Args>): void {
    simulator(this, range, args);
  }
}

export function readsOutside(kernel: unknown): kernel is Kernel {
  return versions.has(kernel as Kernel);
}

/** Compares what the kernel has read from outside, and compiles it again if that has changed. */
export function currentKernel(kernel: Kernel): Kernel {
  return versions.get(kernel)?.current() ?? kernel;
}

export function compiledKernel(given: Kernel): CompiledKernel {
  const kernel = currentKernel(given);
  const state = states.get(kernel)!;
  if ('spirv' in state) return state;
  const signature = finishKernel(state, kernel.args);
  const { func, argumentNames, locals } = state;
  const parameters = signature.parameters.map((role, at) => ({
    ...func.entryPoint!.parameters[at],
    name: 'argument' in role ? argumentNames[role.argument] : undefined,
  }));
  const used = usedValues(func);
  const localMemoryBytes = [...locals].reduce((sum, array) => sum + (used.has(array) ? array.size : 0), 0);
  const compiled = { signature, spirv: writeKernel(func, signature, argumentNames), parameters, localMemoryBytes };
  states.set(kernel, compiled);
  return compiled;
}

function titleOf(kind: string, options: { name?: string } | undefined): string {
  return typeof options === 'object' && typeof options?.name === 'string' ? `${kind} ${options.name}` : kind;
}

/**
 * Compiles a function to a kernel, which means what the function means in JavaScript. On Node, the body may use the
 * constants, functions, classes and objects around it. Each launch sees them as they are at that time.
 *
 * @throws OffloadError `INVALID_KERNEL` if the body uses what a kernel cannot.
 */
export function kernel<const Args extends readonly ArgumentType[], const Use extends object = Record<never, never>>(
  options: KernelOptions<Args, Use>,
  body: NoInfer<(k: KernelContext<Use>, ...args: ParametersOf<Args>) => unknown>,
): Kernel<Args> {
  const title = titleOf('kernel', options);
  checkOptions(title, ['name', 'args', 'use', 'real', 'math', 'checked'], options, body);
  const real = options.real?.name ?? 'f64';
  const { name = 'kernel', math = real === 'f64' ? 'strict' : 'fused', checked = true } = options;
  const precision = math === 'fused' ? undefined : math;
  const args = Object.freeze([...options.args]) as Args;
  const site = captureCallSite(kernel);
  const program = parseBody(title, body, site, args.length);
  const definition = { args, use: takeEntries(title, options.use, site), program };
  const hasDefaultReal = options.real === undefined;
  const compile = (watch: Watch): Kernel<Args> => {
    const flow = refusingDeepSource(title, () => lowerKernel(name, definition, { real, precision, checked, watch }));
    flow.hasDefaultReal = hasDefaultReal;
    return new Kernel(name, args, flow);
  };
  const watch = new Watch();
  const first = unlessUnset(watch, compile);
  if (first && watch.isEmpty) return keepOriginal(first, body, options.use);
  const all = new Versions<Kernel>(title, compile);
  if (first) all.add(watch, first);
  return keepOriginal(new Kernel(name, args, all), body, options.use);
}

/** A function for kernels to call, made by `func`. */
export interface KernelFunction<
  Args extends readonly ArgumentType[] = readonly ArgumentType[],
  Returns extends ElementType | undefined = ElementType | undefined,
> {
  readonly kind: 'func';
  readonly args: Args;
  readonly returns: Returns;
}

/**
 * Defines a function that kernels and other `func`s take through `use`, and call as `k.name(...args)`. It has the real
 * type and the settings of the kernel that calls it.
 *
 * @throws OffloadError `INVALID_KERNEL` if the body uses what a kernel cannot.
 */
export function func<
  const Args extends readonly ArgumentType[],
  Returns extends ElementType | undefined = undefined,
  const Use extends object = Record<never, never>,
>(
  options: FuncOptions<Args, Returns, Use>,
  body: NoInfer<(k: KernelContext<Use>, ...args: ParametersOf<Args>) => ResultOf<Returns>>,
): KernelFunction<Args, Returns> {
  const title = titleOf('func', options);
  checkOptions(title, ['name', 'args', 'returns', 'use'], options, body);
  const args = Object.freeze([...options.args]) as Args;
  const returns = options.returns as Returns;
  const site = captureCallSite(func);
  const program = parseBody(title, body, site, args.length);
  const definition: Definition = { args, returns, use: takeEntries(title, options.use, site), program };
  // Compiled once on its own, so that its errors come now and not from each kernel that calls it.
  const call = (flow: Flow) => callFunc(flow, title, definition, argumentsOf(flow, definition));
  unlessUnset(new Watch(), (watch) =>
    refusingDeepSource(title, () => lower(title, { real: 'f64', checked: true, watch }, call)),
  );
  const made = Object.freeze({ kind: 'func', args, returns } as const);
  callables.set(made, funcEntry(definition));
  return keepOriginal(made, body, options.use);
}
