import { Assembler, encodeModule } from './binary.js';

/** On shared memory these are the C library's own, where a typed array's methods go a word at a time. */
export interface BulkMemory {
  copy(to: number, from: number, bytes: number): void;
  fill(to: number, byte: number, bytes: number): void;
}

export function encodeBulkMemory(): Uint8Array {
  const memories = { copy: [0, 0], fill: [0] };
  const functions = Object.entries(memories).map(([name, indices]) => {
    const code = new Assembler().op('local.get', 0).op('local.get', 1).op('local.get', 2);
    return { exportName: name, parameterCount: 3, locals: [], code: code.op(`memory.${name}`, ...indices).int32(0) };
  });
  return encodeModule(functions);
}
