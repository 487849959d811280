import { execFile, execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { findTool } from '../support/tools.js';

export const SCALE_PTX = `// Scales an array.
.version 7.0
.target sm_60
.address_size 64
.visible .global .align 4 .u32 launches;
.visible .entry scale(.param .u64 data, .param .f32 factor, .param .u32 n, .param .f64 unused)
{
  .reg .b32 %i, %n, %x, %factor;
  .reg .b64 %place;
  .reg .pred %outside;
  mov.u32 %i, %tid.x;
  ld.param.u32 %n, [n];
  setp.ge.u32 %outside, %i, %n;
  @%outside ret;
  ld.param.u64 %place, [data];
  ld.param.f32 %factor, [factor];
  mad.wide.u32 %place, %i, 4, %place;
  ld.f32 %x, [%place];
  mul.f32 %x, %x, %factor;
  st.f32 [%place], %x;
  red.global.add.u32 [launches], 1;
  ret;
}
`;

/** Runs a function in a process of its own. It gets what `child.js` gives, and may use nothing from around it. */
export async function inChild(body, env = {}) {
  const child = fileURLToPath(new URL('child.js', import.meta.url));
  const variables = { ...process.env, ONEAPI_DEVICE_SELECTOR: 'cuda:*', OFFLANE_CUDA_TUNING: 'auto', ...env };
  await promisify(execFile)(process.execPath, [child, String(body)], { env: variables });
}

/** Call it once in a test file. Gives a function like `inChild`, whose process has the mock for a driver. */
export function mockDriver() {
  const folder = mkdtempSync(join(tmpdir(), 'offlane-cuda-'));
  after(() => rmSync(folder, { recursive: true }));
  let runs = 0;
  return (body, env) => {
    const source = fileURLToPath(new URL('mock/libcuda.c', import.meta.url));
    if (runs++ === 0) execFileSync(findTool('cc'), ['-shared', '-fPIC', '-o', join(folder, 'libcuda.so.1'), source]);
    const log = join(folder, `${runs}.jsonl`);
    return inChild(body, { LD_LIBRARY_PATH: folder, MOCK_CUDA_LOG: log, OFFLANE_CACHE: 'off', ...env });
  };
}
