// A seeded mutation fuzzer for SPIR-V and its containers.
import { readdirSync, readFileSync } from 'node:fs';
import { OffloadError } from 'offlane';
import { openImage } from '../../dist/image/open.js';
import { verifyModule } from '../../dist/ir/verify.js';
import { encodeModule, reencode } from '../../dist/spirv/encode.js';
import { Op } from '../../dist/spirv/generated/enums.js';
import { readBinary } from '../../dist/spirv/read.js';
import { translate } from '../../dist/spirv/translate/index.js';
import { imageNote, offloadBinary, oneOmp } from '../image/containers.js';

/** Gives a function from a bound to a whole number below it. */
export function seededRandom(seed) {
  let state = seed;
  return (bound) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) % bound;
  };
}

const folder = new URL('../behaviour/images/built/', import.meta.url);
const modules = readdirSync(folder)
  .sort()
  .map((name) => readFileSync(new URL(name, folder)));
const binaries = modules.map(readBinary);
const smallest = modules.reduce((a, b) => (a.length <= b.length ? a : b));
const inElf = (options) => oneOmp([[1, '1.0'], [2, '1'], imageNote(0, 1)], { 0: smallest }, options);
const entry = (image) => ({ image, strings: { triple: 'spirv64', 'compile-opts': '-g' } });
const containers = [
  inElf(),
  inElf({ wordBytes: 4 }),
  offloadBinary(2, entry(inElf()), entry(smallest)),
  Buffer.concat([offloadBinary(1, entry(smallest)), offloadBinary(1, entry(inElf()))]),
];

const OPCODES = Object.values(Op);
const EDGES = [0, 1, 2, 3, 7, 8, 16, 64, 255, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff];

function mutateBytes(original, random) {
  const bytes = Buffer.from(original);
  for (let count = 1 + random(3); count > 0; count--) {
    // Headers and tables lie at the two ends.
    const distance = random(Math.min(bytes.length - 4, random(2) ? 300 : Infinity));
    const at = random(2) ? distance : bytes.length - 4 - distance;
    if (random(2)) bytes[at] = random(256);
    else bytes.writeUInt32LE(EDGES[random(EDGES.length)], at & ~3);
  }
  return random(8) ? bytes : bytes.subarray(0, random(bytes.length));
}

/** These keep the stream of instructions whole, so that they reach the later checks. */
function mutateInstructions(binary, random) {
  const pick = (list) => list[random(list.length)];
  const list = [...binary.instructions];
  const word = (old) => pick([1 + random(binary.bound), 1 + random(binary.bound), old + 1, old - 1, pick(EDGES)]);
  const changeOperand = (it) => {
    const index = random(it.operands.length || 1);
    return [{ ...it, operands: it.operands.toSpliced(index, 1, word(it.operands[index] ?? 0)) }];
  };
  const changes = [
    changeOperand,
    changeOperand,
    changeOperand,
    (it) => [{ ...it, type: it.type && pick(list).type }],
    (it) => [{ ...it, opcode: pick([pick(OPCODES), pick(list).opcode, it.opcode + 1, it.opcode - 1]) }],
    (it) => [
      {
        ...it,
        operands: it.operands.toSpliced(random(it.operands.length + 1), random(2), ...[word(0)].slice(random(2))),
      },
    ],
    (it) => [...list.splice(random(list.length), 1), it],
    () => [],
  ];
  for (let count = 1 + random(2); count > 0; count--) {
    const index = random(list.length);
    list.splice(index, 0, ...pick(changes)(list.splice(index, 1)[0]));
  }
  return encodeModule(binary, list.map(reencode));
}

export function mutant(seed) {
  const random = seededRandom(seed);
  const kind = random(8);
  if (kind < 2) return mutateBytes(containers[random(containers.length)], random);
  if (kind < 3) return mutateBytes(modules[random(modules.length)], random);
  return mutateInstructions(binaries[random(binaries.length)], random);
}

/** Gives 'translated' or the code of the refusal. Any other error, invalid IR among them, is thrown. */
export function tryMutant(seed) {
  try {
    verifyModule(translate(openImage(mutant(seed), () => false).map(({ bytes }) => bytes)));
    return 'translated';
  } catch (error) {
    if (error instanceof OffloadError) return error.code;
    throw new Error(`mutant ${seed} gave an error that is not an OffloadError`, { cause: error });
  }
}
