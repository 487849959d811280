/** Every module passes this before anything else reads it: a driver given invalid SPIR-V may end the process. */
import { Declarations, type SpecConstants } from '../declarations.js';
import { readEntryPoints } from '../entry-points.js';
import { Op } from '../generated/enums.js';
import { type SpirvFunction, SpirvModule } from '../module.js';
import { readBinary } from '../read.js';
import { checkAnnotations } from './annotations.js';
import { checkCallGraph } from './call-graph.js';
import { checkDeclaration } from './declarations.js';
import { BodyChecker, checkSignature } from './functions.js';
import { checkGrammar, collectDefinitions } from './grammar.js';
import { checkSupport } from './support.js';

/** Holds one module only: its parsed form is many times the size of its bytes, and is wanted only until it is built. */
let latest = new WeakMap<Uint8Array, Declarations>();

function checkFunctions(declarations: Declarations): void {
  const functions = [...declarations.module.functions.values()];
  for (const func of functions) checkSignature(func, declarations);
  for (const func of functions) if (func.blocks.length > 0) new BodyChecker(func, declarations).check();
}

function calleesOf({ blocks }: SpirvFunction): number[] {
  const calls = blocks.flatMap(({ instructions }) => instructions.filter(({ opcode }) => opcode === Op.FunctionCall));
  return calls.map(({ operands }) => operands[0]);
}

/** Gives the parsed module, or throws `INVALID_IMAGE` or `UNSUPPORTED`. The bytes must never change afterwards. */
export function validate(bytes: Uint8Array, specConstants: SpecConstants = new Map()): Declarations {
  const known = specConstants.size === 0 ? latest.get(bytes) : undefined;
  if (known) return known;
  const binary = readBinary(bytes);
  const capabilities = checkSupport(binary);
  const definitions = collectDefinitions(binary);
  checkGrammar(binary, capabilities, definitions);
  const module = new SpirvModule(binary, capabilities, definitions);
  const declarations = new Declarations(module, specConstants, checkDeclaration);
  checkFunctions(declarations);
  checkAnnotations(declarations);
  const kernels = readEntryPoints(declarations).map(({ func }) => func);
  checkCallGraph(
    kernels,
    (id) => calleesOf(module.functions.get(id)!),
    (id) => module.describe(id),
  );
  if (specConstants.size === 0) latest = new WeakMap([[bytes, declarations]]);
  return declarations;
}
