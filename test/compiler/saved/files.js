// What `nativeBinary()` gave on each back end before they shared a format: from the host, the mock of the CUDA driver,
// and the Level Zero test driver with dynamic linking. Each program links a TypeScript kernel, `bump(x, by)`, with
// test/level-zero/fixtures/spec-constants.spvasm, and was built with constant 7 set to 123 and with -cl-mad-enable.
import { readFileSync } from 'node:fs';

export const oldBinary = (backend) => readFileSync(new URL(`${backend}-1.bin`, import.meta.url));
