// Masks, barriers, exchanges and atomics, for each emitter, against the interpreter.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { compile, emitters, interpreted, resultOf } from './support.js';

/** Gives each kernel `%item`, its linear local id; `%mine`, its own element of `%out`; and `%x`, its element of `%in`. */
const kernel = (body) => `
  kernel @test(%out: global*, %in: global*) {
    %lx: i64 = builtin {name=localId axis=0}
    %ly: i64 = builtin {name=localId axis=1}
    %sx: i64 = builtin {name=localSize axis=0}
    %sy: i64 = builtin {name=localSize axis=1}
    %group: i64 = builtin {name=groupId axis=0}
    %rows: i64 = mul %group, %sy
    %ownRow: i64 = mul %ly, %sx
    %item: i64 = add %ownRow, %lx
    %groupStart: i64 = mul %rows, %sx
    %id: i64 = add %groupStart, %item
    %at: i64 = shl %id, 2
    %mine: global* = offset %out, %at
    %source: global* = offset %in, %at
    %x: i32 = load %source
    ${body}
  }`;

const KERNELS = {
  'lanes leave nested loops at different times, by different ways': kernel(`
      %rounds: i32 = and %x, 7
      jump outer(0, 1)
    outer(%i: i32, %sum: i32):
      %goOn: bool = slt %i, %rounds
      branch %goOn, inner(0, %sum), done(%sum)
    inner(%j: i32, %partial: i32):
      %tripled: i32 = mul %partial, 3
      %grown: i32 = add %tripled, %j
      %low: i32 = and %grown, 31
      %hit: bool = eq %low, 11
      branch %hit, escape, step
    step:
      %nextJ: i32 = add %j, 1
      %mixed: i32 = xor %x, %i
      %limit: i32 = and %mixed, 3
      %again: bool = sle %nextJ, %limit
      %nextI: i32 = add %i, 1
      branch %again, inner(%nextJ, %grown), outer(%nextI, %grown)
    escape:
      %both: i32 = sub %i, %j
      jump done(%both)
    done(%result: i32):
      store %mine, %result
      return`),

  'a barrier in a loop keeps values of every shape, after some work-items have exited': kernel(`
      %base: local* = builtin {name=localBase}
      %ownAt: i64 = shl %item, 2
      %own: local* = offset %base, %ownAt
      %otherItem: i64 = xor %item, 1
      %otherAt: i64 = shl %otherItem, 2
      %other: local* = offset %base, %otherAt
      store %own, %x
      %odd: i32 = and %x, 1
      %isOdd: bool = ne %odd, 0
      %few: i32 = and %x, 14
      %quits: bool = eq %few, 0
      branch %quits, quit, round(0, %x, %item)
    round(%i: i32, %value: i32, %walker: i64):
      barrier {scope=group}
      %seen: i32 = load %other
      barrier {scope=group}
      %place: i32 = trunc %walker
      %addend: i32 = select %isOdd, %seen, %place
      %next: i32 = add %value, %addend
      store %own, %next
      %nextI: i32 = add %i, 1
      %moved: i64 = add %walker, %sx
      %more: bool = slt %nextI, 3
      branch %more, round(%nextI, %next, %moved), done
    done:
      store %mine, %next
      return
    quit:
      return`),

  'values in a tile trade places across barriers, while work-items leave by different ways': kernel(`
      %way: i32 = and %x, 7
      %y: i64 = builtin {name=globalId axis=1}
      %row: i32 = trunc %y
      jump round(0, %x, %row)
    round(%i: i32, %a: i32, %b: i32):
      barrier {scope=group}
      %first: bool = eq %way, %i
      branch %first, leaveWithA, stay
    stay:
      %opposite: i32 = sub 7, %i
      %second: bool = eq %way, %opposite
      branch %second, leaveWithB, step
    step:
      %sum: i32 = add %a, %b
      barrier {scope=group}
      %nextI: i32 = add %i, 1
      jump round(%nextI, %sum, %a)
    leaveWithA:
      store %mine, %a
      return
    leaveWithB:
      %old: i32 = atomic %mine, %b {atomic=add scope=device}
      return`),

  'private memory is each work-item’s own, across a barrier too': kernel(`
      %array: private* = alloca {size=16 alignment=4}
      %slot: i32 = and %x, 12
      %slotAt: i64 = zext %slot
      %chosen: private* = offset %array, %slotAt
      store %array, i32(77)
      store %chosen, %x
      barrier {scope=group}
      %first: i32 = load %array
      store %mine, %first
      return`),

  'bytes and halves are loaded and stored by some lanes, forwards and backwards': kernel(`
      %byteAt: global* = offset %in, %id
      %byte: i8 = load %byteAt
      %signed: i32 = sext %byte
      %backwards: i64 = mul %id, -2
      %fromEnd: i64 = add %backwards, 510
      %halfAt: global* = offset %in, %fromEnd
      %half: i16 = load %halfAt
      %unsigned: i32 = zext %half
      %sum: i32 = add %signed, %unsigned
      %negative: bool = slt %signed, 0
      branch %negative, asByte, asHalf
    asByte:
      %lowByte: i8 = trunc %sum
      %byteTo: global* = offset %out, %id
      store %byteTo, %lowByte
      return
    asHalf:
      %lowHalf: i16 = trunc %sum
      %doubled: i64 = shl %id, 1
      %later: i64 = add %doubled, 256
      %halfTo: global* = offset %out, %later
      store %halfTo, %lowHalf
      return`),

  'atomics count only the active lanes, at one place and at many': kernel(`
      %kind: i32 = and %x, 3
      %active: bool = ne %kind, 0
      branch %active, count, done
    count:
      %a: i32 = atomic %out, %x {scope=device atomic=add}
      %bin: i32 = and %x, 60
      %binAt: i64 = zext %bin
      %bins: global* = offset %out, 64
      %place: global* = offset %bins, %binAt
      %b: i32 = atomic %place, %x {scope=device atomic=xor}
      %peak: global* = offset %place, 64
      %c: i32 = atomic %peak, %x {scope=device atomic=smax}
      %total: global* = offset %place, 128
      %d: f32 = atomic %total, f32(1) {scope=device atomic=fadd}
      %flag: global* = offset %mine, 256
      %e: i32 = compareExchange %flag, 0, %x {scope=device}
      jump done
    done:
      return`),
};

