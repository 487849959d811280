/** The back end's settings. Code outranks the environment, which outranks the defaults. */
import { inspect } from 'node:util';
import { OffloadError } from '../../core/error.js';
import type { MemoryKind, PoolOptions, QueueOptions } from '../contract.js';

export type QueueMode = NonNullable<QueueOptions['mode']>;

/** The settings of the Level Zero back end. */
export interface LevelZeroOptions {
  /** Added to the flags of every build. */
  compilationOptions?: string;
  /** The pool of each kind of memory. `false` sends every allocation to the driver. */
  memoryPool?: false | Partial<Record<MemoryKind, Partial<PoolOptions>>>;
  /** The size of the pieces in which typed arrays travel. With 0, each travels whole. */
  stagingBytes?: number;
  /** The mode of a queue that is given none. */
  commandMode?: QueueMode;
  /** Whether queues use immediate lists, or regular lists on a command queue. By default the driver's age decides. */
  immediateLists?: boolean;
  /** Whether in-order queues use the driver's in-order lists, or barriers. By default the driver's age decides. */
  inOrderLists?: boolean;
  /** Whether large transfers between host and device go to a copy engine. The default is true. */
  copyEngine?: boolean;
  /** Whether each compute engine of a tile is a sub-device. By default it is so on Ponte Vecchio only. */
  computeSlices?: boolean;
  /** Whether allocations may pass the device's own limit, for which every kernel is then built. The default is true. */
  largeAllocations?: boolean;
}

type Pools = Record<MemoryKind, PoolOptions>;

export interface Settings extends LevelZeroOptions {
  compilationOptions: string;
  pools: Pools;
  commandMode: QueueMode;
  programDebugging: boolean;
  offloadAnnotations: boolean;
}

type Environment = Readonly<Record<string, string | undefined>>;

const KIB = 2 ** 10;
const MIB = 2 ** 20;
const MAX_STAGING_BYTES = 16 * MIB;
const KINDS: readonly MemoryKind[] = ['device', 'host', 'shared'];
const POOL: PoolOptions = { maxChunkBytes: MIB, capacity: 4, poolBytes: 256 * MIB };
const DEFAULT_POOLS: Pools = { device: POOL, host: POOL, shared: { ...POOL, maxChunkBytes: 8 * MIB } };
const MODES = new Map<string, QueueMode>([
  ['sync', 'sync'],
  ['async', 'async'],
  ['async_ordered', 'ordered'],
]);

function eachPool(settings: (kind: MemoryKind) => PoolOptions): Pools {
  return { device: settings('device'), host: settings('host'), shared: settings('shared') };
}

function withoutPools(): Pools {
  return eachPool(() => ({ ...POOL, maxChunkBytes: 0 }));
}

