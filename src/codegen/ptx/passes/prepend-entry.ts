import { Builder } from '../../../ir/builder.js';
import { Block, type Func } from '../../../ir/ir.js';

/** Gives the function a new entry block, with its parameters and allocas, that jumps to the old one. Returns the old one. */
export function prependEntry(func: Func): Block {
  const body = func.entry;
  const entry = new Block();
  entry.parameters = body.parameters;
  entry.instructions = body.instructions.filter(({ op }) => op === 'alloca');
  for (const moved of [...entry.parameters, ...entry.instructions]) moved.block = entry;
  body.parameters = [];
  body.instructions = body.instructions.filter(({ op }) => op !== 'alloca');
  func.blocks.unshift(entry);
  new Builder(func, entry).jump(body);
  return body;
}
