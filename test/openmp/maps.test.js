// The data environment, on every device that is present and on the Level Zero test driver. The programs check themselves.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { devices } from 'offlane';
import { testDriverBed } from '../support/level-zero-beds.js';
import { assertRuns, buildOpenMp, CLI, needsOpenMp } from './support.js';

const SUBJECTS = {
  'map types, counts and sections': ['map_types', 'reference_counts', 'order_of_clauses', 'sections', 'updates'],
  'members, attached pointers and mappers': ['members_and_pointers', 'mappers', 'declared_variables'],
  'the memory routines, and large arrays': ['device_pointers', 'boxes', 'large_arrays'],
  'tasks, threads and interop': ['nowait_and_depend', 'many_threads', 'interop'],
};

for (const { id: device } of devices()) {
  describe(`OpenMP's maps on ${device}`, needsOpenMp, () => {
    for (const [subject, cases] of Object.entries(SUBJECTS))
      test(subject, () => assertRuns(buildOpenMp('maps.c'), cases, { device }));
    test('objects and lambdas', () =>
      assertRuns(buildOpenMp('objects.cpp', '-Xarch_device', '-O0'), ['objects', 'lambdas'], { device }));
    test('two devices', () => assertRuns(buildOpenMp('maps.c'), ['two_devices'], { device: [device, 'host'] }));
  });
}

const bed = testDriverBed();

test('maps go through staging on the Level Zero test driver', { skip: needsOpenMp.skip || bed.skip }, async () => {
  const devices = ['--device', 'level_zero:0', '--device', 'host'];
  const args = [CLI, 'exec', ...devices, buildOpenMp('maps.c'), ...Object.values(SUBJECTS).flat(), 'two_devices'];
  const { status, leaks, misuse } = await bed.run(args);
  assert.deepEqual({ status, leaks, misuse }, { status: 0, leaks: [], misuse: [] });
});
