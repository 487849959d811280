import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, inout, kernel } from 'offlane';
import { lowerModule } from '../../dist/compiler/lower.js';
import { preconditionHolds } from '../../dist/compiler/precondition.js';
import { layOutParameters } from '../../dist/core/parameters.js';
import { FaultRecord } from '../../dist/core/signature.js';
import { instructionsOf } from '../../dist/ir/edit.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { runLowered, sourceOf, TARGET } from '../support/interpreted.js';
import { Random } from '../support/random-kernels/random.js';

/** A kernel of `(data, n, m)`, in its general and its proved variant. */
class Variants {
  constructor(body) {
    const source = sourceOf(kernel({ args: [inout(i32), i32, i32] }, body).toSpirv());
    this.signature = reflect(source.images[0].bytes).entryPoints[0].signature;
    [this.general, this.proved] = [{ small: false }, { small: true, proveChecks: true }].map((options) =>
      lowerModule(source, TARGET, options),
    );
  }

  get checksLeft() {
    return instructionsOf(this.proved.kernels[0].func.blocks).filter(({ op }) => op === 'fault').length;
  }

  argumentsFor({ length, n, m, global, extent = global }, data, record) {
    const byRole = {
      address: () => data,
      length: () => length,
      fault: () => record,
      value: ({ argument }) => [0, n, m][argument],
      extent: ({ axis }) => extent[axis] ?? 1,
    };
    return this.signature.parameters.map((parameter) => byRole[parameter.role](parameter));
  }

  holds(launch) {
    const { parameters, precondition } = this.proved.kernels[0].description;
    const { offsets, bytes } = layOutParameters(parameters);
    const args = Buffer.alloc(bytes);
    for (const [index, value] of this.argumentsFor(launch, 0, 0).entries()) args.writeInt32LE(value, offsets[index]);
    const groupSize = [0, 1, 2].map((axis) => launch.local?.[axis] ?? 1);
    const groupCount = groupSize.map((size, axis) => (launch.global[axis] ?? 1) / size);
    return preconditionHolds(precondition, {
      groupCount,
      groupSize,
      globalOffset: [launch.offset?.[0] ?? 0, 0, 0],
      args,
    });
  }

  run({ kernels, data: segment }, launch) {
    const data = Int32Array.from({ length: launch.length }, (_, index) => (index * 7) % 11);
    const record = new Uint8Array(FaultRecord.bytes);
    runLowered(kernels[0], segment, launch, this.argumentsFor(launch, data, record));
    return { data, record };
  }
}

/** Each has a launch that needs every element of its array. */
const EXACT = {
  'one element each': [
    ({ globalId }, data) => {
      data[globalId.x] += 1;
    },
    { global: [12], length: 12 },
  ],
  'a padded grid': [
    ({ globalId }, data) => {
      data[globalId.x + 1] = 1;
    },
    { global: [16], local: [8], extent: [13], length: 14 },
  ],
  'a stencil that skips its border': [
    ({ globalId: { x, y } }, data, n) => {
      const i = y * n + x;
      if (x === 0 || y === 0 || x === n - 1 || y === n - 1) return;
      data[i] = data[i - n - 1] + data[i + n + 1];
    },
    { global: [5, 5], n: 5, length: 25 },
  ],
  'a grid-stride loop': [
    ({ globalId, globalSize }, data, n) => {
      for (let i = globalId.x; i < n; i += globalSize.x) data[i] *= 2;
    },
    { global: [4], n: 19, length: 19 },
  ],
  'tiles between barriers': [
    (k, data, n) => {
      for (let t = 0; t < n; t += 4) {
        data[k.globalId.y * n + t + k.localId.x] += t;
        k.barrier();
      }
    },
    { global: [4, 2], local: [4, 1], n: 12, length: 24 },
  ],
  'a halving tree': [
    (k, data, n) => {
      for (let half = n; half > 0; half >>= 1) {
        k.barrier();
        if (k.localId.x < half) data[k.localId.x] += data[k.localId.x + half];
      }
    },
    { global: [8], local: [8], n: 4, length: 8 },
  ],
  'a doubling scan': [
    (k, data) => {
      for (let gap = 1; gap < k.localSize.x; gap *= 2) {
        const sum = k.localId.x >= gap ? data[k.localId.x - gap] + data[k.localId.x] : 0;
        k.barrier();
        data[k.localId.x] = sum;
      }
    },
    { global: [8], local: [8], length: 8 },
  ],
  'a falling loop': [
    (_, data, n) => {
      for (let i = n - 1; i >= 1; i--) data[i] = data[i - 1];
    },
    { global: [1], n: 9, length: 9 },
  ],
  'a transpose by division': [
    ({ globalId }, data, n, m) => {
      data[(globalId.x % n) * m + Math.floor(globalId.x / n)] = globalId.x;
    },
    { global: [12], n: 4, m: 3, length: 12 },
  ],
  'a clamp and a guarded neighbour': [
    ({ globalId: { x } }, data, n, m) => {
      if (x + 2 < n) data[x] = data[Math.max(0, Math.min(data[x + 1] - m, n - 1))];
    },
    { global: [16], n: 9, length: 9 },
  ],
};

/** These read their indices from memory, so some checks have to stay. */
const DATA_DEPENDENT = {
  'a search': (_, data, n) => {
    let i = 0;
    while (data[i] !== n) i++;
    data[0] = i;
  },
  'sparse rows': ({ globalId: { x } }, data, n) => {
    let sum = 0;
    for (let j = data[x]; j < data[x + 1] + n; j++) sum += data[j];
    data[x] = sum & 7;
  },
};

function randomLaunch(random) {
  const local = [random.pick([1, 2, 4]), random.pick([1, 1, 2])];
  const global = local.map((size) => size * random.between(1, 3));
  const [n, m] = [0, 1].map(() => random.between(-2, 9));
  return { global, local, offset: [random.chance(0.1) ? 3 : 0], n, m, length: random.between(1, 40) };
}

function assertSameWhereAllowed(variants) {
  const random = new Random(1);
  const allowed = Array.from({ length: 300 }, () => randomLaunch(random)).filter((launch) => variants.holds(launch));
  assert.ok(allowed.length > 10);
  for (const launch of allowed) {
    assert.deepEqual(
      variants.run(variants.proved, launch),
      variants.run(variants.general, launch),
      JSON.stringify(launch),
    );
  }
}

for (const [name, [body, given]] of Object.entries(EXACT)) {
  test(`a launch proves every check of ${name}, to the last element`, () => {
    const variants = new Variants(body);
    const launch = { n: 0, m: 0, ...given };
    assert.equal(variants.checksLeft, 0);
    assert.deepEqual([variants.holds(launch), variants.holds({ ...launch, length: launch.length - 1 })], [true, false]);
    assertSameWhereAllowed(variants);
  });
}

for (const [name, body] of Object.entries(DATA_DEPENDENT)) {
  test(`${name} keeps its checks, and faults as it would unsettled`, () => {
    const variants = new Variants(body);
    assert.ok(variants.checksLeft > 0);
    assertSameWhereAllowed(variants);
  });
}

test('an index that needs more than 32 bits on the way is not proved', () => {
  const variants = new Variants(({ globalId }, data, n, m) => {
    data[globalId.x + n * m - m * n * globalId.y] = 1;
  });
  const launch = { global: [4], length: 2 ** 31 - 1 };
  assert.deepEqual(
    [variants.holds({ ...launch, n: 5, m: 5 }), variants.holds({ ...launch, n: 2 ** 16, m: 2 ** 16 })],
    [true, false],
  );
});
