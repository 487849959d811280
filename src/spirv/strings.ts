/** Finds the string literals that a pointer may hold. */
import { ACCESS_CHAINS, type Address, isAddress, POINTER_ACCESS_CHAINS, SAME_ADDRESS } from './constants.js';
import type { Declarations } from './declarations.js';
import { Op, StorageClass } from './generated/enums.js';
import type { PointerType } from './types.js';

const CHAINS = [...ACCESS_CHAINS, ...POINTER_ACCESS_CHAINS];

/** The constant addresses that a pointer may hold; undefined where that cannot be traced in so many steps. */
export function traceAddresses(declarations: Declarations, pointer: number, mostSteps = 64): Address[] | undefined {
  const addresses: Address[] = [];
  const ids = new Set([pointer]);
  for (const id of ids) {
    const datum = declarations.datum(id);
    const { opcode = Op.Nop, operands = [] } = declarations.module.definitions.get(id) ?? {};
    const staysPut = CHAINS.includes(opcode) && operands.slice(1).every((each) => declarations.integer(each) === 0n);
    if (ids.size > mostSteps) return undefined;
    if (datum !== undefined && isAddress(datum)) addresses.push(datum);
    else if (staysPut || SAME_ADDRESS.includes(opcode)) ids.add(operands[0]);
    else if (opcode === Op.Select) ids.add(operands[1]).add(operands[2]);
    else if (opcode === Op.Phi) for (let at = 0; at < operands.length; at += 2) ids.add(operands[at]);
    else return undefined;
  }
  return addresses;
}

/** Undefined if the variable is no string. */
export function textAt(declarations: Declarations, { variable, offset }: Address): string | undefined {
  const [storage, initialiser] = declarations.module.definition(variable).operands;
  const type = (declarations.typeOf(variable) as PointerType).pointee;
  const isBytes = type.kind === 'array' && type.element.kind === 'int' && type.element.bits === 8;
  const datum = declarations.datum(initialiser);
  if (!isBytes || datum === undefined || storage === StorageClass.Workgroup) return undefined;
  if (!Array.isArray(datum)) return '';
  const bytes = Buffer.from([...datum.slice(Number(offset)).map(Number), 0]);
  return bytes.toString('utf8', 0, bytes.indexOf(0));
}
