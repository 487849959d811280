// Starts ranks on this machine alone. Their messages stay on loopback and in shared memory.
import { spawnSync } from 'node:child_process';
import { findTool } from '../support/tools.js';

export const LAUNCHERS = {
  'mpirun.mpich': (ranks, binding) => ['-hosts', '127.0.0.1', '-launcher', 'fork', '-bind-to', binding, '-n', ranks],
  'mpirun.openmpi': (ranks, binding) => [
    ...['--host', `localhost:${ranks}`, '--bind-to', binding, '--mca', 'pml', 'ob1', '--mca', 'btl', 'self,vader'],
    ...['--mca', 'oob_tcp_if_include', 'lo', ...(process.getuid?.() === 0 ? ['--allow-run-as-root'] : []), '-n', ranks],
  ],
};

/** With no launcher, it starts one plain process. */
export function launch(launcher, ranks, program, settings = {}, binding = 'none') {
  const command = [
    ...(launcher ? [findTool(launcher), ...LAUNCHERS[launcher](String(ranks), binding)] : []),
    ...program,
  ];
  const env = { ...process.env, FI_PROVIDER: 'shm,tcp', FI_TCP_IFACE: 'lo', UCX_TLS: 'self,sm', ...settings };
  const { status, stdout, stderr, error } = spawnSync(command[0], command.slice(1), {
    encoding: 'utf8',
    timeout: 120_000,
    env,
  });
  if (error) throw error;
  return { status, stdout, stderr };
}
