// Runs a command on a Level Zero test bed, and fails if it does or if a leak or misuse is reported.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { currentIntelBed, findComplaints, oldIntelBed, testDriverBed } from '../test/support/level-zero-beds.js';

const usage = `usage: node scripts/on-bed.js BED [SETTINGS] COMMAND...
  BED       old[:tgllp|dg2|pvc], current[:bmg|lnl|dg2|pvc], or test[:old|stable|current] (which names the loader)
  SETTINGS  for the test driver: a JSON object, or a list with one object for each copy`;

const beds = {
  old: (product) => oldIntelBed(product),
  current: (product) => currentIntelBed(product),
  test: (loader, settings) => testDriverBed(settings, { loader }),
};

const [choice = '', ...rest] = process.argv.slice(2);
const [kind, variant] = choice.split(':');
const settings = /^[[{]/.test(rest[0]) ? JSON.parse(rest.shift()) : undefined;
const [command, ...args] = rest;
if (!Object.hasOwn(beds, kind) || !command) {
  console.error(usage);
  process.exit(2);
}

const bed = beds[kind](variant, settings);
const child = spawn(command, args, { env: await bed.environment(), stdio: ['inherit', 'pipe', 'pipe'] });
let reported = 0;
for (const name of ['stdout', 'stderr']) {
  child[name].pipe(process[name]);
  createInterface(child[name]).on('line', (line) => {
    reported += Object.values(findComplaints(line)).flat().length;
  });
}
const [status] = await once(child, 'close');
if (reported > 0) console.error(`${reported} reports of a leak or misuse on ${bed.name}`);
process.exitCode = status === 0 && reported > 0 ? 1 : (status ?? 1);
