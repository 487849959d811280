// Runs lowered kernels on the IR's interpreter, which tests the shared pipeline apart from any code generator.
import assert from 'node:assert/strict';
import { lowerModule } from '../../dist/compiler/lower.js';
import { instructionsOf } from '../../dist/ir/edit.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { makeReducible } from '../../dist/ir/passes/reducible.js';
import { verifyFunc } from '../../dist/ir/verify.js';

export const TARGET = { subgroupSize: 8, maxGroupSize: 1024, hasMath: () => false };

const isSmall = ({ type }) => type === 'i8' || type === 'i16';

/** Asserts what `LoweredKernel` promises. */
export function assertLowered(func) {
  verifyFunc(func);
  assert.equal(makeReducible(func), false, 'the control flow is irreducible');
  for (const instruction of instructionsOf(func.blocks)) {
    const { op, type, operands, block, attributes } = instruction;
    assert.ok(!['call', 'collective', 'printf'].includes(op), `${op} is left`);
    assert.ok(!operands.some((operand) => 'relocations' in operand), 'a Global is left');
    assert.ok(!/^subgroup(?!LocalId)/.test(attributes.name ?? ''), `${attributes.name} is left`);
    if (op === 'fault') assert.ok(block.instructions.at(-1) === instruction && block.terminator.kind === 'exit');
    if (isSmall(instruction))
      assert.ok(op === 'load' || (op === 'trunc' && operands[0].type === 'i32'), `${op} gives ${type}`);
    for (const operand of operands.filter(isSmall)) {
      const isStored = op === 'store' && (operand.op === 'trunc' || 'value' in operand);
      assert.ok(
        isStored || (/^[sz]ext$/.test(op) && type === 'i32' && operand.op !== 'trunc'),
        `${op} takes ${operand.type}`,
      );
    }
  }
  assert.ok(
    !func.blocks.slice(1).some(({ parameters }) => parameters.some(isSmall)),
    'a small block parameter is left',
  );
}

/** `args` has one entry for each parameter of the kernel's function. */
export function runLowered({ func, description }, data, range, args) {
  assertLowered(func);
  const interpreter = new Interpreter();
  const block = new Uint8Array(data.bytes);
  block.set(data.initialiser);
  const dataBase = interpreter.memory.adopt(block, 'global');
  const view = new DataView(block.buffer);
  for (const offset of data.relocations) view.setBigInt64(offset, view.getBigInt64(offset, true) + dataBase, true);
  const { localMemoryBytes, subgroupSize } = description;
  const printBuffer = range.printBuffer && interpreter.memory.adopt(range.printBuffer, 'global');
  interpreter.launch(func, { ...range, localMemoryBytes, subgroupSize, dataBase, printBuffer }, args);
}

export function sourceOf(bytes, buildOptions = '') {
  return {
    images: [{ format: 'spirv', bytes: new Uint8Array(bytes), options: '' }],
    specConstants: new Map(),
    buildOptions,
  };
}

/** A loader for `checkBatch`. */
export async function loadInterpreted(bytes) {
  const { kernels, data } = lowerModule(sourceOf(bytes), TARGET, { small: true });
  const run = (name, range, args) =>
    runLowered(
      kernels.find(({ func }) => func.name === name),
      data,
      range,
      args,
    );
  return { run, dispose() {} };
}
