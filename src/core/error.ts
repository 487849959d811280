/** What kind of failure an `OffloadError` is. Codes never change, so a program may test them. */
export type ErrorCode =
  | 'NO_DEVICE'
  | 'INVALID_ARGUMENT'
  | 'INVALID_IMAGE'
  | 'INVALID_KERNEL'
  | 'BUILD_FAILED'
  | 'UNSUPPORTED'
  | 'OUT_OF_MEMORY'
  | 'OUT_OF_BOUNDS'
  | 'OVERFLOW'
  | 'KERNEL_FAULT'
  | 'DISPOSED'
  | 'DEVICE_LOST'
  | 'ABORTED'
  | 'DRIVER_ERROR';

/** The one class of error that Offlane throws. Branch on `code`; the message is for people. */
export class OffloadError extends Error {
  override readonly name = 'OffloadError';
  readonly code: ErrorCode;
  /** The compiler's output, when a build failed. The message ends with it too. */
  readonly log?: string;
  /** On an error that `finish` reports: the other faults among the commands that it waited for. */
  declare readonly later?: readonly OffloadError[];

  constructor(code: ErrorCode, message: string, details: { log?: string; cause?: unknown } = {}) {
    const { log, cause } = details;
    super(log ? `${message}\n${log}` : message, cause === undefined ? undefined : { cause });
    this.code = code;
    if (log) this.log = log;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
