/** Destructuring, and the places that can be assigned. */
import type { AnyNode, ArrayPattern, AssignmentProperty, MemberExpression, ObjectPattern, Property } from 'acorn';
import { orElse } from '../mixed.js';
import { getMember, itemsOf, keysOf, makeList, makeLiteral, setMember } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, describe, known, UNDEFINED, type Val } from '../values.js';
import type { Frame } from './frame.js';

export type Evaluate = (frame: Frame, node: AnyNode) => Val;

export function keyOf(frame: Frame, node: MemberExpression | Property | AssignmentProperty, evaluate: Evaluate): Val {
  const key = node.type === 'MemberExpression' ? node.property : node.key;
  return !node.computed && key.type === 'Identifier' ? known(key.name) : evaluate(frame, key);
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
            orElse(frame.flow, value, () => this.#evaluate(frame, pattern.right)),
          );
        case 'ArrayPattern':
          return this.#bindArray(pattern, value);
        case 'ObjectPattern':
          return this.#bindObject(pattern, value);
        case 'MemberExpression': {
          const object = this.#evaluate(frame, pattern.object);
          return setMember(frame.flow, object, keyOf(frame, pattern, this.#evaluate), value);
        }
        default:
          return refuse('this cannot be assigned');
      }
    });
  }

  /** Parameters take arguments as an array pattern takes elements. */
  bindEach(patterns: readonly AnyNode[], values: readonly Val[]): void {
    for (const [at, pattern] of patterns.entries()) {
      if (pattern.type === 'RestElement') this.bind(pattern.argument, makeList(this.#frame.flow, values.slice(at)));
      else this.bind(pattern, values[at] ?? UNDEFINED);
    }
  }

  #bindArray({ elements }: ArrayPattern, value: Val): void {
    const { flow } = this.#frame;
    if (categoryOf(value) !== 'array') refuse(`an array is needed here, not ${describe(value)}`);
    // Each element is read only when its turn comes, since assigning an earlier one may change it.
    for (const [at, element] of elements.entries()) {
      if (element?.type === 'RestElement') this.bind(element.argument, makeList(flow, itemsOf(flow, value).slice(at)));
      else if (element) this.bind(element, this.#memberOr(element, value, known(at)));
    }
  }

  #bindObject({ properties }: ObjectPattern, value: Val): void {
    const frame = this.#frame;
    const taken = new Set<unknown>();
    for (const property of properties) {
      if (property.type === 'RestElement') {
        const keys = keysOf(value).filter((key) => !taken.has(key));
        const entries = keys.map((key) => [key, getMember(frame.flow, value, known(key))] as const);
        this.bind(property.argument, makeLiteral(frame.flow, 'object', entries));
      } else {
        const key = keyOf(frame, property, this.#evaluate);
        if (key.kind === 'known') taken.add(String(key.value));
        this.bind(
          property.value,
          frame.at(property.key, () => this.#memberOr(property.value, value, key)),
        );
      }
    }
  }

  /** A member that a literal lacks is `undefined`, if the pattern has a default for it. */
  #memberOr(pattern: AnyNode, value: Val, key: Val): Val {
    const isMissing = 'cells' in value && key.kind === 'known' && !value.cells.has(String(key.value));
    return isMissing && pattern.type === 'AssignmentPattern' ? UNDEFINED : getMember(this.#frame.flow, value, key);
  }
}
