/** Reads a TypeScript kernel's signature from its module. The file may come from anywhere, so each field is checked. */
import { isDeepStrictEqual } from 'node:util';
import { attempt } from '../core/attempt.js';
import { MAX_RANK } from '../core/axes.js';
import { OffloadError } from '../core/error.js';
import type { KernelParameter } from '../core/parameters.js';
import {
  CONSOLE_METHODS,
  type FaultSite,
  type LengthStep,
  NUMBER_FORMATS,
  OLDEST_SIGNATURE_VERSION,
  type ParameterRole,
  SIGNATURE_VERSION,
  type Signature,
} from '../core/signature.js';
import { typeFromDescription } from '../core/structs.js';
import { scalarsOf } from '../core/types.js';
import { evaluatorOf } from '../ir/evaluate.js';
import { Constant } from '../ir/ir.js';
import { OPERATIONS, type Operation } from '../ir/operations.js';
import { bytesOf, isFloat } from '../ir/types.js';
import { LIMITS } from './limits.js';
import { invalidModule } from './read.js';

type Test = (value: unknown) => boolean;

const isString: Test = (value) => typeof value === 'string';
const isBoolean: Test = (value) => typeof value === 'boolean';
const isCount: Test = (value) => Number.isSafeInteger(value) && (value as number) >= 0;

function oneOf(...choices: unknown[]): Test {
  return (value) => choices.includes(value);
}

function either(...tests: Test[]): Test {
  return (value) => tests.some((test) => test(value));
}

function listOf(test: Test): Test {
  return (value) => Array.isArray(value) && value.every((item) => test(item));
}

function objectWith(fields: Record<string, Test>): Test {
  return (value) => {
    if (typeof value !== 'object' || value === null) return false;
    return Object.entries(fields).every(([name, test]) => test((value as Record<string, unknown>)[name]));
  };
}

const isScalarName = oneOf('bool', 'i8', 'u8', 'i16', 'u16', 'i32', 'u32', 'i64', 'u64', 'f16', 'f32', 'f64');

function isType(value: unknown, depth = 0): boolean {
  if (isScalarName(value)) return true;
  const isField: Test = (field) => Array.isArray(field) && isString(field[0]) && isType(field[1], depth + 1);
  const isArray = objectWith({
    element: (element) => isType(element, depth + 1),
    length: isCount,
    fields: oneOf(undefined),
  });
  return depth < LIMITS.nesting.most && either(objectWith({ fields: listOf(isField) }), isArray)(value);
}

const isPlainRole = either(
  objectWith({ role: oneOf('address', 'length', 'clamps', 'handle'), argument: isCount }),
  objectWith({ role: oneOf('size', 'stride'), argument: isCount, axis: isCount }),
  objectWith({ role: oneOf('value'), argument: isCount, offset: isCount }),
  objectWith({ role: oneOf('extent', 'loopFrom', 'loopStep'), axis: oneOf(0, 1, 2) }),
  objectWith({ role: oneOf('fault', 'print', 'seed') }),
  objectWith({ role: oneOf('localLength'), id: isCount }),
);

/** An object with just these fields, since which fields it has says what it is. */
function only(fields: Record<string, Test>): Test {
  return (value) => objectWith(fields)(value) && Object.keys(value as object).every((name) => name in fields);
}

const isStepType = oneOf('bool', 'i8', 'i16', 'i32', 'i64', 'f32', 'f64');
const isStep = either(
  only({ type: isStepType, constant: isString }),
  only({ type: isStepType, parameter: isPlainRole }),
  only({ type: oneOf('i64'), size: oneOf('localSize', 'groupCount'), axis: oneOf(0, 1, 2) }),
  only({
    type: isStepType,
    op: (op) => isString(op) && Object.hasOwn(OPERATIONS, op as string),
    operands: listOf(isCount),
  }),
);

const isRole = either(
  isPlainRole,
  objectWith({ role: oneOf('local'), id: isCount, elementBytes: isCount, length: listOf(isStep) }),
);

