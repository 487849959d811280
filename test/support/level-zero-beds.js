// Runs code in a child process on one of the Level Zero test beds, under the loader's parameter validation and
// leak checker. scripts/install-level-zero-beds.sh installs the beds; scripts/on-bed.js is the command-line form.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { deserialize, serialize } from 'node:v8';
import { buildTestDriver, missingForTestDriver } from '../level-zero/driver/build.js';
import { encodeSettings } from '../level-zero/driver/settings.js';
import { toolsFolder } from './tools.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const systemLibraries = '/usr/lib/x86_64-linux-gnu';
const childScript = fileURLToPath(new URL('level-zero-child.js', import.meta.url));
const preload = fileURLToPath(new URL('blocking-output.cjs', import.meta.url));

/** Each loader, as the Node that finds it and the file that shows it to be installed. */
const loaders = {
  old: { node: process.execPath, marker: join(systemLibraries, 'libze_loader.so.1'), label: "Debian 12's libze1" },
  stable: unpackedLoader('stable', "Debian 13's Level Zero loader"),
  current: unpackedLoader('current', "sid's Level Zero loader and Intel driver"),
};

function unpackedLoader(name, label) {
  const folder = join(toolsFolder, 'level-zero', name);
  return { node: join(folder, 'node'), marker: join(folder, 'complete'), label };
}

const checks = {
  ZE_ENABLE_VALIDATION_LAYER: '1',
  ZE_ENABLE_PARAMETER_VALIDATION: '1',
  ZEL_ENABLE_BASIC_LEAK_CHECKER: '1',
};

/** What the loader and the test driver print when they see a fault. */
const complaints = {
  leaks: /^.*(LEAK = |\[test driver \d+\] leak: ).*$/gm,
  misuse: /^.*\[test driver \d+\] misuse: .*$/gm,
};

/** Variables that would change a bed if they came from the caller's own environment. */
const foreignVariable = /^(ZE[LST]?_|OFFLANE_TEST_DRIVER_|ONEAPI_DEVICE_SELECTOR$|NODE_TEST_CONTEXT$)/;

/**
 * `run`, `call` and `test` reject when the child fails or a leak or misuse is reported. They take these options:
 * `env`, more variables; `timeout`, in ms; `allow`, a list of what to tolerate among 'leaks', 'misuse' and 'failure'.
 */
class Bed {
  #variables;

  constructor({ name, loader, missing, variables }) {
    const absent = existsSync(loader.marker) ? missing : [loader.label, ...missing];
    this.name = name;
    /** False, or the reason to skip a test: `test('...', { skip: bed.skip }, ...)`. */
    this.skip = absent.length > 0 && `needs ${absent.join(' and ')} (scripts/install-level-zero-beds.sh)`;
    /** The Node that finds this bed's loader. */
    this.node = loader.node;
    this.#variables = variables;
  }

