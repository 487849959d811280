// Traces rays with classes that know nothing of Offlane, once in plain JavaScript and once on the best device.
// usage: node examples/ray-tracer.js [FILE] [WIDTH]
import { writeFileSync } from 'node:fs';
import { kernel, output, selectDevice, u8 } from 'offlane';
import { PNG } from 'pngjs';

const WIDTH = Number(process.argv[3] ?? 960);
const HEIGHT = Math.round(WIDTH * 0.625);
const MOST_BOUNCES = 3;
/** A ray that leaves a surface must not hit it again through rounding. */
const NEAREST = 1e-6;

class Vector {
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
  plus({ x, y, z }) {
    return new Vector(this.x + x, this.y + y, this.z + z);
  }
  minus({ x, y, z }) {
    return new Vector(this.x - x, this.y - y, this.z - z);
  }
  times(factor) {
    return new Vector(this.x * factor, this.y * factor, this.z * factor);
  }
  dot({ x, y, z }) {
    return this.x * x + this.y * y + this.z * z;
  }
  get unit() {
    return this.times(1 / Math.sqrt(this.dot(this)));
  }
  static mix(from, to, share) {
    return from.plus(to.minus(from).times(share));
  }
}

class Shape {
  constructor(colour, shine) {
    this.colour = colour;
    this.shine = shine;
  }
  colourAt() {
    return this.colour;
  }
}

class Sphere extends Shape {
  constructor(centre, radius, ...surface) {
    super(...surface);
    this.centre = centre;
    this.radius = radius;
  }
  distanceAlong({ origin, direction }) {
    const toCentre = this.centre.minus(origin);
    const along = toCentre.dot(direction);
    const inside = this.radius * this.radius - toCentre.dot(toCentre) + along * along;
    return inside < 0 ? null : along - Math.sqrt(inside);
  }
  normalAt(point) {
    return point.minus(this.centre).times(1 / this.radius);
  }
}

class Floor extends Shape {
  static UP = new Vector(0, 1, 0);
  distanceAlong({ origin, direction }) {
    return direction.y < 0 ? -origin.y / direction.y : null;
  }
  normalAt() {
    return Floor.UP;
  }
  colourAt({ x, z }) {
    return super.colourAt().times((Math.floor(x) + Math.floor(z)) & 1 ? 1 : 0.35);
  }
}

const shapes = [
  new Floor(new Vector(0.9, 0.88, 0.82), 0.15),
  new Sphere(new Vector(0, 1, 6), 1, new Vector(0.9, 0.9, 0.95), 0.8),
  new Sphere(new Vector(-2.1, 0.7, 5.2), 0.7, new Vector(0.9, 0.12, 0.1), 0.2),
  new Sphere(new Vector(2, 0.8, 5.6), 0.8, new Vector(0.1, 0.3, 0.9), 0.3),
  new Sphere(new Vector(0.8, 0.35, 4), 0.35, new Vector(1, 0.7, 0.1), 0.25),
  new Sphere(new Vector(-0.8, 0.25, 3.8), 0.25, new Vector(0.15, 0.75, 0.3), 0.2),
];
const [EYE, SUN] = [new Vector(0, 1.4, 0), new Vector(-0.6, 0.8, -0.5).unit];
const [HORIZON, ZENITH] = [new Vector(0.85, 0.9, 1), new Vector(0.15, 0.35, 0.85)];

function firstHit(ray) {
  let hit = null;
  for (const shape of shapes) {
    const distance = shape.distanceAlong(ray);
    if (distance > NEAREST && distance < (hit?.distance ?? Infinity)) hit = { shape, distance };
  }
  return hit;
}

function trace(ray, bounces = 0) {
  const { origin, direction } = ray;
  const hit = firstHit(ray);
  if (!hit) return Vector.mix(HORIZON, ZENITH, Math.sqrt(Math.max(direction.y, 0)));
  const { shape, distance } = hit;
  const point = origin.plus(direction.times(distance));
  const normal = shape.normalAt(point);
  const sunlight = firstHit({ origin: point, direction: SUN }) ? 0 : Math.max(normal.dot(SUN), 0);
  let colour = shape.colourAt(point).times(0.15 + 0.85 * sunlight);
  if (bounces < MOST_BOUNCES) {
    const mirrored = direction.minus(normal.times(2 * normal.dot(direction)));
    colour = Vector.mix(colour, trace({ origin: point, direction: mirrored }, bounces + 1), shape.shine);
  }
  return Vector.mix(HORIZON, colour, 1 / (1 + (distance * distance) / 1500));
}

const SAMPLES = [0.25, 0.75].flatMap((dx) => [0.25, 0.75].map((dy) => ({ dx, dy })));

function paint(pixels, column, row) {
  let sum = new Vector(0, 0, 0);
  for (let at = 0; at < SAMPLES.length; at++) {
    const { dx, dy } = SAMPLES[at];
    const direction = new Vector(column + dx - WIDTH / 2, 0.4 * HEIGHT - row - dy, 0.8 * WIDTH).unit;
    sum = sum.plus(trace({ origin: EYE, direction }));
  }
  const { x, y, z } = sum.times(1 / SAMPLES.length);
  const first = 4 * (row * WIDTH + column);
  for (const [at, level] of [x, y, z, 1].entries()) pixels[first + at] = 255 * Math.sqrt(level);
}

function paintInJavaScript(pixels) {
  for (let row = 0; row < HEIGHT; row++) for (let column = 0; column < WIDTH; column++) paint(pixels, column, row);
}

const paintOnDevice = kernel({ name: 'paint', args: [output(u8)] }, (k, pixels) => {
  paint(pixels, k.globalId.x, k.globalId.y);
});

/** The better of two runs, so that neither side is timed while it is being compiled. */
async function timeOf(work) {
  const times = [];
  for (let run = 0; run < 2; run++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return Math.min(...times);
}

const device = selectDevice();
const [pixels, expected] = [0, 1].map(() => new Uint8ClampedArray(4 * WIDTH * HEIGHT));
const kernelMs = await timeOf(() => device.run(paintOnDevice, [WIDTH, HEIGHT], [pixels]));
const plainMs = await timeOf(() => paintInJavaScript(expected));

if (pixels.some((level, at) => level !== expected[at])) throw new Error("the picture differs from plain JavaScript's");
const file = process.argv[2] ?? 'ray-tracer.png';
writeFileSync(file, PNG.sync.write({ width: WIDTH, height: HEIGHT, data: Buffer.from(pixels.buffer) }));

console.log(`device      ${device.id} (${device.name})`);
console.log(`kernel      ${kernelMs.toFixed(1)} ms, with the copy back`);
console.log(`JavaScript  ${plainMs.toFixed(1)} ms; every pixel is the same`);
console.log(`speed-up    ${(plainMs / kernelMs).toFixed(1)}x`);
console.log(`wrote ${file}`);
