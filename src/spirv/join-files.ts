/**
 * clang 22 exports none of the functions in an OpenMP image, so spirv-link leaves a call to another of the program's files
 * as an import. Such a function is found by the name that it has for debugging. Nothing here has been validated.
 */
import { Op } from './generated/enums.js';
import { leadingString, type SpirvInstruction } from './read.js';

const REFERENCES: readonly number[] = [Op.FunctionCall, Op.ConstantFunctionPointerINTEL];

export interface NamedFunction {
  id: number;
  name: string;
  /** Their types. */
  parameters: number[];
  hasBody: boolean;
}

export function namedFunctions(instructions: readonly SpirvInstruction[]): NamedFunction[] {
  const [names, functions] = [new Map<number, string>(), [] as NamedFunction[]];
  let [id, parameters, hasBody] = [0, [] as number[], false];
  for (const { opcode, type, result, operands } of instructions) {
    if (opcode === Op.Name) names.set(operands[0], leadingString(operands.slice(1)));
    else if (opcode === Op.Function) [id, parameters, hasBody] = [result, [], false];
    else if (opcode === Op.FunctionParameter) parameters.push(type);
    else if (opcode === Op.Label) hasBody = true;
    else if (opcode === Op.FunctionEnd && names.has(id))
      functions.push({ id, name: names.get(id)!, parameters, hasBody });
  }
  return functions;
}

/** A C++ constructor or destructor of a whole object is mostly an alias of the one for a base, and the image has no aliases. */
function withAliased(key: string): string[] {
  const places = key.startsWith('_ZN') ? [...key.matchAll(/(?<=[CD])1(?=[BEI])/g)] : [];
  return [key, ...places.map(({ index }) => `${key.slice(0, index)}2${key.slice(index + 1)}`)];
}

/** An import stays one if several functions could be meant, which happens only where a `static` one has its name. */
export function joinFiles(instructions: readonly SpirvInstruction[]): SpirvInstruction[] {
  const [imports, defined] = [new Map<number, string>(), new Map<string, number[]>()];
  for (const { id, name, parameters, hasBody } of namedFunctions(instructions)) {
    const key = `${name} ${parameters.length}`;
    if (hasBody) defined.set(key, [...(defined.get(key) ?? []), id]);
    else imports.set(id, key);
  }
  return instructions.map((each) => {
    const key = REFERENCES.includes(each.opcode) ? imports.get(each.operands[0]) : undefined;
    const found =
      key === undefined
        ? undefined
        : withAliased(key)
            .map((name) => defined.get(name))
            .find(Boolean);
    return found?.length === 1 ? { ...each, operands: each.operands.with(0, found[0]) } : each;
  });
}
