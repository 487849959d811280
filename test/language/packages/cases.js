// Functions straight from npm, in kernels. This file runs as it is, bundled, minified and under vitest.
import assert from 'node:assert/strict';
import { glMatrix, mat4, vec3 } from 'gl-matrix';
import { f64, input, kernel, output, selectDevice } from 'offlane';
import { createNoise2D, createNoise3D } from 'simplex-noise';

const WORK_ITEMS = 16;
const inputs = Float64Array.from({ length: 64 }, (_, at) => ((at * at * 37) % 101) / 16 - 3);

/** Runs `work(x, i, put)` for each work-item both ways. A kernel's sines may differ from JavaScript's in the last bits. */
async function assertAgree(device, work, { slots, tolerance = 0, checked }) {
  const body = (k, x, y) => {
    let at = k.globalId.x * slots;
    work(x, k.globalId.x, (result) => {
      if (typeof result === 'number' || typeof result === 'boolean') y[at++] = result;
      else if (result === null) y[at++] = -1234;
      else for (const each of result) y[at++] = each;
    });
  };
  const [actual, expected] = [0, 1].map(() => new Float64Array(WORK_ITEMS * slots));
  for (let x = 0; x < WORK_ITEMS; x++) body({ globalId: { x } }, inputs, expected);
  await device.run(kernel({ args: [input(f64), output(f64)], checked }, body), WORK_ITEMS, [inputs, actual]);
  const isNear = (value, at) => Math.abs(actual[at] - value) <= tolerance * Math.max(1, Math.abs(value));
  const wrong = expected.findIndex((value, at) => !Object.is(value, actual[at]) && !(tolerance && isNear(value, at)));
  assert.equal(wrong, -1, `result ${wrong % slots} is ${actual[wrong]}, not ${expected[wrong]}`);
  assert.ok(expected.filter(Boolean).length > expected.length / 4);
}

/** Stands for Math.random, to make the same tables in every run. */
const sequence = (state) => () => {
  state = (state * 16807) % 2147483647;
  return state / 2147483647;
};
const [noise2D, noise3D, otherNoise2D] = [
  createNoise2D(sequence(1)),
  createNoise3D(sequence(2)),
  createNoise2D(sequence(3)),
];

export function checkNoise(device = selectDevice('host')) {
  const work = (x, i, put) => {
    for (let j = 0; j < 40; j++) {
      put(noise2D(x[j] * 91.7, x[i] + j) - otherNoise2D(i / 3, j / 7));
      put(noise3D(x[j], x[i] * 300.1, i * 0.37));
    }
  };
  return assertAgree(device, work, { slots: 80 });
}

const CAMERA = mat4.lookAt(mat4.create(), [1, 2, 3], [0, 0, 0], [0, 1, 0]);

export function checkScene(device = selectDevice('host')) {
  const work = (x, i, put) => {
    const point = vec3.fromValues(x[i], x[i + 1], x[i + 2]);
    const model = mat4.fromScaling(mat4.create(), [i % 4, 2, 3]);
    put(mat4.invert(mat4.create(), mat4.multiply(model, CAMERA, model)));
    for (let step = 0; step < i % 3; step++) vec3.transformMat4(point, point, model);
    put(vec3.normalize(point, vec3.cross(vec3.create(), point, [0, 1, 0])));
    put(point instanceof Float32Array);
  };
  return assertAgree(device, work, { slots: 20 });
}

/** Follows gl-matrix's own variable, which a program may set. */
export async function checkArrayType(device = selectDevice('host')) {
  const third = kernel({ args: [output(f64)] }, (_, y) => {
    y[0] = vec3.fromValues(1 / 3, 0, 0)[0];
  });
  const y = new Float64Array(1);
  for (const type of [Float32Array, Array, Float32Array]) {
    glMatrix.setMatrixArrayType(type);
    for (let launch = 0; launch < 6; launch++) await device.run(third, 1, [y]);
    assert.equal(y[0], type === Array ? 1 / 3 : Math.fround(1 / 3));
  }
}

