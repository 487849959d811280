// Draws the spectrogram of a rising whistle, a warble and a click: time runs to the right, and frequency upwards.
// Usage: node examples/spectrogram.js [OUT.png]
import { writeFileSync } from 'node:fs';
import { f32, i32, selectDevice, u8 } from 'offlane';
import { fft, gather, map, reduce } from 'offlane/algorithms';
import { PNG } from 'pngjs';

const [RATE, FRAME, HOP, FRAMES] = [16_000, 800, 100, 800];
const device = selectDevice();
const counting = (...shape) => device.alloc(i32, [...Array(shape[0]).keys()], { shape });

const signal = await map([counting(FRAMES * HOP + FRAME), RATE], (n, rate) => {
  const [t, turn] = [n / rate, 2 * Math.PI];
  return Math.sin(turn * 700 * t * t) + 0.3 * Math.sin(turn * 3000 * t + 500 * Math.sin(turn * t)) + (t === 4 ? 9 : 0);
});

// Broadcasting makes the overlapping frames, applies a Hann window, and pairs each sample with an imaginary zero.
const within = counting(FRAME, 1);
const places = await map([counting(FRAMES, 1, 1), within, HOP], (frame, n, hop) => frame * hop + n, { type: i32 });
const hann = (sample, n, length, isImaginary) => (isImaginary ? 0 : sample * Math.sin((Math.PI * n) / length) ** 2);
const frames = await map([await gather(signal, places), within, FRAME, counting(2)], hann, { type: f32 });
const spectra = (await fft(frames)).slice([], [0, FRAME / 2]);
const power = await reduce(spectra, 'sum', { axis: -1, map: (part) => part * part });

// White is the loudest, and black is 60 dB below it.
const shade = (p, most) => Math.max(0, 255 * (1 + Math.log10(p / most) / 6));
const levels = await map([power.transpose(), await reduce(power, 'max')], shade, { type: u8 });
const data = await (await gather(levels, await map(counting(FRAME / 2), (row) => -1 - row, { type: i32 }))).read();
const file = process.argv[2] ?? 'spectrogram.png';
writeFileSync(file, PNG.sync.write({ width: FRAMES, height: FRAME / 2, data }, { inputColorType: 0, colorType: 0 }));
console.log(`wrote ${file}`);
