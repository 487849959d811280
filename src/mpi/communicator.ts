import type { ElementType, ScalarType } from '../core/types.js';
import { type DeviceArray, throughCopy } from '../runtime/api/array.js';
import type { Device } from '../runtime/api/device.js';
import { checkChoice, invalid, isCount, promising, show } from '../runtime/checks.js';
import { openContiguous, type Slice } from '../runtime/memory/slice.js';
import { isMirrored } from '../runtime/memory/wrapped.js';
import { Operand, submitCall } from './calls.js';
import { collective } from './collectives.js';
import type { Job } from './job.js';
import { OPERATIONS, type Operation } from './library.js';
import { inPieces, Message, PIECE_BYTES, SHORT_BYTES } from './messages.js';
import type { Exchange } from './progress.js';
import { reduceInPlace } from './reduction.js';

/** A header has no room for the name of a large struct. */
const MOST_NAME_LENGTH = 40;

function describe({ length, type }: Slice): string {
  return `${length} × ${type.name.length > MOST_NAME_LENGTH ? `a struct of ${type.size} bytes` : type.name}`;
}

/**
 * The ranks of a job, as one of them sees it. Each call takes its place among the uses of its arrays at once, so it need
 * not be awaited to stay in order. Its promise resolves when the arrays are free again.
 */
export class Communicator {
  /** From 0 to `size - 1`. */
  readonly rank: number;
  readonly size: number;
  /** The rank's place among those on its machine. */
  readonly localRank: number;
  readonly device: Device;
  readonly #job: Job;

  /** @internal */
  constructor(job: Job, device: Device) {
    this.rank = job.library.rank;
    this.size = job.library.size;
    this.localRank = job.library.localRank;
    this.device = device;
    this.#job = job;
  }

  /** Sends an array to a rank, whose `receive`s from this one take the messages in order. It does not wait for a late receiver. */
  send(array: DeviceArray, to: number): Promise<void> {
    return promising(() => {
      if (isMirrored(array)) return throughCopy('send', array, 'read', (copy) => this.send(copy, to));
      const slice = openContiguous('send', 'the array', array);
      const message = new Message(this.#job, 'sends', this.#checkRank('send', to));
      const operand = this.#operandOfMessage(slice, 'read');
      return submitCall(this.#job, {
        name: 'send',
        operands: [operand],
        exchange: (failure, isAccepted) => message.send(describe(slice), failure ?? operand, isAccepted),
        mayLeave: true,
      });
    });
  }

  /** Fills an array with the next message from a rank, which must have the same type and length. */
  receive(array: DeviceArray, from: number): Promise<void> {
    return promising(() => {
      if (isMirrored(array)) return throughCopy('receive', array, 'update', (copy) => this.receive(copy, from));
      const slice = openContiguous('receive', 'the array', array);
      const message = new Message(this.#job, 'receives', this.#checkRank('receive', from));
      const operand = this.#operandOfMessage(slice, 'replace');
      return submitCall(this.#job, {
        name: 'receive',
        operands: [operand],
        exchange: (failure) => message.receive(describe(slice), failure ?? operand),
      });
    });
  }

