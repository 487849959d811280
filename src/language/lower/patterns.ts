/** Destructuring, and the places that can be assigned. */

import type {
  AnyNode,
  ArrayPattern,
  AssignmentProperty,
  MemberExpression,
  MethodDefinition,
  ObjectPattern,
  Property,
  PropertyDefinition,
} from 'acorn';
import { orDefault } from '../choices.js';
import { makeList, makeLiteral, readCell } from '../literals.js';
import { getMember, getMemberIfAny, itemsOf, keysOf, setMember } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { type Cell, categoryOf, describe, known, UNDEFINED, type Val } from '../values.js';
import type { Frame } from './frame.js';

const MISSING: Val = { ...UNDEFINED, cause: 'this is undefined, because a call has too few arguments' };

export type Evaluate = (frame: Frame, node: AnyNode) => Val;

type Keyed = MemberExpression | Property | AssignmentProperty | MethodDefinition | PropertyDefinition;

export function keyOf(frame: Frame, node: Keyed, evaluate: Evaluate): Val {
  const key = node.type === 'MemberExpression' ? node.property : node.key;
  if (key.type !== 'PrivateIdentifier')
    return !node.computed && key.type === 'Identifier' ? known(key.name) : evaluate(frame, key);
  const found = frame.innermost(({ privateKeys }) => privateKeys?.get(`#${key.name}`));
  return known(
    found ?? refuse(`\`#${key.name}\` can only be followed in a method that is called on its class or on an instance`),
  );
}

export function nameOf(frame: Frame, node: Keyed, evaluate: Evaluate): string {
  const key = keyOf(frame, node, evaluate);
  return key.kind === 'known' ? String(key.value) : refuse('the name of a property must be a constant');
}

export function objectAndKey(frame: Frame, node: MemberExpression, evaluate: Evaluate): [object: Val, key: Val] {
  const object = frame.flow.hold(evaluate(frame, node.object));
  const key = keyOf(frame, node, evaluate);
  return [frame.flow.release(object), key];
}

/** Gives the parts of `value` to a pattern, by declaration or by assignment. */
export class Binder {
  readonly #frame: Frame;
  readonly #evaluate: Evaluate;
  readonly #mode: 'initialise' | 'assign';

  constructor(frame: Frame, evaluate: Evaluate, mode: 'initialise' | 'assign') {
    this.#frame = frame;
    this.#evaluate = evaluate;
    this.#mode = mode;
  }

  bind(pattern: AnyNode, value: Val): void {
    const frame = this.#frame;
    frame.at(pattern, () => {
      switch (pattern.type) {
        case 'Identifier':
          return frame[this.#mode](pattern, value);
        case 'AssignmentPattern':
          return this.bind(
            pattern.left,
            orDefault(frame.flow, value, () => this.#evaluate(frame, pattern.right)),
          );
        case 'ArrayPattern':
          return this.#holding(value, (held) => this.#bindArray(pattern, held));
        case 'ObjectPattern':
          return this.#holding(value, (held) => this.#bindObject(pattern, held));
        case 'MemberExpression':
          return this.#holding(value, (held) => {
            setMember(frame.flow, ...objectAndKey(frame, pattern, this.#evaluate), readCell(frame.flow, held));
          });
        default:
          return refuse('this cannot be assigned');
      }
    });
  }

  /** Parameters take arguments as an array pattern takes elements. */
  bindEach(patterns: readonly AnyNode[], values: readonly Val[]): void {
    const { flow } = this.#frame;
    const waiting = values.map((value) => flow.hold(value));
    for (const pattern of patterns) {
      if (pattern.type === 'RestElement')
        this.bind(pattern.argument, makeList(flow, flow.releaseAll(waiting.splice(0))));
      else this.bind(pattern, waiting.length > 0 ? flow.release(waiting.shift()!) : MISSING);
    }
    flow.releaseAll(waiting);
  }

  #holding(value: Val, work: (held: Cell) => void): void {
    const held = this.#frame.flow.hold(value);
    work(held);
    this.#frame.flow.release(held);
  }

  #bindArray({ elements }: ArrayPattern, held: Cell): void {
    const { flow } = this.#frame;
    const array = readCell(flow, held);
    if (categoryOf(array) !== 'array') refuse(`an array is needed here, not ${describe(array)}`);
    // Each element is read only when its turn comes, since assigning an earlier one may change it.
    for (const [at, element] of elements.entries()) {
      if (element?.type === 'RestElement') this.bind(element.argument, makeList(flow, itemsOf(flow, array).slice(at)));
      else if (element) this.bind(element, this.#memberOr(element, array, known(at)));
    }
  }

  #bindObject({ properties }: ObjectPattern, held: Cell): void {
    const frame = this.#frame;
    const { flow } = frame;
    const taken = new Set<unknown>();
    for (const property of properties) {
      if (property.type === 'RestElement') {
        const object = readCell(flow, held);
        const keys = keysOf(object).filter((key) => !taken.has(key));
        const entries = keys.map((key) => [key, getMember(flow, object, known(key))] as const);
        this.bind(property.argument, makeLiteral(flow, 'object', entries));
      } else {
        const key = keyOf(frame, property, this.#evaluate);
        if (key.kind === 'known') taken.add(String(key.value));
        this.bind(
          property.value,
          frame.at(property.key, () => this.#memberOr(property.value, readCell(flow, held), key)),
        );
      }
    }
  }

  /** An element that an array lacks is `undefined`, if the pattern has a default for it. */
  #memberOr(pattern: AnyNode, value: Val, key: Val): Val {
    return (pattern.type === 'AssignmentPattern' ? getMemberIfAny : getMember)(this.#frame.flow, value, key);
  }
}
