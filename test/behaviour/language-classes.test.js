// biome-ignore-all lint: the cases are written in the styles under test
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, f64, i32, inout, input, kernel, output, struct } from 'offlane';
import { assertAgree } from './language/plain.js';
import { eachDevice, failure } from './support.js';

class Vector {
  static ZERO = new Vector(0, 0);
  static #scale = 3;
  constructor(x, y = x) {
    this.x = x;
    this.y = y;
  }
  static along(x) {
    return new this(x * Vector.#scale, 0);
  }
  get length() {
    return Math.sqrt(this.dot(this));
  }
  set both(value) {
    this.x = this.y = value;
  }
  dot({ x, y }) {
    return this.x * x + this.y * y;
  }
  plus(other) {
    return new this.constructor(this.x + other.x, this.y + other.y);
  }
  grow(by) {
    this.x += by;
    return this;
  }
}

class Shape {
  #id = 1;
  sides = 0;
  constructor(size) {
    this.size = size;
    this.isExact = new.target === Shape;
  }
  get id() {
    return this.#twice();
  }
  #twice() {
    return 2 * this.#id;
  }
  area() {
    return this.size;
  }
  static unit() {
    return 1;
  }
}

class Square extends Shape {
  #id = 10;
  sides = 4;
  area() {
    return super.area() * this.size + this.#id;
  }
  static unit() {
    return super.unit() + 1;
  }
}

class Ring extends Square {
  constructor(size, hole) {
    super(size + 1);
    this.hole = hole;
  }
  get id() {
    return super.id + this.hole;
  }
  area() {
    return super.area() - [1, 2].reduce((sum, each) => sum + each * this.hole, 0);
  }
}

function Old(x) {
  this.x = x;
}
Old.prototype.twice = function () {
  return 2 * this.x;
};
function Older(x) {
  Old.call(this, x + 1);
}
Older.prototype = Object.create(Old.prototype);

const pair = (x) => ({
  x,
  plus(other) {
    return pair(this.x + other.x);
  },
});

const shapes = [new Shape(2), new Square(3), new Ring(4, 1), new Square(5)];
const crowd = Array.from({ length: 100 }, (_, at) => {
  return Object.assign(at % 3 ? new Square(at / 8) : new Ring(at % 7, at), {
    at: new Vector(at, -at),
    kind: `k${at % 4}`,
  });
});

const hit = (i) => (i % 3 === 0 ? null : { depth: i / 2, normal: i > 6 ? new Vector(i, 1) : undefined });
const TABLE = [3, 1, 4, 1, 5];
const GRID = [[1, 2], [3], [], [4, 5, 6]];

function nearest(i, among) {
  let best = null;
  for (const shape of among) {
    const gap = Math.abs(shape.area() - 4 * i);
    if (gap < 9 && (!best || gap < best.gap)) best = { gap, shape };
  }
  return best;
}

