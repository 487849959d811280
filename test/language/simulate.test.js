// kernel.simulate runs the JavaScript function, and must leave what a device leaves.
import assert from 'node:assert/strict';
import { Session } from 'node:inspector';
import { test } from 'node:test';
import {
  bool,
  f16,
  f32,
  f64,
  func,
  i32,
  i64,
  inout,
  input,
  kernel,
  output,
  selectDevice,
  struct,
  u8,
  u32,
  u64,
} from 'offlane';

const device = selectDevice('host');
const counting = (Class, length) => Class.from({ length }, (_, index) => index + 1);

/** `makeArgs` gives fresh arguments for each side. */
async function agrees(made, range, makeArgs) {
  const [simulated, launched, before] = [makeArgs(), makeArgs(), makeArgs()];
  made.simulate(range, simulated);
  await device.run(made, range, launched);
  assert.deepEqual(simulated, launched);
  assert.notDeepEqual(simulated, before);
}

test('a debugger stops in the function, and sees the work-item', () => {
  const made = kernel({ args: [output(i32)] }, (k, y) => {
    const square = k.globalId.x ** 2;
    // biome-ignore lint/suspicious/noDebugger: it is what is tested.
    if (k.globalId.x === 3) debugger;
    y[k.globalId.x] = square;
  });
  const [session, seen] = [new Session(), []];
  session.connect();
  session.post('Debugger.enable');
  session.on('Debugger.paused', ({ params: { callFrames } }) => {
    const request = { callFrameId: callFrames[0].callFrameId, expression: 'square' };
    session.post('Debugger.evaluateOnCallFrame', request, (_, { result }) => seen.push(result.value));
  });
  made.simulate(5, [new Int32Array(5)]);
  session.disconnect();
  assert.deepEqual(seen, [9]);
});

test('every form of range gives the same ids', async () => {
  const ids = kernel({ args: [inout(i32)] }, (k, y) => {
    const parts = [k.globalId, k.localId, k.groupId, k.globalSize, k.localSize, k.groupCount];
    y[(k.globalId.x + 10 * k.globalId.y + 100 * k.globalId.z) % y.length] += parts.reduce(
      (hash, { x, y, z }) => (hash * 31 + x + 5 * y + 7 * z) | 0,
      k.group.lane + k.group.size,
    );
  });
  for (const range of [
    { global: 12, local: 4, offset: 3 },
    { global: [4, 6, 2], local: [2, 3, 1] },
    { teams: 2, threadLimit: 16 },
  ]) {
    await agrees(ids, range, () => [new Int32Array(200)]);
  }
  const loops = kernel({ args: [output(i32)] }, (k, y) => (y[k.loop.x + 10 * k.loop.y] = k.globalId.x + 1));
  await agrees(loops, { loops: [{ from: 9, to: 0, step: -2 }, { to: 3 }] }, () => [new Int32Array(30)]);
});

test('helpers, tables and types come from use, as they were at the definition', async () => {
  const table = Int32Array.of(3, 5);
  const Pair = struct({ low: u8, high: f32 });
  const scaled = func({ args: [i32], returns: i32, use: { table } }, (k, x) => x * k.table[k.globalId.x % 2]);
  const made = kernel({ args: [output(f64)], use: { lib: { scaled }, Pair, twice: (x) => 2 * x } }, (k, y) => {
    const pair = k.Pair({ low: 300, high: 0.1 });
    const scratch = k.array(k.f16, 2);
    scratch[1] = 0.1;
    y[k.globalId.x] = k.twice(k.lib.scaled(7)) + pair.low + pair.high + scratch[1];
  });
  table[0] = 100;
  await agrees(made, 4, () => [new Float64Array(4)]);
});

test('structs, halves and booleans are stored as on a device', async () => {
  const Body = struct({ at: struct({ x: f32 }), tally: [u32, 2], alive: bool });
  const made = kernel(
    { args: [inout(Body), Body, output(f16), output(bool), f32, i64] },
    (k, bodies, own, halves, flags, by, big) => {
      const i = k.globalId.x;
      const { at, tally } = bodies[i];
      own.at.x += 1;
      at.x += own.at.x * by;
      tally[i % 2] += Number(big);
      if (i === 1) bodies[0] = own;
      halves[i] = 1 / (i + 3);
      flags[i] = bodies[i].alive;
    },
  );
  const body = { at: { x: 1 }, tally: [1, 2], alive: true };
  const args = () => [Body.pack([body, body]), body, new Uint16Array(2), new Uint8Array(2), 0.1, 5];
  await agrees(made, { global: 1, offset: 1 }, args);
});

