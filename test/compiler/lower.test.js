import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lowerIr } from '../../dist/compiler/lower.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { parseFunc, parseModule } from '../../dist/ir/text/parse.js';
import { printFunc } from '../../dist/ir/text/print.js';
import { runLowered, TARGET } from '../support/interpreted.js';

function lower(text, { target, buildOptions, ...options } = {}) {
  return lowerIr({ module: parseModule(text), buildOptions }, { ...TARGET, ...target }, { small: true, ...options });
}

/** Work-items whose value is negative leave early. The others exchange theirs twice. */
const exchanging = (exchange) => `kernel @k(%data: global*) {
    %id: i64 = builtin {name=globalId axis=0}
    %bytes: i64 = mul %id, 2
    %place: global* = offset %data, %bytes
    %value: i16 = load %place
    %leaves: bool = slt %value, 0
    branch %leaves, done, stay
  stay:
    %once: i16 = collective %value${exchange}
    %mixed: i16 = xor %once, %value
    %twice: i16 = collective %mixed${exchange}
    store %place, %twice
    jump done
  done:
    return
  }`;

for (const scope of ['subgroup', 'group']) {
  test(`${scope} collectives count only the work-items that are there`, () => {
    const kinds = ['reduce', 'inclusiveScan', 'exclusiveScan'].flatMap((kind) =>
      ['add', 'smin'].map((op) => ` {collective=${kind} combine=${op}`),
    );
    for (const exchange of [...kinds, ', i32(0) {collective=broadcast'].map((start) => `${start} scope=${scope}}`)) {
      const { kernels, data } = lower(exchanging(exchange));
      for (const leaves of [() => false, (lane) => lane % 8 === 3 || lane % 8 === 4, (lane) => lane >> 3 === 1]) {
        const range = { global: [58], local: [29], subgroupSize: TARGET.subgroupSize };
        const [expected, actual] = [0, 1].map(() =>
          Int16Array.from({ length: 58 }, (_, id) => (leaves(id % 29) ? -1 : (id * 37) % 101)),
        );
        new Interpreter().launch(parseFunc(exchanging(exchange)), range, [expected]);
        runLowered(kernels[0], data, range, [actual]);
        assert.deepEqual(actual, expected, exchange);
      }
    }
  });
}

test('subgroup built-ins follow the linear local id, with a short last subgroup', () => {
  const stores = ['subgroupId', 'subgroupLocalId', 'subgroupSize', 'subgroupMaxSize', 'subgroupCount'].map(
    (name, index) => {
      return `%v${index}: i32 = builtin {name=${name}}\n%p${index}: global* = offset %out, ${index * 4}\nstore %p${index}, %v${index}`;
    },
  );
  const { kernels, data } = lower(`kernel @k(%out: global*) {\n${stores.join('\n')}\nreturn\n}`);
  const last = new Int32Array(5);
  runLowered(kernels[0], data, { global: [3, 3, 2], local: [3, 3, 2] }, [last]);
  assert.deepEqual([...last], [2, 1, 2, 8, 3]);
  assert.equal(kernels[0].description.subgroupSize, 8);
});

test('printf writes whole records while they fit, and counts the rest', () => {
  const { kernels, data } = lower('kernel @k(%x: i8) {\nprintf %x, f32(0.5) {format="%d %f"}\nreturn\n}');
  const printBuffer = new BigInt64Array(5);
  new Uint32Array(printBuffer.buffer)[1] = 32;
  runLowered(kernels[0], data, { global: [2], printBuffer }, [-3]);
  assert.deepEqual(kernels[0].description.printFormats, ['%d %f']);
  assert.deepEqual([...printBuffer], [(32n << 32n) | 48n, 1n, -3n, 0x3fe0000000000000n, 0n]);
});

const VARIABLES = `
  global @zeros: global* size=1000 alignment=4 exported
  global @numbers: constant* size=8 alignment=4 bytes="0700000009000000"
  global @second: global* size=8 alignment=8 address(0, @numbers, 4)
  global @byte: local* size=1 alignment=1
  global @words: local* size=64 alignment=16
  kernel @idle() {
    return
  }
  kernel @read(%out: global*) {
    %id: i64 = builtin {name=globalId axis=0}
    %huge: bool = slt 4294967296, %id
    branch %huge, never, always
  never:
    store @byte, i8(1)
    jump always
  always:
    %pointer: constant* = load @second
    %value: i32 = load %pointer
    store @words, %value
    store %out, %value
    return
  }`;

test('variables have one layout in every variant, and pointers among them are relocated', () => {
  const whole = lower(VARIABLES, { small: false });
  const one = lower(VARIABLES, { only: 'read' });
  assert.deepEqual(one.data, whole.data);
  assert.deepEqual(
    one.kernels.map(({ description }) => description),
    [whole.kernels[1].description],
  );
  assert.equal(whole.kernels[0].description.localMemoryBytes, 0);
  assert.deepEqual([one.data.initialiser.length, one.data.symbols.get('zeros')], [16, { offset: 16, bytes: 1000 }]);
  const out = new Int32Array(1);
  runLowered(one.kernels[0], one.data, { global: [1] }, [out]);
  assert.equal(out[0], 9);
});

test('the library supplies the maths that the target lacks, and relaxed maths may use approximations', () => {
  const text = 'kernel @k(%out: global*, %x: f32) {\n%y: f32 = math %x {name=exp2}\nstore %out, %y\nreturn\n}';
  const target = { hasMath: (name) => name === 'native_exp2' };
  assert.match(
    printFunc(lower(text, { target, buildOptions: '-w -cl-fast-relaxed-math' }).kernels[0].func),
    /native_exp2/,
  );
  const { kernels, data } = lower(text, { target });
  const out = new Float32Array(1);
  runLowered(kernels[0], data, { global: [1] }, [out, 5]);
  assert.equal(out[0], 32);
});

test('too much private memory is refused, with the limit', () => {
  const text = `kernel @k(%i: i64) {
    %array: private* = alloca {size=1000000 alignment=4}
    %place: private* = offset %array, %i
    store %place, i8(1)
    return
  }`;
  assert.throws(() => lower(text), {
    code: 'UNSUPPORTED',
    message: /needs 1000000 bytes of private memory, and the limit is 524288/,
  });
});
