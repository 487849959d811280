// For the bodies of tests, which run in a child process on a bed and import this as './test/level-zero/child.js'.
import { selectDevice } from 'offlane';

export * from 'offlane';
export { configure } from 'offlane/level-zero';

/** A device with the image loaded, and its kernels by name. */
export async function open(image, selector = 'level_zero') {
  const device = selectDevice(selector);
  const program = await device.loadProgram(image);
  const kernels = Object.fromEntries(program.kernelNames.map((name) => [name, program.kernel(name)]));
  return { device, program, ...kernels };
}

/** The back end's own drivers, without the runtime. */
export async function discoverDrivers() {
  const { levelZeroPlugin } = await import('../../dist/plugins/level-zero/plugin.js');
  return levelZeroPlugin.discover().drivers;
}

/** The names of the calls that match while `body` runs, without their `ze`. */
export async function callsDuring(driver, only, body) {
  driver.clearCalls();
  await body();
  return driver.calls(only).map(({ name }) => name.slice(2));
}

/** The distinct values in a device's array. */
export async function valuesOf(array) {
  return [...new Set(await array.read())];
}
