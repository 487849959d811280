/** Turns the driver's statuses into errors. */
import { type ErrorCode, OffloadError } from '../../core/error.js';
import { Status } from './generated/api.js';
import { cu, Slot } from './library.js';

type StatusName = keyof typeof Status;

interface Meaning {
  code: ErrorCode;
  remedy: string;
  statuses: readonly StatusName[];
}

const RESTART = 'CUDA cannot use the device again in this process.';

const MEANINGS: readonly Meaning[] = [
  {
    code: 'KERNEL_FAULT',
    remedy: `A kernel did this, perhaps an earlier one: check its indices and pointers, as host:0 or compute-sanitizer can. ${RESTART}`,
    statuses: [
      'ILLEGAL_ADDRESS',
      'MISALIGNED_ADDRESS',
      'INVALID_ADDRESS_SPACE',
      'ILLEGAL_INSTRUCTION',
      'INVALID_PC',
      'HARDWARE_STACK_ERROR',
      'LAUNCH_FAILED',
      'ASSERT',
    ],
  },
  {
    code: 'DEVICE_LOST',
    remedy: `A display's GPU stops kernels that run for seconds: split the work into shorter launches. ${RESTART}`,
    statuses: ['LAUNCH_TIMEOUT'],
  },
  {
    code: 'DEVICE_LOST',
    remedy: RESTART,
    statuses: ['ECC_UNCORRECTABLE', 'NVLINK_UNCORRECTABLE', 'CONTEXT_IS_DESTROYED', 'DEINITIALIZED', 'CONTAINED'],
  },
  { code: 'OUT_OF_MEMORY', remedy: 'Dispose of arrays that you no longer need.', statuses: ['OUT_OF_MEMORY'] },
  { code: 'INVALID_ARGUMENT', remedy: 'Use a smaller group.', statuses: ['LAUNCH_OUT_OF_RESOURCES'] },
  { code: 'BUILD_FAILED', remedy: "The driver's log follows.", statuses: ['INVALID_PTX'] },
  { code: 'INVALID_IMAGE', remedy: 'Build it again.', statuses: ['INVALID_IMAGE', 'INVALID_SOURCE'] },
  { code: 'UNSUPPORTED', remedy: 'Build it for this GPU, or include PTX.', statuses: ['NO_BINARY_FOR_GPU'] },
  {
    code: 'UNSUPPORTED',
    remedy: 'Update or reinstall the NVIDIA driver.',
    statuses: ['UNSUPPORTED_PTX_VERSION', 'JIT_COMPILER_NOT_FOUND', 'CALL_REQUIRES_NEWER_DRIVER'],
  },
];

/** Such as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)". */
export function describeStatus(status: number): string {
  const name = Object.keys(Status).find((each) => Status[each as StatusName] === status);
  const text = new Slot();
  cu.cuGetErrorString(status, text.words);
  return `${text.string || 'unknown error'} (${name ? `CUDA_ERROR_${name}` : `status ${status}`})`;
}

/** `action` completes "CUDA could not ...". */
export function errorFor(status: number, action: string, log?: string): OffloadError {
  const meaning = MEANINGS.find(({ statuses }) => statuses.some((name) => Status[name] === status));
  const code = meaning?.code ?? (log ? 'BUILD_FAILED' : 'DRIVER_ERROR');
  const message = `CUDA could not ${action}: ${describeStatus(status)}. ${meaning?.remedy ?? ''}`;
  return new OffloadError(code, message.trimEnd(), { log });
}

export function check(status: number, action: string): void {
  if (status !== Status.SUCCESS) throw errorFor(status, action);
}
