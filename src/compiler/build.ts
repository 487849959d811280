/** Runs a code generator on this thread or on a worker, behind the disk cache. */

import { Worker } from 'node:worker_threads';
import { type ErrorCode, OffloadError } from '../core/error.js';
import { entryUrl, packageVersion } from '../core/location.js';
import { cacheKey, readCache, writeCache } from './cache.js';
import type { ProgramSource } from './lowered.js';

/** `Options` and `Output` are plain data. The source and options must be all that the output depends on. */
export interface Generator<Options, Output> {
  /** The URL of a module that exports this object as `generator`. */
  url: string;
  generate(source: ProgramSource, options: Options): Output;
}

export interface Job {
  id: number;
  url: string;
  source: ProgramSource;
  options: unknown;
}

/** With neither `output` nor `error`, the worker could not load the generator. */
export interface Reply {
  id: number;
  output?: unknown;
  error?: { code: ErrorCode; message: string; log?: string };
}

/** A fault in the compiler itself is reported as a failed build too. */
export function generateOrRefuse<Options, Output>(
  generator: Generator<Options, Output>,
  source: ProgramSource,
  options: Options,
): Output {
  try {
    return generator.generate(source, options);
  } catch (cause) {
    if (cause instanceof OffloadError) throw cause;
    const log = cause instanceof Error ? cause.stack : String(cause);
    throw new OffloadError('BUILD_FAILED', "Cannot build the program: Offlane's compiler failed. Please report this.", {
      log,
      cause,
    });
  }
}

/** It starts with its first build, and keeps the process alive only while it has work. */
class BuildThread {
  private worker: Worker | undefined;
  /** Set once the worker has failed to start, as it does when its file is missing. */
  private cannotStart = false;
  private nextId = 0;
  private readonly waiting = new Map<number, (reply: Reply) => void>();

  run(job: Omit<Job, 'id'>): Promise<Reply> {
    const id = this.nextId++;
    const worker = this.start();
    if (!worker) return Promise.resolve({ id });
    return new Promise((resolve) => {
      worker.postMessage({ id, ...job });
      worker.ref();
      this.waiting.set(id, resolve);
    });
  }

  private start(): Worker | undefined {
    if (this.worker || this.cannotStart) return this.worker;
    // Beside an application's bundle, a file of that name would not be ours.
    if (!packageVersion()) return undefined;
    try {
      // The flags of this process, such as --eval, --inspect-brk or a loader, are not for the worker.
      this.worker = new Worker(entryUrl('compiler/build-worker.js'), {
        execArgv: [],
        resourceLimits: { stackSizeMb: 8 },
      });
    } catch {
      this.cannotStart = true;
      return undefined;
    }
    let failure: NodeJS.ErrnoException | undefined;
    this.worker.on('message', (reply: Reply) => this.deliver(reply));
    this.worker.on('error', (error) => {
      failure = error;
    });
    this.worker.on('exit', () => this.lose(failure));
    return this.worker;
  }

  private deliver(reply: Reply): void {
    this.waiting.get(reply.id)?.(reply);
    this.waiting.delete(reply.id);
    if (this.waiting.size === 0) this.worker?.unref();
  }

  /** A build that exhausted the worker's heap would exhaust this thread's too, so that one is not tried again here. */
  private lose(failure: NodeJS.ErrnoException | undefined): void {
    this.worker = undefined;
    const [running, ...queued] = this.waiting.keys();
    const isExhausted = failure?.code === 'ERR_WORKER_OUT_OF_MEMORY';
    const message = 'Cannot build the program: the compiler ran out of memory. Split it into smaller programs.';
    this.cannotStart = !isExhausted;
    this.deliver(isExhausted ? { id: running, error: { code: 'OUT_OF_MEMORY', message } } : { id: running });
    for (const id of queued) this.deliver({ id });
  }
}

/** The second is only for builds that someone waits for, and that would otherwise queue behind optional ones. */
const [usualThread, urgentThread] = [new BuildThread(), new BuildThread()];
let optionalBuilds = 0;

async function runJob(job: Omit<Job, 'id'>, isOptional: boolean): Promise<Reply> {
  if (!isOptional) return (optionalBuilds > 0 ? urgentThread : usualThread).run(job);
  optionalBuilds++;
  try {
    return await usualThread.run(job);
  } finally {
    optionalBuilds--;
  }
}

function keyOf<Options>({ url }: Generator<Options, unknown>, source: ProgramSource, options: Options): string {
  return cacheKey(url, source.images, source.specConstants, source.buildOptions, options);
}

export function buildSync<Options, Output>(
  generator: Generator<Options, Output>,
  source: ProgramSource,
  options: Options,
): Output {
  const key = keyOf(generator, source, options);
  const cached = readCache<Output>(key);
  if (cached !== undefined) return cached;
  const output = generateOrRefuse(generator, source, options);
  writeCache(key, output);
  return output;
}

/** Leaves the event loop running, unless no worker can be had. A build that `isOptional` holds up none that is not. */
export async function buildAsync<Options, Output>(
  generator: Generator<Options, Output>,
  source: ProgramSource,
  options: Options,
  isOptional = false,
): Promise<Output> {
  const key = keyOf(generator, source, options);
  const cached = readCache<Output>(key);
  if (cached !== undefined) return cached;
  const { output, error } = await runJob({ url: generator.url, source, options }, isOptional);
  if (error) throw new OffloadError(error.code, error.message, { log: error.log });
  if (output === undefined) return buildSync(generator, source, options);
  writeCache(key, output);
  return output as Output;
}
