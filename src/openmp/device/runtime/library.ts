/** An image's functions in the IR, with its calls to the runtime left open. */
import { OffloadError } from '../../../core/error.js';
import { Builder } from '../../../ir/builder.js';
import { calleesOf, cloneFunc } from '../../../ir/edit.js';
import { Func, type Global, type Instruction, integerOf, type Value } from '../../../ir/ir.js';
import { inlineCalls } from '../../../ir/passes/inline.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { supplyLibraries } from '../../../spirv/adapt/libraries.js';
import type { Declarations } from '../../../spirv/declarations.js';
import { readEntryPoints } from '../../../spirv/entry-points.js';
import { INDIRECT_CALL } from '../../../spirv/function-pointers.js';
import { Op, StorageClass } from '../../../spirv/generated/enums.js';
import { mendOpenMpImage } from '../../../spirv/openmp-image.js';
import { translateFunction } from '../../../spirv/translate/function.js';
import { type Definition, Linker } from '../../../spirv/translate/link.js';
import { validate } from '../../../spirv/validate/index.js';

/** Functions that no image imports. The first takes the callee's address, and then its arguments. */
export const INDIRECT = new Func(INDIRECT_CALL);
export const UNREACHABLE = new Func('__offlane_unreachable');

export const isIndirect = ({ attributes }: Instruction) => attributes.callee?.name.startsWith(INDIRECT_CALL) === true;
export const isImport = (func: Func) => func.blocks.length === 0;

export function refusal(problem: string): OffloadError {
  return new OffloadError('UNSUPPORTED', problem);
}

/** clang 22 calls some of its own functions by the wrong convention, and its optimiser then drops those calls. */
export function lostToOptimiser(what: string): OffloadError {
  return refusal(
    `clang has left out ${what}, as version 22 does when it optimises. Add -Xarch_device -O0 to its flags`,
  );
}

/** Takes an import that the runtime provides as defined, so that calls to it stay calls. */
class OpenLinker extends Linker {
  provides: (name: string) => boolean = () => false;

  override resolve(declarations: Declarations, id: number): Definition | undefined {
    const isProvided = () => this.provides(declarations.module.linkage(id)!.name);
    return super.resolve(declarations, id) ?? (isProvided() ? { declarations, id } : undefined);
  }
}

export interface Runtime {
  provides(name: string): boolean;
  /** Sees each function once its calls are inlined. */
  prepare(func: Func, library: Library): void;
}

export class Library {
  readonly kernels = new Map<string, Func>();
  readonly globals: readonly Global[];
  /** The names that several variables have, none of which is exported. */
  readonly ambiguousNames = new Set<string>();
  /** By address. */
  readonly addressed = new Map<bigint, Func>();
  /** A function that cannot be translated stops only the regions that reach it. */
  readonly #failures = new Map<Func, OffloadError>();
  readonly #prepare: Runtime['prepare'];
  readonly #flattened = new Map<Func, Func>();

  constructor(image: Uint8Array, { provides, prepare }: Runtime) {
    this.#prepare = prepare;
    const { bytes, addressed } = mendOpenMpImage(image);
    const declarations = validate(supplyLibraries(bytes, new Set()));
    const { module } = declarations;
    const linker = new OpenLinker([declarations], []);
    linker.provides = (name) => name.startsWith(INDIRECT_CALL) || provides(name);
    for (const { name, func: id } of readEntryPoints(declarations))
      this.kernels.set(name, linker.func({ declarations, id }, false));
    for (const id of addressed) {
      if (module.definitions.get(id)?.opcode === Op.Function)
        this.addressed.set(BigInt(id), linker.func({ declarations, id }, false));
    }
    // spirv-link drops the exports, so the host finds a variable by the name that it has for debugging.
    for (const { result, operands } of module.variables) {
      const isOwn = operands[0] === StorageClass.CrossWorkgroup && module.linkage(result)?.kind !== 'import';
      const name = isOwn && module.name(result);
      if (!name) continue;
      const global = linker.variable(declarations, result);
      global.exported = true;
      if (global.name !== name) this.ambiguousNames.add(name);
    }
    for (const { result } of module.variables) this.ambiguousNames.delete(module.linkage(result)?.name ?? '');
    for (const pending of linker.pending) {
      if (module.functions.get(pending.id)!.blocks.length > 0) this.#translate(linker, pending);
      // Each file of the program has its own declaration, and the linker has told them apart.
      else pending.func.name = module.describe(pending.id);
    }
    linker.writeInitialisers();
    this.globals = linker.result.globals;
  }

  /** The function that a constant points to. */
  functionAt(address: Value): Func | undefined {
    return this.addressed.get(integerOf(address) ?? 0n);
  }

  /** The same, for one that clang gives to the runtime. */
  callback(address: Value): Func {
    const func = this.functionAt(address);
    if (!func) throw refusal('it gives the runtime a function that is not known until it runs');
    return func;
  }

  /** The function that an instruction calls through a constant pointer. */
  calleeOf(call: Instruction): Func | undefined {
    return isIndirect(call) ? this.functionAt(call.operands[0]) : undefined;
  }

  /** A copy that calls nothing but imports. */
  flatten(func: Func): Func {
    if (!this.#flattened.has(func)) {
      const reached = new Set([func]);
      for (const each of reached) {
        if (this.#failures.has(each)) throw this.#failures.get(each);
        for (const callee of calleesOf(each)) reached.add(callee);
      }
      const copy = cloneFunc(func);
      inlineCalls(copy, isImport);
      cleanUp(copy);
      this.#prepare(copy, this);
      this.#flattened.set(func, copy);
    }
    return cloneFunc(this.#flattened.get(func)!);
  }

  #translate(linker: Linker, pending: Linker['pending'][number]): void {
    const { func } = pending;
    try {
      translateFunction(linker, pending);
    } catch (error) {
      if (!(error instanceof OffloadError)) throw error;
      const [, missing] = /no image defines "(.*?)"/.exec(error.message) ?? [];
      const remedy = 'Define it between `declare target` and `end declare target`, or keep it out of the region';
      this.#failures.set(
        func,
        missing ? refusal(`it uses ${missing}, which the device does not have. ${remedy}`) : error,
      );
    }
    for (const block of func.blocks) {
      if (block.terminator.kind === 'exit') new Builder(func, block).call(UNREACHABLE, []);
    }
  }
}
