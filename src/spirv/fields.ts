/** The scalars of a struct or vector parameter, which a launch may give as a list. */
import type { KernelParameter, ParameterField } from '../core/parameters.js';
import { SPACES } from './counterparts.js';
import { isComposite, memberCount, memberOf, type SpirvType, type StructType } from './types.js';

/** The alignment of a vector of four floats. Below it, a struct's members ask for no more than their own types do. */
const LEAST_STATED_ALIGNMENT = 16;

/** Other pointees say little: compilers turn them into bytes or integers at will, and halves travel as integers. */
export function floatsIn(type: SpirvType): Pick<KernelParameter, 'pointee'> {
  if (type.kind === 'vector' || type.kind === 'array') return floatsIn(type.element);
  return type.kind === 'float' && type.bits > 16 ? { pointee: type.bits === 32 ? 'f32' : 'f64' } : {};
}

/**
 * clang spells padding out as an array of bytes in two places: at the end of a C++ class, which it then packs, and
 * wherever `alignas` leaves a gap. Nothing tells that from a member of the same shape.
 */
function mayBePadding({ members, alignment }: StructType, index: number): boolean {
  const { type, offset } = members[index];
  if (index === 0 || type.kind !== 'array' || type.element.kind !== 'int' || type.element.bits !== 8) return false;
  const end = offset + type.size;
  const boundary = end & -end;
  const widest = members.reduce((most, member) => Math.max(most, member.type.alignment), 1);
  const endsPackedClass = alignment < widest && index === members.length - 1 && type.size < widest;
  return endsPackedClass ? boundary >= widest : boundary >= LEAST_STATED_ALIGNMENT && type.size < boundary;
}

function addFields(fields: ParameterField[], type: SpirvType, offset: number, isPadding: boolean): void {
  const { size } = type;
  if (isComposite(type)) {
    for (let index = 0; size > 0 && index < memberCount(type); index++) {
      const member = memberOf(type, index);
      const pads = isPadding || (type.kind === 'struct' && mayBePadding(type, index));
      addFields(fields, member.type, offset + member.offset, pads);
    }
  } else if (type.kind === 'pointer' && ['global', 'constant', 'generic'].includes(SPACES[type.storage]!)) {
    fields.push({ kind: 'pointer', offset, size, ...floatsIn(type.pointee) });
  } else {
    const scalar = type.kind === 'float' ? 'float' : 'int';
    fields.push({ kind: 'value', offset, size: Math.min(size, 8), scalar, ...(isPadding && { isPadding }) });
  }
}

/** The limit on a kernel's arguments bounds how many there are. */
export function fieldsOf(type: SpirvType): ParameterField[] {
  const fields: ParameterField[] = [];
  addFields(fields, type, 0, false);
  return fields;
}
