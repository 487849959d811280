/** Every module passes this before anything else reads it: a driver given invalid SPIR-V may end the process. */
import { Declarations, type SpecConstants } from '../declarations.js';
import { SpirvModule } from '../module.js';
import { readBinary } from '../read.js';
import { checkGrammar, collectDefinitions } from './grammar.js';
import { checkSupport } from './support.js';

/** Held weakly, since a parsed module is many times the size of its bytes and is wanted only while it is built. */
const validated = new WeakMap<Uint8Array, WeakRef<Declarations>>();

/** Gives the parsed module, or throws `INVALID_IMAGE` or `UNSUPPORTED`. The bytes must never change afterwards. */
export function validate(bytes: Uint8Array, specConstants: SpecConstants = new Map()): Declarations {
  const known = specConstants.size === 0 ? validated.get(bytes)?.deref() : undefined;
  if (known) return known;
  const binary = readBinary(bytes);
  const capabilities = checkSupport(binary);
  const definitions = collectDefinitions(binary);
  checkGrammar(binary, capabilities, definitions);
  const module = new SpirvModule(binary, capabilities, definitions);
  const declarations = new Declarations(module, specConstants, () => {});
  if (specConstants.size === 0) validated.set(bytes, new WeakRef(declarations));
  return declarations;
}
