/** Tasks. The thread that makes one runs it at once, so nothing is ever left to wait for. */
import { alignUp } from '../../../core/numbers.js';
import { instructionsOf } from '../../../ir/edit.js';
import { Constant, type Instruction, integerOf, type Value } from '../../../ir/ir.js';
import { type Call, type Expansions, each } from './expansion.js';
import { lostToOptimiser, refusal, UNREACHABLE } from './library.js';
import { invoke } from './scope.js';

/** Places in clang's `kmp_task_t`. */
const TASK = { shared: 0, part: 16, destructor: 24 };
const FLAGS = { tied: 1, hasDestructor: 8 };
const ALIGNMENT = 16;
const ZERO = new Constant('i32', 0);

function allocate({ builder, scope, team, args }: Call): Value {
  const [flags, taskBytes, sharedBytes] = args.slice(2, 5).map((value) => Number(integerOf(value)));
  if (Number.isNaN(taskBytes + sharedBytes)) throw refusal("the size of a task's variables is not a constant");
  const acts = ({ effect, attributes }: Instruction) => effect === 'write' && attributes.callee !== UNREACHABLE;
  if (!instructionsOf(team.library.callback(args[5]).blocks).some(acts)) {
    throw lostToOptimiser('the body of one of its tasks');
  }
  const sharedAt = alignUp(taskBytes, ALIGNMENT);
  const task = builder.convert('spaceCast', builder.alloca(sharedAt + sharedBytes, ALIGNMENT), 'generic*');
  builder.store(builder.op('offset', task, TASK.shared), builder.op('offset', task, sharedAt));
  builder.store(builder.op('offset', task, TASK.part), ZERO);
  scope.tasks.set(task, { entry: args[5], flags });
  return task;
}

function run(call: Call): void {
  const { builder, scope, args } = call;
  const task = args[2];
  const made = scope.tasks.get(task);
  // An untied task hands itself in again at each point where it could move, having counted on its part.
  if (!made) return;
  scope.tasks.delete(task);
  const part = () => builder.load('i32', builder.op('offset', task, TASK.part));
  const runPart = () => invoke(call, made.entry, [ZERO, task]);
  if (made.flags & FLAGS.tied) runPart();
  else {
    builder.loop(
      [new Constant('i32', -1)],
      ([last]) => builder.op('ne', part(), last),
      () => {
        const current = part();
        runPart();
        return [current];
      },
    );
  }
  if (made.flags & FLAGS.hasDestructor)
    invoke(call, builder.load('generic*', builder.op('offset', task, TASK.destructor)), [ZERO, task]);
}

export const TASKS: Expansions = {
  __kmpc_omp_task_alloc: allocate,
  // The task of a `taskloop` comes with the bounds of the whole loop.
  ...each('__kmpc_omp_task __kmpc_omp_task_with_deps __kmpc_taskloop __kmpc_taskloop_5', run),
  // Its tasks run one after another, so they can reduce into the variable itself.
  __kmpc_task_reduction_get_th_data: ({ args }) => args[2],
  ...each(
    `__kmpc_omp_task_begin_if0 __kmpc_omp_task_complete_if0 __kmpc_omp_wait_deps __kmpc_omp_taskwait_deps_51 __kmpc_omp_taskwait
     __kmpc_omp_taskyield __kmpc_taskgroup __kmpc_end_taskgroup __kmpc_taskred_init __kmpc_taskred_modifier_init
     __kmpc_task_reduction_modifier_fini __kmpc_omp_reg_task_with_affinity`,
    () => 0,
  ),
};
