// Runs a kernel's function as plain JavaScript, one work-item after another. This is what a kernel must agree with.
import * as offlane from 'offlane';

const { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 } = offlane;

/** Stands in for the package: a kernel or a func is only its options and its body. */
export const asJavaScript = {
  ...offlane,
  kernel: (options, body) => ({ ...options, body }),
  func: (options, body) => ({ ...options, body }),
};

function castTo(type) {
  const toNumber = (value) => Number(typeof value === 'bigint' ? BigInt.asIntN(32, value) : value);
  const convert = type === i64 || type === u64 ? BigInt : type === f32 || type === f64 ? Number : toNumber;
  return Object.assign((value) => type.arrayClass.of(convert(value))[0], { arrayClass: type.arrayClass });
}

const casts = [i8, u8, i16, u16, i32, u32, i64, u64, f32, f64].map((type) => [type.name, castTo(type)]);

function contextOf({ use = {} }, builtins) {
  const entries = Object.entries(use).map(([name, entry]) => {
    return [name, entry.body ? (...args) => entry.body(contextOf(entry, builtins), ...args) : entry];
  });
  return { ...builtins, ...Object.fromEntries(entries) };
}

/** Changes the arrays among `args`, as a launch does. */
export function runAsJavaScript(definition, count, args) {
  const structOf = (at) => (definition.args[at].element?.kind === 'struct' ? definition.args[at].element : undefined);
  const values = args.map((value, at) => structOf(at)?.unpack(value) ?? value);
  for (let x = 0; x < count; x++) {
    const builtins = {
      ...Object.fromEntries(casts),
      globalId: { x, y: 0, z: 0 },
      globalSize: { x: count, y: 1, z: 1 },
      array: (type, length) => new type.arrayClass(length),
      atomic: {
        add: (...operands) => Atomics.add(...operands),
        max: (array, at, value) => (array[at] = Math.max(array[at], value)),
      },
    };
    definition.body(contextOf(definition, builtins), ...values);
  }
  for (const [at, value] of args.entries()) if (structOf(at)) value.set(structOf(at).pack(values[at]));
}
