// Runs a kernel that was written in OpenCL C, gravity.cl, on a hollow sphere of bodies. Newton showed what to expect:
// no pull inside the sphere, and outside it the pull of its whole mass at the centre.
// usage: node examples/gravity.js [IMAGE]
import { readFileSync } from 'node:fs';
import { localMemory, selectDevice } from 'offlane';

const [BODIES, GROUP_SIZE, SOFTENING] = [8192, 64, 0.001];
/** The first bodies have no mass, and only feel the pull, at these distances from the centre. */
const PROBES = [0.3, 0.7, 2, 4];

const bodies = new Float32Array(4 * BODIES);
for (const [at, distance] of PROBES.entries()) bodies.set([distance, 0, 0, 0], 4 * at);
const count = BODIES - PROBES.length;
for (let at = 0; at < count; at++) {
  // Turning by the golden angle spreads the bodies evenly.
  const [z, angle] = [1 - (2 * at + 1) / count, at * Math.PI * (3 - Math.sqrt(5))];
  const radius = Math.sqrt(1 - z * z);
  bodies.set([radius * Math.cos(angle), radius * Math.sin(angle), z, 1 / count], 4 * (PROBES.length + at));
}

const device = selectDevice();
const program = await device.loadProgram(readFileSync(process.argv[2] ?? new URL('gravity.spv', import.meta.url)));
const accelerations = new Float32Array(4 * BODIES);
const args = [bodies, accelerations, SOFTENING, localMemory(16 * GROUP_SIZE)];
await device.run(program.kernel('accelerate'), { global: BODIES, local: GROUP_SIZE }, args);

console.log(`${BODIES} bodies on ${device.id}`);
for (const [at, distance] of PROBES.entries()) {
  console.log(
    `at ${distance} radii the pull is ${Math.hypot(...accelerations.subarray(4 * at, 4 * at + 3)).toFixed(4)}`,
  );
}
