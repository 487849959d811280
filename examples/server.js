// An HTTP server whose requests run kernels. The event loop stays free, so it answers others meanwhile.
// usage: node examples/server.js [PORT], and then ask for /primes?below=50000000 and for /health
import { createServer } from 'node:http';
import { selectDevice } from 'offlane';
import { countPrimes } from './primes.js';

const MOST = 1_000_000_000;
const device = selectDevice();
let running = 0;

async function answer({ pathname, searchParams }, signal) {
  if (pathname === '/health') return [200, { device: device.id, running }];
  if (pathname !== '/primes') return [404, { error: 'try /primes?below=1000 or /health' }];
  const below = Number(searchParams.get('below') ?? Number.NaN);
  if (!Number.isInteger(below) || below < 0 || below > MOST) {
    return [400, { error: `below must be a whole number from 0 to ${MOST}` }];
  }
  running++;
  try {
    return [200, { below, primes: await countPrimes(device, 0, below, signal) }];
  } finally {
    running--;
  }
}

const server = createServer(async (request, response) => {
  // When a client leaves, its own run is aborted, and no other. The CPU also stops the kernel, while a GPU finishes it.
  const leaving = new AbortController();
  response.on('close', () => leaving.abort());
  let [status, body] = [500, {}];
  try {
    [status, body] = await answer(new URL(request.url, 'http://127.0.0.1'), leaving.signal);
  } catch (error) {
    body = { error: error.message };
  }
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`);
});

server.listen(Number(process.argv[2] ?? 8080), '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