  /** Copies the array of the rank `root` to that of every other. */
  broadcast(array: DeviceArray, root = 0): Promise<void> {
    return this.#together(() => {
      if (isMirrored(array)) return throughCopy('broadcast', array, 'update', (copy) => this.broadcast(copy, root));
      const slice = openContiguous('broadcast', 'the array', array);
      const data = this.#operandOfCollective(
        slice,
        this.#checkRank('broadcast', root) === this.rank ? 'read' : 'replace',
      );
      const move = inPieces(this.#job, data.bytes, PIECE_BYTES, (offset, bytes) =>
        this.#job.library.broadcast(data.at(offset), bytes, root),
      );
      return this.#collective('broadcast', ` of ${describe(slice)} from rank ${root}`, [data], move);
    });
  }

  /** Replaces each element by the combination of that element on all ranks. */
  allReduce(array: DeviceArray<ScalarType>, operation: Operation = 'sum'): Promise<void> {
    return this.#together(() => {
      if (isMirrored(array))
        return throughCopy('allReduce', array, 'update', (copy) => this.allReduce(copy, operation));
      const slice = openContiguous('allReduce', 'the array', array);
      const { type, clamps } = slice;
      checkChoice('allReduce: the operation', operation, OPERATIONS);
      if (type.kind !== 'scalar')
        throw invalid(`allReduce: the array holds ${type.name}, not numbers; use array.as(type)`);
      if (type.name === 'bool' && operation === 'sum')
        throw invalid("allReduce: booleans have no sum; 'max' finds any that is true");
      const data = new Operand(slice, 'update', false);
      const move = reduceInPlace(this.#job, data, { type, clamps, operation });
      return this.#collective(
        'allReduce',
        ` of ${describe(slice)}${clamps ? ' that clamp' : ''} by ${operation}`,
        [data],
        move,
      );
    });
  }

  /** Fills `to` with the `from` of each rank in turn. So it must be `size` times as long. */
  allGather<T extends ElementType>(to: DeviceArray<T>, from: DeviceArray<T>): Promise<void> {
    return this.#together(() => this.#exchangeParts('allGather', to, from, this.size));
  }

  /** Cuts `from` into `size` equal parts, and gives part `r` to rank `r`. The parts that arrive fill `to`, in order of rank. */
  allToAll<T extends ElementType>(to: DeviceArray<T>, from: DeviceArray<T>): Promise<void> {
    return this.#together(() => this.#exchangeParts('allToAll', to, from, 1));
  }

  /** Resolves once every rank has called it. It waits for no kernel. */
  barrier(): Promise<void> {
    return new Promise((resolve, reject) => {
      const exchange = collective(this.#job, 'barrier')([]);
      this.#job.progress.start(exchange, (error) => (error ? reject(error) : resolve()));
    });
  }

  /** A collective that this rank refuses still takes its place, so that it fails on the others too. */
  #together(call: () => Promise<void>): Promise<void> {
    const job = this.#job;
    const number = job.collectives;
    return promising(() => {
      try {
        return call();
      } catch (error) {
        if (job.collectives === number) job.progress.start(collective(job, 'refused')(error as Error), () => {});
        throw error;
      }
    });
  }

  #exchangeParts(name: 'allGather' | 'allToAll', to: DeviceArray, from: DeviceArray, growth: number): Promise<void> {
    if (isMirrored(from)) return throughCopy(name, from, 'read', (copy) => this.#exchangeParts(name, to, copy, growth));
    if (isMirrored(to)) return throughCopy(name, to, 'update', (copy) => this.#exchangeParts(name, copy, from, growth));
    const [target, source] = [openContiguous(name, 'the destination', to), openContiguous(name, 'the source', from)];
    if (target.type.name !== source.type.name || target.length !== growth * source.length) {
      const wanted = `${growth * source.length} × ${source.type.name}`;
      throw invalid(
        `${name}: the destination is ${describe(target)}, but with ${this.size} ranks it must be ${wanted}`,
      );
    }
    if (target.length % this.size !== 0) {
      throw invalid(`${name}: ${target.length} elements cannot be shared out equally among ${this.size} ranks`);
    }
    const [written, read] = [this.#operandOfCollective(target, 'replace'), this.#operandOfCollective(source, 'read')];
    read.overlaps = source.overlaps(target);
    const stride = target.bytes / this.size;
    const move = inPieces(this.#job, stride, Math.ceil(PIECE_BYTES / this.size), (offset, bytes) =>
      this.#job.library[name](written.at(offset), read.at(offset), bytes, stride),
    );
    return this.#collective(name, ` of ${describe(source)}`, [written, read], move);
  }

  #collective(name: string, details: string, operands: readonly Operand[], move: Exchange): Promise<void> {
    const run = collective(this.#job, name + details);
    return submitCall(this.#job, { name, operands, exchange: (failure) => run(failure ?? move) });
  }

  #operandOfMessage(slice: Slice, mode: Operand['mode']): Operand {
    const { backend } = slice.block.memory.device;
    return new Operand(slice, mode, slice.bytes > SHORT_BYTES && this.#job.library.takesDeviceMemory(backend, false));
  }

  #operandOfCollective(slice: Slice, mode: Operand['mode']): Operand {
    return new Operand(slice, mode, this.#job.library.takesDeviceMemory(slice.block.memory.device.backend, true));
  }

  #checkRank(operation: string, rank: number): number {
    if (isCount(rank) && rank < this.size) return rank;
    throw invalid(`${operation}: the rank is ${show(rank)}, not a whole number from 0 to ${this.size - 1}`);
  }
}
