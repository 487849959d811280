/** Links the runtime into one target region, and writes the result as a kernel that needs nothing else. */
import type { Target } from '../../../compiler/lowered.js';
import { globalsUsedBy, type Layout } from '../../../compiler/steps/layout.js';
import { linkMaths } from '../../../compiler/steps/maths.js';
import type { KernelParameter } from '../../../core/parameters.js';
import { compareExchangeLoop } from '../../../ir/atomics.js';
import { Builder } from '../../../ir/builder.js';
import { expandInstructions, prepend, replaceUses } from '../../../ir/edit.js';
import { Constant, Func, Global, type Value } from '../../../ir/ir.js';
import { inlineCalls } from '../../../ir/passes/inline.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { makeReducible } from '../../../ir/passes/reducible.js';
import type { Type } from '../../../ir/types.js';
import { START_OF_REGION } from '../../../spirv/openmp-image.js';
import { writesMath } from '../../../spirv/write/arithmetic.js';
import { writeKernels } from '../../../spirv/write/module.js';
import type { LinkedRegion, LinkOptions, ThinKernel } from '../linked.js';
import type { Expansions } from './expansion.js';
import { FAULTS, faultNotes } from './faults.js';
import { cutLoops, flatten } from './flat.js';
import { ALLOCATION } from './heap.js';
import { type Library, refusal } from './library.js';
import { LOOPS } from './loops.js';
import { PARALLEL, runByTeam, suitsSpmd } from './parallel.js';
import { moveAddressesAsNumbers, placeOf, settleSpaces } from './pointers.js';
import { QUERIES } from './queries.js';
import { REDUCTIONS } from './reductions.js';
import { callsTo, Scope } from './scope.js';
import { STRINGS } from './strings.js';
import { SYNCHRONISATION } from './synchronisation.js';
import { TASKS } from './tasks.js';
import { type Form, Team } from './team.js';

export const RUNTIME: Expansions = {
  ...PARALLEL,
  ...LOOPS,
  ...REDUCTIONS,
  ...SYNCHRONISATION,
  ...TASKS,
  ...QUERIES,
  ...ALLOCATION,
  ...STRINGS,
  ...FAULTS,
};

/** The place of the mode in the configuration that clang passes to `__kmpc_target_init`. */
const MODE_OFFSET = 2;
const SPMD_MODE = 2;

const WRITER: Target = { subgroupSize: 1, maxGroupSize: 1, hasMath: writesMath };

function configure(scope: Scope): void {
  const { func, team } = scope;
  const [environment] = callsTo(func, START_OF_REGION).map(({ operands }) => placeOf(operands[0]).root);
  if (!(environment instanceof Global && environment.initialiser)) {
    throw refusal('it is not an ordinary target region. clang 22 leaves the body out of one that is `ompx_bare`');
  }
  team.setsThreadCount = callsTo(func, 'omp_set_num_threads').length > 0;
  team.facts.isSpmd = (environment.initialiser[MODE_OFFSET] & SPMD_MODE) !== 0 && suitsSpmd(scope);
}

