// A module whose exports a kernel reads. One of them changes.
export const STEP = 4;
export let count = 0;

export const step = (x) => x + STEP;

export function increment() {
  count++;
}