test('the built-ins that compute give the same bits', async () => {
  const made = kernel({ args: [input(f64), output(f64), output(u64)] }, (k, x, y, z) => {
    const [i, v] = [k.globalId.x, x[k.globalId.x]];
    const results = [
      k.random(i, v),
      k.randomBits(-1n, i, 9),
      k.fma(v, v, -0.01),
      k.erf(v),
      k.erfc(v),
      k.rsqrt(v),
      k.popcount(v),
    ];
    const casts = [
      k.i8(v),
      k.u32(v),
      k.f16(v),
      k.bitcast(k.i32, v),
      k.clz64(k.i64(v)),
      k.popcount(k.i64(v)),
      k.u8(k.u64(v)),
    ];
    for (let at = 0; at < 7; at++) [y[14 * i + at], y[14 * i + 7 + at]] = [results[at], casts[at]];
    z[i] = k.bitcast(k.u64, v);
  });
  const values = Float64Array.of(0, 0.1, -1.5, 3, 300.7, -1e10, 2 ** 70);
  const [simulated, launched] = [0, 1].map(() => [values, new Float64Array(98), new BigUint64Array(7)]);
  made.simulate(7, simulated);
  await device.run(made, 7, launched);
  assert.deepEqual(simulated[2], launched[2]);
  // The library rounds its polynomials with or without fusing, by the device.
  const near = (value, at) => ([3, 4].includes(at % 14) ? value.toPrecision(14) : value);
  assert.deepEqual([...simulated[1]].map(near), [...launched[1]].map(near));
});

test('atomics convert their operands', () => {
  const made = kernel({ args: [inout(u32), inout(i64)] }, (k, y, z) => {
    k.atomic.add(y, 0, 2.7);
    k.atomic.max(y, 1, k.globalId.x === 2 ? -1 : 5);
    k.atomic.compareExchange(y, 2, 0, 9);
    k.atomic.min(z, 0, -BigInt(k.globalId.x));
  });
  return agrees(made, 5, () => [new Uint32Array(3), new BigInt64Array(1)]);
});

test('an input is read as it was before the launch', () => {
  const shift = kernel({ args: [input(i32), output(i32)] }, ({ globalId: { x } }, from, to) => (to[x + 1] = from[x]));
  return agrees(shift, 4, () => Array(2).fill(counting(Int32Array, 5)));
});

test('an array with axes is given with its shape', () => {
  const transpose = kernel({ args: [input(f32, 2), output(f32, 2)] }, ({ globalId: { x, y } }, from, to) => {
    to[x][y] = from[y][x] * from.shape[1] + to.length;
  });
  const data = new Float32Array(6);
  transpose.simulate(
    [3, 2],
    [
      { data: counting(Float32Array, 6), shape: [2, 3] },
      { data, shape: [3, 2] },
    ],
  );
  assert.deepEqual([...data], [6, 15, 9, 18, 12, 21]);
  assert.throws(() => transpose.simulate(1, [data, data]), /argument 0 must be \{ data, shape \}/);
});

test('what cannot be simulated is refused before anything is written', () => {
  const y = new Int32Array(4);
  const waits = kernel({ args: [output(i32)] }, (k, y) => {
    y[k.globalId.x] = 1;
    k.barrier();
  });
  assert.throws(() => waits.simulate(4, [y]), { code: 'UNSUPPORTED', message: /wait for each other/ });
  const fill = kernel({ name: 'fill', args: [output(i32), u8] }, (k, y, value) => (y[k.globalId.x] = value));
  const refused = (range, args, message) =>
    assert.throws(() => fill.simulate(range, args), { code: 'INVALID_ARGUMENT', message });
  refused(-1, [y, 1], /^simulate of fill: the range/);
  refused(4, [y], /not a list of 2/);
  refused(4, [y, 256], /argument 1 is 256/);
  refused(4, [new Float32Array(4), 1], /needs Int32Array/);
  refused(4, [device.alloc(i32, 4), 1], /pass what its read\(\) gives/);
  assert.deepEqual([...y], [0, 0, 0, 0]);
});

test('a struct that is replaced stays with whoever holds it, as an object does', async () => {
  const Item = struct({ key: i32, inner: struct({ parts: [f32, 2] }) });
  const items = () => [Item.pack([2, 0, 3, 1].map((key) => ({ key, inner: { parts: [key, 0.5] } })))];
  const made = kernel({ args: [inout(Item)] }, (_, all) => {
    all.sort((a, b) => a.key - b.key);
    const [first, { parts }] = [all[0], all[1].inner];
    [all[0], all[1]] = [all[1], first];
    all[3].key = 10 * parts[0] + all.indexOf(all[2]) + 3 * parts.map((part) => part / 3)[0];
  });
  await agrees(made, 1, items);
});

test('a type may go under its own name, but only one in use can be called', async () => {
  const bits = kernel({ args: [output(f64)] }, (k, y) => {
    y[0] = k.bitcast(u32, k.array(f32, 1).fill(0.1)[0]);
  });
  await agrees(bits, 1, () => [new Float64Array(1)]);
  const half = func({ args: [f64], returns: f64 }, (_, x) => x / 2);
  const simulated = (use, body) => {
    const y = new Float64Array(1);
    kernel({ args: [output(f64)], use }, body).simulate(1, [y]);
    return y[0];
  };
  assert.throws(() => simulated({}, (_, y) => y.fill(half(3))), { code: 'UNSUPPORTED', message: /use: \{ half \}/ });
  assert.throws(() => simulated({}, (_, y) => y.fill(u8(3))), { code: 'UNSUPPORTED', message: /write k\.u8$/ });
  assert.equal(
    simulated({ half, u8 }, (k, y) => y.fill(k.half(k.u8(259)))),
    1.5,
  );
});
