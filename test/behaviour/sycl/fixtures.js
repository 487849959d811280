import { readFileSync } from 'node:fs';

/** What icpx made of the sources of those names. */
export const [kernels, second] = ['kernels', 'second'].map((name) =>
  readFileSync(new URL(`${name}.spv`, import.meta.url)),
);