eachDevice('classes', (device) => {
  test('methods, getters, setters and statics', () =>
    assertAgree(device, [
      (i) => new Vector(i, 2).plus(Vector.along(i)).length,
      (i) =>
        new Vector(i)
          .grow(1)
          .grow(i)
          .dot(Vector.ZERO.plus({ x: 1, y: 2 })),
      (i) => {
        const v = new Vector(1);
        if (i & 1) v.both = i;
        return v.x + v.y;
      },
      (i) => {
        let sum = Vector.ZERO;
        for (let j = 0; j < i; j++) sum = sum.plus(new Vector(j, 1));
        return sum.length;
      },
      (i) => new Older(i).twice() + (new Older(i) instanceof Old),
      (i) => Vector.prototype.dot.apply(new Vector(i), [new Vector(2)]) + Old.prototype.twice.bind({ x: i })(),
    ]));

  test('inheritance, super, fields and private names', () =>
    assertAgree(device, [
      (i) => new Ring(i, 2).area() + new Ring(1, i).id + new Ring(i, i).sides,
      (i) => Ring.unit() + i * new Shape(i).isExact + new Square(i).isExact,
      (i) => shapes[2].area() * i + shapes[2].id,
    ]));

  test('an object whose class is chosen as the kernel runs', () =>
    assertAgree(device, [
      (i) => shapes[i & 3].area() + shapes[i & 3].id,
      (i) => (i < 4 ? new Square(i) : i < 8 ? new Ring(i, 2) : shapes[0]).area(),
      (i) => (shapes[i & 3] instanceof Square) + 2 * ('hole' in shapes[i & 3]) + 4 * (shapes[i & 3].hole ?? 9),
      (i) => {
        let shape = new Shape(1);
        for (let j = 0; j < i; j++) shape = j % 3 ? new Square(shape.area() % 7) : new Ring(j, shape.size);
        return shape.area();
      },
    ]));

  test('a long list of instances from outside', () =>
    assertAgree(device, [
      (i) => crowd[i * 7].at.length + crowd[i * 7].id,
      (i) => (crowd[i].kind === 'k2') + 2 * (crowd[i].kind === crowd[i * 5].kind) + crowd[i].kind.charCodeAt(1),
      (i) => nearest(i, crowd)?.shape.at.x ?? -1,
      (i) => +(nearest(i, crowd)?.shape === crowd[i * 8]),
    ]));

  test('classes, getters and methods that a kernel declares itself', () =>
    assertAgree(device, [
      (i) => {
        class Counter extends Vector {
          static made = 0;
          static {
            this.made += 10;
          }
          #count = i;
          next = () => ++this.#count;
          constructor() {
            super(2);
            Counter.made++;
          }
          get length() {
            return super.length + this.#count;
          }
        }
        const counter = new Counter();
        for (let j = 0; j < i; j++) counter.next();
        return counter.length + new Counter().next() + Counter.made;
      },
      (i) => {
        const box = {
          side: i,
          get area() {
            return this.side ** 2;
          },
          set area(value) {
            this.side = value / 2;
          },
          twice() {
            return 2 * this.area;
          },
        };
        box.area += 2;
        return box.twice() + { ...box }.area;
      },
      (i) => {
        let sum = pair(0);
        for (let j = 0; j < i; j++) sum = sum.plus(pair(j));
        return sum.x;
      },
    ]));
});

