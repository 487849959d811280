// Weighted minimax polynomials, by the Remez exchange on a grid.
import { ONE, polynomial } from './functions.js';
import { precise } from './precise.js';

const GRID_POINTS = 600;
const MAX_DEGREE = 32;
const MAX_EXCHANGES = 40;

/** The rounding of this many coefficients is made good by fitting the later ones again. */
const REFITTED = 3;

/** Gaussian elimination. Each row ends with its right-hand side. */
function solve(rows) {
  for (let column = 0; column < rows.length; column++) {
    const pivot = rows.slice(column).reduce((best, row) => (row[column].order > best[column].order ? row : best));
    rows[rows.indexOf(pivot)] = rows[column];
    rows[column] = pivot.map((entry) => entry.div(pivot[column]));
    rows.forEach((row, index) => {
      if (index !== column) rows[index] = row.map((entry, at) => entry.sub(row[column].mul(rows[column][at])));
    });
  }
  return rows.map((row) => row.at(-1));
}

/** The polynomial whose errors at these points are equal in size and alternate in sign. */
function levelled(points) {
  const rows = points.map(({ x, value, weight }, index) => {
    const powers = [ONE];
    while (powers.length < points.length - 1) powers.push(powers.at(-1).mul(x));
    return [...powers, precise((-1) ** index / weight), value];
  });
  return solve(rows).slice(0, -1);
}

function errorsOf(coefficients, grid) {
  return grid.map(({ x, value, weight }) => value.sub(polynomial(coefficients, x)).toNumber() * weight);
}

/** The places of `count` peaks that alternate in sign, the greatest among them. */
function peaksOf(errors, count) {
  const size = (place) => Math.abs(errors[place]);
  const peaks = [0];
  errors.forEach((error, place) => {
    if (error < 0 !== errors[peaks.at(-1)] < 0) peaks.push(place);
    else if (size(place) > size(peaks.at(-1))) peaks[peaks.length - 1] = place;
  });
  while (peaks.length > count) {
    const sizes = peaks.map(size);
    const least = sizes.indexOf(Math.min(...sizes));
    // A peak in the middle goes with a neighbour, so that the signs still alternate.
    const inMiddle = least > 0 && least < peaks.length - 1 && peaks.length > count + 1;
    if (inMiddle) peaks.splice(sizes[least - 1] < sizes[least + 1] ? least - 1 : least, 2);
    else peaks.splice(sizes[0] < sizes.at(-1) ? 0 : -1, 1);
  }
  return peaks;
}

function minimax(grid, degree) {
  let places = Array.from({ length: degree + 2 }, (_, n) => Math.floor(((n + 0.4) * grid.length) / (degree + 2)));
  for (let exchange = 0; exchange < MAX_EXCHANGES; exchange++) {
    const coefficients = levelled(places.map((place) => grid[place]));
    const errors = errorsOf(coefficients, grid);
    places = peaksOf(errors, degree + 2);
    const sizes = places.map((place) => Math.abs(errors[place]));
    const error = Math.max(...sizes);
    if (error < 1.01 * Math.min(...sizes)) return { coefficients, error };
  }
  throw new Error(`the exchange does not settle at degree ${degree}`);
}

function roundedMinimax(grid, degree, bits, refits) {
  const rounded = minimax(grid, degree).coefficients.map((coefficient) => coefficient.roundToBits(bits));
  if (refits === 0 || degree === 0) return rounded;
  const rest = grid.map(({ x, value, weight }) => ({
    x,
    value: value.sub(rounded[0]).div(x),
    weight: weight * Math.abs(x.toNumber()),
  }));
  return [rounded[0], ...roundedMinimax(rest, degree - 1, bits, refits - 1)];
}

/**
 * The shortest polynomial within `tolerance` before its coefficients are rounded to `bits`, and its error after.
 * `sample(x)` gives the wanted `value`, and the `weight` by which an error there counts.
 */
export function fit({ from, to, sample }, tolerance, bits) {
  const grid = Array.from({ length: GRID_POINTS }, (_, n) => {
    const x = precise(from + (to - from) * Math.sin((Math.PI * (n + 0.5)) / (2 * GRID_POINTS)) ** 2);
    const { value, weight } = sample(x);
    return { x, value, weight: Math.abs(weight.toNumber()) };
  });
  for (let degree = 1; degree <= MAX_DEGREE; degree++) {
    if (minimax(grid, degree).error > tolerance) continue;
    const coefficients = roundedMinimax(grid, degree, bits, REFITTED);
    const error = Math.max(...errorsOf(coefficients, grid).map(Math.abs));
    return { coefficients: coefficients.map((coefficient) => coefficient.toNumber()), error };
  }
  throw new Error(`no polynomial up to degree ${MAX_DEGREE} is within ${tolerance}`);
}