function parseCount(text: string): number | undefined {
  return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

function parseSwitch(text: string): boolean | undefined {
  if (/^-?\d+$/.test(text)) return Number(text) !== 0;
  if (/^(true|t|on|yes|enabled)$/i.test(text)) return true;
  return /^(false|f|off|no|disabled)$/i.test(text) ? false : undefined;
}

/** An empty or missing field keeps its default. */
function parsePool(fields: readonly string[]): PoolOptions | undefined {
  const defaults = [POOL.maxChunkBytes / MIB, POOL.capacity, POOL.poolBytes / MIB];
  const [maxMiB, capacity, poolMiB] = defaults.map((value, index) =>
    fields[index] ? parseCount(fields[index]) : value,
  );
  if (fields.length > defaults.length || maxMiB === undefined || !capacity || !poolMiB) return undefined;
  return { maxChunkBytes: maxMiB * MIB, capacity, poolBytes: poolMiB * MIB };
}

function parsePools(text: string): Pools | undefined {
  if (text === '0') return withoutPools();
  const named = new Map<string, PoolOptions>();
  for (const entry of text.split(/,(?=\s*[a-z])/)) {
    const [kind, ...fields] = entry.split(',').map((field) => field.trim());
    const pool = parsePool(fields);
    if (!pool || !['all', ...KINDS].includes(kind)) return undefined;
    named.set(kind, pool);
  }
  return eachPool((kind) => named.get('all') ?? named.get(kind) ?? DEFAULT_POOLS[kind]);
}

function parseStaging(text: string): number | undefined {
  const kibibytes = parseCount(text);
  return kibibytes === undefined ? undefined : Math.min(kibibytes * KIB, MAX_STAGING_BYTES);
}

/** A variable that cannot be read is ignored with a warning, since other programs share it. */
export function readSettings(options: LevelZeroOptions, env: Environment, warn: (message: string) => void): Settings {
  function variable<T>(name: string, parse: (text: string) => T | undefined, expected: string): T | undefined {
    const text = env[name]?.trim();
    if (!text) return undefined;
    const value = parse(text);
    if (value === undefined) warn(`${name}=${text} is ignored: it should be ${expected}.`);
    return value;
  }
  const flag = (name: string) => variable(name, parseSwitch, '0 or 1');
  const prefix = 'LIBOMPTARGET_LEVEL_ZERO';
  const poolSyntax = '0, or a list of kind[,maxMiB[,capacity[,poolMiB]]] with the kinds all, device, host and shared';
  const pools = variable(`${prefix}_MEMORY_POOL`, parsePools, poolSyntax) ?? DEFAULT_POOLS;
  const staging = variable(`${prefix}_STAGING_BUFFER_SIZE`, parseStaging, 'a whole number of KiB');
  const mode = variable(
    `${prefix}_COMMAND_MODE`,
    (text) => MODES.get(text.toLowerCase()),
    'sync, async or async_ordered',
  );
  const { memoryPool } = options;
  return {
    compilationOptions: options.compilationOptions ?? env[`${prefix}_COMPILATION_OPTIONS`] ?? '',
    pools: memoryPool === false ? withoutPools() : eachPool((kind) => ({ ...pools[kind], ...memoryPool?.[kind] })),
    stagingBytes: options.stagingBytes ?? staging,
    commandMode: options.commandMode ?? mode ?? 'async',
    immediateLists: options.immediateLists ?? flag('UR_L0_USE_IMMEDIATE_COMMANDLISTS'),
    inOrderLists: options.inOrderLists ?? flag('UR_L0_USE_DRIVER_INORDER_LISTS'),
    copyEngine: options.copyEngine ?? true,
    computeSlices: options.computeSlices ?? flag('UR_L0_EXPOSE_CSLICE_IN_AFFINITY_PARTITIONING'),
    largeAllocations: options.largeAllocations ?? true,
    programDebugging: flag('ZET_ENABLE_PROGRAM_DEBUGGING') ?? false,
    offloadAnnotations: env.INTEL_ENABLE_OFFLOAD_ANNOTATIONS !== undefined,
  };
}

type Rule = [accepts: (value: unknown) => boolean, expected: string];

const isWhole = (value: unknown, least: number) => Number.isSafeInteger(value) && (value as number) >= least;
/** A `Map` or an array has no options that could be read. */
const isObject = (value: unknown): value is object => Object.prototype.toString.call(value) === '[object Object]';
const SWITCH: Rule = [(value) => typeof value === 'boolean', 'true or false'];

function isPoolOption(value: unknown): boolean {
  const isField = ([name, count]: [string, unknown]) =>
    Object.hasOwn(POOL, name) && isWhole(count, name === 'maxChunkBytes' ? 0 : 1);
  const isPool = ([kind, pool]: [string, unknown]) =>
    Object.hasOwn(DEFAULT_POOLS, kind) && isObject(pool) && Object.entries(pool).every(isField);
  return value === false || (isObject(value) && Object.entries(value).every(isPool));
}

const RULES: Record<keyof LevelZeroOptions, Rule> = {
  compilationOptions: [(value) => typeof value === 'string', 'a string'],
  memoryPool: [isPoolOption, 'false, or { device, host, shared } of whole { maxChunkBytes, capacity, poolBytes }'],
  stagingBytes: [(value) => isWhole(value, 0) && Number(value) <= MAX_STAGING_BYTES, `0 to ${MAX_STAGING_BYTES}`],
  commandMode: [(value) => [...MODES.values()].includes(value as QueueMode), "'sync', 'async' or 'ordered'"],
  immediateLists: SWITCH,
  inOrderLists: SWITCH,
  copyEngine: SWITCH,
  computeSlices: SWITCH,
  largeAllocations: SWITCH,
};

let configured: LevelZeroOptions = {};
let inForce: Settings | undefined;

/** Sets this thread's options. It must come before the first look at platforms or devices. */
export function configure(options: LevelZeroOptions): void {
  const refuse = (problem: string) => new OffloadError('INVALID_ARGUMENT', `Cannot configure Level Zero: ${problem}.`);
  if (inForce) throw refuse('its devices are already in use. Call configure before platforms, devices or selectDevice');
  if (!isObject(options)) throw refuse(`the options are ${inspect(options)}, not an object`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(RULES, name)) throw refuse(`there is no option ${name}, only ${Object.keys(RULES).join(', ')}`);
    const [accepts, expected] = RULES[name as keyof LevelZeroOptions];
    if (value !== undefined && !accepts(value)) throw refuse(`${name} is ${inspect(value)}, but must be ${expected}`);
  }
  configured = { ...configured, ...structuredClone(options) };
}

/** The first call fixes them. */
export function settings(): Settings {
  inForce ??= readSettings(configured, process.env, (message) => process.emitWarning(message, 'OfflaneWarning'));
  return inForce;
}
