// Many callers share one device, as the handlers of a web server do. Some abort, and some use a bad index.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, createServer, get } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { bool, func, i32, input, kernel, output } from 'offlane';
import { filter, map, reduce, scan, sort } from 'offlane/algorithms';
import { Random } from '../support/random-kernels/random.js';
import { eachDevice } from './support.js';

const CLIENTS = 200;
const REQUESTS_PER_CLIENT = 5;
const LENGTH = 64;
/** A request with a bad index adds its id to this, so that an error shows whose it is. */
const FIRST_BAD_INDEX = 1_000_000;

/** It dawdles, so that requests overlap. */
const lookUp = kernel(
  { name: 'lookUp', args: [input(i32), input(i32), output(i32)] },
  ({ globalId }, table, indices, found) => {
    let noise = 1 + globalId.x;
    for (let round = 0; round < 1000; round++) {
      noise ^= noise << 13;
      noise ^= noise >>> 17;
    }
    if (noise !== 0) found[globalId.x] = table[indices[globalId.x]];
  },
);
const isEven = func({ args: [i32], returns: bool }, (_, value) => value % 2 === 0);
const negate = func({ args: [i32], returns: i32 }, (_, value) => -value);

const TABLE = Int32Array.from({ length: 4096 }, (_, index) => 1 + ((index * 7919) % 10_007));
const indexAt = (id, at) => (id * 131 + at * at * 17) % TABLE.length;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** What each way of serving a request answers, from the values that it looks up. */
const ANSWERS = {
  run: (found) => found,
  finish: (found) => found,
  ownQueue: (found) => found,
  sort: (found) => found.toSorted((a, b) => a - b),
  scan: (found) => found.map((_, at) => sum(found.slice(0, at + 1))),
  reduce: (found) => [sum(found)],
  filter: (found) => found.filter((value) => value % 2 === 0).map((value) => -value),
};

/** Every request reads one table, and takes its indices from one typed array, which the next request overwrites. */
function handlersOn(device) {
  const [table, indices] = [device.alloc(i32, TABLE), new Int32Array(LENGTH)];
  const argsOf = ({ id, isBad }, found) => {
    for (let at = 0; at < LENGTH; at++) indices[at] = indexAt(id, at);
    if (isBad) indices[id % LENGTH] = FIRST_BAD_INDEX + id;
    return [table, indices, found];
  };
  const afterLaunch = (rest) => async (request, options) => {
    const found = device.alloc(i32, LENGTH);
    try {
      device.queue.launch(lookUp, LENGTH, argsOf(request, found));
      return await rest(found, options);
    } finally {
      found.dispose();
    }
  };
  const thenRead = (algorithm) =>
    afterLaunch(async (found, options) => (await Promise.all([algorithm(found, options), found.read()]))[1]);
  return {
    async run(request, options) {
      const found = new Int32Array(LENGTH);
      await device.run(lookUp, LENGTH, argsOf(request, found), options);
      return found;
    },
    finish: afterLaunch(async (found, options) => {
      // A finish on a shared queue tells of any caller's fault, so it is the read that says whether this one's data is good.
      await device.queue.finish(options).catch((error) => {
        if (error.code !== 'OUT_OF_BOUNDS') throw error;
      });
      return found.read();
    }),
    async ownQueue(request, options) {
      const [queue, found] = [device.createQueue({ onError() {} }), new Int32Array(LENGTH)];
      queue.launch(lookUp, LENGTH, argsOf(request, found));
      await queue.finish(options).finally(() => queue.dispose());
      return found;
    },
    sort: thenRead(sort),
    scan: thenRead((found, options) => scan(found, 'sum', options)),
    reduce: afterLaunch(async (found, options) => [await reduce(found, 'sum', options)]),
    filter: afterLaunch(async (found, options) =>
      (await map(await filter(found, isEven, options), negate, options)).read(),
    ),
  };
}

async function serve(handlers, request) {
  const { way, abortsAfterMs } = request;
  const controller = new AbortController();
  const answering = handlers[way](request, { signal: controller.signal });
  if (abortsAfterMs === 0) controller.abort(request.id);
  else if (abortsAfterMs) setTimeout(() => controller.abort(request.id), abortsAfterMs);
  try {
    return { values: [...(await answering)] };
  } catch ({ code, message, cause }) {
    return { code, message, cause };
  }
}

/** A request gets its right answer, or an error that it caused itself. */
function check({ id, way, isBad, abortsAfterMs }, reply) {
  const subject = `request ${id} by ${way} got ${JSON.stringify(reply)}`;
  if (reply.code === 'ABORTED') assert.ok(abortsAfterMs !== undefined && reply.cause === id, subject);
  else if (isBad)
    assert.ok(reply.code === 'OUT_OF_BOUNDS' && reply.message.includes(`index ${FIRST_BAD_INDEX + id} `), subject);
  else {
    const found = Array.from({ length: LENGTH }, (_, at) => TABLE[indexAt(id, at)]);
    assert.deepEqual(reply, { values: ANSWERS[way](found) }, subject);
  }
}

eachDevice('a server', (device) => {
  test("gives none of 200 clients wrong data, or another client's error", async (t) => {
    const handlers = handlersOn(device);
    const server = createServer(async ({ headers }, response) => {
      response.end(JSON.stringify(await serve(handlers, JSON.parse(headers.request))));
    });
    const agent = new Agent({ keepAlive: true });
    t.after(() => {
      agent.destroy();
      server.close();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const address = { host: '127.0.0.1', port: server.address().port, agent };
    const ask = async (request) => {
      const [response] = await once(get({ ...address, headers: { request: JSON.stringify(request) } }), 'response');
      return json(response);
    };

    const outcomes = new Set();
    const client = async (_, index) => {
      const random = new Random(index + 1);
      for (let count = 0; count < REQUESTS_PER_CLIENT; count++) {
        const [id, way] = [index * REQUESTS_PER_CLIENT + count, random.pick(Object.keys(ANSWERS))];
        const abortsAfterMs = random.chance(0.2) ? random.pick([0, 0, 1, 5]) : undefined;
        const request = { id, way, isBad: random.chance(0.1), abortsAfterMs };
        const reply = await ask(request);
        check(request, reply);
        outcomes.add(reply.code ?? way);
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    assert.deepEqual(outcomes, new Set([...Object.keys(ANSWERS), 'ABORTED', 'OUT_OF_BOUNDS']));
    // An aborted caller may have left its bad index unheard.
    await device.queue.finish().catch(({ code }) => assert.equal(code, 'OUT_OF_BOUNDS'));
  });
});
