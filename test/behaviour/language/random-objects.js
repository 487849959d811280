// Writes random functions that hold one object in several places, and replace and change it in branches and loops.
// A kernel may refuse one, but must not give another result than JavaScript. What is stored in memory is always new,
// since a store copies.

// A capital stands for a random part: S a statement, O an object `{ x, inner }`, P a place that holds one, I an inner
// object `{ x }`, M a struct in memory, N a number and C a condition. The first `leaves` forms of each end the recursion.
const FORMS = {
  S: {
    leaves: 4,
    forms: [
      'P = O;',
      'O.x = N;',
      'I.x += N;',
      'y[at++ & 31] = N;',
      'P = O;',
      'P.inner = { x: N };',
      'M = { x: N, inner: { x: N } };',
      '[a, b] = [O, O];',
      'change(O, N);',
      'if (C) { S }',
      'if (C) { S } else { S }',
      'if (C) { S S }',
      'for (let j = 0; j < n; j++) { S S }',
      'for (let j = 0; j < n; j++) { S if (C) break; S }',
      'for (const each of list) { S each.x++; }',
      'list.forEach((each) => { S each.x++; });',
      '{ const held = O; S y[at++ & 31] = held.x + held.inner.x; }',
      '{ const { inner } = O; S inner.x++; }',
      'maybe = C ? O : null;',
      'if (maybe) maybe.x = N;',
      'new Holder(O).set(N);',
    ],
  },
  O: {
    leaves: 4,
    forms: [
      'P',
      'P',
      '({ x: N, inner: { x: N } })',
      'M',
      '(C ? O : O)',
      '(P = O)',
      '({ ...O })',
      'pick(O, C)',
      '[O, N][0]',
      '(maybe ?? O)',
      'new Pair(N)',
      'new Holder(O).held',
    ],
  },
  P: { leaves: 5, forms: ['a', 'b', 'c', 'list[0]', 'list[n & 1]'] },
  I: { leaves: 1, forms: ['O.inner', '(C ? I : I)'] },
  M: { leaves: 4, forms: ['ps[0]', 'ps[1]', 'ps[n & 1]', 'qs[0]'] },
  N: { leaves: 2, forms: ['++count', '++count', 'O.x', 'I.x', '(maybe?.inner.x ?? 0)', '(C && (P = O), ++count)'] },
  C: { leaves: 1, forms: ['flip()', 'flip()', 'flip()', 'flip()', 'flip()', 'O === O'] },
};

export const RESULTS = ['a', 'b', 'c', 'list[0]', 'list[1]'].flatMap((object) => [`${object}.x`, `${object}.inner.x`]);

/**
 * Given which of `RESULTS` to store at its end, the result makes a function `(k, ps, qs, y, n, bits) => {}`. `bits` decides
 * the branches, and `n` the lengths of the loops.
 */
export function randomObjectFunction(random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  // Most refusals come of mixing literals with structs in memory, so only some functions read from there.
  const usesMemory = random() < 0.4;
  const expand = (name, depth) => {
    const { forms, leaves } = FORMS[name];
    const form = pick((depth > 0 ? forms : forms.slice(0, leaves)).filter((each) => usesMemory || each !== 'M'));
    return form.replace(/\b[A-Z]\b/g, (part) => expand(part, depth - 1));
  };
  const first = (x) => (usesMemory && random() < 0.6 ? expand('M', 0) : `{ x: ${x}, inner: { x: ${x + 1} } }`);
  const body = `
    let [at, count, maybe] = [0, 100, null];
    class Pair { inner = { x: 0 }; constructor(x) { this.x = x; } }
    class Holder { #held; constructor(held) { this.#held = held; } get held() { return this.#held; } set(x) { this.held.x = x; } }
    const flip = () => (bits = (bits >>> 1) | (bits << 31)) < 0;
    const change = (object, x) => { object.x = x; };
    const pick = (object, keep) => { if (keep) return object; return { x: ++count, inner: { x: 0 } }; };
    let a = ${first(10)}, b = ${first(20)}, c = ${pick(['a', first(30)])};
    const list = [${pick(['b', first(40)])}, ${first(50)}];
    ${Array.from({ length: 3 }, () => expand('S', 2)).join('\n    ')}`;
  return (results) => {
    const stores = results.map((result) => `\n    y[at++ & 31] = ${result};`);
    return new Function('k', 'ps', 'qs', 'y', 'n', 'bits', body + stores.join(''));
  };
}
