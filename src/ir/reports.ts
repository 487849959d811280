/** Builds the code by which a kernel reports to the host. The language and the compiler's own lowering both need it. */

import { FaultRecord, PrintBuffer } from '../core/signature.js';
import type { Builder } from './builder.js';
import { Constant, type Value } from './ir.js';

/** Past this the count of bytes in a print buffer stops rising, so that it cannot wrap round into the buffer. */
const MOST_COUNTED_BYTES = 2 ** 30;
const WORD_BYTES = 8;

/** The first work-item to fail claims the record and fills it in. `claim` is the i32 that it leaves as the site. */
export function writeFault(builder: Builder, record: Value, claim: Value, detail: Value, site?: number): void {
  const field = (offset: number) => builder.op('offset', record, offset);
  const earlier = builder.opWith('compareExchange', { site, scope: 'device' }, field(FaultRecord.site), 0, claim);
  builder.when(builder.op('eq', earlier, 0), () => {
    builder.store(field(FaultRecord.detail), detail);
    for (const axis of [0, 1, 2])
      builder.store(field(FaultRecord.globalId + 8 * axis), builder.builtin('globalId', axis));
  });
}

/** Appends 8-byte words to a `PrintBuffer`. A record that does not fit is only counted. */
export function writePrintRecord(builder: Builder, buffer: Value, words: readonly Value[]): void {
  const field = (offset: number | Value): Value => builder.op('offset', buffer, offset);
  const bytes = new Constant('i32', words.length * WORD_BYTES);
  const onUsed = (atomic: 'load' | 'add'): Value => {
    return builder.emit('atomic', 'i32', [field(PrintBuffer.used), bytes], { atomic, scope: 'device' });
  };
  builder.when(builder.op('ult', onUsed('load'), MOST_COUNTED_BYTES), () => {
    const start = onUsed('add');
    const end = builder.op('add', start, bytes);
    builder.when(builder.op('ule', end, builder.load('i32', field(PrintBuffer.capacity))), () => {
      const record = field(builder.op('add', builder.resize(start, 'i64', false), PrintBuffer.records));
      for (const [at, word] of words.entries()) builder.store(builder.op('offset', record, at * WORD_BYTES), word);
    });
  });
}
