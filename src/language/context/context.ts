/** What `k` holds, before the entries of `use`. */
import { type ElementType, SCALAR_TYPES } from '../../core/types.js';
import type { Value } from '../../ir/ir.js';
import { allocate, clear, newLength } from '../arrays/scratch.js';
import { cast } from '../elements.js';
import type { Flow } from '../flow.js';
import { makeStruct } from '../literals.js';
import { toNumber } from '../numbers/convert.js';
import { getMember, requireFields } from '../objects.js';
import { integer, known, type Static, type Val } from '../values.js';
import { makeAtomics } from './atomics.js';
import { bitcast, clz64, popcount } from './bits.js';
import { makeGroup, makeSubgroup, userBarrier } from './collectives.js';
import { libraryCall } from './globals.js';
import { localArray } from './local-arrays.js';
import { print } from './print.js';
import { random, randomBits } from './random.js';
import { builtin, builtins, type Members, namespace, typeArgument } from './statics.js';

const GEOMETRY = ['globalId', 'localId', 'groupId', 'globalSize', 'localSize', 'groupCount'] as const;

function triple(name: string, along: (flow: Flow, axis: number) => Value): Static {
  const axes = ['x', 'y', 'z'].map((key, axis) => [key, (flow: Flow) => integer(along(flow, axis))]);
  return {
    ...namespace(`k.${name}`, Object.fromEntries(axes)),
    notANumber: `k.${name} has three axes. Write k.${name}.x`,
  };
}

function loopIndex(flow: Flow, axis: number): Value {
  const [from, step] = (['loopFrom', 'loopStep'] as const).map((role) => flow.parameter({ role, axis }, 'i64'));
  return flow.op('add', from, flow.op('mul', flow.builtin('globalId', axis), step));
}

function castTo(flow: Flow, type: ElementType, value: Val): Val {
  if (type.kind === 'scalar') return cast(flow, type, value);
  requireFields(flow, type, value);
  return makeStruct(flow, type, (key, field) => castTo(flow, field, getMember(flow, value, known(key))));
}

/** A type is also a cast. */
export function typeValue(name: string, type: ElementType): Static {
  return { ...builtin(`k.${name}`, (flow, value) => castTo(flow, type, value)), type };
}

function fromLibrary(name: string, operands: number): Static {
  const call = (flow: Flow, ...args: Val[]): Val =>
    libraryCall(flow, name, ...args.map((value) => toNumber(flow, value)));
  return builtin(`k.${name}`, call, operands);
}

function privateArray(flow: Flow, type: Val, length: Val): Val {
  return clear(flow, allocate(flow, 'private array', typeArgument(type), newLength(flow, length)));
}

let members: Members | undefined;

export function contextMembers(): Members {
  members ??= {
    ...Object.fromEntries(GEOMETRY.map((name) => [name, triple(name, (flow, axis) => flow.builtin(name, axis))])),
    ...Object.fromEntries(Object.entries(SCALAR_TYPES).map(([name, type]) => [name, typeValue(name, type)])),
    ...builtins('k', {
      barrier: (flow) => userBarrier(flow),
      local: localArray,
      array: privateArray,
      bitcast,
      clz64,
      popcount,
    }),
    loop: triple('loop', loopIndex),
    atomic: makeAtomics(),
    group: makeGroup(),
    subgroup: makeSubgroup(),
    print: builtin('k.print', print, 0, Infinity),
    random: builtin('k.random', random, 2, 3),
    randomBits: builtin('k.randomBits', randomBits, 2, 3),
    fma: fromLibrary('fma', 3),
    rsqrt: fromLibrary('rsqrt', 1),
    erf: fromLibrary('erf', 1),
    erfc: fromLibrary('erfc', 1),
  };
  return members;
}
