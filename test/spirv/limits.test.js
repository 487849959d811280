// Each limit on an image, met by a module that would otherwise take vast time or memory.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lowerModule } from '../../dist/compiler/lower.js';
import { Op } from '../../dist/spirv/generated/enums.js';
import { MAGIC } from '../../dist/spirv/read.js';
import { validate } from '../../dist/spirv/validate/index.js';
import { sourceOf, TARGET } from '../support/interpreted.js';
import { needs } from '../support/tools.js';
import { kernelModule, repeat, voidFunction } from './modules.js';

const ASSEMBLER = needs('spirv-as');
const code = 'UNSUPPORTED';

const lower = (parts) => lowerModule(sourceOf(kernelModule(parts)), TARGET, { small: true });
const refuses = (parts, message) => assert.throws(() => lower(parts), { code, message });
const call = (result, callee, argument) => `%${result} = OpFunctionCall %void %${callee} %${argument}`;

function nops(count, bound = 1) {
  const words = new Uint32Array(5 + count).fill(0x10000 | Op.Nop);
  words.set([MAGIC, 0x10000, 0, bound, 0]);
  return new Uint8Array(words.buffer);
}

test('a module has limits on its bytes, instructions and id bound', () => {
  assert.throws(() => validate(nops(2 ** 24)), { code, message: /bytes; the limit is 67108864/ });
  assert.throws(() => validate(nops(2 ** 21 + 1)), { code, message: /instructions; the limit is 2097152/ });
  assert.throws(() => validate(nops(1, 2 ** 22)), { code, message: /id bound; the limit is 4194303/ });
});

test('types and constants have limits on their nesting and size', ASSEMBLER, () => {
  const nested = (count, members) =>
    `%t0 = OpTypeStruct %char; ${repeat(count, (i) => `%t${i + 1} = OpTypeStruct ${`%t${i} `.repeat(members)}`)}`;
  refuses({ declarations: nested(300, 1) }, /levels of nesting/);
  refuses({ declarations: nested(40, 2) }, /bytes in one type/);
  const constants = repeat(27, (i) => `%c${i + 1} = OpConstantComposite %t${i + 1} %c${i} %c${i}`);
  refuses(
    {
      declarations: `${nested(27, 2)}; %seven = OpConstant %char 7; %c0 = OpConstantComposite %t0 %seven; ${constants}
        %p = OpTypePointer CrossWorkgroup %t27; %v = OpVariable %p CrossWorkgroup %c27`,
      body: '%x = OpBitcast %pInt %v',
    },
    /operations/,
  );
  refuses({ declarations: `%f = OpTypeFunction %void ${'%int '.repeat(1025)}` }, /parameters in one function/);
});

test('calls have limits on their depth and on their size once inlined', ASSEMBLER, () => {
  const chain = (depth, calls) => {
    const bodyOf = (i) => repeat(calls, (n) => call(`r${i}x${n}`, `f${i}x`, `f${i + 1}xp`));
    const functions = repeat(depth, (i) => voidFunction(`f${i + 1}x`, bodyOf(i)));
    return {
      functions: `${voidFunction('f0x', 'OpStore %f0xp %one')}; ${functions}`,
      body: call('x', `f${depth}x`, 'out'),
    };
  };
  assert.equal(lower(chain(250, 1)).kernels.length, 1);
  refuses(chain(300, 1), /nested calls/);
  refuses(chain(60, 2), /with its calls inlined it has \d+ instructions, and the limit is 1000000/);
});

test('loops have a limit on their nesting', ASSEMBLER, () => {
  const headers = repeat(256, (i) => `OpBranch %h${i}; %h${i} = OpLabel; OpStore %out %one`);
  const latch = (i) => `%v${i} = OpLoad %int %out Volatile; %c${i} = OpIEqual %bool %v${i} %two
    OpBranchConditional %c${i} %h${255 - i} %e${i}; %e${i} = OpLabel`;
  refuses({ body: `${headers}; ${repeat(256, latch)}` }, /its loops are nested over 255 deep/);
});

test('private memory has a limit', ASSEMBLER, () => {
  const declarations = `%length = OpConstant %int 200000000; %array = OpTypeArray %int %length
    %pArray = OpTypePointer Function %array; %pElement = OpTypePointer Function %int`;
  const body = `%all = OpVariable %pArray Function; %i = OpLoad %int %out; %one_ = OpAccessChain %pElement %all %i
    OpStore %one_ %i; %two_ = OpAccessChain %pElement %all %two; %x = OpLoad %int %two_; OpStore %out %x`;
  refuses({ declarations, body }, /800000000 bytes of private memory, and the limit is 524288/);
});
