import { randomUUID } from 'node:crypto';
import { threadId } from 'node:worker_threads';
import { OffloadError } from '../../dist/core/error.js';

/** Says where it ran, or fails as its options ask. */
export const generator = {
  url: import.meta.url,
  generate(_source, { failure }) {
    if (failure === 'refusal') throw new OffloadError('UNSUPPORTED', 'No such luck.', { log: 'line 1' });
    if (failure === 'bug') throw new TypeError('a slip');
    return { threadId, run: randomUUID() };
  },
};
