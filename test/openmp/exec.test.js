// `offlane exec`: the program as a process, the environment variables, and the errors.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { pathInProject, scratchFolder } from '../cli/support.js';
import { buildOpenMp, CLI, execOpenMp, needsOpenMp } from './support.js';

const scratch = scratchFolder();
const program = () => buildOpenMp('process.c', '-g');
const run = (cases, env) => execOpenMp(program(), [cases].flat(), { env });
const lineOf = (name) =>
  readFileSync(pathInProject('test/openmp/programs/process.c'), 'utf8')
    .split('\n')
    .findIndex((line) => line.includes(`/* ${name} */`)) + 1;

/** Starts a program that runs regions for ever, and gives its process id once it does. */
async function started(...cases) {
  const command = spawn(process.execPath, [CLI, 'exec', '-d', 'host', program(), ...cases, 'run_for_ever']);
  const ended = once(command, 'close');
  return { command, ended, pid: Number(String(await once(command.stdout, 'data'))) };
}

describe('the process', needsOpenMp, () => {
  test('has its streams and exit code, and prints in order with the device', () => {
    const args = [CLI, 'exec', '-d', 'host', program(), 'echo'];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { input: '42', encoding: 'utf8' });
    assert.deepEqual([status, stdout, stderr], [42, 'before device 42 after\n', 'error stream\n']);
  });

  test('gets every argument after its name, and may be a script that starts others', async () => {
    const script = `echo "$@"; ${program()} doubling; exec ${program()} doubling`;
    const outcome = await execOpenMp('sh', ['-c', script, 'sh', '--json', '--help', '-1', '--', '-d']);
    assert.deepEqual(outcome, { status: 0, stdout: '--json --help -1 -- -d\n42 of 1\n42 of 1\n', stderr: '' });
  });

  test('has the other files that the command was started with', () => {
    const args = [CLI, 'exec', '-d', 'host', 'sh', '-c', 'echo fourth >&4'];
    const { output } = spawnSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe', 'ignore', 'pipe'] });
    assert.deepEqual([output[2], output[4]].map(String), ['', 'fourth\n']);
  });

  test('ends the command with its own signal, and leaves nothing in an awkward TMPDIR', async () => {
    const TMPDIR = join(scratch, `a b:$c${'d'.repeat(120)}`);
    mkdirSync(TMPDIR);
    assert.deepEqual(await run('crash', { TMPDIR }), { status: 'SIGSEGV', stdout: '', stderr: '' });
    assert.deepEqual(readdirSync(TMPDIR), []);
  });

  test('ends the command with a real-time signal too', () => {
    const script = '"$0" "$1" exec -d host sh -c \'kill -40 $$\'; echo $?';
    assert.equal(spawnSync('sh', ['-c', script, process.execPath, CLI], { encoding: 'utf8' }).stdout, '168\n');
  });

  test('does not fall back to the host when a script drops the shim', async () => {
    const { status, stdout } = await execOpenMp('env', ['-u', 'LD_PRELOAD', program(), 'doubling']);
    assert.notEqual(status, 0);
    assert.equal(stdout, '');
  });

  test('is sent the signals that the command gets', async () => {
    for (const [signal, cases, expected] of [
      ['SIGTERM', [], [null, 'SIGTERM']],
      ['SIGUSR1', ['handle_signals'], [10, null]],
    ]) {
      const { command, ended } = await started(...cases);
      command.kill(signal);
      assert.deepEqual(await ended, expected);
    }
  });

  test('does not outlive a command that is killed', async () => {
    const { command, ended, pid } = await started();
    process.kill(pid, 'SIGSTOP');
    await setTimeout(20);
    command.kill('SIGKILL');
    // The pipes close only once the program has ended too.
    assert.deepEqual(await ended, [null, 'SIGKILL']);
  });

  test("may fork, and a child is refused its parent's mapped data", async () => {
    const { status, stderr } = await run('forks');
    assert.match(stderr, /^offlane: .*process.c:\d+:\d+: .*mapped \(4 bytes.* before this process was forked.*\n$/);
    assert.equal(status, 0);
  });

  test('that cannot be started is named', async () => {
    const { status, stderr } = await execOpenMp(join(scratch, 'absent'));
    assert.match(stderr, /absent: cannot be run: no such file/);
    assert.equal(status, 3);
  });
});

