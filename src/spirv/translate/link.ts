/** Joins modules by their linkage names, and makes the IR's functions and globals as code first refers to them. */
import { OffloadError } from '../../core/error.js';
import { Func, Global, type Module } from '../../ir/ir.js';
import { pointerTo } from '../../ir/types.js';
import { type Datum, isAddress } from '../constants.js';
import type { Declarations } from '../declarations.js';
import { Decoration, Op } from '../generated/enums.js';
import { checkLimit } from '../limits.js';
import { START_OF_REGION } from '../openmp-image.js';
import { exportedName } from '../reflect.js';
import { type CompositeType, memberOf, type PointerType, type SpirvType } from '../types.js';
import { carrierTypes, isLarge, needsLevelZero, spaceOfStorage } from './scalars.js';

/** A function or a variable, in the module that has its body. */
export interface Definition {
  declarations: Declarations;
  id: number;
}

export interface PendingFunction extends Definition {
  func: Func;
  contracts: boolean;
}

export function linkError(problem: string): OffloadError {
  return new OffloadError('BUILD_FAILED', `Linking failed: ${problem}.`);
}

export function unresolved(name: string): OffloadError {
  if (name === START_OF_REGION) return linkError('the image has OpenMP regions. Run its program with `offlane exec`');
  return linkError(`no image defines "${name}". Give loadProgram a list with the image that exports it`);
}

/** A result of several scalars is written through a pointer, which is the first parameter. */
export function returnsThroughMemory(result: SpirvType): boolean {
  return result.scalars > 1;
}

/** Whether values of two types from different modules are held alike. */
function agree(a: SpirvType, b: SpirvType): boolean {
  return a.size === b.size && isLarge(a) === isLarge(b) && carrierTypes(a).join() === carrierTypes(b).join();
}

function signatureOf({ declarations, id }: Definition): SpirvType[] {
  const { result, parameters } = declarations.signatureOf(id);
  return [result, ...parameters];
}

function isCompatible(imported: Definition, exported: Definition): boolean {
  const [wanted, found] = [imported, exported].map(({ declarations, id }) => declarations.module.definition(id));
  if (wanted.opcode !== found.opcode) return false;
  if (wanted.opcode === Op.Function) {
    const [ours, theirs] = [imported, exported].map(signatureOf);
    return ours.length === theirs.length && ours.every((type, index) => agree(type, theirs[index]));
  }
  const [ours, theirs] = [imported, exported].map(({ declarations, id }) => declarations.typeOf(id) as PointerType);
  return ours.storage === theirs.storage && ours.pointee.size <= theirs.pointee.size;
}

export class Linker {
  readonly result: Module = { functions: [], globals: [] };
  /** Functions that are referred to, in order. Translating one may add more. */
  readonly pending: PendingFunction[] = [];
  private readonly units: readonly Declarations[];
  private readonly symbols = new Map<string, Definition & { shared: boolean }>();
  private readonly funcs = new Map<string, Func>();
  private readonly globals = new Map<string, Global>();
  private readonly uninitialised: { global: Global; declarations: Declarations; constant: number }[] = [];
  private readonly names = new Set<string>();
  private operations = 0;
  private variableBytes = 0;

  /** `kernelNames` are kept free for the entry points. */
  /** Image instructions become the IR's `picture`, and not code for pictures in plain memory. */
  keepsPictures = false;

  constructor(units: readonly Declarations[], kernelNames: readonly string[]) {
    this.units = units;
    for (const name of kernelNames) {
      if (this.names.has(name)) throw linkError(`two images define the kernel "${name}"`);
      this.names.add(name);
    }
    for (const declarations of units) {
      const { module } = declarations;
      for (const id of module.functions.keys()) this.offer(declarations, id);
      for (const { result } of module.variables) this.offer(declarations, result);
    }
    for (const declarations of units) this.exportVariables(declarations);
  }

  charge(operations: number): void {
    this.operations += operations;
    checkLimit('scalarOperations', this.operations);
  }

  /** Undefined for an import that no module exports. */
  resolve(declarations: Declarations, id: number): Definition | undefined {
    const linkage = declarations.module.linkage(id);
    if (!linkage) return { declarations, id };
    const found = this.symbols.get(linkage.name);
    if (!found || (found.declarations === declarations && found.id === id)) return found;
    if (isCompatible({ declarations, id }, found)) return found;
    throw linkError(`"${linkage.name}" is defined with one type and used with another`);
  }

  /** The function that some module exports under this name. */
  exportedFunction(name: string): Definition | undefined {
    const found = this.symbols.get(name);
    return found?.declarations.module.functions.has(found.id) ? found : undefined;
  }

