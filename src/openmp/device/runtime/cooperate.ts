/** Chooses how the threads of one parallel region wait for each other. */
import type { Builder } from '../../../ir/builder.js';
import { calleesOf, expandInstructions, prepend } from '../../../ir/edit.js';
import { Constant, type Func, type Value } from '../../../ir/ir.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { FINISHED, makeResumable, returnUnless } from './resumable.js';
import type { Scope } from './scope.js';
import { BARRIER, SPIN, YIELD } from './team.js';

const [AT_BARRIER, YIELDED] = [1, 2];
const SIGNALS: ReadonlyMap<Func | undefined, number> = new Map([
  [BARRIER, AT_BARRIER],
  [YIELD, YIELDED],
  [SPIN, YIELDED],
]);

export function hardwareBarrier(builder: Builder): void {
  builder.opWith('barrier', { scope: 'group' });
}

/** For code in which every thread of the team reaches each barrier, and none yields. */
export function useHardwareBarriers(func: Func): void {
  expandInstructions(func, ({ attributes: { callee } }, builder) => {
    if (callee === BARRIER) hardwareBarrier(builder);
    return SIGNALS.has(callee) ? null : undefined;
  });
}

/**
 * The whole team goes round one loop with one barrier in it. In each round, a thread runs until it must wait. Those at a
 * barrier go on after the first round in which none has yielded.
 */
function runInRounds({ func, team, threads }: Scope, mayYield: boolean): void {
  // A thread leaves the round's number under its signal. Odd and even rounds take turns, as some threads read late.
  const stamps = team.local(16, 4);
  makeResumable(
    func,
    ({ attributes: { callee } }) => SIGNALS.get(callee),
    (builder, step, restart) => {
      restart();
      const word = (value: number) => new Constant('i32', value);
      builder.when(team.isFirstThread(builder), () => {
        for (const offset of [0, 4, 8, 12]) builder.store(builder.op('offset', stamps, offset), word(0));
      });
      hardwareBarrier(builder);
      const first = builder.op('select', builder.op('ult', team.thread(builder), threads), word(YIELDED), FINISHED);
      builder.loop(
        [word(1), first, word(AT_BARRIER)],
        ([, , pending]) => builder.op('ne', pending, FINISHED),
        ([round, last, pending]) => {
          const signal = builder.choose(builder.op('ule', pending, last), step, () => last);
          const stampOf = (kind: Value) => {
            const index = builder.op(
              'add',
              builder.op('shl', builder.op('and', round, 1), 1),
              builder.op('sub', kind, 1),
            );
            return builder.op('offset', stamps, builder.resize(builder.op('shl', index, 2), 'i64', false));
          };
          builder.when(builder.op('ne', signal, FINISHED), () => builder.store(stampOf(signal), round));
          hardwareBarrier(builder);
          const strongest = [AT_BARRIER, ...(mayYield ? [YIELDED] : [])].reduce<Value>(
            (weaker, kind) =>
              builder.op(
                'select',
                builder.op('eq', builder.load('i32', stampOf(word(kind))), round),
                word(kind),
                weaker,
              ),
            word(FINISHED),
          );
          return [builder.op('add', round, 1), signal, strongest];
        },
      );
      hardwareBarrier(builder);
    },
  );
}

/**
 * Makes an expanded parallel region one that the whole team calls, and that returns. `isRegular` says that every thread
 * takes part, and that all meet each barrier at the same place in the code.
 */
export function cooperate(scope: Scope, isRegular: boolean): Func {
  const { func, team, threads } = scope;
  const callees = calleesOf(func);
  const exits = func.blocks.filter(({ terminator }) => terminator.kind === 'exit');
  for (const { terminator } of exits) terminator.kind = 'return';
  if (callees.includes(YIELD) || (callees.includes(BARRIER) && (!isRegular || exits.length > 0))) {
    runInRounds(scope, callees.includes(YIELD) || callees.includes(SPIN));
  } else {
    useHardwareBarriers(func);
    if (!isRegular) {
      prepend(func, (builder) => returnUnless(builder, builder.op('ult', team.thread(builder), threads)));
    }
  }
  cleanUp(func);
  return func;
}
