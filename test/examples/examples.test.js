import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { devices, writeNpy } from 'offlane';
import { PNG } from 'pngjs';
import { findTool, needs } from '../support/tools.js';

const folder = mkdtempSync(join(tmpdir(), 'offlane-examples-'));
after(() => rmSync(folder, { recursive: true }));

const pathOf = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

async function runExample(name, ...args) {
  return (await promisify(execFile)(process.execPath, [pathOf(name), ...args], { cwd: folder })).stdout;
}

/** For each match, its groups as numbers. */
function numbersIn(text, pattern) {
  return [...text.matchAll(pattern)].map((match) => match.slice(1).map(Number));
}

function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

test('blur.js agrees with a direct sum over each square, and clear pixels lend no colour', async () => {
  const [width, height, sigma, radius] = [23, 17, 1, 3];
  const data = Buffer.alloc(4 * width * height).map((_, at) => (at * at * 31) % 256);
  writeFileSync(join(folder, 'sharp.png'), PNG.sync.write({ width, height, data }));
  await runExample('blur.js', 'sharp.png', 'soft.png', String(sigma));
  const blurred = PNG.sync.read(readFileSync(join(folder, 'soft.png'))).data;

  const steps = Array.from({ length: 2 * radius + 1 }, (_, at) => at - radius);
  const clamp = (value, size) => Math.min(Math.max(value, 0), size - 1);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    const taps = steps.flatMap((dy) =>
      steps.map((dx) => [
        4 * (clamp(y + dy, height) * width + clamp(x + dx, width)),
        Math.exp(-(dx * dx + dy * dy) / 2),
      ]),
    );
    const sum = (term) => taps.reduce((total, [at, weight]) => total + weight * term(at), 0);
    const opacity = sum((at) => data[at + 3]);
    const colours = [0, 1, 2].map((channel) => sum((at) => data[at + channel] * data[at + 3]) / opacity);
    for (const [channel, level] of [...colours, opacity / sum(() => 1)].entries()) {
      assertNear(blurred[4 * pixel + channel], level, 0.51);
    }
  }
});

test('ray-tracer.js draws what plain JavaScript draws', async () => {
  assert.match(await runExample('ray-tracer.js', 'rays.png', '96'), /every pixel is the same/);
  const { width, data } = PNG.sync.read(readFileSync(join(folder, 'rays.png')));
  const colourAt = (x, y) => data.subarray(4 * (y * width + x));
  // The sunlit sides of the red sphere and of the blue one.
  const [[red, , littleBlue], [littleRed, , blue]] = [colourAt(13, 30), colourAt(72, 28)];
  assert.ok(red > 1.5 * littleBlue && blue > 1.5 * littleRed);
});

test('heat.js keeps all its heat, and cools as the heat equation says', async () => {
  const frames = numbersIn(await runExample('heat.js'), /total heat ([\d.]+), peak ([\d.]+)/g);
  assert.equal(frames.length, 4);
  for (const [total] of frames) assertNear(total, frames[0][0], 0.2);
  assert.ok(frames.slice(1).every(([, peak], at) => peak < frames[at][1]));

  // After 400 steps at a rate of 0.2, the centre holds what a Gaussian of this variance covers of the bar, 27 diagonals wide.
  const variance = 2 * 0.2 * 400;
  const diagonals = Array.from({ length: 27 }, (_, at) => at - 13);
  const heat = diagonals.reduce(
    (sum, d) => sum + Math.exp(-(d * d) / (4 * variance)) / Math.sqrt(4 * Math.PI * variance),
    0,
  );
  const { width, height, data } = PNG.sync.read(readFileSync(join(folder, 'heat.png')));
  const centre = 4 * ((height / 2) * width + 1.5 * height);
  assertNear((data[centre] + data[centre + 1] + data[centre + 2]) / (3 * 255), heat, 0.005);
});

test('option-pricing.js agrees with Black and Scholes', async () => {
  const [european, asian] = numbersIn(await runExample('option-pricing.js'), /call: ([\d.]+) ± ([\d.]+)/g);
  assertNear(european[0], 10.4506, 3 * european[1]);
  assertNear(european[1], 0.021, 0.002);
  // The arithmetic mean is a little above the geometric one, whose option is worth 5.9402 by formula.
  assert.ok(asian[0] > 5.9402 && asian[0] < 6.25, `${asian[0]}`);
});

test('k-means.js finds the clouds', async () => {
  const clusters = numbersIn(await runExample('k-means.js'), /\(([\d.]+), ([\d.]+)\): (\d+) points/g);
  assert.deepEqual(
    clusters.sort(([a], [b]) => a - b),
    [
      [1, 2, 419_431],
      [4, 7, 209_715],
      [6, 1, 209_715],
      [8, 6, 209_715],
    ],
  );
});

test('search.js finds the rows that a plain loop does', async () => {
  const [rows, size] = [500, 70];
  const data = Float32Array.from({ length: rows * size }, (_, at) =>
    at < size ? 0 : Math.sin(at * at) * (1 + (at % 7)),
  );
  await writeNpy(join(folder, 'embeddings.npy'), { data, shape: [rows, size] });
  const dot = (a, b) =>
    data.subarray(a * size, (a + 1) * size).reduce((sum, x, at) => sum + x * data[b * size + at], 0);
  const cosines = Array.from({ length: rows }, (_, row) => [
    row,
    dot(row, 42) / Math.sqrt(dot(row, row) * dot(42, 42)) || 0,
  ]);
  const expected = cosines.sort((a, b) => b[1] - a[1]).slice(0, 10);
  const found = numbersIn(await runExample('search.js', 'embeddings.npy'), /row (\d+): ([\d.]+)/g);
  assert.deepEqual(
    found.map(([row]) => row),
    expected.map(([row]) => row),
  );
  for (const [at, [, cosine]] of found.entries()) assertNear(cosine, expected[at][1], 1e-4);
});

