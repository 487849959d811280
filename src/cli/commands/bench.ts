import { createContext, type Device } from '../../runtime/api/device.js';
import { devices, selectDevice } from '../../runtime/api/discovery.js';
import { invalid } from '../../runtime/checks.js';
import { defineCommand } from '../command.js';
import { MEASUREMENTS, type Measurement } from '../measurements.js';
import { columns, section } from '../text.js';

const DEFAULT_SECONDS = '0.3';

/** A terminal keeps it to one line, which an empty text clears. */
function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  else if (text) console.error(text);
}

async function measure(device: Device, { take }: Measurement, seconds: number): Promise<number | undefined> {
  const context = createContext(device);
  const queue = context.createQueue();
  const timeOnce = async (work: () => unknown) => {
    const start = performance.now();
    await work();
    await queue.finish();
    return (performance.now() - start) / 1000;
  };
  const time = async (work: () => unknown) => {
    // The first call builds the kernel.
    await timeOnce(work);
    const end = performance.now() + 1000 * seconds;
    let least = await timeOnce(work);
    while (performance.now() < end) least = Math.min(least, await timeOnce(work));
    return least;
  };
  try {
    return await take({ context, queue, time });
  } finally {
    context.dispose();
  }
}

export const command = defineCommand({
  operands: ['[SELECTOR]'],
  options: { seconds: { value: 'TIME', help: `How long to repeat each measurement (default: ${DEFAULT_SECONDS})` } },
  details: 'Each figure is the best of the repeats. Progress goes to stderr.',
  async run([selector], { seconds = DEFAULT_SECONDS }) {
    if (!/^\d*\.?\d+$/.test(seconds)) throw invalid(`--seconds is "${seconds}", not a number such as 0.5`);
    // For its error, where nothing matches.
    selectDevice(selector);
    const [chosen, measurements] = [devices(selector), Object.entries(MEASUREMENTS)];
    const reports = [];
    let done = 0;
    for (const device of chosen) {
      const results = [];
      for (const [name, measurement] of measurements) {
        const { label, unit } = measurement;
        showProgress(`[${++done}/${chosen.length * measurements.length}] ${device.id}: ${label}`);
        const value = await measure(device, measurement, Number(seconds));
        if (value !== undefined) results.push({ name, label, value, unit });
      }
      reports.push({ id: device.id, name: device.name, code: device.info.code, results });
    }
    showProgress('');
    const sections = reports.map(({ id, name, code, results }) => {
      const rows = results.map(({ label, value, unit }) => [label, `${value.toFixed(1).padStart(8)} ${unit}`] as const);
      return section(`${id}  ${name}${code ? `, ${code} code` : ''}`, columns(rows));
    });
    return { data: { devices: reports }, text: sections.join('\n\n') };
  },
});
