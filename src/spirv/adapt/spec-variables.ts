/**
 * An image that icpx has not linked has no specialization constants yet. Its kernels read each from a variable that holds
 * the default. So that it can be set all the same, each scalar of that variable becomes a specialization constant.
 */
import { type Datum, memberDatum } from '../constants.js';
import { SPEC_CONSTANT_READER } from '../device-library/index.js';
import type { Instruction } from '../editor.js';
import { encodeInteger } from '../encode.js';
import { fieldsOf } from '../fields.js';
import { Decoration, Op } from '../generated/enums.js';
import { checkLimit } from '../limits.js';
import { reflect } from '../reflect.js';
import { isComposite, memberCount, memberOf, type PointerType, type SpirvType } from '../types.js';
import { validate } from '../validate/index.js';
import { TypedEditor } from './edited-call.js';

const CLASS = /\bspecialization_id\b/;

/** `idOf` gives each new key a higher id. Gives the same bytes if the module has no such variables. */
export function specialiseVariables(bytes: Uint8Array, idOf: (key: string) => number): Uint8Array {
  if (!reflect(bytes).imports.some((symbol) => SPEC_CONSTANT_READER.test(symbol))) return bytes;
  const editor = new TypedEditor(validate(bytes));
  const { source } = editor;

  const rewrite = (variable: Instruction): Instruction[] => {
    const { opcode, result, operands } = variable;
    const datum = opcode === Op.Variable ? source.datum(operands[1]) : undefined;
    const whole = datum === undefined ? undefined : (source.typeOf(result) as PointerType).pointee;
    if (whole?.kind !== 'struct' || !CLASS.test(whole.name)) return [variable];
    checkLimit('argumentBytes', whole.size);
    const isSettable = fieldsOf(whole)
      .map(({ kind, isPadding }) => kind === 'value' && !isPadding)
      .values();
    const symbol = source.module.describe(result);
    let count = 0;
    const constantOf = (type: SpirvType, value: Datum): number => {
      checkLimit('idBound', editor.bound);
      if (isComposite(type) && type.size > 0) {
        const members = Array.from({ length: memberCount(type) }, (_, at) =>
          constantOf(memberOf(type, at).type, memberDatum(value, at)),
        );
        return editor.prepare(Op.SpecConstantComposite, editor.typeId(type), members);
      }
      const isNumber = (type.kind === 'int' || type.kind === 'float') && typeof value === 'bigint';
      if (isComposite(type) || !isSettable.next().value || !isNumber)
        return editor.prepare(Op.ConstantNull, editor.typeId(type));
      const constant = editor.prepare(Op.SpecConstant, editor.typeId(type), encodeInteger(value, type.bits));
      editor.decorate(constant, Decoration.SpecId, idOf(`${count++} ${symbol}`));
      editor.announce(Op.Name, 0, constant, symbol);
      return constant;
    };
    const initialiser = constantOf(whole, datum!);
    return [...editor.preparation.splice(0), { ...variable, operands: [operands[0], initialiser] }];
  };
  return editor.encode(source.module.binary.instructions.flatMap(rewrite));
}