test('mlp.js predicts what plain loops do', async () => {
  const madeUp = (at) => Math.fround(Math.sin(at * at) / 6);
  const predictions = numbersIn(await runExample('mlp.js'), /input (\d): class (\d), with a chance of ([\d.]+)/g);
  assert.equal(predictions.length, 5);
  for (const [row, predicted, chance] of predictions) {
    let x = Array.from({ length: 784 }, (_, at) => madeUp(784 * row + at));
    for (const width of [512, 256, 10]) {
      const sumOf = (_, unit) => x.reduce((sum, value, at) => sum + value * madeUp(at * width + unit), madeUp(unit));
      x = Array.from({ length: width }, sumOf).map((sum) => (width > 10 ? Math.max(sum, 0) : Math.exp(sum)));
    }
    assert.equal(x[predicted], Math.max(...x));
    assertNear(chance, x[predicted] / x.reduce((a, b) => a + b), 1e-4);
  }
});

test('spectrogram.js draws the whistle at its frequency, and the click at its time', async () => {
  await runExample('spectrogram.js');
  const { width, height, data } = PNG.sync.read(readFileSync(join(folder, 'spectrogram.png')));
  const column = (x) => Array.from({ length: height }, (_, bin) => data[4 * ((height - 1 - bin) * width + x)]);
  // A column is 1/160 s, and is centred 4 columns after its start. A bin is 20 Hz, and the whistle rises by 1,400 Hz a second.
  for (const x of [100, 500, 780])
    assertNear(column(x).indexOf(Math.max(...column(x))), (1400 * (x + 4)) / 160 / 20, 1);
  assert.deepEqual(
    [600, 636, 680].map((x) => column(x)[20] > 0),
    [false, true, false],
  );
});

test('all-devices.js counts the primes, and every device takes part', async () => {
  const output = await runExample('all-devices.js', '2000000');
  assert.match(output, /there are 148933 primes/);
  assert.equal(numbersIn(output, /took ([1-9]\d*) pieces/g).length, Math.min(devices().length, 8));
});

async function assertShellTheorem(...args) {
  const probes = numbersIn(await runExample('gravity.js', ...args), /at ([\d.]+) radii the pull is ([\d.]+)/g);
  assert.equal(probes.length, 4);
  for (const [distance, pull] of probes) assertNear(pull, distance < 1 ? 0 : 1 / distance ** 2, 2e-4);
}

test('gravity.js confirms the shell theorem', () => assertShellTheorem());

test('gravity.cl, built afresh, does too', needs('clang-22'), async () => {
  const flags = ['-c', '--target=spirv64', '-cl-std=CL2.0', '-O2', pathOf('gravity.cl'), '-o', 'fresh.spv'];
  await promisify(execFile)(findTool('clang-22'), flags, { cwd: folder });
  await assertShellTheorem('fresh.spv');
});

test('server.js answers while a kernel runs, and after its client has left', async (t) => {
  const env = { ...process.env, ONEAPI_DEVICE_SELECTOR: 'host:0' };
  const server = spawn(process.execPath, [pathOf('server.js'), '0'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => server.kill());
  const [address] = /http:\S+/.exec(await once(server.stdout, 'data'));
  const get = async (path, options) => (await fetch(address + path, options)).json();
  assert.equal((await get('/primes?below=1000')).primes, 168);
  assert.match((await get('/primes?below=many')).error, /whole number/);

  // This would take many minutes, so any answer comes while it runs.
  const leaving = new AbortController();
  const endless = assert.rejects(get('/primes?below=1000000000', { signal: leaving.signal }), { name: 'AbortError' });
  while ((await get('/health')).running === 0);
  assert.equal((await get('/health')).running, 1);
  leaving.abort();
  await endless;
  assert.equal((await get('/primes?below=100000')).primes, 9592);
});

test('sales.js finds what its exponential prices must give', async () => {
  const [rows, scales] = [1_000_000, Array.from({ length: 50 }, (_, at) => 11 + at)];
  const output = await runExample('sales.js', String(rows));
  const shareOver = (price) => scales.reduce((sum, scale) => sum + Math.exp(-price / scale), 0) / scales.length;
  const [[kept]] = numbersIn(output, /(\d+) of \d+ sales/g);
  assertNear(kept / rows, shareOver(20), 0.004);
  const [[median, top]] = numbersIn(output, /median is ([\d.]+), and their 99th percentile ([\d.]+)/g);
  assertNear(shareOver(median) / shareOver(20), 0.5, 0.005);
  assertNear(shareOver(top) / shareOver(20), 0.01, 0.001);
  const dearest = numbersIn(output, /shop (\d+) has a mean of ([\d.]+)/g);
  assert.equal(dearest.length, 3);
  for (const [shop, mean] of dearest) {
    assert.ok(shop >= 43, `shop ${shop} is not among the dearest`);
    assertNear(mean, 20 + 10 + shop, 4);
  }
});
