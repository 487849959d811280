// The child's side of a bed's `call`: reads a function's source from stdin, runs it, and writes its result to fd 3.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { deserialize, serialize } from 'node:v8';
import { constants, runInThisContext } from 'node:vm';
import { testDriverControls } from '../level-zero/driver/control.js';

const { source, args } = deserialize(await buffer(process.stdin));
const body = runInThisContext(`(${source})`, {
  filename: new URL('../../on-bed.js', import.meta.url).href,
  importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
});
const drivers = testDriverControls();
writeFileSync(3, serialize(await body({ assert, driver: drivers[0], drivers }, ...args)));
