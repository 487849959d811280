/**
 * Kernels for what the driver cannot enqueue: it fills with at most four bytes, and it makes the CPU wait for a copy
 * within host memory. Each is written for units of one, four and eight bytes.
 */
import type { Handle } from './generated/api.js';
import { findFunction, loadModule, unloadModule } from './jit.js';
import { addressOf, cu } from './library.js';
import type { PrimaryContext } from './primary-context.js';

const UNITS = [8, 4, 1];
const BLOCK = 256;
const MOST_BLOCKS = 4096;

/** Byte offsets in the kernels' one parameter. */
const Job = { to: 0, from: 8, count: 16, stride: 24, pattern: 32, bytes: 32 + 8 * BLOCK } as const;

/**
 * A thread keeps to the unit `%tid.x` of each of its rows, of which there are `count`, `stride` bytes apart. A fill
 * takes that unit from the pattern, and a copy from the same place after `from`.
 */
function entry(kind: 'fill' | 'copy', unit: number): string {
  const type = `u${8 * unit}`;
  const fromPattern = `mov.u64 %place, job; add.s64 %place, %place, %column; ld.param.${type} %value, [%place+${Job.pattern}];`;
  const fromMemory = `add.s64 %place, %from, %offset; ld.global.${type} %value, [%place];`;
  return `
.visible .entry ${kind}${unit}(.param .align 8 .b8 job[${Job.bytes}])
{
  .reg .b32 %a, %b, %c;
  .reg .b64 %to, %from, %count, %stride, %row, %step, %column, %offset, %place, %value;
  .reg .pred %done;
  ld.param.u64 %to, [job+${Job.to}]; ld.param.u64 %from, [job+${Job.from}];
  ld.param.u64 %count, [job+${Job.count}]; ld.param.u64 %stride, [job+${Job.stride}];
  mov.u32 %a, %tid.x; mul.wide.u32 %column, %a, ${unit};
  mov.u32 %a, %ctaid.x; mov.u32 %b, %ntid.y; mov.u32 %c, %tid.y; mad.lo.u32 %a, %a, %b, %c; cvt.u64.u32 %row, %a;
  mov.u32 %a, %nctaid.x; mul.wide.u32 %step, %a, %b;
  ${kind === 'fill' ? fromPattern : ''}
$next:
  setp.ge.u64 %done, %row, %count; @%done ret;
  mad.lo.u64 %offset, %row, %stride, %column;
  ${kind === 'copy' ? fromMemory : ''}
  add.s64 %place, %to, %offset; st.global.${type} [%place], %value;
  add.s64 %row, %row, %step;
  bra $next;
}`;
}

export function memoryKernelsPtx(): string {
  const entries = UNITS.flatMap((unit) => [entry('fill', unit), entry('copy', unit)]);
  return `.version 7.0\n.target sm_60\n.address_size 64\n${entries.join('\n')}\n`;
}

function widestUnit(...multiples: bigint[]): number {
  return UNITS.find((unit) => multiples.every((each) => each % BigInt(unit) === 0n))!;
}

/** The context must be current for each method. */
export class MemoryKernels {
  private readonly context: PrimaryContext;
  private readonly job = Buffer.from(new ArrayBuffer(Job.bytes));
  private readonly parameters = new BigUint64Array(new ArrayBuffer(8));
  private functions: Map<string, Handle> | undefined;

  constructor(context: PrimaryContext) {
    this.context = context;
  }

  fill(stream: Handle, to: bigint, pattern: Uint8Array, bytes: number): void {
    const unit = widestUnit(to, BigInt(pattern.length));
    for (let start = 0; start < pattern.length; start += unit * BLOCK) {
      const piece = pattern.subarray(start, start + unit * BLOCK);
      this.job.set(piece, Job.pattern);
      this.run(stream, `fill${unit}`, to + BigInt(start), piece.length / unit, bytes / pattern.length, pattern.length);
    }
  }

  copy(stream: Handle, to: bigint, from: bigint, bytes: number): void {
    const unit = widestUnit(to, from, BigInt(bytes));
    this.job.writeBigUInt64LE(from, Job.from);
    this.run(stream, `copy${unit}`, to, 1, bytes / unit, unit);
  }

  /** Loading blocks until the device is idle. So it is done with the first program, before any kernel can be running. */
  load(): Map<string, Handle> {
    if (this.functions) return this.functions;
    const module = loadModule(this.context, Buffer.from(memoryKernelsPtx()));
    this.context.beforeRelease = () => {
      this.functions = undefined;
      unloadModule(module);
    };
    const names = UNITS.flatMap((unit) => [`fill${unit}`, `copy${unit}`]);
    this.functions = new Map(names.map((name) => [name, findFunction(this.context, module, name)]));
    return this.functions;
  }

  private run(stream: Handle, name: string, to: bigint, columns: number, count: number, stride: number): void {
    const { context, job } = this;
    job.writeBigUInt64LE(to, Job.to);
    job.writeBigUInt64LE(BigInt(count), Job.count);
    job.writeBigUInt64LE(BigInt(stride), Job.stride);
    const rows = Math.floor(BLOCK / columns);
    const blocks = Math.min(Math.ceil(count / rows), MOST_BLOCKS);
    const kernel = this.load().get(name)!;
    this.parameters[0] = addressOf(job);
    context.check(
      cu.cuLaunchKernel(kernel, blocks, 1, 1, columns, rows, 1, 0, stream, Number(addressOf(this.parameters)), 0),
      'fill or copy memory',
    );
  }
}