  /** A function is translated twice if kernels that fuse and kernels that do not both call it. */
  func(definition: Definition, contracts: boolean): Func {
    const key = `${this.keyOf(definition)} ${contracts}`;
    const known = this.funcs.get(key);
    if (known) return known;
    const { declarations, id } = definition;
    const { result } = declarations.signatureOf(id);
    const [scalar] = returnsThroughMemory(result) ? [] : carrierTypes(result);
    const func = new Func(this.uniqueName(definition), scalar);
    this.funcs.set(key, func);
    this.result.functions.push(func);
    this.pending.push({ declarations, id, func, contracts });
    return func;
  }

  /** A function of the translator's own, which `define` fills in the first time. */
  helper(name: string, define: (func: Func) => void): Func {
    const known = this.funcs.get(name);
    if (known) return known;
    const func = new Func(`${name}.${this.funcs.size}`);
    this.funcs.set(name, func);
    this.result.functions.push(func);
    define(func);
    return func;
  }

  variable(from: Declarations, reference: number): Global {
    const definition = this.resolve(from, reference);
    if (!definition) throw unresolved(from.module.describe(reference));
    const { declarations, id } = definition;
    const { module } = declarations;
    const variable = module.definition(id);
    const [storage, initialiser] = variable.operands;
    const space = spaceOfStorage(storage);
    if (space === 'private') throw needsLevelZero(`the address of ${module.describe(id)} as a constant`);
    return this.global(definition, () => {
      const { size, alignment } = (declarations.typeOf(id) as PointerType).pointee;
      const [stated = 1] = module.decoration(id, Decoration.Alignment) ?? [];
      const exported = exportedName(module, variable);
      const name = exported ?? this.uniqueName(definition);
      const global = new Global(name, pointerTo(space), size, Math.max(alignment, stated));
      global.exported = exported !== undefined;
      if (initialiser && space !== 'local') this.uninitialised.push({ global, declarations, constant: initialiser });
      return global;
    });
  }

  /** Constant memory that holds the value of a constant. */
  largeConstant(declarations: Declarations, id: number): Global {
    return this.global({ declarations, id: -id }, () => {
      const { size, alignment } = declarations.typeOf(id);
      const global = new Global(this.uniqueName({ declarations, id }), 'constant*', size, alignment);
      this.uninitialised.push({ global, declarations, constant: id });
      return global;
    });
  }

  /** Comes last, since initialisers may refer to one another's variables in a ring. */
  writeInitialisers(): void {
    for (const { global, declarations, constant } of this.uninitialised) {
      const datum = declarations.datum(constant);
      if (datum === undefined) throw needsLevelZero(`an initialiser of ${global.name} that computes on addresses`);
      if (datum === 0n) continue;
      global.initialiser = new Uint8Array(global.size);
      this.write(global, 0, declarations.typeOf(constant), datum, declarations);
    }
  }

  private write(global: Global, offset: number, type: SpirvType, datum: Datum, declarations: Declarations): void {
    if (Array.isArray(datum)) {
      this.charge(1 + (datum.length >> 3));
      for (const [index, part] of datum.entries()) {
        const member = memberOf(type as CompositeType, index);
        this.write(global, offset + member.offset, member.type, part, declarations);
      }
    } else if (isAddress(datum)) {
      this.charge(1);
      const target = this.variable(declarations, datum.variable);
      if (target.type === 'local*') throw needsLevelZero(`the address of ${target.name} as a constant`);
      global.relocations.push({ offset, target, addend: Number(datum.offset) });
    } else {
      for (let at = offset, bits = datum; bits > 0n; bits >>= 8n) global.initialiser![at++] = Number(bits & 0xffn);
    }
  }

  private global(definition: Definition, make: () => Global): Global {
    const key = this.keyOf(definition);
    const known = this.globals.get(key);
    if (known) return known;
    const global = make();
    this.variableBytes += global.size;
    checkLimit('variableBytes', this.variableBytes);
    this.globals.set(key, global);
    this.result.globals.push(global);
    return global;
  }

  private offer(declarations: Declarations, id: number): void {
    const linkage = declarations.module.linkage(id);
    if (!linkage || linkage.kind === 'import') return;
    const shared = linkage.kind === 'shared';
    const earlier = this.symbols.get(linkage.name);
    if (earlier && !earlier.shared && !shared) throw linkError(`"${linkage.name}" is defined twice`);
    if (!earlier || !shared) this.symbols.set(linkage.name, { declarations, id, shared });
  }

  private exportVariables(declarations: Declarations): void {
    for (const variable of declarations.module.variables) {
      if (exportedName(declarations.module, variable) !== undefined) this.variable(declarations, variable.result);
    }
  }

  private keyOf({ declarations, id }: Definition): string {
    return `${this.units.indexOf(declarations)} ${id}`;
  }

  private uniqueName({ declarations, id }: Definition): string {
    const wanted = declarations.module.name(id) || `unnamed${id}`;
    const owner = this.symbols.get(wanted);
    const isTaken = this.names.has(wanted) || (owner && (owner.declarations !== declarations || owner.id !== id));
    const name = isTaken ? `${wanted}.${this.names.size}` : wanted;
    this.names.add(name);
    return name;
  }
}
