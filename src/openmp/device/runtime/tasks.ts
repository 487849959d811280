/** Tasks. The thread that makes one runs it at once, so nothing is ever left to wait for. */
import { alignUp } from '../../../core/numbers.js';
import type { Builder } from '../../../ir/builder.js';
import { expandInstructions, instructionsOf } from '../../../ir/edit.js';
import { Constant, type Func, type Instruction, integerOf, type Value } from '../../../ir/ir.js';
import { type Expansions, each } from './expansion.js';
import { INDIRECT, type Library, lostToOptimiser, refusal, UNREACHABLE } from './library.js';

const ALLOCATE = '__kmpc_omp_task_alloc';
/** The task of a `taskloop` comes with the bounds of the whole loop. */
const START = '__kmpc_omp_task __kmpc_omp_task_with_deps __kmpc_taskloop __kmpc_taskloop_5';

/** Places in clang's `kmp_task_t`. */
const TASK = { shared: 0, part: 16, destructor: 24 };
const FLAGS = { tied: 1, hasDestructor: 8 };
const ALIGNMENT = 16;
const ZERO = new Constant('i32', 0);

interface Task {
  pointer: Value;
  entry: Value;
  /** They are not constant if the task has a `final` clause. */
  flags: Value;
}

function allocate(builder: Builder, library: Library, args: readonly Value[]): Task {
  const [taskBytes, sharedBytes] = args.slice(3, 5).map((value) => Number(integerOf(value)));
  if (Number.isNaN(taskBytes + sharedBytes)) throw refusal("the size of a task's variables is not a constant");
  const acts = ({ effect, attributes }: Instruction) => effect === 'write' && attributes.callee !== UNREACHABLE;
  if (!instructionsOf(library.callback(args[5]).blocks).some(acts))
    throw lostToOptimiser('the body of one of its tasks');
  const sharedAt = alignUp(taskBytes, ALIGNMENT);
  const pointer = builder.convert('spaceCast', builder.alloca(sharedAt + sharedBytes, ALIGNMENT), 'generic*');
  builder.store(builder.op('offset', pointer, TASK.shared), builder.op('offset', pointer, sharedAt));
  builder.store(builder.op('offset', pointer, TASK.part), ZERO);
  return { pointer, entry: args[5], flags: args[2] };
}

function run(builder: Builder, { pointer, entry, flags }: Task): void {
  const call = (address: Value) => builder.call(INDIRECT, [address, ZERO, pointer]);
  const part = () => builder.load('i32', builder.op('offset', pointer, TASK.part));
  const known = integerOf(flags);
  if (Number(known ?? 0) & FLAGS.tied) call(entry);
  else {
    // An untied task counts on its part and returns, at each point where it could move.
    builder.loop(
      [new Constant('i32', -1)],
      ([last]) => builder.op('ne', part(), last),
      () => {
        const current = part();
        call(entry);
        return [current];
      },
    );
  }
  const destroy = () => {
    const address = builder.load('generic*', builder.op('offset', pointer, TASK.destructor));
    builder.emit('call', 'i32', [address, ZERO, pointer], { callee: INDIRECT });
  };
  if (known === undefined) builder.when(builder.op('ne', builder.op('and', flags, FLAGS.hasDestructor), 0), destroy);
  else if (Number(known) & FLAGS.hasDestructor) destroy();
}

/** Makes each task a variable and a call. This comes before all else, so that recursion through tasks is like any other. */
export function callTasks(func: Func, library: Library): void {
  const tasks = new Map<Value, Task>();
  expandInstructions(func, ({ operands, attributes: { callee } }, builder) => {
    if (callee?.name === ALLOCATE) {
      const task = allocate(builder, library, operands);
      tasks.set(task.pointer, task);
      return task.pointer;
    }
    if (!START.split(' ').includes(callee?.name ?? '')) return undefined;
    const task = tasks.get(operands[2]);
    if (task) run(builder, task);
    // An untied task hands in itself, which is its entry's parameter, to be run on.
    else if (operands[2] !== func.parameters[1]) throw refusal('which task it starts is not known until it runs');
    return undefined;
  });
}

export const TASKS: Expansions = {
  // Its tasks run one after another, so they can reduce into the variable itself.
  __kmpc_task_reduction_get_th_data: ({ args }) => args[2],
  ...each(
    `${ALLOCATE} ${START} __kmpc_omp_task_begin_if0 __kmpc_omp_task_complete_if0 __kmpc_omp_wait_deps __kmpc_omp_taskwait
     __kmpc_omp_taskwait_deps_51 __kmpc_omp_taskyield __kmpc_taskgroup __kmpc_end_taskgroup __kmpc_taskred_init
     __kmpc_taskred_modifier_init __kmpc_task_reduction_modifier_fini __kmpc_omp_reg_task_with_affinity`,
    () => 0,
  ),
};
