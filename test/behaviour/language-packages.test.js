import { test } from 'node:test';
import { checkAll, checkArrayType, checkNoise, checkScene } from '../language/packages/cases.js';
import { eachDevice } from './support.js';

eachDevice('code from npm gives what it gives in JavaScript', (device) => {
  test("simplex-noise's 2D and 3D functions", () => checkNoise(device));
  test("gl-matrix's vec3 and mat4 functions", () => checkAll(device));
  test('gl-matrix in branches and loops, with a matrix from outside', () => checkScene(device));
  test("gl-matrix's choice of array", () => checkArrayType(device));
});
