/** Makes again the values that a TypeScript kernel printed, from their descriptions and a record's words. */
import { attempt } from '../../core/attempt.js';
import type { Logged } from '../../core/signature.js';
import type { Values } from './printf.js';

const CONSTANTS = {
  number: Number,
  bigint: BigInt,
  string: String,
  boolean: (text: string) => text === 'true',
  null: () => null,
  undefined: () => undefined,
};

/** A device's array may be longer than any that JavaScript can make. */
const MOST_ITEMS = 2 ** 30;

function readScalar({ value: type, words = 1 }: Extract<Logged, { value: string }>, record: Values): unknown {
  if (type.startsWith('f')) return record.real();
  let value = 0n;
  for (let at = 0; at < words; at++) value |= BigInt.asUintN(64, record.integer()) << BigInt(64 * at);
  if (type === 'bool') return value !== 0n;
  const signed = BigInt.asIntN(64 * words, value);
  if (type === 'u64') return value;
  return type === 'i64' ? signed : Number(signed);
}

function readArray({ items, class: name }: Extract<Logged, { items: unknown }>, record: Values): unknown {
  const length = Math.min(Math.max(Number(record.integer()), 0), MOST_ITEMS);
  const shown = items.map((item) => readLogged(item, record)).slice(0, length);
  const Class = name && /^\w+Array$/.test(name) && (globalThis as Record<string, unknown>)[name];
  return Object.assign(typeof Class === 'function' ? Reflect.construct(Class, [length]) : new Array(length), shown);
}

export function readLogged(logged: Logged, record: Values): unknown {
  const readAll = (list: readonly Logged[]) => list.map((each) => readLogged(each, record));
  if ('constant' in logged) return CONSTANTS[logged.type](logged.constant);
  if ('value' in logged) return readScalar(logged, record);
  if ('items' in logged) return readArray(logged, record);
  if ('parts' in logged) {
    const { parts, format } = logged;
    const values = readAll(parts);
    if (!format) return values.map(String).join('');
    return attempt(() => (values[0] as number)[format](values[1] as number)) ?? String(values[0]);
  }
  if ('fields' in logged) {
    const fields = Object.fromEntries(logged.fields.map(([key, field]) => [key, readLogged(field, record)]));
    const { class: name } = logged;
    return name ? Object.setPrototypeOf(fields, { [name]: class {} }[name].prototype) : fields;
  }
  const picked = Number(record.integer());
  return readAll(logged.options)[picked];
}