function isLogged(value: unknown, depth = 0): boolean {
  const isInner: Test = (inner) => depth < LIMITS.nesting.most && isLogged(inner, depth + 1);
  const isClass = either(oneOf(undefined), isString);
  return either(
    only({ value: isScalarName, words: oneOf(undefined, 2, 3, 4, 5) }),
    only({ type: oneOf('number', 'string', 'boolean', 'null', 'undefined'), constant: isString }),
    only({ type: oneOf('bigint'), constant: (text) => isString(text) && /^-?\d+$/.test(text as string) }),
    only({ parts: listOf(isInner), format: oneOf(undefined, ...NUMBER_FORMATS) }),
    only({ options: listOf(isInner) }),
    only({ items: listOf(isInner), class: isClass }),
    only({
      fields: listOf((field) => Array.isArray(field) && isString(field[0]) && isInner(field[1])),
      class: isClass,
    }),
  )(value);
}

const isLine = either(oneOf(undefined), objectWith({ quote: isString, at: isString }));

const isInPlace = objectWith({
  with: listOf(isCount),
  place: listOf(
    objectWith({ times: Number.isSafeInteger, factors: listOf(isRole), by: oneOf(undefined, 0, 1, 2, 'iteration') }),
  ),
  bytes: isCount,
});

const FIELDS: Readonly<Record<Exclude<keyof Signature, 'version'>, Test>> = {
  name: isString,
  args: listOf(
    either(
      objectWith({
        kind: oneOf('array'),
        type: isType,
        access: oneOf('input', 'output', 'inout'),
        rank: (rank) => rank === undefined || (isCount(rank) && rank !== 0 && (rank as number) <= MAX_RANK),
        inPlace: either(oneOf(undefined), isInPlace),
      }),
      objectWith({ kind: oneOf('value'), type: isType }),
      objectWith({
        kind: oneOf('picture'),
        type: oneOf('f32', 'i32', 'u32'),
        access: oneOf('input', 'output'),
        dimensions: oneOf(1, 2, 3),
      }),
      objectWith({ kind: oneOf('sampler'), type: oneOf('u64') }),
    ),
  ),
  parameters: listOf(isRole),
  padded: isBoolean,
  defaultReal: oneOf(undefined, true, false),
  faultSites: listOf(
    either(
      objectWith({ problem: isString, code: oneOf(undefined, 'KERNEL_FAULT'), line: isLine }),
      objectWith({
        line: isLine,
        problem: oneOf(undefined),
        array: isString,
        length: either(
          oneOf(undefined),
          isCount,
          objectWith({ argument: isCount, axis: either(oneOf(undefined), isCount) }),
        ),
        index: oneOf('i64', 'f64'),
      }),
    ),
  ),
  prints: listOf(
    either(
      listOf(either(isString, isLogged)),
      objectWith({ method: oneOf(...CONSOLE_METHODS), values: listOf(isLogged) }),
    ),
  ),
};

function invalidSignature(problem: string): OffloadError {
  return invalidModule(`its kernel signature ${problem}`);
}

export function parseSignature(json: string): Signature {
  let value: Record<string, unknown> | null;
  try {
    value = JSON.parse(json);
  } catch {
    throw invalidSignature('is not JSON');
  }
  if (!value || !isCount(value.version)) throw invalidSignature('has no version');
  if ((value.version as number) < OLDEST_SIGNATURE_VERSION || (value.version as number) > SIGNATURE_VERSION) {
    const problem = `The kernel was saved with signature version ${value.version}, and this Offlane reads versions`;
    throw new OffloadError(
      'UNSUPPORTED',
      `${problem} ${OLDEST_SIGNATURE_VERSION} to ${SIGNATURE_VERSION}. Compile the kernel again.`,
    );
  }
  for (const [field, test] of Object.entries(FIELDS)) {
    if (!test(value[field])) throw invalidSignature(`has a malformed "${field}"`);
  }
  return value as unknown as Signature;
}