  /** The whole environment of a process on this bed. The bed's Node comes first on its PATH. */
  async environment() {
    if (this.skip) throw new Error(`${this.name} ${this.skip}`);
    const inherited = Object.entries(process.env).filter(([name]) => !foreignVariable.test(name));
    const PATH = [dirname(this.node), process.env.PATH].join(delimiter);
    const NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(preload)}`;
    return { ...Object.fromEntries(inherited), PATH, NODE_OPTIONS, ...checks, ...(await this.#variables()) };
  }

  /** Runs Node with these arguments in the project's root. Gives `{ status, signal, stdout, stderr, leaks, misuse }`. */
  async run(args, options = {}) {
    const { reply: _, ...outcome } = await this.#spawn(args, options);
    return outcome;
  }

  /** Runs test files with Node's runner. */
  test(files, options) {
    return this.run(['--test', ...files], options);
  }

  /**
   * Runs `body({ assert, driver, drivers }, ...options.args)` and gives its result. Only its source travels, so it
   * reaches modules by `await import('offlane')` or `await import('./path/from/the/root.js')`.
   * `drivers` are the controls of the test drivers (test/level-zero/driver/control.js), and `driver` is the first.
   */
  async call(body, { args = [], ...options } = {}) {
    const { reply } = await this.#spawn(
      ['--disable-warning=ExperimentalWarning', childScript],
      options,
      serialize({ source: String(body), args }),
    );
    return reply.length > 0 ? deserialize(reply) : undefined;
  }

  async #spawn(args, { env, timeout = 300_000, allow = [] }, input) {
    const child = spawn(this.node, args, {
      cwd: root,
      env: { ...(await this.environment()), ...env },
      stdio: [input ? 'pipe' : 'ignore', 'pipe', 'pipe', 'pipe'],
      timeout,
      killSignal: 'SIGKILL',
    });
    child.stdin?.end(input);
    const [{ status, signal }, stdout, stderr, reply] = await Promise.all([
      closed(child),
      ...child.stdio.slice(1).map(async (stream) => Buffer.concat(await stream.toArray())),
    ]);
    const output = `${stdout}\n${stderr}`;
    const outcome = { status, signal, stdout: String(stdout), stderr: String(stderr), ...findComplaints(output) };
    const faults = faultsOf(outcome, allow);
    if (faults.length === 0) return { ...outcome, reply };
    throw Object.assign(new Error(`On ${this.name}: ${faults.join('\n')}\n${output.replace(leakTable, '')}`), {
      status,
      signal,
    });
  }
}

/** The rows of the leak checker's table, which it prints even when nothing leaked. */
const leakTable = /^.*(\bze\w+ = \d+|Check balance of create\/destroy calls|-{40}).*\n/gm;

function closed(child) {
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status, signal) => resolve({ status, signal }));
  });
}

/** The lines of a process's output that report `leaks` and `misuse`. */
export function findComplaints(output) {
  const linesOf = (pattern) => (output.match(pattern) ?? []).map((line) => line.trim());
  return { leaks: linesOf(complaints.leaks), misuse: linesOf(complaints.misuse) };
}

function faultsOf({ status, signal, leaks, misuse }, allow) {
  const failure = status === 0 ? [] : [`the child ended with ${signal ?? `status ${status}`}`];
  return Object.entries({ failure, misuse, leaks }).flatMap(([kind, lines]) => (allow.includes(kind) ? [] : lines));
}

const oldProducts = {
  tgllp: { ProductFamilyOverride: 'tgllp' },
  dg2: { ProductFamilyOverride: 'acm-g10', HardwareInfoOverride: '8x4x16' },
  pvc: { ProductFamilyOverride: 'pvc', HardwareInfoOverride: '8x8x8' },
};

/** Debian 12's Intel driver and loader with no hardware. It builds and checks, but runs nothing. */
export function oldIntelBed(product = 'tgllp') {
  const variables = {
    NEOReadDebugKeys: '1',
    SetCommandStreamReceiver: '1',
    AUBDumpCaptureFileName: '/dev/null',
    ...choose(oldProducts, product),
  };
  return new Bed({
    name: `the old Intel driver as ${product}`,
    loader: loaders.old,
    missing: existsSync(join(systemLibraries, 'libze_intel_gpu.so.1')) ? [] : ['intel-opencl-icd'],
    variables: () => variables,
  });
}

const currentProducts = {
  bmg: { HardwareInfoOverride: '5x4x8' },
  lnl: { HardwareInfoOverride: '2x4x8' },
  dg2: { HardwareInfoOverride: '8x4x16' },
  pvc: { HardwareInfoOverride: '8x8x8', CreateMultipleRootDevices: '2', CreateMultipleSubDevices: '2' },
};

export const currentIntelProducts = Object.keys(currentProducts);

/**
 * The current Intel driver and loader with no hardware; pvc is two cards of two tiles. It runs no kernel, and moves
 * data only in copies on immediate lists.
 */
export function currentIntelBed(product = 'bmg') {
  const variables = {
    NEOReadDebugKeys: '1',
    SetCommandStreamReceiver: '5',
    UseAubStream: '0',
    UseExternalAllocatorForSshAndDsh: '0',
    ExperimentalForceCopyThroughLock: '1',
    NEO_CACHE_PERSISTENT: '0',
    ProductFamilyOverride: product,
    ...choose(currentProducts, product),
  };
  return new Bed({
    name: `the current Intel driver as ${product}`,
    loader: loaders.current,
    missing: [],
    variables: () => variables,
  });
}

/**
 * Our own driver, which executes. A list of settings loads one copy for each; test/level-zero/driver/README.md
 * describes them. `loader` is 'old' (1.8), 'stable' (1.20) or 'current'.
 */
export function testDriverBed(settings = {}, { loader = 'stable' } = {}) {
  const copies = [settings].flat();
  return new Bed({
    name: `${copies.length > 1 ? `${copies.length} test drivers` : 'the test driver'} under the ${loader} loader`,
    loader: choose(loaders, loader),
    missing: missingForTestDriver(),
    variables: async () => ({
      ZE_ENABLE_ALT_DRIVERS: (await buildTestDriver(copies.length)).join(),
      ...Object.fromEntries(copies.map((copy, index) => [`OFFLANE_TEST_DRIVER_${index}`, encodeSettings(copy)])),
    }),
  });
}

function choose(table, name) {
  if (!Object.hasOwn(table, name)) throw new Error(`${name} is not one of ${Object.keys(table).join(', ')}`);
  return table[name];
}
