/** What ends a region with a `KERNEL_FAULT`. It is reported as an image's failed assertion is. */
import type { Builder } from '../../../ir/builder.js';
import { Constant, Global, type Value } from '../../../ir/ir.js';
import { writeFault } from '../../../ir/reports.js';
import { ASSERTION_FIELDS, noteText } from '../../../spirv/notes.js';
import { type Call, type Expansions, each } from './expansion.js';
import { UNREACHABLE } from './library.js';
import { placeOf } from './pointers.js';
import type { Team } from './team.js';

const FAILED = 'failed';

/** Texts are counted from 1. */
function numberOf({ texts }: Team, text: string): Value {
  return new Constant('i64', texts.indexOf(text) + 1 || texts.push(text));
}

/** What follows is built into a block that nothing leads to. */
function leave(builder: Builder): void {
  builder.exit();
  builder.block = builder.func.addBlock();
}

function report(builder: Builder, team: Team, detail: Value): void {
  team.facts.mayFail = true;
  writeFault(builder, team.parameters.faultRecord, new Constant('i32', 1), detail);
  builder.opWith('atomic', { atomic: 'store', scope: 'device' }, team.word(builder, FAILED), new Constant('i32', 1));
  leave(builder);
}

export function fail(builder: Builder, team: Team, problem: string): void {
  report(builder, team, builder.op('shl', numberOf(team, problem), ASSERTION_FIELDS.func));
}

/** Whether any thread of the launch has failed. */
export function hasFailed(builder: Builder, team: Team): Value {
  const flag = builder.opWith(
    'atomic',
    { atomic: 'load', scope: 'device' },
    team.word(builder, FAILED),
    new Constant('i32', 0),
  );
  return builder.op('ne', flag, 0);
}

/** For a thread that waits for another, which may never come. */
export function exitIfFailed(builder: Builder, team: Team): void {
  team.needsGroups = true;
  builder.when(hasFailed(builder, team), () => leave(builder));
}

/** The variable that a pointer points to the start of, if that is plain. */
export function variableAt(pointer: Value): Global | undefined {
  const { root, offset } = placeOf(pointer);
  return root instanceof Global && offset === 0 ? root : undefined;
}

export function textOf({ initialiser, size }: Global): string | undefined {
  return initialiser?.indexOf(0) === size - 1 ? Buffer.from(initialiser).toString('utf8', 0, size - 1) : undefined;
}

/** LLVM merges the calls of several assertions, and then which text is meant shows only as the region runs. */
function numberAt({ builder, team }: Call, pointer: Value, strings: readonly Global[]): Value {
  const known = variableAt(pointer);
  if (known) return numberOf(team, textOf(known) ?? '');
  return strings.reduce<Value>((number, string) => {
    const isThis = builder.op('eq', builder.reinterpret(pointer, 'i64'), builder.reinterpret(string, 'i64'));
    return builder.op('select', isThis, numberOf(team, textOf(string)!), number);
  }, new Constant('i64', 0));
}

export const FAULTS: Expansions = {
  __assert_fail(call) {
    const { builder, team, args } = call;
    const strings = team.library.globals.filter(textOf);
    const [condition, file, func] = [0, 1, 3].map((at) => numberAt(call, args[at], strings));
    const fields = Object.entries({ condition, file, func, line: builder.resize(args[2], 'i64', false) });
    const parts = fields.map(([field, value]) =>
      builder.op('shl', value, ASSERTION_FIELDS[field as keyof typeof ASSERTION_FIELDS]),
    );
    report(
      builder,
      team,
      parts.reduce((all, part) => builder.op('or', all, part)),
    );
  },
  // libstdc++'s ways to throw.
  ...each(
    `_ZSt17__throw_bad_allocv _ZSt28__throw_bad_array_new_lengthv _ZSt19__throw_logic_errorPKc _ZSt20__throw_length_errorPKc
     _ZSt20__throw_out_of_rangePKc _ZSt24__throw_out_of_range_fmtPKcz _ZSt25__throw_bad_function_callv _ZSt9terminatev`,
    ({ builder, team }) => fail(builder, team, 'it threw a C++ exception'),
  ),
  abort: ({ builder, team }) => fail(builder, team, 'it called abort'),
  exit: ({ builder, team }) => fail(builder, team, 'it called exit'),
  __cxa_pure_virtual: ({ builder, team }) => fail(builder, team, 'it called a pure virtual function'),
  [UNREACHABLE.name]: ({ builder, team }) =>
    fail(builder, team, 'it came to a trap, or to code that the compiler took to be unreachable'),
};

export function faultNotes(kernel: string, { facts, texts }: Team): string[] {
  return facts.mayFail ? [noteText(['asserts', kernel]), ...texts.map((text) => noteText(['text', text]))] : [];
}