/** For each argument, the size of the scalar at each offset. An array has none. */
function scalarSizes({ args }: Signature): (Map<number, number> | undefined)[] {
  return args.map((argument, index) => {
    try {
      const scalars = scalarsOf(typeFromDescription(argument.type));
      return argument.kind === 'value' ? new Map(scalars.map(({ offset, type }) => [offset, type.size])) : undefined;
    } catch (error) {
      if (error instanceof OffloadError) throw invalidSignature(`gives argument ${index} a type that cannot exist`);
      throw error;
    }
  });
}

/** Whether each step takes what comes before it, and gives a value of its own type. */
function canBeComputed(
  steps: readonly LengthStep[],
  signature: Signature,
  parameters: readonly KernelParameter[],
): boolean {
  const isSound = (step: LengthStep, at: number): boolean => {
    const { type } = step;
    if ('constant' in step) return isFloat(type) || /^-?\d{1,20}$/.test(step.constant);
    if ('parameter' in step) {
      const parameter = parameters[signature.parameters.findIndex((role) => isDeepStrictEqual(role, step.parameter))];
      return parameter?.kind === 'value' && parameter.size === bytesOf(type);
    }
    if ('size' in step) return true;
    if (step.operands.length === 0 || step.operands.some((operand) => operand >= at)) return false;
    const ones = step.operands.map((operand) => new Constant(steps[operand].type, 1).value);
    const result = attempt(() =>
      evaluatorOf(step.op as Operation, type, steps[step.operands[0]].type)?.(ones[0], ones[1], ones[2]),
    );
    return typeof result === (isFloat(type) ? 'number' : 'bigint');
  };
  return steps.length > 0 && steps.every(isSound);
}

/** Checks that packing arguments as the signature says fills exactly these parameters. */
export function checkSignature(signature: Signature, parameters: readonly KernelParameter[]): void {
  const sizes = scalarSizes(signature);
  const isArray = ({ argument, axis }: { argument: number; axis?: number }): boolean => {
    const declared = signature.args[argument];
    return declared?.kind === 'array' && (axis === undefined || axis < (declared.rank ?? 0));
  };
  const fits = (role: ParameterRole, { kind, size, handle, dimensions }: KernelParameter): boolean => {
    if (role.role === 'local') return kind === 'local' && canBeComputed(role.length, signature, parameters);
    if (role.role === 'handle') {
      const declared = signature.args[role.argument];
      if (declared?.kind === 'picture') return handle === 'image' && dimensions === declared.dimensions;
      return declared?.kind === 'sampler' && handle === 'sampler';
    }
    if (handle) return false;
    if (role.role === 'value') return kind === 'value' && size === sizes[role.argument]?.get(role.offset);
    if ('argument' in role && !isArray(role)) return false;
    const isAddress = role.role === 'address' || role.role === 'fault' || role.role === 'print';
    return size === 8 && kind === (isAddress ? 'pointer' : 'value');
  };

  if (signature.parameters.length !== parameters.length) {
    throw invalidSignature(`lists ${signature.parameters.length} parameters, and the kernel has ${parameters.length}`);
  }
  const misfit = signature.parameters.findIndex((role, index) => !fits(role, parameters[index]));
  if (misfit >= 0) throw invalidSignature(`does not match the kernel's parameter ${misfit}`);
  const lacksHandle = ({ kind }: Signature['args'][number], argument: number): boolean =>
    (kind === 'picture' || kind === 'sampler') &&
    !signature.parameters.some((role) => role.role === 'handle' && role.argument === argument);
  if (signature.args.some(lacksHandle)) throw invalidSignature('has a picture or a sampler that is no parameter');
  const terms = signature.args.flatMap((argument) => (argument.kind === 'array' && argument.inPlace?.place) || []);
  if (terms.some(({ factors }) => factors.some((role) => 'argument' in role && !signature.args[role.argument]))) {
    throw invalidSignature('places an input by an argument that does not exist');
  }
  const isMisplaced = (site: FaultSite): boolean =>
    !('problem' in site) && typeof site.length === 'object' && !isArray(site.length);
  if (signature.faultSites.some(isMisplaced)) {
    throw invalidSignature('has a fault site in an argument that is not an array');
  }
}
