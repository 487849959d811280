import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { loadKoffi } from '../../core/koffi.js';
import { offeredDevices } from '../../openmp/devices.js';
import { Server } from '../../openmp/server/server.js';
import { defineCommand, FileError } from '../command.js';
import { reasonOf } from '../files.js';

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
    const server = new Server(device?.flatMap(offeredDevices) ?? offeredDevices(undefined));
    const shim = loadKoffi().load(server.shimPath);
    const [passSignalsTo, dieOf] = ['offlane_pass_signals_to', 'offlane_die_of'].map((name) =>
      shim.func(name, 'void', ['int']),
    );
    let ending: [code: number | null, signal: NodeJS.Signals | null];
    try {
      const child = server.spawn(program, args, { stdio: 'inherit' });
      if (child.pid) passSignalsTo(child.pid);
      ending = (await once(child, 'exit')) as typeof ending;
    } catch (error) {
      const hint = !program.includes('/') && existsSync(program) ? `; write ./${program}` : '';
      throw new FileError(program, `cannot be run: ${reasonOf(error)}${hint}`, error);
    }
    const [code, signal] = ending;
    // This comes after the listener that writes the trace.
    if (signal) process.on('exit', () => dieOf(constants.signals[signal]));
    // A region of the program's may still be running, and would keep Node alive.
    process.exit(code ?? 1);
  },
});
