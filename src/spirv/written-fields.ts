/** Which of the pointers in a struct that is passed by value may be stored through. */
import { ACCESS_CHAINS, POINTER_ACCESS_CHAINS, SAME_ADDRESS } from './constants.js';
import type { Declarations } from './declarations.js';
import { copiedPointee } from './entry-points.js';
import { Op } from './generated/enums.js';
import type { SpirvInstruction } from './read.js';
import { memberAt, type PointerType } from './types.js';

/** A place in the copy that a function's parameter points to. */
interface Place {
  parameter: number;
  offset: number;
}

export class WrittenFields {
  /** The functions that store through a pointer which is no known field. */
  readonly unknown = new Set<number>();
  readonly #declarations: Declarations;
  readonly #places = new Map<number, Place>();
  /** By parameter, what each call passes for it. */
  readonly #arguments = new Map<number, { caller: number; id: number }[]>();
  readonly #offsets = new Map<number, Set<number>>();
  readonly #written: ReadonlySet<number>;

  /** `written` has the values that are stored through, or that escape. */
  constructor(declarations: Declarations, written: ReadonlySet<number>) {
    const { functions } = declarations.module;
    this.#declarations = declarations;
    this.#written = written;
    for (const { result } of [...functions.values()].flatMap(({ parameters }) => parameters)) {
      if (!copiedPointee(declarations, result) || written.has(result)) continue;
      this.#places.set(result, { parameter: result, offset: 0 });
      this.#arguments.set(result, []);
      this.#offsets.set(result, new Set());
    }
    for (const [caller, { blocks }] of this.#places.size > 0 ? functions : []) {
      for (const instruction of blocks.flatMap(({ instructions }) => instructions)) this.#follow(caller, instruction);
    }
  }

  /** Notes a store through a pointer that a function did not derive from one of its pointer parameters. */
  add(func: number, pointer: number): void {
    const { module } = this.#declarations;
    // LLVM loads a pointer as an integer where it has taken the copy of a struct apart.
    const made = module.definition(pointer);
    const { opcode, type, operands } = made.opcode === Op.ConvertUToPtr ? module.definition(made.operands[0]) : made;
    const isLoaded = opcode === Op.Load && this.#declarations.type(type).size === 8;
    const pending = [{ caller: func, id: isLoaded ? operands[0] : 0, offset: 0 }];
    for (const { caller, id, offset: within } of pending) {
      const place = this.#places.get(id);
      if (!place) {
        this.unknown.add(caller);
        continue;
      }
      const [offsets, offset] = [this.#offsets.get(place.parameter)!, place.offset + within];
      if (offsets.has(offset)) continue;
      offsets.add(offset);
      for (const argument of this.#arguments.get(place.parameter)!) pending.push({ ...argument, offset });
    }
  }

  /** The offsets of a parameter's pointers that are stored through, or undefined if any may be. */
  of(parameter: number): number[] | undefined {
    const offsets = this.#offsets.get(parameter);
    if (offsets) return [...offsets];
    return this.#written.has(parameter) ? undefined : [];
  }

  #follow(caller: number, { opcode, result, operands }: SpirvInstruction): void {
    const declarations = this.#declarations;
    const [base, ...rest] = operands;
    if (opcode === Op.FunctionCall) {
      const { parameters } = declarations.module.functions.get(base)!;
      for (const [at, id] of rest.entries()) this.#arguments.get(parameters[at].result)?.push({ caller, id });
    }
    const place = this.#places.get(base);
    if (!place || declarations.typeOf(result || base).kind !== 'pointer') return;
    if (SAME_ADDRESS.includes(opcode)) this.#places.set(result, place);
    const steps = POINTER_ACCESS_CHAINS.includes(opcode);
    if (!steps && !ACCESS_CHAINS.includes(opcode)) return;
    const isFixed = (id: number) => declarations.module.definition(id).opcode === Op.Constant;
    if (!rest.every(isFixed)) return;
    const path = rest.map((id) => Number(declarations.integer(id)));
    const { pointee } = declarations.typeOf(base) as PointerType;
    const start = place.offset + (steps ? path.shift()! * pointee.size : 0);
    const member = memberAt(pointee, path);
    const { size } = copiedPointee(declarations, place.parameter)!;
    if (member && start + member.offset < size) this.#places.set(result, { ...place, offset: start + member.offset });
  }
}
