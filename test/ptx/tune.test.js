// The passes must not change what a kernel computes: each tuned kernel is compared with its lowered form.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { PTX_TARGET, writeModule } from '../../dist/codegen/ptx/generate.js';
import { lowerIr, lowerModule } from '../../dist/compiler/lower.js';
import { FaultRecord } from '../../dist/core/signature.js';
import { parseModule } from '../../dist/ir/text/parse.js';
import { verifyFunc } from '../../dist/ir/verify.js';
import { needs } from '../support/tools.js';
import { LAUNCHES } from './launches.js';
import { compileOpenCL, HOPPER, idealFacts, interpretLowered, interpretTuned, sourceOf } from './support.js';

const AMPERE = { ...HOPPER, computeCapability: 80 };

function factsOf({ global, local }, args, changes) {
  const maskOf = (holds) => args.reduce((mask, arg, index) => mask | (Number(holds(arg)) << index), 0);
  return idealFacts({
    dimensions: global.length,
    groupSize: local && [...local, 1, 1].slice(0, 3),
    roundWidth: global[0] % 4 === 0,
    tall: global.length > 1,
    roundMask: maskOf((arg) => typeof arg === 'object' || arg % 4 === 0),
    ...changes,
  });
}

/** Gives the tuned kernel and its text. */
function compare(lower, makeLaunch, changes, device = HOPPER) {
  const [grid, expected] = makeLaunch();
  const [, actual] = makeLaunch();
  interpretLowered(lower(), grid, expected);
  const kernel = lower();
  const facts = changes && factsOf(grid, actual, changes);
  const { kernels, text } = writeModule([kernel], { ...device, facts });
  verifyFunc(kernel.func);
  interpretTuned(kernel, kernels[0], grid, actual);
  assert.deepEqual(actual, expected);
  return { ...kernels[0], text };
}

