// What each step does to values in the model. NaN stands for a value that is unknown, and spreads as it does in a sum.

const wrap = (value) => (Number.isNaN(value) ? value : value | 0);
const unknown = (values) => values.map(() => Number.NaN);

/** Each takes the step and what it reads. It gives what it writes, and then the call's result, if there is one. */
export const OPERATIONS = {
  fill: ({ writes, pattern }) => [new Float64Array(writes[0].length).map((_, at) => pattern[at % pattern.length])],
  copy: (_, from) => [from],
  step: ({ addend }, data) => [data.map((value) => wrap(value * 3 + addend))],
  mix: (_, to, from) => [to.map((value, at) => wrap(value * 5 + from[at]))],
  take: (_, from) => [from, from.map((value) => wrap(value + 1))],
  unbuilt: (_, data) => [unknown(data)],
  map: (_, from) => [from.map((value) => wrap(2 * value))],
  filter: (_, from) => [from.includes(Number.NaN) ? undefined : from.filter((value) => value & 1)],
  reduce: (_, from) => [[from.reduce((sum, value) => sum + value)]],
  sort: (_, data) => [data.includes(Number.NaN) ? unknown(data) : data.slice().sort()],
  scan(_, data) {
    const sums = data.slice();
    for (let at = 1; at < sums.length; at++) sums[at] = wrap(sums[at - 1] + sums[at]);
    return [sums];
  },
};
