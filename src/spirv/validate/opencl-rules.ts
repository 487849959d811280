/** The types that the instructions of OpenCL.std take and give. */
import { OpenclStd } from '../generated/enums.js';
import { elementOf, lanesOf, sameType } from '../types.js';
import {
  asMany,
  asWide,
  both,
  component,
  data,
  either,
  expectation,
  float,
  floats,
  int,
  int32,
  ints,
  like,
  nothing,
  numbers,
  ofBits,
  ofLanes,
  pointer,
  pointerTo,
  type Rule,
  rule,
  rulesFor,
  type Subject,
  same,
  vector,
  writable,
} from './expectations.js';

const exponents = both(both(ints, ofBits(32)), asMany);
const matchingInts = both(both(ints, asMany), asWide);
const half = both(float, ofBits(16));
const widerFloats = both(floats, ofBits(32, 64));
const halves = both(pointerTo(half), writable);
const isVector = expectation('that is a vector', vector.holds);
const point = both(floats, ofLanes(1, 2, 3, 4));
const ofResults = expectation("with the result's component type", (type, { result }) => {
  return sameType(elementOf(type), elementOf(result));
});
const halfAsWide = expectation("with components half as wide as the result's", (type, { result }) => {
  return elementOf(type).size * 2 === elementOf(result).size;
});
const componentOfData = expectation("of the data's component type", (type, subject) => {
  return sameType(type, elementOf(subject.type(0)));
});
const shuffled = both(numbers, ofLanes(2, 4, 8, 16));

const countsLanes: Rule = (subject: Subject) => {
  subject.require(subject.operands[2] === lanesOf(subject.result), "its count is not its result's");
};

const printf = rule(int32, [pointerTo(data)], (subject) => {
  for (const index of subject.operands.keys()) subject.expect(index, either(numbers, pointer));
});

export const OPENCL_RULES = rulesFor(OpenclStd, [
  [
    `acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc erf exp
     exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p logb mad maxmag minmag
     nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc half_cos half_divide
     half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr half_recip half_rsqrt half_sin half_sqrt
     half_tan native_cos native_divide native_exp native_exp2 native_exp10 native_log native_log2 native_log10
     native_powr native_recip native_rsqrt native_sin native_sqrt native_tan fclamp degrees fmax_common fmin_common mix
     radians step smoothstep sign`,
    rule(floats, [same, same, same]),
  ],
  ['fract modf sincos', rule(floats, [same, both(pointerTo(same), writable)])],
  ['frexp lgamma_r', rule(floats, [same, both(pointerTo(exponents), writable)])],
  ['remquo', rule(floats, [same, same, both(pointerTo(exponents), writable)])],
  ['ldexp pown rootn', rule(floats, [same, exponents])],
  ['ilogb', rule(exponents, [both(floats, asMany)])],
  ['nan', rule(floats, [matchingInts])],

  ['cross', rule(both(floats, ofLanes(3, 4)), [same, same])],
  ['length distance fast_length fast_distance', rule(float, [both(point, ofResults), like(0)])],
  ['normalize fast_normalize', rule(point, [same])],

  [
    `s_abs u_abs s_abs_diff u_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz s_mad_hi
     u_mad_hi s_mad_sat u_mad_sat s_max u_max s_min u_min s_mul_hi u_mul_hi rotate s_sub_sat u_sub_sat popcount`,
    rule(ints, [same, same, same]),
  ],
  ['s_mad24 u_mad24 s_mul24 u_mul24', rule(both(ints, ofBits(32)), [same, same, same])],
  ['s_upsample u_upsample', rule(ints, [both(both(ints, asMany), halfAsWide), like(0)])],

  ['bitselect', rule(numbers, [same, same, same])],
  ['select', rule(numbers, [same, same, matchingInts])],
  ['shuffle', rule(shuffled, [both(shuffled, ofResults), matchingInts])],
  ['shuffle2', rule(shuffled, [both(shuffled, ofResults), like(0), matchingInts])],

  ['vloadn', rule(both(numbers, isVector), [int, pointerTo(component)], countsLanes)],
  ['vstoren', rule(nothing, [both(numbers, isVector), int, both(pointerTo(componentOfData), writable)])],
  ['vload_half', rule(both(float, ofBits(32, 64)), [int, pointerTo(half)])],
  ['vload_halfn vloada_halfn', rule(widerFloats, [int, pointerTo(half)], countsLanes)],
  [
    'vstore_half vstore_half_r vstore_halfn vstore_halfn_r vstorea_halfn vstorea_halfn_r',
    rule(nothing, [widerFloats, int, halves]),
  ],
  ['prefetch', rule(nothing, [pointer, int])],
  ['printf', printf],
]);
