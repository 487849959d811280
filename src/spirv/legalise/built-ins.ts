/**
 * Intel's compiler turns each load of a built-in variable into a call, and release 22.43 ends the process if the load
 * goes through a cast, as icpx's do. Such a load becomes a load of the whole variable and an extract.
 */
import { ACCESS_CHAINS, POINTER_ACCESS_CHAINS, SAME_ADDRESS } from '../constants.js';
import { type Declarations, operationOf } from '../declarations.js';
import { Decoration, Op } from '../generated/enums.js';
import { opcodeName } from '../names.js';
import { walkOperands } from '../operands.js';
import type { SpirvInstruction } from '../read.js';
import { elementOf, isComposite, memberCount, memberOf, type PointerType, type SpirvType, sameType } from '../types.js';
import { type Draft, type Instruction, type Rewrite, refusal } from './rewrite.js';

/** Where a pointer into a built-in variable points. */
interface Place {
  variable: SpirvInstruction;
  offset: number;
  /** The id of an element's index that is not constant. The offset is then 0. */
  index?: number;
}

const ANNOTATIONS = new Set<number>([Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString]);

function castsBuiltIn({ instructions }: Draft): boolean {
  const marks = instructions.filter(
    ({ opcode, operands }) => opcode === Op.Decorate && operands[1] === Decoration.BuiltIn,
  );
  const builtIns = new Set(marks.map(({ operands }) => operands[0]));
  const operations = instructions.map(operationOf);
  return operations.some(({ opcode, operands }) => SAME_ADDRESS.includes(opcode) && builtIns.has(operands[0]));
}

class BuiltInRewriter {
  readonly #declarations: Declarations;
  readonly #places = new Map<number, Place>();
  readonly #newId: () => number;

  constructor(draft: Draft) {
    this.#declarations = draft.declarations();
    this.#newId = draft.newId;
  }

  rewrite(): Instruction[] {
    const { binary } = this.#declarations.module;
    for (const instruction of binary.instructions) {
      const place = this.#placeOf(instruction);
      if (place) this.#places.set(instruction.result, place);
    }
    return binary.instructions.flatMap((instruction) => this.#replace(instruction));
  }

  #pointee(pointer: number): SpirvType {
    return (this.#declarations.typeOf(pointer) as PointerType).pointee;
  }

  /** Whether this is a pointer made from a built-in variable. None survives the rewrite. */
  #isDerived(id: number): boolean {
    const place = this.#places.get(id);
    return place !== undefined && place.variable.result !== id;
  }

  #placeOf(instruction: SpirvInstruction): Place | undefined {
    if (instruction.opcode === Op.Variable) {
      const isBuiltIn = this.#declarations.module.decoration(instruction.result, Decoration.BuiltIn);
      return isBuiltIn && { variable: instruction, offset: 0 };
    }
    const { opcode, operands } = operationOf(instruction);
    const [base, ...indexes] = operands;
    const place = this.#places.get(base);
    if (!place || this.#declarations.type(instruction.type).kind !== 'pointer') return undefined;
    if (SAME_ADDRESS.includes(opcode)) return place;
    const pointee = this.#pointee(base);
    if (ACCESS_CHAINS.includes(opcode)) return this.#descend(place, pointee, indexes);
    if (!POINTER_ACCESS_CHAINS.includes(opcode)) return undefined;
    return this.#descend(this.#step(place, pointee.size, indexes[0]), pointee, indexes.slice(1));
  }

  #descend(place: Place | undefined, type: SpirvType, [index, ...rest]: number[]): Place | undefined {
    if (!place || index === undefined) return place;
    if (!isComposite(type) || memberCount(type) === 0) return undefined;
    const member = memberOf(type, type.kind === 'struct' ? Number(this.#declarations.integer(index)) : 0);
    const inner =
      type.kind === 'struct'
        ? { ...place, offset: place.offset + member.offset }
        : this.#step(place, member.type.size, index);
    return this.#descend(inner, member.type, rest);
  }

  #step(place: Place, stride: number, index: number): Place | undefined {
    const isSpecialisable = this.#declarations.module.definitions.get(index)?.opcode !== Op.Constant;
    const count = isSpecialisable ? undefined : this.#declarations.integer(index);
    if (count !== undefined) return { ...place, offset: place.offset + Number(count) * stride };
    const stepsByElement = stride === elementOf(this.#pointee(place.variable.result)).size;
    return stepsByElement && place.index === undefined ? { ...place, index } : undefined;
  }

  #replace(instruction: SpirvInstruction): Instruction[] {
    const { opcode, result, operands } = instruction;
    if (this.#isDerived(result) || (ANNOTATIONS.has(opcode) && this.#isDerived(operands[0]))) return [];
    if (opcode === Op.Load && this.#isDerived(operands[0])) return this.#load(instruction);
    const id = (operand: number) => this.#isDerived(operand) && this.#refuse(instruction);
    walkOperands(instruction, this.#declarations.module.definitions, { id });
    return [instruction];
  }

  #load(load: SpirvInstruction): Instruction[] {
    const { variable, offset, index } = this.#places.get(load.operands[0])!;
    const { definitions } = this.#declarations.module;
    const wholeType = definitions.get(variable.type)!.operands[1];
    const [whole, wanted] = [wholeType, load.type].map((type) => this.#declarations.type(type));
    const steps: Instruction[] = [];
    const add = (opcode: number, type: number, ...rest: number[]) => {
      steps.push({ opcode, type, result: this.#newId(), operands: [steps.at(-1)?.result ?? variable.result, ...rest] });
    };

    add(Op.Load, wholeType);
    const element = elementOf(whole);
    const lane = offset / element.size;
    if (whole.kind === 'vector' && wanted.kind !== 'vector') {
      const elementType = definitions.get(wholeType)!.operands[0];
      if (index === undefined && Number.isInteger(lane) && lane < whole.count)
        add(Op.CompositeExtract, elementType, lane);
      else if (index !== undefined && offset === 0) add(Op.VectorExtractDynamic, elementType, index);
      else this.#refuse(load);
    } else if (offset !== 0 || index !== undefined) this.#refuse(load);

    // The low half of an id is all that a narrower load reads.
    if (wanted.kind === 'int' && wanted.size < element.size) add(Op.UConvert, load.type);
    else if (!sameType(wanted, this.#declarations.type(steps.at(-1)!.type))) this.#refuse(load);
    steps.at(-1)!.result = load.result;
    return steps;
  }

  #refuse({ opcode, position }: SpirvInstruction): never {
    const problem = `${opcodeName(opcode)} at byte ${position * 4} uses a built-in variable through a cast`;
    throw refusal(`${problem}, which crashes drivers`, 'Load the variable, or one of its elements, as its own type');
  }
}

export const extractBuiltIns: Rewrite = (draft) =>
  castsBuiltIn(draft) ? new BuiltInRewriter(draft).rewrite() : draft.instructions;
