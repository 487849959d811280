/**
 * Wide code has two memories, so that near memory keeps its 32-bit addresses, which are faster. Each access by a 64-bit
 * address chooses between them.
 */
import { type Atomic, type LaneFunction, type Load, type Store, variable } from '../lanes/code.js';
import { FAR_START } from '../lanes/frame.js';
import { rewriteStatements } from '../lanes/walk.js';
import { Writer } from '../lanes/writer.js';

function choose(writer: Writer, access: Load | Store | Atomic): void {
  const { address } = access;
  writer.usually(
    [writer.op('ult', address, 2 ** 32)],
    () => writer.add({ ...access, address: writer.convert('trunc', 'i32', address) }),
    () => writer.add({ ...access, address: writer.op('sub', address, FAR_START) }),
  );
}

function chooseForEachLane(writer: Writer, access: Load | Store): void {
  const lanes = Array.from({ length: writer.width }, (_, lane) => {
    const address = writer.extract(access.address, lane);
    const one =
      access.kind === 'load'
        ? { ...access, address, target: variable(access.target.element, false), mask: undefined }
        : { ...access, address, value: writer.extract(access.value, lane) };
    choose(writer, one);
    return one;
  });
  if (access.kind === 'load') writer.assign(access.target, writer.assemble(lanes.map((one) => (one as Load).target)));
}

/** Afterwards an i64 address is a place in the second memory. */
export function chooseMemories({ body }: LaneFunction, width: number): void {
  const writer = new Writer(width);
  rewriteStatements(body, (statement) => {
    if (!('address' in statement) || statement.address.element !== 'i64') return [statement];
    return writer.collect(() => {
      if (statement.kind !== 'atomic' && statement.address.vector) chooseForEachLane(writer, statement);
      else choose(writer, statement);
    });
  });
}
