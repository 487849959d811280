// Writes random functions that make arrays, hold them in several places, and replace them in branches and loops.

// A capital stands for a random part: S a statement, T a typed array and P an `Array`, each with at least 4 elements, V a
// variable for a T and W one for a P, A any array, N a number, J an index below 4, K any position and C a condition. The
// first `leaves` forms of each end the recursion.
const FORMS = {
  S: {
    leaves: 8,
    forms: [
      'V = T;',
      'W = P;',
      'T[J] = N;',
      'P[J] += N;',
      'tally.counts[J] += N;',
      'out(N);',
      '[a, b] = [T, a];',
      'holder = { v: T };',
      'V = T;',
      'T.fill(N, K, K);',
      'P.fill(N, K);',
      'T.set(A.slice(0, 2), J >> 1);',
      'a.set(a.subarray(1), J & 1);',
      'T.copyWithin(K, K, K);',
      'T.reverse();',
      'if (p.length < 40) p.push(N);',
      'if (q.length > 4) out(C ? q.pop() : q.shift());',
      'W.splice(K, 1, N, 2);',
      'T.sort();',
      'tally.counts.reverse();',
      'console.log("at %d:", i, N, { v: A.at(K) }, [C, N]);',
      'if (C) { S }',
      'if (C) { S S } else { S }',
      'for (let j = 0; j < (i & 3); j++) { S S }',
      'for (let j = 0; j < 3; j++) { V = T; S if (C) break; S }',
      'for (const each of A) { if (C) continue; out(each); S }',
      '{ const held = T; S out(held[J]); }',
    ],
  },
  T: {
    leaves: 6,
    forms: [
      'V',
      'V',
      'holder.v',
      'new Int16Array(4)',
      'new Int16Array(20)',
      'Int16Array.of(N, N, 3, 4, 5)',
      'new Float32Array(A)',
      'Uint8ClampedArray.from(A, (v, at) => v * at)',
      'new Int16Array(4 + J).fill(N)',
      '(C ? T : T)',
      'T.subarray(-4)',
      'T.slice(0, 4 + J)',
      'T.map((v) => v + N)',
      'vector(N, C)',
    ],
  },
  P: {
    leaves: 3,
    forms: [
      'W',
      'new Array(18).fill(N)',
      'Array.from({ length: 17 }, (_, at) => at + i)',
      '(C ? P : P)',
      'P.map((v) => v / 2)',
      'P.toReversed()',
      '[...A, N].slice(-9)',
      '[1, 2, N, 4].concat(P.filter((v) => v > N)).slice(0, 9)',
    ],
  },
  V: { leaves: 3, forms: ['a', 'b', 'c'] },
  W: { leaves: 2, forms: ['p', 'q'] },
  A: { leaves: 3, forms: ['V', 'W', 'x', 'T', 'P', 'x.subarray(J)', '[N, 2, N, 7]', 'tally.counts'] },
  N: {
    leaves: 4,
    forms: [
      '++count',
      'i',
      '(Math.random() * 100)',
      'x[i]',
      'A[J]',
      'A.length',
      '(A.at(K) ?? -1)',
      'A.indexOf(N, K)',
      'A.lastIndexOf(N)',
      'A.reduce((sum, v) => sum / 2 + v)',
      'A.findIndex((v) => v > N)',
      '"A string".charCodeAt(K)',
    ],
  },
  J: { leaves: 3, forms: ['1', '(i & 3)', '(++count & 3)', '(N & 3)'] },
  K: { leaves: 4, forms: ['1', '-2', '(i - 3)', '(i * 1.5)', 'N'] },
  C: { leaves: 2, forms: ['flip()', 'Math.random() < 0.5', 'flip()', 'A.includes(N)', 'A.some((v) => v > N)'] },
};

/** How many results each work-item has. */
export const RESULTS = 64;

/** The source of a function `(k, x, tallies, y) => {}`, where each tally has four `counts`. */
export function randomArrayFunction(random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const expand = (name, depth) => {
    const { forms, leaves } = FORMS[name];
    const form = pick(depth > 0 ? forms : forms.slice(0, leaves));
    return form.replace(/(?<!")\b[A-Z]\b/g, (part) => expand(part, depth - 1));
  };
  return `(k, x, tallies, y) => {
    const i = k.globalId.x, tally = tallies[i];
    let [at, count, bits] = [0, 10, Math.imul(i + 1, 0x9e3779b9)];
    const flip = () => (bits = (bits >>> 1) | (bits << 31)) < 0;
    const out = (value) => { y[i * ${RESULTS} + (at++ % ${RESULTS})] = value; };
    const vector = (v, isZero) => { if (isZero) return new Int16Array(4); return new Int16Array([v, v, 1, 2]); };
    let a = Int16Array.of(1, 2, 3, i), b = new Int16Array(6), c = ${pick(['a', 'b.subarray(1)'])}, holder = { v: b };
    let p = new Array(17).fill(i), q = p;
    ${Array.from({ length: 3 }, () => expand('S', 2)).join('\n    ')}
    for (const array of [a, b, c, holder.v, p, q]) for (let j = 0; j < 4; j++) out(array[j]);
  }`;
}
