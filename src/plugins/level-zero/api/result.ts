/** Turns a driver's result into an `OffloadError`. */
import { type ErrorCode, OffloadError } from '../../../core/error.js';
import * as c from './generated/bindings.js';

const LOST = 'Its context and all that was made from it are gone: create a new context, or restart the process.';
const FULL = 'Dispose of arrays that are no longer needed, or work in smaller pieces.';

const MEANINGS: Record<number, [code: ErrorCode, advice: string]> = {
  [c.ZE_RESULT_ERROR_DEVICE_LOST]: ['DEVICE_LOST', `The device hung, was reset or was removed. ${LOST}`],
  [c.ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET]: ['DEVICE_LOST', `The device needs a reset. ${LOST}`],
  [c.ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY]: ['OUT_OF_MEMORY', FULL],
  [c.ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY]: ['OUT_OF_MEMORY', FULL],
  [c.ZE_RESULT_ERROR_UNSUPPORTED_SIZE]: ['OUT_OF_MEMORY', 'The driver cannot give so much at once: split the array.'],
  [c.ZE_RESULT_ERROR_UNSUPPORTED_FEATURE]: ['UNSUPPORTED', 'A newer Level Zero loader and driver may support it.'],
  [c.ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT]: ['UNSUPPORTED', 'The device has no pictures of that format.'],
  [c.ZE_RESULT_ERROR_MODULE_BUILD_FAILURE]: ['BUILD_FAILED', "The driver's compiler refused the program."],
  [c.ZE_RESULT_ERROR_MODULE_LINK_FAILURE]: ['BUILD_FAILED', 'Each import needs exactly one image that exports it.'],
  [c.ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED]: ['BUILD_FAILED', 'Load the images that define its imports with it.'],
  [c.ZE_RESULT_ERROR_INVALID_NATIVE_BINARY]: ['INVALID_IMAGE', 'The native code is damaged, or for another device.'],
};

export function resultName(result: number): string {
  return c.RESULT_NAMES[result] ?? `result 0x${result.toString(16)}`;
}

export function driverError(operation: string, result: number, log?: string): OffloadError {
  const [code, advice] = MEANINGS[result] ?? ['DRIVER_ERROR', 'OFFLANE_DEBUG=1 traces the calls that led to it.'];
  return new OffloadError(code, `${operation} failed with ${resultName(result)}. ${advice}`, { log });
}

/** The answer to a query that a driver is free to refuse. */
export function optionally<T>(ask: () => T): T | undefined {
  try {
    return ask();
  } catch (error) {
    if (!(error instanceof OffloadError)) throw error;
    return undefined;
  }
}
