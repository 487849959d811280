// Splits one job across every device. Each takes the next piece when it is free, so the faster ones do more.
// usage: node examples/all-devices.js [LIMIT]
import { devices } from 'offlane';
import { countPrimes } from './primes.js';

const limit = Number(process.argv[2] ?? 10_000_000);
const PIECE = 250_000;
let next = 0;

async function work(device) {
  const share = { pieces: 0, primes: 0 };
  while (next < limit) {
    const from = next;
    next = Math.min(from + PIECE, limit);
    share.primes += await countPrimes(device, from, next);
    share.pieces++;
  }
  console.log(`${device.id} (${device.name}) took ${share.pieces} pieces`);
  return share.primes;
}

const counts = await Promise.all(devices().map(work));
console.log(`there are ${counts.reduce((a, b) => a + b, 0)} primes below ${limit}`);
