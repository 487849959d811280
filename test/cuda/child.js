// Runs the function whose text is its argument. See `inChild` in support.js.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import * as offlane from 'offlane';
import { loadKoffi } from '../../dist/core/koffi.js';
import { cudaPlugin } from '../../dist/plugins/cuda/plugin.js';
import { oldBinary } from '../compiler/saved/files.js';
import { SCALE_PTX } from './support.js';

const koffi = loadKoffi();
const library = koffi.load('libcuda.so.1');

const mock = {
  get: (name, type = 'int') => koffi.decode(library.symbol(name), type),
  set: (name, value, type = 'int') => koffi.encode(library.symbol(name), type, value),

  /** The launches and updates since the last call, each with its parameters' bytes as a Buffer. */
  takeCalls() {
    const log = process.env.MOCK_CUDA_LOG;
    const lines = existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [];
    rmSync(log, { force: true });
    return lines.map((line) => JSON.parse(line)).map((call) => ({ ...call, bytes: Buffer.from(call.bytes, 'hex') }));
  },
};

const body = new Function(`return ${process.argv[2]}`)();
await body({ ...offlane, assert, mock, library, cudaPlugin, oldBinary, scalePtx: Buffer.from(SCALE_PTX) });
