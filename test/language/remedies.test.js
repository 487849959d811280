// Every remedy that an error suggests must work. Each line of remedies.txt has parts of the form «wrong|right|also right».
// With the wrong parts it must fail with a remedy, and with each set of right ones it must store 7 in y[0]. A line is the
// body of a kernel `(k, y, n, x)`, or after `>` a program that calls `run(options, body, ...moreArguments)`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { transformSync } from 'esbuild';
import * as offlane from 'offlane';
import { remediesInSource } from './remedies.js';

const device = offlane.selectDevice('host');
const { f32, f64, func, i32, inout, input, kernel, output, picture, sampler, struct, u32 } = offlane;
const compile = (text, target) => transformSync(text, { target }).code;
const given = { compile, device, f64, func, i32, inout, input, output, picture, sampler, struct, u32, f32 };

/** outside.test.js follows these, which need a runtime that shows no scopes. */
const WITHOUT_SCOPES = ['Pass it to this function as a parameter'];

function programOf(line) {
  if (line.startsWith('>')) return line.slice(1);
  // A body may write out a long part as a template does.
  const body = line.includes('${Array') ? new Function(`return \`${line}\``)() : line;
  const options = '{ args: [inout(f64), i32, input(f64)], use: { table: [1, 2], limits: { low: 1 } } }';
  return `run(${options}, (k, y, n, x) => { ${body} }, 3, Float64Array.of(1, 2, 3))`;
}

async function resultOf(line, choice) {
  const y = new Float64Array(1);
  let running;
  const run = (options, body, ...more) => {
    running = device.run(kernel(options, body), 1, [y, ...more]);
  };
  const text = programOf(line.replace(/«(.*?)»/g, (_, parts) => parts.split('|')[choice]));
  new Function('run', ...Object.keys(given), text)(run, ...Object.values(given));
  await running;
  return y[0];
}

const messages = [];

for (const line of readFileSync(new URL('remedies.txt', import.meta.url), 'utf8')
  .trimEnd()
  .split('\n')) {
  test(line.slice(0, 120), async () => {
    await assert.rejects(resultOf(line, 0), ({ name, message }) => {
      messages.push(message);
      return name === 'OffloadError' && /^.*\. [A-Z]/.test(message);
    });
    const choices = /«(.*?)»/.exec(line)[1].split('|').length;
    for (let choice = 1; choice < choices; choice++) assert.equal(await resultOf(line, choice), 7);
  });
}

test('those lines meet every remedy in the compiler', () => {
  const isMet = (remedy) => WITHOUT_SCOPES.includes(remedy) || messages.some((message) => message.includes(remedy));
  assert.deepEqual(
    remediesInSource().filter((remedy) => !isMet(remedy)),
    [],
  );
});