const EXCHANGES = kernel(`
    %lane: i32 = builtin {name=subgroupLocalId}
    %partner: i32 = xor %lane, 1
    %theirs: i32 = shuffle %x, %partner
    %first: i32 = shuffle %x, 0
    %negative: bool = slt %x, 0
    %theirSign: bool = shuffle %negative, %partner
    %votes: i64 = ballot %theirSign
    %count: i32 = trunc %votes
    %sum: i32 = add %theirs, %first
    %result: i32 = xor %sum, %count
    store %mine, %result
    return`);

/** Each way of reaching memory, far past its end. */
const WILD = [
  'store %consecutive, %x',
  'store %scattered, %x',
  '%got: i32 = load %scattered\n store %mine, %got',
  '%got: i32 = load %inTable\n store %mine, %got',
  '%got: i32 = atomic %scattered, %x {atomic=add scope=device}',
].map((access) =>
  kernel(`
    %consecutive: global* = offset %mine, 4000000000
    %far: global* = offset %out, 4000000000
    %wide: i64 = zext %x
    %anyIndex: i64 = and %wide, 0xfffc
    %scattered: global* = offset %far, %anyIndex
    %smallIndex: i64 = and %wide, 0xfc
    %inTable: global* = offset %far, %smallIndex
    ${access}
    return`),
);

const DIFFERENT_BARRIERS = kernel(`
    %low: bool = ult %item, 3
    branch %low, left, right
  left:
    barrier {scope=group}
    store %mine, i32(1)
    return
  right:
    barrier {scope=group}
    store %out, %x
    return`);

const GRIDS = {
  rows: [
    { global: [128], local: [64] },
    { global: [38], local: [38] },
    { global: [36, 3], local: [18, 3] },
  ],
  packed: [{ global: [6, 14], local: [3, 14] }],
};

const input = Int32Array.from({ length: 256 }, (_, index) => Math.imul(index + 1, 0x9e3779b1) >> 5);
const args = [new Int32Array(256), input];

for (const emitter of emitters) {
  describe(emitter.title, { skip: emitter.skip }, () => {
    for (const [layout, grids] of Object.entries(GRIDS)) {
      test(`in the ${layout} layout`, async (t) => {
        const cases = Object.entries(KERNELS);
        if (layout === 'packed') cases.push(['lanes exchange values', EXCHANGES]);
        const runs = compile(
          emitter,
          cases.map(([, text]) => text),
          layout,
        );
        for (const [index, [title, text]] of cases.entries()) {
          await t.test(title, () => {
            for (const grid of grids) {
              const [expected] = resultOf(interpreted(text, emitter.width), grid, args);
              assert.ok(expected.some(Boolean));
              assert.deepEqual(resultOf(runs[index], grid, args)[0], expected);
            }
          });
        }
      });
    }

    test('a wild pointer and mismatched barriers are faults', () => {
      const [differing, ...wild] = compile(emitter, [DIFFERENT_BARRIERS, ...WILD]);
      const [grid] = GRIDS.rows;
      for (const run of wild) {
        assert.throws(() => resultOf(run, grid, args), {
          code: 'KERNEL_FAULT',
          message: /outside the host device's memory/,
        });
      }
      assert.throws(() => resultOf(differing, grid, args), { code: 'KERNEL_FAULT', message: /different barriers/ });
    });
  });
}
