// The section that times builds. It prints and gives findings as those of throughput.js do.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, delimiter } from 'node:path';
import { findTool } from '../test/support/tools.js';
import { printRow, takeTurns } from './measure.js';
import { withRunners } from './race.js';
import { offlane, peersOf, present } from './roster.js';

const repeat = (count, textOf) => Array.from({ length: count }, (_, at) => textOf(at)).join('\n');

/** A hash whose compression function has 128 rounds, and is called from 48 places. */
const HELPER = `
  __attribute__((noinline)) uint compress(uint a, const uint *block) {
    uint b = 5, c = 7;
    ${repeat(128, (at) => `a += rotate(b ^ c, ${1 + (at % 31)}u) + block[${at % 16}]; c = (c & b) + ${at}u; b ^= a + c;`)}
    return a + b;
  }
  kernel void digest(global uint *states) {
    uint block[16], state = states[get_global_id(0)];
    for (int at = 0; at < 16; at++) block[at] = state * at;
    ${repeat(48, (at) => `state = state & 2 ? compress(state, block) : ~state + ${at}; block[state % 16] += state;`)}
    states[get_global_id(0)] = state;
  }`;

function findImages() {
  const paths = process.env.BENCH_IMAGES?.split(delimiter) ?? [];
  const images = paths.map((path) => [basename(path, '.spv'), readFileSync(path)]);
  const clang = findTool('clang-22');
  if (!clang) return images;
  // clang's own SPIR-V keeps `noinline`, without which Intel's runtime would copy the function.
  const flags = '-c --target=spirv64 -cl-std=CL2.0 -O2 -x cl - -o -'.split(' ');
  return [['48 calls', execFileSync(clang, flags, { input: HELPER })], ...images];
}

/** Each build has a new process, so that neither a cache nor a warm compiler helps. */
function timeBuild(contestant, image) {
  const cold = { ...contestant, env: { ...contestant.env, OFFLANE_CACHE: 'off' } };
  return withRunners([cold], ([runner]) => runner.ask('build', image));
}

export async function buildTime(device) {
  const intel = present(peersOf(device).filter(({ title }) => title === 'Intel'));
  const contestants = [offlane(device, 'checked', 'Offlane'), ...intel];
  printRow('s', [...contestants.map(({ title }) => title), ...intel.map(() => 'times as long')]);
  const findings = [];
  for (const [name, image] of findImages()) {
    const jobs = contestants.map((contestant) => () => timeBuild(contestant, image));
    const [ours, ...theirs] = (await takeTurns(jobs, 3)).map((ms) => ms / 1000);
    const ratios = theirs.map((time) => ours / time);
    printRow(name, [ours, ...theirs, ...ratios]);
    findings.push(...ratios.map((value) => ({ claim: `Time to build ${name}, over Intel's`, value, atMost: 3 })));
  }
  return findings;
}
