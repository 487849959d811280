import { once } from 'node:events';
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { attempt } from '../../core/attempt.js';
import { FileError, reasonOf } from '../../core/files.js';
import { loadKoffi } from '../../core/koffi.js';
import { offeredDevices } from '../../openmp/devices.js';
import { Server } from '../../openmp/server/server.js';
import { defineCommand } from '../command.js';

/**
 * For `spawn`: the files that this process was started with, as in `3<input`. Node marks them as not to be passed on, like
 * its own. Those are its event loops and the pipes of which it holds both ends.
 */
function inheritedFiles(): (number | 'ignore')[] {
  const numbers = attempt(() => readdirSync('/proc/self/fd').map(Number)) ?? [];
  const names = new Map(numbers.map((number) => [number, attempt(() => readlinkSync(`/proc/self/fd/${number}`))]));
  const isInherited = (number: number) => {
    const name = names.get(number);
    if (number <= 2 || name === undefined || name.startsWith('anon_inode:')) return number <= 2;
    const holders = numbers.filter((other) => names.get(other) === name);
    return !name.startsWith('pipe:') || holders.length === 1 || holders.some((other) => other <= 2);
  };
  const length = Math.max(2, ...numbers.filter(isInherited)) + 1;
  return Array.from({ length }, (_, number) => (isInherited(number) ? number : 'ignore'));
}

export const command = defineCommand({
  operands: ['PROGRAM', '[ARGUMENT...]'],
  passesOn: true,
  options: {
    device: {
      short: 'd',
      value: 'SELECTOR',
      multiple: true,
      help: 'The devices to offer, which are numbered in order',
    },
  },
  details: 'Everything after PROGRAM belongs to it. The exit code is its own, and is 1 if a construct cannot run.',

  async run([program, ...args], { device }): Promise<never> {
    // Before a driver opens any.
    const stdio = inheritedFiles();
    const server = new Server(device?.flatMap(offeredDevices) ?? offeredDevices(undefined));
    const shim = loadKoffi().load(server.shimPath);
    const [passSignalsTo, dieOf] = ['offlane_pass_signals_to', 'offlane_die_of'].map((name) =>
      shim.func(name, 'void', ['int']),
    );
    let ending: [code: number | null, signal: NodeJS.Signals | null];
    try {
      const child = server.spawn(program, args, { stdio });
      if (child.pid) passSignalsTo(child.pid);
      ending = (await once(child, 'exit')) as typeof ending;
    } catch (error) {
      const hint = !program.includes('/') && existsSync(program) ? `; write ./${program}` : '';
      throw new FileError(program, `cannot be run: ${reasonOf(error)}${hint}`, error);
    }
    const [code, name] = ending;
    const signal = name ? constants.signals[name] : shim.func('int offlane_fatal_signal(void)')();
    // This comes after the listener that writes the trace.
    if (signal) process.on('exit', () => dieOf(signal));
    // A region of the program's may still be running, and would keep Node alive.
    process.exit(code ?? 1);
  },
});
