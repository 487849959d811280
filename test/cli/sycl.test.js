import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outcomeOf, pathInProject } from './support.js';

const IMAGE = pathInProject('test/behaviour/sycl/kernels.spv');
const offlane = (command, ...args) =>
  outcomeOf(process.execPath, [pathInProject('lib/cli/main.js'), command, IMAGE, '--device=host', ...args]);

test('inspect gives C++ names and fields', async () => {
  const { stdout } = await offlane('inspect');
  assert.match(stdout, /^ {2}submit::Gaps\(\[pointer, int32\], \[int32, \(padding, or 12 x int8\), float32, /m);
  assert.match(stdout, /^Wrappers\n {2}sycl::detail::__pf_kernel_wrapper<blas::Axpy<float, 1>>/m);
  assert.match(stdout, /2 \(Factor\): int32\n.*base: 4 bytes\n.*launches: 4 bytes\n.*tables::weights: 16 bytes\n\n/);
});

test('run takes lists of fields, and constants that are structs', async () => {
  const copy = await offlane('run', 'Copy', '[f32:1,2.5 2]', '[zeros:f32:2,2]', '--global=1');
  assert.match(copy.stdout, /argument 1\.0: f32\[2\] 1 2\.5/);
  const constants = await offlane('run', 'Constants', 'zeros:f32:1', '--spec=Fit=3,0.25', '--global=1');
  assert.match(constants.stdout, /21\.25/);
});
