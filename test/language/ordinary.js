// Numeric JavaScript as people write it, with no thought of a kernel.
// biome-ignore-all lint: the style of these is what is tested

const PRIMES = [2, 3, 5, 7, 11, 13];
const BIG = Array.from({ length: 100 }, (_, i) => (i * i) % 17);
const WORDS = ['apple', 'fig', 'banana'];
class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
}
class Stack {
  constructor() {
    this.items = [];
  }
  push(v) {
    this.items.push(v);
  }
  pop() {
    return this.items.pop();
  }
  get size() {
    return this.items.length;
  }
}
class Heap {
  constructor() {
    this.a = [];
  }
  add(v) {
    const a = this.a;
    a.push(v);
    let i = a.length - 1;
    while (i > 0) {
      const p = (i - 1) >> 1;
      if (a[p] <= a[i]) break;
      [a[p], a[i]] = [a[i], a[p]];
      i = p;
    }
  }
  take() {
    const a = this.a,
      top = a[0],
      last = a.pop();
    if (a.length) {
      a[0] = last;
      let i = 0;
      for (;;) {
        let l = 2 * i + 1,
          r = l + 1,
          m = i;
        if (l < a.length && a[l] < a[m]) m = l;
        if (r < a.length && a[r] < a[m]) m = r;
        if (m === i) break;
        [a[m], a[i]] = [a[i], a[m]];
        i = m;
      }
    }
    return top;
  }
}
/** Each gives one number for `i` from 0 to 7 and an array `x`, with no function whose last bits may differ. */
export const ORDINARY = {
  fib(i) {
    const f = [0, 1];
    for (let j = 2; j <= i + 5; j++) f[j] = f[j - 1] + f[j - 2];
    return f[f.length - 1];
  },
  factors(i) {
    let n = 360 + i,
      out = [];
    for (let p = 2; p * p <= n; p++)
      while (n % p === 0) {
        out.push(p);
        n /= p;
      }
    if (n > 1) out.push(n);
    return out.length * 1000 + Math.max(...out);
  },
  maxSpread(i, x) {
    return Math.max(...x) - Math.min(...x.slice(i), 4) + Math.max.apply(null, x);
  },
  filter(i, x) {
    return (
      x.filter((v) => v > i).length +
      PRIMES.filter((p) => p > i).reduce((a, b) => a + b, 0) +
      BIG.filter((v) => v === i).length
    );
  },
  heap(i, x) {
    const h = new Heap();
    for (const v of x) h.add(v);
    let t = 0;
    for (let j = 0; j <= i; j++) t = h.take();
    return t;
  },
  flood(i) {
    const seen = new Uint8Array(36),
      st = [[0, 0]];
    let n = 0;
    while (st.length) {
      const [a, b] = st.pop();
      if (a < 0 || b < 0 || a > 5 || b > 5 || seen[a * 6 + b] || (a * b + i) % 7 === 3) continue;
      seen[a * 6 + b] = 1;
      n++;
      st.push([a + 1, b], [a - 1, b], [a, b + 1], [a, b - 1]);
    }
    return n;
  },
  bfs(i) {
    const dist = new Array(20).fill(-1);
    const q = [0];
    dist[0] = 0;
    for (const u of q)
      for (const v of [(u * 2 + 1) % 20, (u + 3) % 20])
        if (dist[v] < 0) {
          dist[v] = dist[u] + 1;
          q.push(v);
        }
    return dist[i + 5];
  },
  invSqrt(i) {
    const buf = new ArrayBuffer(4),
      f = new Float32Array(buf),
      u = new Uint32Array(buf);
    f[0] = i + 1;
    u[0] = 0x5f3759df - (u[0] >> 1);
    return f[0];
  },
  parse(i) {
    return parseInt(i / 3) + parseFloat('1.5') + parseInt('ff', 16) + (isNaN(i) ? 1 : 0) + (isFinite(1 / i) ? 1 : 0);
  },
  matPush(i) {
    const M = [];
    for (let r = 0; r < 3; r++) {
      M[r] = [];
      for (let c = 0; c < 3; c++) M[r][c] = r * c + i;
    }
    return M[2][1];
  },
  matNew2(i) {
    const M = new Array(4);
    for (let r = 0; r < 4; r++) {
      M[r] = new Array(4);
      for (let c = 0; c < 4; c++) M[r][c] = r + c * i;
    }
    return M[2][1] + M[i & 3][3];
  },
  lcs(i) {
    const a = 'AGGTABCDX',
      b = 'GXTXAYBD';
    const dp = Array.from({ length: a.length + 1 }, () => new Array(b.length + 1).fill(0));
    for (let r = 1; r <= a.length; r++)
      for (let c = 1; c <= b.length; c++)
        dp[r][c] = a[r - 1] === b[c - 1] ? dp[r - 1][c - 1] + 1 : Math.max(dp[r - 1][c], dp[r][c - 1]);
    return dp[a.length][i];
  },
  gauss(i) {
    const A = [
        [2, 1, -1, 8 + i],
        [-3, -1, 2, -11],
        [-2, 1, 2, -3],
      ],
      n = A.length;
    for (let c = 0; c < n; c++) {
      let p = c;
      for (let r = c + 1; r < n; r++) if (Math.abs(A[r][c]) > Math.abs(A[p][c])) p = r;
      [A[c], A[p]] = [A[p], A[c]];
      for (let r = c + 1; r < n; r++) {
        const f = A[r][c] / A[c][c];
        for (let k = c; k <= n; k++) A[r][k] -= f * A[c][k];
      }
    }
    const s = new Array(n);
    for (let r = n - 1; r >= 0; r--) {
      s[r] = A[r][n];
      for (let k = r + 1; k < n; k++) s[r] -= A[r][k] * s[k];
      s[r] /= A[r][r];
    }
    return s[0];
  },
  casteljau(i, x) {
    let p = x.slice(0, 5);
    while (p.length > 1) p = p.slice(1).map((v, j) => p[j] + ((v - p[j]) * i) / 8);
    return p[0];
  },
  pascal(i) {
    let row = [1];
    for (let n = 0; n < i + 2; n++) row = [...row, 0].map((v, j) => v + (row[j - 1] ?? 0));
    return row[2];
  },
  ctor(i) {
    const a = new Int16Array(3),
      b = new a.constructor(a.length);
    b[0] = 70000 + i;
    return b[0] + (b instanceof Int16Array) + (b instanceof Array) + Array.isArray([1]) + b.byteLength;
  },
  trunc(i) {
    const a = [1, 2, 3, 4];
    a.length = i & 3;
    a.push(9);
    return a.length * 10 + a[0];
  },
  flat(i) {
    return (
      [
        [1, 2],
        [i, 4],
      ]
        .flat()
        .reduce((a, b) => a * 2 + b) + [1, i].flatMap((v) => [v, v]).length
    );
  },
  splice(i) {
    const a = [0, 1, 2, 3, 4, 5, 6, 7];
    const [r] = a.splice(i, 1);
    a.splice(1, 0, 9);
    return r + a[3] * 10;
  },
  shuffle(i) {
    let s = i + 1;
    const rnd = () => (s = (s * 16807) % 2147483647) / 2147483647;
    const a = [...Array(100).keys()];
    for (let j = a.length - 1; j > 0; j--) {
      const r = Math.floor(rnd() * (j + 1));
      [a[j], a[r]] = [a[r], a[j]];
    }
    return a[0];
  },
  view(i) {
    const v = new DataView(new ArrayBuffer(8));
    v.setFloat64(0, i + 0.5);
    return v.getUint32(0) >>> 12;
  },
  forIn(i) {
    const o = { a: 1, b: i };
    let s = 0;
    for (const k in o) s += o[k];
    return s;
  },
  hex(i) {
    return (
      parseInt('#ff8800'.slice(1, 3), 16) +
      Number('12') +
      +'3' +
      'abc'.toUpperCase().charCodeAt(i % 3) +
      String.fromCharCode(65).length
    );
  },
  isSame(i) {
    return Object.is(i * 0, -0) + Number.EPSILON * Math.sign(i);
  },
  closures(i) {
    const steps = [];
    for (let j = 1; j < 4; j++) steps.push((v) => v * j + j);
    return steps.reduce((v, step) => step(v), i);
  },
  instances(i) {
    const all = [];
    for (let j = 0; j < 3; j++) all.push(new Stack());
    all[1].push(i);
    return all[1].size + all[2].size + all[1].pop();
  },
  long(i) {
    const all = [];
    for (let j = 0; j < 200; j++) all.push(j * i);
    return all.concat(all.slice(0, i), 5).at(-2) + all.length;
  },
  aliasGrow(i) {
    const a = [],
      b = a;
    for (let j = 0; j < i; j++) b.push(j);
    const c = i & 1 ? a : [5];
    c.push(7);
    return a.length * 10 + c.length;
  },
  freshGrow(i) {
    let keep = [];
    for (let j = 0; j < i; j++) {
      const n = [];
      for (let m = 0; m <= j; m++) n.push(m + keep.length);
      if (j !== 3) keep = n;
    }
    return keep.reduce((a, b) => a + b, 0);
  },
  forOfPush(i) {
    const a = [1];
    let n = 0;
    for (const v of a) {
      n += v;
      if (a.length < 4) a.push(v * 2);
    }
    return n + i;
  },
  breakUnroll(i) {
    const a = [];
    for (let j = 0; j < 6; j++) {
      if (j === i) break;
      a.push(j);
    }
    return a.length;
  },
  varLoop(i) {
    var a = [];
    for (var j = 0; j < 3; j++)
      a.push(function () {
        return j + i;
      });
    return a[0]() + a[2]();
  },
  wordLoop(i) {
    let h = 0;
    for (const c of WORDS[i % 3]) h = h * 31 + c.charCodeAt(0);
    return h;
  },
  charMap(i) {
    const R = { I: 1, V: 5, X: 10 };
    let v = 0;
    for (const c of 'XVII') v += R[c];
    return v + i;
  },
  digitChar(i) {
    const s = '4929';
    let v = 0;
    for (let j = 0; j < s.length; j++) v += Number(s[j]) * i;
    return v;
  },
  pushPoints(i) {
    const a = [];
    for (let j = 0; j < i; j++) a.push(new Point(j, i));
    let s = 0;
    for (const p of a) s += p.x * p.y;
    return s;
  },
  maybe(i) {
    let best = null;
    for (let j = 0; j < i; j++) {
      const v = new Float32Array(2);
      v[0] = j % 3;
      v[1] = j;
      if (!best || v[0] > best[0]) best = v;
    }
    return best ? best[1] : -1;
  },
  orZero(i, x) {
    return (x[i - 3] || 0) + 1;
  },
  det(i) {
    const det = (m) =>
      m.length === 1
        ? m[0][0]
        : m[0].reduce((s, v, j) => s + (-1) ** j * v * det(m.slice(1).map((r) => r.filter((_, c) => c !== j))), 0);
    return det([
      [1, 2, i],
      [4, 5, 6],
      [7, 8, 10],
    ]);
  },
  thisArg(i) {
    return [1, 2].map(
      function (v) {
        return v * this.k;
      },
      { k: i },
    )[1];
  },
};
