import assert from 'node:assert/strict';

/** Compares the arrays among two lists of arguments. It tells 0 from -0, and takes every NaN for the same. */
export function assertSameArrays(actual, expected, note = '') {
  for (const [argument, array] of expected.entries()) {
    if (!ArrayBuffer.isView(array)) continue;
    const at = array.findIndex((value, index) => !Object.is(value, actual[argument][index]));
    if (at >= 0)
      assert.deepEqual(
        actual[argument][at],
        array[at],
        `argument ${argument}, element ${at}: ${show(actual[argument][at])}, not ${show(array[at])}${note}`,
      );
  }
}

function show(value) {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** Gives false if the kernel needs f64 and the device rightly says that it has none. */
export async function runIfSupported(device, ...launch) {
  try {
    await device.run(...launch);
    return true;
  } catch (error) {
    if (device.info.f64 || error.code !== 'UNSUPPORTED' || !error.message.includes('real: f32')) throw error;
    return false;
  }
}
