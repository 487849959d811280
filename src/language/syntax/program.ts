import { OffloadError } from '../../core/error.js';
import type { Program } from '../lower/frame.js';
import { Scopes } from './scopes.js';
import { type CallSite, NESTED_TOO_DEEPLY, Source } from './source.js';
import { checkSyntax } from './support.js';

export function parseProgram(title: string, closure: unknown, site: CallSite, isBody: boolean): Program {
  return refusingDeepSource(title, () => {
    const source = new Source(title, closure, site);
    checkSyntax(source, isBody);
    return { source, scopes: new Scopes(source.root), isBody };
  });
}

/** The stack may have been deep to begin with, and an object that holds itself has no end. */
export function refusingDeepSource<T>(title: string, compile: () => T): T {
  try {
    return compile();
  } catch (cause) {
    if (!(cause instanceof RangeError && cause.message.includes('call stack'))) throw cause;
    throw new OffloadError('INVALID_KERNEL', `${title}: ${NESTED_TOO_DEEPLY}`, { cause });
  }
}