describe('kernels from clang', needs('clang-22'), () => {
  let source;
  const lowering = (only) => () => {
    source ??= sourceOf(compileOpenCL(fileURLToPath(new URL('kernels.cl', import.meta.url))));
    return lowerModule(source, PTX_TARGET, { small: true, only }).kernels[0];
  };
  const tuned = (name, size, changes = {}, device = HOPPER) => {
    return compare(lowering(name), () => LAUNCHES[name](size), changes, device);
  };

  for (const name of Object.keys(LAUNCHES)) {
    test(`${name} gives the same results however it is tuned`, () => {
      compare(lowering(name), () => LAUNCHES[name](13));
      tuned(name, 20);
      tuned(name, 19);
      tuned(name, 18, { mergeLimit: 2, disjoint: false, crowding: 512 });
    });
  }

  test('aligned neighbours share a thread and wide accesses, and inputs are read-only', () => {
    for (const name of ['scale', 'transposeTiled', 'product', 'detour']) {
      const { itemsPerThread, text } = tuned(name, 20, {}, AMPERE);
      assert.equal(itemsPerThread, 4, name);
      assert.match(text, /ld\.global\.nc\.v4\.u32/, name);
      assert.match(text, /st\.global\.v4\.u32/, name);
    }
  });

  test('rows that are not aligned share a thread with those below them, unless the kernel runs down columns', () => {
    const mergeOf = ({ itemsPerThread, mergeAxis }) => [itemsPerThread, mergeAxis];
    assert.deepEqual(mergeOf(tuned('product', 20)), [4, 0]);
    assert.deepEqual(mergeOf(tuned('product', 19)), [4, 1]);
    assert.deepEqual(mergeOf(tuned('transposeNaive', 19)), [1, 0]);
  });

  test('nothing is assumed of pointers that may be misaligned or overlap', () => {
    const { itemsPerThread, text } = tuned('scale', 20, { roundMask: 0, disjoint: false }, AMPERE);
    assert.equal(itemsPerThread, 1);
    assert.doesNotMatch(text, /\.v[24]|\.nc/);
  });

  test('a kernel may start early only if it waits first and has no read-only load', () => {
    for (const name of Object.keys(LAUNCHES)) {
      const { mayStartEarly, text } = tuned(name, 20);
      assert.equal(text.includes('.nc'), !mayStartEarly, name);
      assert.equal(text.match(/griddepcontrol\.wait|\$block0:/)[0] === 'griddepcontrol.wait', mayStartEarly, name);
    }
  });

  test('read-only loads win over an early start where they follow a write', () => {
    const startsEarly = (name, changes) => tuned(name, 20, changes).mayStartEarly;
    assert.deepEqual([startsEarly('scale'), startsEarly('groupSums'), startsEarly('tally')], [true, true, false]);
    assert.equal(startsEarly('tally', { disjoint: false }), true);
  });

  test('a loop gives the same results for every count, whatever is left after its unrolled form', () => {
    for (let count = 0; count <= 37; count++) {
      for (const crowding of [undefined, 512]) {
        for (const name of ['twoSums', 'window']) tuned(name, count, { crowding });
      }
    }
  });

  test('sparse rows give the same results for every start and length', () => {
    for (const name of ['sparseRows', 'offDiagonal']) {
      for (let length = 0; length <= 26; length++) {
        // One row alone, rows that are all aligned, and an aligned row beside one that may not be.
        const layouts = [[0], [1], [2], [3], [4, 8, 8, 24], [0, length]];
        for (const starts of layouts) {
          const launch = () => LAUNCHES[name](starts.length, Int32Array.of(...starts, starts.at(-1) + length));
          compare(lowering(name), launch, {});
        }
      }
    }
  });

  test('sparse rows have wide loads, past branches too, behind a vote on their alignment', () => {
    assert.match(tuned('sparseRows', 20).text, /vote.*ld\.global\.v4\.u32/s);
    assert.match(tuned('offDiagonal', 20).text, /vote.*ld\.global\.v2\.u64/s);
    assert.doesNotMatch(tuned('sparseRows', 20).text.split('vote')[0], /\.v[24]/);
  });

  test('an update by a value or zero becomes a choice between results', () => {
    const { text } = tuned('remainders', 20);
    assert.match(text, /xor\.b32 %r\d+, %r\d+, -306674912/);
    assert.doesNotMatch(text, /selp.*-306674912/);
  });

  test('a loop that breaks on what it loads is not unrolled', () => {
    assert.ok(tuned('firstAbove', 20).text.match(/ld\.global/g).length <= 2);
  });

  test('the last iterations of a short loop that loads need no loop', () => {
    assert.doesNotMatch(tuned('sparseRows', 20).text, /nounroll/);
    assert.match(tuned('window', 20).text, /nounroll/);
  });

  test('an array that is written is never read as read-only', () => {
    assert.doesNotMatch(tuned('runningSums', 20, {}, AMPERE).text, /\.nc/);
  });

  test('work-items that loop apart keep their own threads', () => {
    for (const name of ['sparseRows', 'search', 'escape']) assert.equal(tuned(name, 20).itemsPerThread, 1, name);
  });

  test('only a kernel that runs down columns gets short rows', () => {
    assert.equal(tuned('transposeNaive', 20).rowLength, 4);
    assert.equal(tuned('product', 20).rowLength, 32);
  });

  test('a global offset reaches the ids', () => {
    const [, args] = LAUNCHES.hash(12);
    compare(lowering('hash'), () => [{ global: [7], offset: [5] }, structuredClone(args)]);
  });
});

const fromText = (text) => () => lowerIr({ module: parseModule(text) }, PTX_TARGET, { small: true }).kernels[0];

test('a failed check stops only its own work-item in a merged thread', () => {
  const lookUp = fromText(`
    kernel @lookUp(%out: global*, %keys: global*, %table: global*, %length: i64, %record: global*) {
      %i: i64 = builtin {name=globalId axis=0}
      %inside: bool = ult %i, %length
      branch %inside, read, fail(%i)
    read:
      %at: i64 = shl %i, 2
      %from: global* = offset %keys, %at
      %narrow: i32 = load %from
      %key: i64 = sext %narrow
      %known: bool = ult %key, 4
      branch %known, write, fail(%key)
    write:
      %entry: i64 = shl %key, 2
      %place: global* = offset %table, %entry
      %value: i32 = load %place
      %to: global* = offset %out, %at
      store %to, %value
      return
    fail(%index: i64):
      fault %record, %index {site=0}
      exit
    }`);
  for (const [length, badKey] of [
    [11, 1],
    [12, 9],
  ]) {
    const keys = Int32Array.of(0, 1, 2, 3, 3, 2, badKey, 0, 1, 1, 2, 2);
    const args = [new Int32Array(12), keys, Int32Array.of(5, 6, 7, 8), length, new Uint8Array(FaultRecord.bytes)];
    assert.equal(compare(lookUp, () => [{ global: [12] }, structuredClone(args)], {}).itemsPerThread, 4);
  }
});

