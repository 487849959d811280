/** Pictures and samplers, as a kernel's arguments. */

import { isDeepStrictEqual } from 'node:util';
import { brief, type PictureType, type SamplerType } from '../../core/types.js';
import type { Value } from '../../ir/ir.js';
import { clamp, toCount } from '../arrays/counts.js';
import { dispatch } from '../choices.js';
import { fromStorage, storageOf } from '../elements.js';
import type { Flow } from '../flow.js';
import { makeList } from '../literals.js';
import { checkIndex } from '../memory.js';
import { exactOf, fromInt32, toNumber, toReal } from '../numbers/convert.js';
import { itemsOf } from '../objects.js';
import { optionsOf } from '../selectors.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, describe, known, type Static, UNDEFINED, type Val } from '../values.js';
import { builtin, type Members, namespace } from './statics.js';

const SIDES = ['width', 'height', 'depth'];
/** Red, green, blue and alpha, where a write leaves them out. */
const DEFAULT_COMPONENTS = [0, 0, 0, 1];
const COMPONENT_BYTES = 4;

const samplers = new WeakMap<Val, Value>();
const pictures = new WeakMap<Val, PictureType>();

/** Checks a picture or a sampler that is passed to a `func`. */
export function admitHandle(type: PictureType | SamplerType, value: Val, what: string): Val {
  const fits = (option: Val) =>
    type.kind === 'sampler' ? samplers.has(option) : isDeepStrictEqual(pictures.get(option), type);
  if (optionsOf(value).every(fits)) return value;
  return refuse(
    `${what} is declared ${brief(type)}, but it is ${pictures.has(value) ? brief(pictures.get(value)) : describe(value)}`,
  );
}

export function samplerArgument(flow: Flow, argument: number, name: string): Static {
  const sampler = { ...namespace(name, {}), id: flow.nextId() };
  samplers.set(sampler, flow.parameter({ role: 'handle', argument }, 'i64'));
  return sampler;
}

export function pictureArgument(flow: Flow, type: PictureType, argument: number, name: string): Static {
  const { dimensions, element, access } = type;
  const handle = flow.parameter({ role: 'handle', argument }, 'global*');
  const side = (axis: number) => fromInt32(flow, flow.emit('pictureSize', 'i32', [handle], { axis }));
  const placeOf = (coordinates: Val[]): Value[] =>
    coordinates.map((each, axis) => {
      const site = { array: `the ${SIDES[axis]} of ${name}` };
      return flow.resize(checkIndex(flow, toNumber(flow, each), side(axis).value, site), 'i32', true);
    });
  const componentsAt = (texel: Value) =>
    DEFAULT_COMPONENTS.map((_, at) => flow.op('offset', texel, at * COMPONENT_BYTES));
  const newTexel = () => flow.alloca(4 * COMPONENT_BYTES, 4 * COMPONENT_BYTES);
  const fetch = (picture: 'read' | 'sample', operands: Value[]): Val => {
    const texel = newTexel();
    flow.emit('picture', 'void', [handle, texel, ...operands], { picture, name: element.name });
    const components = componentsAt(texel).map((place) =>
      fromStorage(flow, element, flow.load(storageOf(element), place)),
    );
    return makeList(flow, components);
  };
  const sample = (_: Flow, sampler: Val, ...point: Val[]): Val => {
    if (sampler.kind === 'choice') return dispatch(flow, sampler, (option) => sample(flow, option, ...point));
    if (element.name !== 'f32') refuse(`${name} is a picture of integers, which cannot be sampled. Use read`);
    const settings =
      samplers.get(sampler) ?? refuse(`sample needs a sampler among the kernel's arguments, not ${describe(sampler)}`);
    return fetch('sample', [settings, ...point.map((each) => toReal(flow, toNumber(flow, each), 'f32'))]);
  };
  /** The picture then clamps an integer to the range of its channels, so it must not wrap here. */
  const toComponent = (value: Val): Value => {
    const number = toNumber(flow, value);
    if (element.name === 'f32') return toReal(flow, number, 'f32');
    const [least, most] = element.name === 'i32' ? [-(2 ** 31), 2 ** 31 - 1] : [0, 2 ** 32 - 1];
    return flow.resize(exactOf(clamp(flow, toCount(flow, number), known(least), known(most))), 'i32', true);
  };
  const write = (_: Flow, ...args: Val[]): Val => {
    const given = args[dimensions];
    const components = categoryOf(given) === 'array' ? itemsOf(flow, given) : [given];
    if (components.length > 4) refuse(`a texel has at most 4 components, not ${components.length}`);
    const texel = newTexel();
    for (const [at, place] of componentsAt(texel).entries()) {
      flow.store(place, toComponent(components[at] ?? known(DEFAULT_COMPONENTS[at])));
    }
    flow.emit('picture', 'void', [handle, texel, ...placeOf(args.slice(0, dimensions))], {
      picture: 'write',
      name: element.name,
    });
    return UNDEFINED;
  };
  const refusing = (verb: string) => () => refuse(`${name} is an ${access}, so it cannot be ${verb}`);
  const methods: Members =
    access === 'input'
      ? {
          read: builtin('read', (_, ...place) => fetch('read', placeOf(place)), dimensions),
          sample: builtin('sample', sample, dimensions + 1),
          write: refusing('written'),
        }
      : { read: refusing('read'), sample: refusing('read'), write: builtin('write', write, dimensions + 1) };
  const sides = SIDES.slice(0, dimensions).map((key, axis) => [key, () => side(axis)]);
  const own = Object.entries(methods).map(([key, each]) => [
    key,
    typeof each === 'function' ? each : { ...each, id: flow.nextId() },
  ]);
  const picture = { ...namespace(name, Object.fromEntries([...sides, ...own])), id: flow.nextId() };
  pictures.set(picture, type);
  return picture;
}
