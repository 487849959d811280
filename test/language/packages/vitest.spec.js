// packages.test.js runs this with vitest, which rewrites every import, and here those within simplex-noise too.
import { test } from 'vitest';
import { checkAll, checkArrayType, checkNoise, checkScene } from './cases.js';

const checks = [checkNoise, checkScene, checkArrayType, ...(process.env.OFFLANE_ALL_PACKAGES ? [checkAll] : [])];
for (const check of checks) test(check.name, () => check(), 600_000);