test('a row that is walked by index is loaded ahead only if its index counts, and nothing is stored', () => {
  for (const [step, store, isAhead] of [
    ['%j, 1', '', true],
    ['%j, 2', '', false],
    ['%start, 1', '', false],
    ['%j, 1', 'store %place, %total', false],
  ]) {
    const walk = fromText(`
      kernel @walk(%out: global*, %columns: global*, %x: global*, %start: i32, %length: i32) {
        jump loop(%start, 0, 0)
      loop(%j: i32, %count: i32, %sum: i32):
        %wide: i64 = sext %j
        %at: i64 = shl %wide, 2
        %from: global* = offset %columns, %at
        %column: i32 = load %from
        %index: i64 = sext %column
        %distance: i64 = shl %index, 2
        %place: global* = offset %x, %distance
        %value: i32 = load %place
        %tripled: i32 = mul %sum, 3
        %total: i32 = add %tripled, %value
        ${store}
        %next: i32 = add ${step} {noSignedWrap}
        %done: i32 = add %count, 1
        %more: bool = slt %done, %length
        branch %more, loop(%next, %done, %total), out
      out:
        store %out, %total
        return
      }`);
    for (const start of [0, 1, 2, 3]) {
      for (const length of [1, 7, 8, 9, 16, 21]) {
        const columns = Int32Array.from({ length: start + 2 * length }, (_, j) => (j * j) % 5);
        const args = [new Int32Array(1), columns, Int32Array.of(3, 1, 4, 5, 9), start, length];
        const { text } = compare(walk, () => [{ global: [1] }, structuredClone(args)], { mergeLimit: 1 });
        assert.equal(/vote.*ld\.global\.v4/s.test(text), isAhead, `${step} ${store}`);
      }
    }
  }
});

test('an index that may wrap gets wide loads too, and their vote waits for no lane', () => {
  // A kernel that sees its group has no test of the range, so every lane comes to the vote, and it could wait for all.
  const wrap = fromText(`
    kernel @wrap(%out: global*, %columns: global*, %x: global*, %shift: i64, %start: i32, %end: i32) {
      %shifted: global* = offset %columns, %shift
      %lane: i64 = builtin {name=localId axis=0}
      %first: i32 = trunc %lane
      jump loop(%start, %first)
    loop(%j: i32, %sum: i32):
      %wide: i64 = zext %j
      %from: global* = offset %shifted, %wide
      %column: i8 = load %from
      %distance: i64 = zext %column
      %place: global* = offset %x, %distance
      %byte: i8 = load %place
      %value: i32 = zext %byte
      %tripled: i32 = mul %sum, 3
      %total: i32 = add %tripled, %value
      %next: i32 = add %j, 1
      %more: bool = ne %next, %end
      branch %more, loop(%next, %total), out
    out:
      store %out, %total
      return
    }`);
  for (const start of [0, 1, 4]) {
    for (const shift of [0, 3]) {
      const columns = Uint8Array.from({ length: 30 }, (_, j) => (j * j) % 5);
      const args = [new Int32Array(1), columns, Uint8Array.of(3, 1, 4, 5, 9), shift, start, 21];
      const { text } = compare(wrap, () => [{ global: [1], local: [1] }, structuredClone(args)], { mergeLimit: 1 });
      assert.match(text, /activemask.*vote.*ld\.global\.v4\.u8/s);
    }
  }
});

test('a loop is unrolled though one branch tests its counter and its value', () => {
  for (const [test, branch] of [
    [
      '%counted: bool = slt %next, %limit\n%small: bool = ult %grown, 5000\n%test: bool = and %small, %counted',
      'AGAIN, OUT',
    ],
    [
      '%counted: bool = sle %limit, %next\n%large: bool = ule 5000, %grown\n%test: bool = or %counted, %large',
      'OUT, AGAIN',
    ],
  ]) {
    const grow = fromText(`
      kernel @grow(%values: global*, %limit: i32) {
        %i: i64 = builtin {name=globalId axis=0}
        %at: i64 = shl %i, 2
        %place: global* = offset %values, %at
        %first: i32 = load %place
        jump loop(%first, 0)
      loop(%value: i32, %count: i32):
        %half: i32 = lshr %value, 1
        %grown: i32 = add %value, %half
        %next: i32 = add %count, 1
        ${test}
        branch %test, ${branch.replace('AGAIN', 'loop(%grown, %next)').replace('OUT', 'out')}
      out:
        %both: i32 = xor %grown, %next
        store %place, %both
        return
      }`);
    for (const limit of [1, 8, 9, 19, 40]) {
      const { text } = compare(grow, () => [{ global: [6] }, [Int32Array.of(1, 2, 7, 150, 3000, 9000), limit]], {});
      assert.match(text, /nounroll/);
    }
  }
});

