/** The `omp_*` calls that tell a thread where it is, and the runtime's own calls of that kind. */
import { Constant, type Value } from '../../../ir/ir.js';
import { type Call, type Expansion, type Expansions, each } from './expansion.js';
import { threadsByDefault } from './parallel.js';

const STATIC_SCHEDULE = 1;

function observing(fact: 'observesThreads' | 'observesTeams', answer: Expansion): Expansion {
  return (call) => {
    call.team.facts[fact] = true;
    return answer(call);
  };
}

/** Answers for the level that the call names: with `atOne` for the only one that has several threads. */
function byLevel({ builder, scope, args: [level] }: Call, atOne: Value, otherwise: number): Value {
  const answer = builder.op('select', builder.op('eq', level, 1), atOne, otherwise);
  return builder.op('select', builder.op('ule', level, scope.level), answer, -1);
}

const isActive: Expansion = ({ builder, scope }) => builder.op('ult', 1, scope.threads);

export const QUERIES: Expansions = {
  omp_get_thread_num: observing('observesThreads', ({ builder, scope }) => scope.threadNumber(builder)),
  omp_get_num_threads: observing('observesThreads', ({ scope }) => scope.threadCount()),
  omp_get_max_threads: observing('observesThreads', ({ builder, scope }) => threadsByDefault(builder, scope)),
  ...each(
    'omp_get_thread_limit omp_get_teams_thread_limit omp_get_num_procs',
    observing('observesThreads', ({ builder, team }) => team.threadLimit(builder)),
  ),
  omp_get_ancestor_thread_num: observing('observesThreads', (call) => byLevel(call, call.team.thread(call.builder), 0)),
  omp_get_team_size: observing('observesThreads', (call) => byLevel(call, call.scope.threads, 1)),
  omp_get_team_num: observing('observesTeams', ({ builder, team }) => team.number(builder)),
  ...each(
    'omp_get_num_teams omp_get_max_teams',
    observing('observesTeams', ({ builder, team }) => team.count(builder)),
  ),
  omp_get_level: ({ scope }) => scope.level,
  ...each('omp_get_active_level omp_in_parallel', isActive),
  omp_set_num_threads({ builder, scope, team, args }) {
    if (scope.level === 0) builder.store(team.threadCountSet, args[0]);
  },
  omp_get_schedule({ builder, args: [kind, chunk] }) {
    builder.store(kind, new Constant('i32', STATIC_SCHEDULE));
    builder.store(chunk, new Constant('i32', 1));
  },
  ...each('omp_get_device_num omp_get_default_device', ({ team }) => team.options.deviceNumber),
  ...each('omp_get_num_devices omp_get_initial_device', ({ team }) => team.options.deviceCount),
  ...each('omp_get_max_active_levels omp_get_supported_active_levels', () => 1),
  omp_get_place_num: () => -1,
  ...each(
    `omp_is_initial_device omp_get_dynamic omp_set_dynamic omp_get_nested omp_set_nested omp_set_max_active_levels omp_set_schedule
     omp_get_cancellation omp_get_proc_bind omp_get_num_places omp_get_place_num_procs omp_get_place_proc_ids omp_in_final
     omp_get_partition_num_places omp_get_partition_place_nums omp_get_max_task_priority
     __kmpc_global_thread_num __kmpc_target_deinit __kmpc_push_proc_bind __kmpc_push_num_teams`,
    () => 0,
  ),
  /** The answer tells a thread to run the region's code. Which threads get this far is settled around it. */
  __kmpc_target_init: () => -1,
  __kmpc_get_hardware_thread_id_in_block: ({ builder, team }) => team.thread(builder),
  __kmpc_get_hardware_num_threads_in_block({ builder, scope, team }) {
    const size = team.size(builder);
    scope.teamSizes.add(size);
    return size;
  },
};
