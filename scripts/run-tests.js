// Runs every *.test.js under test/, or under the folders and files given. Node 20's runner takes no glob.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';

function testFiles(path) {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true }).filter((name) => name.endsWith('.test.js'));
  return names.sort().map((name) => join(path, name));
}

const args = process.argv.slice(2);
const flags = [`--test-concurrency=${availableParallelism()}`, ...args.filter((arg) => arg.startsWith('--'))];
const paths = args.filter((arg) => !arg.startsWith('--'));
const files = (paths.length > 0 ? paths : ['test']).flatMap(testFiles);
// The tests start with an empty cache of built programs, and leave the user's own alone.
const cache = mkdtempSync(join(tmpdir(), 'offlane-cache-'));
// They build thousands of small kernels, so only test/host/native.test.js waits for a C compiler, unless asked.
const env = { OFFLANE_HOST_CODE: 'wasm', ...process.env, OFFLANE_CACHE: cache };
// Tests import inner modules from dist/, so `offlane` must mean those too. test/package covers the bundle.
env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} --conditions=offlane-modules`;
const { status } = spawnSync(process.execPath, ['--test', ...flags, ...files], { stdio: 'inherit', env });
rmSync(cache, { recursive: true, force: true });
process.exitCode = status ?? 1;