eachDevice('null and undefined', (device) => {
  test('?. and ?? on results that may be missing', () =>
    assertAgree(device, [
      (i) => hit(i)?.depth ?? -1,
      (i) => hit(i)?.normal?.plus(Vector.ZERO).length,
      (i) => (hit(i) === null) + 2 * (hit(i)?.normal === undefined) + 4 * (hit(i)?.normal == null),
      (i) => (hit(i) || { depth: 7 }).depth + (hit(i) && hit(i).depth),
      (i) => (i > 3 && hit(i) ? 1 : 0) + (typeof hit(i)?.normal === 'object'),
      (i) => nearest(i, shapes)?.shape.id ?? -1,
      (i) => {
        let found;
        for (let j = i; j < 2 * i; j++) found ??= hit(j)?.normal;
        return found ? found.x : -1;
      },
      (i) => {
        let [last, sum] = [null, 0];
        for (let j = 0; j < i; j++) {
          if (j > 0) sum += last.x;
          last = new Vector(j);
        }
        return sum;
      },
      (i) => {
        const { depth = 5, missing = 6 } = hit(i) ?? {};
        return depth + missing + (i & 1 ? Math.abs : null)?.(-i);
      },
    ]));

  test('spreads, for...in and && take an object that may be missing', () => {
    const options = (i) => (i % 3 === 0 ? null : i % 3 === 1 ? { low: i } : { high: -i, step: 2 });
    return assertAgree(device, [
      (i) => {
        const { low, high, step = 9 } = { low: 1, high: 2, ...options(i), ...(i > 5 && { low: 3 }) };
        return low + 10 * high + 100 * step;
      },
      (i) => Object.assign({ low: 1, high: 2, step: 3 }, options(i)).high + Object.keys(options(i) ?? {}).length,
      (i) => {
        const given = i & 1 ? { a: i, b: 1 } : undefined;
        let sum = 0;
        for (const key in given) sum += 1 + given[key];
        return sum;
      },
      (i) => {
        const found = i > 4 && { depth: i };
        if (found) found.depth *= 2;
        return found.depth ?? -1;
      },
      (i) => {
        const inner = { count: 1 };
        const copy = { ...(i & 1 ? { inner, a: 1 } : { inner }), other: 0 };
        copy.inner.count += i;
        return inner.count;
      },
    ]);
  });

  test('null among numbers', () => {
    const maybe = (i) => (i % 3 === 0 ? null : i % 3 === 1 ? undefined : i - 2);
    return assertAgree(device, [
      (i) => maybe(i) + 1,
      (i) => maybe(i) ?? 7,
      (i) => ((value = 9) => value)(maybe(i)),
      (i) => (maybe(i) === null) + 2 * (maybe(i) == 0) + 4 * (maybe(i) == maybe(i + 1)) + 8 * (maybe(i) >= 0),
      (i) => Number.isFinite(maybe(i)) + 2 * Number.isNaN(maybe(i)) + 4 * Number.isInteger(maybe(i)),
      (i) => (i & 1 ? undefined : i > 4) + 1,
      (i) => TABLE[maybe(i)] ?? -1,
    ]);
  });

  test('an index that is out of range gives undefined to code that tests for it', async () => {
    await assertAgree(device, [
      (i) => TABLE[i - 2] ?? TABLE[i / 4] ?? -1,
      (i) => GRID[i >> 1]?.[i & 1] ?? -1,
      (i) => shapes[i - 1]?.area(),
      (i) => (TABLE[i] === undefined) + 2 * (typeof [i, i][i] === 'undefined') + ([][i] ?? 4) + (TABLE[9] ?? 8),
    ]);
    const Point = struct({ x: f32 });
    const edges = kernel({ args: [input(f32), input(Point), output(f32)], real: f32 }, (k, x, points, y) => {
      const i = k.globalId.x;
      y[i] = (x[i - 1] ?? 100) + (x[i + 1] ?? 200) + (points[i]?.x ?? 0.5);
    });
    const y = new Float32Array(3);
    await device.run(edges, 3, [Float32Array.of(1, 2, 3), Point.pack([{ x: 10 }]), y]);
    assert.deepEqual([...y], [112, 4.5, 202.5]);
  });

  test('where JavaScript would throw, the launch fails and names the line', async () => {
    const root = (x) => {
      if (x < 0) throw new RangeError(`${x} has no root`);
      return Math.sqrt(x);
    };
    const risky = kernel({ args: [i32, inout(f64)] }, (_, n, y) => {
      y[0] = root(n) + hit(n).depth;
    });
    const y = new Float64Array(1);
    await assert.rejects(device.run(risky, 1, [3, y]), failure('KERNEL_FAULT', /null or undefined[^]*hit\(n\)\.depth/));
    await assert.rejects(
      device.run(risky, 1, [-1, y]),
      failure('KERNEL_FAULT', /throw new RangeError[^]*classes\.test/),
    );
    await device.run(risky, 1, [4, y]);
    assert.equal(y[0], 4);
  });
});

eachDevice('recursion', (device) => {
  const isEven = (n) => n === 0 || isOdd(n - 1);
  const isOdd = (n) => n !== 0 && isEven(n - 1);
  const tree = { value: 1, children: [{ value: 2, children: [{ value: 3, children: [] }] }, { value: 4 }] };
  const total = (node, i) => (node.children ?? []).reduce((sum, child) => sum + total(child, i), node.value * i);
  function bounce(x, depth = 0) {
    if (depth === 4 || x > 40) return x;
    return 0.5 * bounce(x * 3, depth + 1) + (x > 5 ? bounce(x - 1, depth + 1) : 0);
  }

  test('of constant depth', () =>
    assertAgree(device, [
      (i) => bounce(i),
      (i) => i * isEven(10) + isOdd(10),
      (i) => total(tree, i),
      (i) =>
        (function sum(n) {
          return n === 0 ? 0 : i + sum(n - 1);
        })(100),
    ]));
});
