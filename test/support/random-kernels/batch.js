// A batch is some random programs, their SPIR-V and PoCL's results: plain data, which can be saved and run elsewhere.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { compileSource } from '../../../dist/llvm/clang/compile.js';
import { findTool } from '../tools.js';
import { argumentsOf, generateProgram } from './generate.js';
import { PEERS, runOnPeer } from './opencl.js';
import { resultOf } from './results.js';

export const TOOLS = ['clang-22', 'clang-15', 'llvm-spirv-19', 'spirv-val'];

const FLAGS = ['-w', '-c', '-cl-std=CL1.2', 'k.cl'];
const direct = (level) => [['clang-22', ...FLAGS, level, '--target=spirv64', '-o', 'k.spv']];
const translated = (level) => [
  ['clang-15', ...FLAGS, level, '--target=spir64', '-emit-llvm', '-o', 'k.bc'],
  ['llvm-spirv-19', 'k.bc', '-o', 'k.spv'],
];

/** Each producer fails on some programs, so each level tries both, the more reliable first. */
const PRODUCERS = { '-O0': [translated, direct], '-O2': [direct, translated] };
const LEVELS = Object.keys(PRODUCERS);

/** Valid images that hold the programs between them. A program that no producer can compile is in none. */
function compile(programs, level, folder) {
  writeFileSync(join(folder, 'k.cl'), programs.map(({ source }) => source).join('\n'));
  const succeeds = ([tool, ...args]) =>
    spawnSync(findTool(tool), args, { cwd: folder, stdio: 'ignore', timeout: 300_000 }).status === 0;
  if (PRODUCERS[level].some((producer) => [...producer(level), ['spirv-val', 'k.spv']].every(succeeds))) {
    const gzipped = gzipSync(readFileSync(join(folder, 'k.spv'))).toString('base64');
    return [{ level, seeds: programs.map(({ seed }) => seed), gzipped }];
  }
  if (programs.length === 1) return [];
  const half = programs.length >> 1;
  return [programs.slice(0, half), programs.slice(half)].flatMap((part) => compile(part, level, folder));
}

function produceImages(programs) {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-random-'));
  const images = LEVELS.flatMap((level) => compile(programs, level, folder));
  rmSync(folder, { recursive: true });
  return images;
}

async function compileAsSource(programs) {
  const [text, seeds] = [programs.map(({ source }) => source).join('\n'), programs.map(({ seed }) => seed)];
  const images = [];
  for (const level of LEVELS) {
    const { spirv } = await compileSource({ text, language: 'opencl', options: ['-w', level] });
    images.push({ level, seeds, gzipped: gzipSync(spirv).toString('base64'), isOurs: true });
  }
  return images;
}

/** The SPIR-V comes from LLVM's producers or, with `asSource`, from our own reader of clang's IR. */
export async function makeBatch(seeds, asSource = false, helpers = 0) {
  const programs = seeds.map((seed) => generateProgram(seed, undefined, helpers));
  const images = asSource ? await compileAsSource(programs) : produceImages(programs);
  const expected = runOnPeer('pocl', programs);
  return {
    images,
    programs: programs.map(({ seed, name, range }, index) => ({
      seed,
      helpers,
      name,
      range,
      expected: expected[index],
    })),
  };
}

/** Loads an image on a device, and gives a function that runs one of its kernels on arguments in place. */
export function loaderFor(device) {
  return async (bytes) => {
    const program = await device.loadProgram(bytes);
    return {
      run: (name, range, args) => device.run(program.kernel(name), range, args),
      dispose: () => program.dispose(),
    };
  };
}

/** An image of our own is under test too, so a second opinion on it must come from the source. */
async function outcomeOf(loaded, program, foreignImage) {
  if (!program.expected) return { outcome: 'not run by PoCL' };
  const args = argumentsOf(program);
  await (await loaded).run(program.name, program.range, args);
  if (resultOf(args) === program.expected) return { outcome: 'equal' };
  // The expected result is PoCL's, from the source. If a peer agrees with us, PoCL or clang erred.
  const ally = PEERS.find(
    (peer) =>
      runOnPeer(peer, [generateProgram(program.seed, undefined, program.helpers)], foreignImage)[0] === resultOf(args),
  );
  const outcome = ally
    ? `equal to ${ally}${foreignImage ? ' on the image' : ''}, though not to PoCL on the source`
    : 'DIFFERENT';
  // Where no peer is installed, the digest can be compared with that of a machine which has one.
  return { outcome, detail: resultOf(args) };
}

/** Runs each program at each level. An outcome in capitals is a failure of ours. */
export async function checkBatch({ images, programs }, load) {
  const outcomes = [];
  for (const { level, seeds, gzipped, isOurs } of images) {
    const bytes = gunzipSync(Buffer.from(gzipped, 'base64'));
    const loaded = load(bytes);
    loaded.catch(() => {});
    for (const program of programs.filter(({ seed }) => seeds.includes(seed))) {
      const described = await outcomeOf(loaded, program, isOurs ? undefined : bytes.toString('base64')).catch(
        (error) => ({
          outcome: 'ERROR',
          detail: error.message.slice(0, 400),
        }),
      );
      outcomes.push({ seed: program.seed, level, ...described });
    }
    await loaded.then(
      ({ dispose }) => dispose(),
      () => {},
    );
  }
  return outcomes;
}

export const isFailure = ({ outcome }) => outcome === outcome.toUpperCase();