// The arguments of each function: v is a vec3, q a quaternion, m a mat4, t a mat3, d a dual quaternion, n a number and f a
// field of view. A capital is one to write to.
const EXACT = [
  [vec3, { '': 'create', v: 'clone length squaredLength len sqrLen', nnn: 'fromValues', V: 'zero', Vnnn: 'set' }],
  [vec3, { Vv: 'copy ceil floor round negate inverse normalize', Vvn: 'scale', Vvvn: 'scaleAndAdd lerp' }],
  [vec3, { Vvv: 'add subtract multiply divide min max cross sub mul div', Vvvvvn: 'hermite bezier' }],
  [vec3, { vv: 'distance squaredDistance dot exactEquals equals dist sqrDist' }],
  [vec3, { Vvm: 'transformMat4', Vvt: 'transformMat3', Vvq: 'transformQuat' }],
  [mat4, { '': 'create', m: 'clone determinant frob', M: 'identity', Mm: 'copy transpose invert adjoint' }],
  [mat4, { ['n'.repeat(16)]: 'fromValues', [`M${'n'.repeat(16)}`]: 'set', Mmm: 'multiply add subtract mul sub' }],
  [
    mat4,
    { Mmv: 'translate scale', Mv: 'fromTranslation fromScaling', Mqv: 'fromRotationTranslation', Md: 'fromQuat2' },
  ],
  [mat4, { Vm: 'getTranslation getScaling', Qm: 'getRotation', QVVm: 'decompose', Mq: 'fromQuat' }],
  [
    mat4,
    { Mqvv: 'fromRotationTranslationScale', Mqvvv: 'fromRotationTranslationScaleOrigin', Mvvv: 'lookAt targetTo' },
  ],
  [mat4, { Mnnnnnn: 'frustum ortho orthoNO orthoZO', Mmn: 'multiplyScalar', Mmmn: 'multiplyScalarAndAdd' }],
  [mat4, { mm: 'exactEquals equals' }],
];
const WITH_ANGLES = [
  [vec3, { Vvvn: 'rotateX rotateY rotateZ slerp', vv: 'angle' }],
  [mat4, { Mmnv: 'rotate', Mmn: 'rotateX rotateY rotateZ', Mnv: 'fromRotation' }],
  [mat4, { Mn: 'fromXRotation fromYRotation fromZRotation', Mfnn: 'perspectiveFromFieldOfView' }],
  [mat4, { Mnnnn: 'perspective perspectiveNO perspectiveZO' }],
];
const LENGTHS = { v: 3, q: 4, m: 16, t: 9, d: 8 };

function callsOf(table) {
  return table.flatMap(([owner, names]) =>
    Object.entries(names).flatMap(([kinds, list]) =>
      list.split(' ').map((name) => ({ owner, name, kinds: [...kinds] })),
    ),
  );
}

function argumentOf(kind, x, at) {
  if (kind === 'n') return x[at];
  if (kind === 'f') return { upDegrees: x[at], downDegrees: 40, leftDegrees: 30, rightDegrees: x[at + 1] };
  return kind in LENGTHS ? x.subarray(at, at + LENGTHS[kind]) : new Float32Array(LENGTHS[kind.toLowerCase()]);
}

/** Every function of vec3 and mat4, but for those that make strings, draw random numbers or write to their own module. */
export async function checkAll(device = selectDevice('host')) {
  const tested = callsOf([...EXACT, ...WITH_ANGLES]);
  const untested = (owner) =>
    Object.keys(owner).filter((key) => !tested.some((each) => each.owner === owner && each.name === key));
  assert.deepEqual([untested(vec3).sort(), untested(mat4)], [['forEach', 'random', 'str'], ['str']]);
  for (const [table, tolerance] of [[EXACT], [WITH_ANGLES, 1e-6]]) {
    const calls = callsOf(table).map(
      ({ owner, name, kinds }) =>
        (x, i) =>
          owner[name](...kinds.map((kind, at) => argumentOf(kind, x, i + 2 * at))),
    );
    const work = (x, i, put) => {
      for (const call of calls) put(call(x, i));
    };
    await assertAgree(device, work, { slots: 16 * calls.length, tolerance, checked: false });
  }
}