test('a variable that each iteration sets to the same sum is not taken to count', () => {
  const twice = fromText(`
    kernel @twice(%out: global*, %from: i32, %limit: i32) {
      jump loop(0, 0)
    loop(%at: i32, %sum: i32):
      %word: i32 = load %out
      %total: i32 = add %sum, %word
      %next: i32 = add %from, 1
      %more: bool = slt %at, %limit
      branch %more, loop(%next, %total), done
    done:
      store %out, %total
      return
    }`);
  compare(twice, () => [{ global: [1] }, [Int32Array.of(1), 100, 50]]);
});

test('a misaligned access is made in pieces', () => {
  const shift = fromText(`
    kernel @shift(%bytes: global*) {
      %from: global* = offset %bytes, 2
      %wide: f64 = load %from {alignment=2}
      %to: global* = offset %bytes, 13
      store %to, %wide {alignment=1}
      return
    }`);
  const { text } = compare(shift, () => [{ global: [1] }, [Uint8Array.from({ length: 24 }, (_, index) => 7 * index)]]);
  assert.doesNotMatch(text, /(ld|st)\.global\.u(32|64)/);
});

test('float atomics that the device lacks, or would flush, become loops', () => {
  const gather = fromText(`
    kernel @gather(%cells: global*, %values: global*) {
      %i: i64 = builtin {name=globalId axis=0}
      %at: i64 = shl %i, 2
      %from: global* = offset %values, %at
      %value: f32 = load %from
      %sum: f32 = atomic %cells, %value {atomic=fadd}
      %second: global* = offset %cells, 4
      %least: f32 = atomic %second, %value {atomic=fmin}
      return
    }`);
  const { text } = compare(gather, () => [
    { global: [4] },
    [new Float32Array(2), Float32Array.of(1e-40, 0, -3e-42, 1e-39)],
  ]);
  assert.equal(text.match(/atom\.global\.cas\.b32/g).length, 2);
  assert.match(text, /atom\.global\.add\.f32/);
});

test('64-bit division is right on both sides of its short cut', () => {
  const divide = fromText(`
    kernel @divide(%values: global*, %by: i64) {
      %i: i64 = builtin {name=globalId axis=0}
      %at: i64 = shl %i, 3
      %place: global* = offset %values, %at
      %value: i64 = load %place
      %quotient: i64 = sdiv %value, %by
      store %place, %quotient
      return
    }`);
  for (const by of [7n, -7n, 2n ** 32n - 1n, 2n ** 32n]) {
    compare(divide, () => [{ global: [4] }, [BigInt64Array.of(100n, -100n, 2n ** 32n - 1n, 2n ** 40n), by]]);
  }
});

test('an index scaled in 32 bits, and a product with a 32-bit constant, each take one widening multiply', () => {
  const mix = fromText(`
    kernel @mix(%out: global*, %table: global*) {
      %i: i64 = builtin {name=globalId axis=0}
      %at: i64 = shl %i, 3
      %to: global* = offset %out, %at
      %key: i32 = load %to
      %slot: i32 = lshr %key, 29
      %bytes: i32 = shl %slot, 2 {noSignedWrap}
      %wide: i64 = sext %bytes
      %from: global* = offset %table, %wide
      %entry: i32 = load %from
      %unsigned: i64 = zext %entry
      %product: i64 = mul %unsigned, 4000000007
      store %to, %product
      return
    }`);
  const launch = () => [{ global: [2] }, [Int32Array.of(-1, 0, 2 ** 29, 0), Int32Array.of(1, -2, 3, 4, 5, 6, 7, -8)]];
  const { text } = compare(mix, launch);
  assert.match(text, /mul\.wide\.s32 .*, 4;/);
  assert.match(text, new RegExp(`mul\\.wide\\.u32 .*, ${4000000007 | 0};`));
});