describe('the environment', needsOpenMp, () => {
  test('OMP_TARGET_OFFLOAD and OMP_DEFAULT_DEVICE choose the host only when they say so', async () => {
    assert.equal((await run('doubling', { OMP_TARGET_OFFLOAD: 'MANDATORY' })).stdout, '42 of 1\n');
    assert.equal((await run('doubling', { OMP_TARGET_OFFLOAD: 'disabled' })).stdout, '-1 of 0\n');
    assert.equal((await run('doubling', { OMP_DEFAULT_DEVICE: '1' })).stdout, '-1 of 1\n');
    assert.match((await run('doubling', { OMP_DEFAULT_DEVICE: '2' })).stderr, /there is no device 2/);
    assert.match((await run('doubling', { OMP_TARGET_OFFLOAD: 'off' })).stderr, /OMP_TARGET_OFFLOAD is 'off'/);
  });

  test('OMP_NUM_TEAMS and OMP_TEAMS_THREAD_LIMIT bound a region', async () => {
    assert.equal((await run('sizes', { OMP_NUM_TEAMS: '3', OMP_TEAMS_THREAD_LIMIT: '5' })).stdout, '3 teams of 5\n');
  });

  test('a pointer to data that is mapped already is attached only on request', async () => {
    assert.equal((await run('attachment')).stdout, 'left alone\n');
    assert.equal((await run('attachment', { LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS: '1' })).stdout, 'attached\n');
  });

  test('LIBOMPTARGET_INFO prints what its bits ask for', async () => {
    const lines = async (bits) =>
      (await run('doubling', { LIBOMPTARGET_INFO: bits })).stderr.match(/(?<=^omptarget device 0 info: )\w+/gm);
    assert.deepEqual(await lines('32'), ['Copying', 'Copying']);
    assert.deepEqual(await lines('-1'), [
      'Entering',
      'tofrom',
      'Creating',
      'Copying',
      'Launching',
      'Mapping',
      'Copying',
      'Removing',
    ]);
  });

  test('OFFLANE_TRACE has the regions, even of a program that crashes', async () => {
    const OFFLANE_TRACE = join(scratch, 'trace.json');
    await run('crash', { OFFLANE_TRACE });
    const { traceEvents } = JSON.parse(readFileSync(OFFLANE_TRACE, 'utf8'));
    assert.equal(traceEvents.filter(({ cat, name }) => cat === 'kernel' && /doubled_l\d+/.test(name)).length, 1);
  });
});

describe('a construct that cannot run ends the program, and names its line', needsOpenMp, () => {
  const PROBLEMS = {
    not_present: /absent \(16 bytes at \w+\) has the present modifier/,
    extension: /values\[2:6\] \(24 bytes at \w+\) overlaps the 16 bytes/,
    wild_pointer: /wild\[0:4\].*no memory to read at 0x0+40/,
    too_large: /start\[.*35184372088832 bytes are more than/,
    no_device: /there is no device 5 among 1 device: 0 is host:0, 1 is the host itself/,
    missing_function: /only_on_the_host/,
  };
  for (const [name, problem] of Object.entries(PROBLEMS)) {
    test(name, async () => {
      const { status, stdout, stderr } = await run(['doubling', name]);
      assert.match(stderr, new RegExp(`^offlane: .*process.c:${lineOf(name)}:\\d+: the .*${problem.source}`, 's'));
      assert.deepEqual([status, stdout], [1, '42 of 1\n']);
    });
  }

  test('without -g, for a program that requires unified memory', async () => {
    const source = join(scratch, 'unified.c');
    writeFileSync(source, '#pragma omp requires unified_shared_memory\nint main(void) {\n#pragma omp target\n{}\n}\n');
    const { status, stderr } = await execOpenMp(buildOpenMp(source));
    assert.match(stderr, /the target region at line 3, in main: the program requires unified_shared_memory/);
    assert.equal(status, 1);
  });

  test('but a routine with a status only reports', async () => {
    const { status, stderr } = await run('bad_copy');
    assert.match(stderr, /omp_target_memcpy failed: the 32 bytes at \w+ are not within any memory of device 0/);
    assert.equal(status, 0);
  });
});