/** The kernel, whose parameters take the places of what stood for them, and of the image's variables. */
function makeKernel(
  name: string,
  body: Func,
  team: Team,
  data: Layout,
): { kernel: Func; args: Value[]; rowLength: Value } {
  const { facts, parameters: placeholders } = team;
  const kernel = new Func(name);
  const builder = new Builder(kernel);
  const parameters: KernelParameter[] = [];
  const receive = (type: Type): Value => {
    const kind = type === 'i64' ? 'value' : type === 'local*' ? 'local' : 'pointer';
    parameters.push({ kind, size: 8, alignment: 8 });
    return kernel.entry.addParameter(type);
  };
  const values = new Map<Value, Value>();
  for (const name of ['data', 'scratch', 'heap'] as const) values.set(placeholders[name], receive('global*'));
  const rowLength = receive('i64');
  values.set(placeholders.threadLimit, builder.reinterpret(rowLength, 'global*'));
  if (facts.usesExchange) values.set(placeholders.exchange, receive('local*'));
  const args = body.parameters.slice(1).map(() => receive('i64'));
  const passed = args.map((bits, at) => {
    const { type } = body.parameters[at + 1];
    return type === 'i64' ? bits : builder.convert('spaceCast', builder.reinterpret(bits, 'global*'), type);
  });
  if (facts.mayFail) values.set(placeholders.faultRecord, receive('global*'));
  for (const variable of [team.threadCountSet, team.exchangeTurn]) {
    values.set(variable, builder.alloca(4, 4));
    builder.store(values.get(variable)!, new Constant('i32', 0));
  }
  builder.call(body, [new Constant(body.parameters[0].type, 0), ...passed]);
  builder.return();
  inlineCalls(kernel);
  replaceUses(kernel, values);
  cleanUp(kernel);
  prepend(kernel, (entry) => {
    for (const global of globalsUsedBy(kernel).filter(({ type }) => type === 'global*')) {
      facts.usesData = true;
      values.set(global, entry.op('offset', values.get(placeholders.data)!, data.offsets.get(global)!));
    }
  });
  replaceUses(kernel, values);
  kernel.entryPoint = { parameters, sources: parameters.map((_, parameter) => ({ parameter, offset: 0 })) };
  cleanUp(kernel);
  cutLoops(kernel);
  return { kernel, args, rowLength };
}

/** clang gives every atomic the scope of the whole system, though a device's memory is its own. */
function confineAtomics(kernel: Func): void {
  expandInstructions(kernel, (instruction, builder) => {
    const { scope, atomic } = instruction.attributes;
    if (scope === 'system') instruction.attributes = { ...instruction.attributes, scope: 'device' };
    return atomic === 'fmin' || atomic === 'fmax' ? compareExchangeLoop(builder, instruction) : undefined;
  });
}

function write(kernel: Func, team: Team): Uint8Array {
  settleSpaces(kernel);
  moveAddressesAsNumbers(kernel);
  confineAtomics(kernel);
  linkMaths(kernel, WRITER);
  makeReducible(kernel);
  cleanUp(kernel);
  return writeKernels([{ func: kernel, signature: undefined }], faultNotes(kernel.name, team));
}

/** Whether the program could not tell, and would lose nothing, if each work-item were a team. */
function allowsThinTeams({ facts, freeLoops, needsGroups }: Team): boolean {
  const isObserved = facts.observesThreads || facts.observesTeams;
  const isOneLoop = freeLoops === 1 && (facts.sharesLoop || !facts.isParallel);
  return isOneLoop && !isObserved && !needsGroups && !facts.usesExchange && facts.scratchBytesPerTeam === 0;
}

export function linkRegion(library: Library, name: string, data: Layout, options: LinkOptions): LinkedRegion {
  const original = library.kernels.get(name)!;
  const link = (form: Form) => {
    const team = new Team(library, options, form);
    const scope = new Scope(team, RUNTIME, original, 0);
    configure(scope);
    return { team, ...makeKernel(name, runByTeam(scope), team, data) };
  };
  const general = link('groups');
  const { facts } = general.team;
  const region = {
    groups: { ...facts, spirv: write(general.kernel, general.team) },
    argumentCount: general.args.length,
  };
  if (!allowsThinTeams(general.team)) return { ...region, thin: [] };
  const { team, kernel, args, rowLength } = link('flat');
  const thin = flatten(kernel, args, rowLength).map(
    ({ func, spans }): ThinKernel => ({ ...team.facts, spirv: write(func, team), spans }),
  );
  if (thin.length > 0 || facts.isParallel) return { ...region, thin };
  const strided = link('thin');
  return { ...region, thin: [{ ...strided.team.facts, spirv: write(strided.kernel, strided.team) }] };
}
