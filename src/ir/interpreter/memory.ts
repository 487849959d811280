import { readScalar, type Scalar, writeScalar } from '../evaluate.js';
import { bytesOf, type Space, type Type } from '../types.js';

/** Memory that was never written holds this, so that reading it shows. */
const UNWRITTEN = 0xa5;

/** Separate objects, 2^32 bytes apart. An access outside its object throws. */
export class Memory {
  private readonly objects: ({ view: DataView; space: Space } | undefined)[] = [undefined];
  private readonly released: number[] = [];

  /** Uses the bytes in place. */
  adopt({ buffer, byteOffset, byteLength }: ArrayBufferView, space: Space): bigint {
    const index = this.released.pop() ?? this.objects.length;
    this.objects[index] = { view: new DataView(buffer, byteOffset, byteLength), space };
    return BigInt(index) << 32n;
  }

  allocate(bytes: number, space: Space): bigint {
    return this.adopt(Buffer.allocUnsafe(bytes).fill(UNWRITTEN), space);
  }

  release(address: bigint): void {
    const index = Number(address >> 32n);
    this.objects[index] = undefined;
    this.released.push(index);
  }

  spaceOf(address: bigint): Space | undefined {
    return this.objects[Number(address >> 32n)]?.space;
  }

  load(address: bigint, type: Type): Scalar {
    const offset = Number(address & 0xffffffffn);
    return readScalar(this.viewFor(address, offset, type), offset, type);
  }

  store(address: bigint, type: Type, value: Scalar): void {
    const offset = Number(address & 0xffffffffn);
    writeScalar(this.viewFor(address, offset, type), offset, type, value);
  }

  private viewFor(address: bigint, offset: number, type: Type): DataView {
    const view = this.objects[Number(address >> 32n)]?.view;
    if (view && offset + bytesOf(type) <= view.byteLength) return view;
    throw new Error(`an access to ${type} at 0x${address.toString(16)} lies outside every object`);
  }
}
