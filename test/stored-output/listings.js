// Text for the forms of code that have none of their own.
import { mock } from 'node:test';
import { Assembler } from '../../dist/codegen/wasm/binary.js';
import { Op } from '../../dist/spirv/generated/enums.js';
import { opcodeName } from '../../dist/spirv/names.js';
import { leadingString, readBinary } from '../../dist/spirv/read.js';

/** Scalars are named `s1`, `s2` and so on, vectors `v1`, and labels and loops `L1`. A vector literal is in brackets. */
export function listLanes({ frame, body }) {
  const names = new Map([[frame, 'frame']]);
  const name = (thing) => {
    if (thing.kind === 'literal') {
      return thing.vector ? `<${thing.value}${thing.step ? ` step ${thing.step}` : ''}>` : `${thing.value}`;
    }
    const letter = thing.kind !== 'variable' ? 'L' : thing.vector ? 'v' : 's';
    if (!names.has(thing)) names.set(thing, letter + names.size);
    return names.get(thing);
  };
  const list = (things) => things.map(name).join(', ');
  const place = ({ address, offset, stride, bytes, mask, table }, { vector }) => {
    const parts = [`[${name(address)} + ${offset}]`, `${bytes} bytes`];
    if (vector && !address.vector && !table) parts.push(`stride ${stride}`);
    if (table) parts.push(`at ${name(table.indices)} in a table of ${table.bytes}`);
    if (mask) parts.push(`mask ${name(mask)}`);
    return parts.join(', ');
  };
  const assign = ({ target }, text) => `${name(target)}: ${target.element} = ${text}`;
  const nested = (statements) => statements.flatMap(linesOf).map((line) => `  ${line}`);
  const kinds = {
    compute: (it) => assign(it, `${it.name ?? it.op} ${list(it.operands)}`),
    load: (it) => assign(it, `load ${place(it, it.target)}`),
    store: (it) => `store ${name(it.value)}, ${place(it, it.value)}`,
    atomic: (it) => assign(it, `atomic ${it.op} ${list([it.address, ...it.operands])}`),
    call: (it) => assign(it, `call ${it.callee}`),
    if: ({ conditions, whenAll, otherwise }) => {
      return [
        `if ${list(conditions)}`,
        ...nested(whenAll),
        ...(otherwise.length ? ['else', ...nested(otherwise)] : []),
      ];
    },
    loop: (it) => [`loop ${name(it)}`, ...nested(it.body)],
    label: (it) => `${name(it)}:`,
    goto: (it) => `goto ${name(it.target)}`,
    return: (it) => `return ${name(it.value)}`,
  };
  const linesOf = (statement) => kinds[statement.kind]?.(statement) ?? statement.kind;
  return ['function', ...nested(body)].join('\n');
}

/** Each instruction of a module's one function, by its name and its bytes. The engine must accept the module. */
export function listWasm(emit) {
  const { op } = Assembler.prototype;
  const starts = [];
  const spy = mock.method(Assembler.prototype, 'op', function (name, ...immediates) {
    starts.push({ name, bytes: this.bytes, at: this.bytes.length });
    return op.call(this, name, ...immediates);
  });
  try {
    new WebAssembly.Module(emit());
  } finally {
    spy.mock.restore();
  }
  const lines = starts.map(({ name, bytes, at }, index) => {
    return `${name} ${Buffer.from(bytes.slice(at, starts[index + 1]?.at)).toString('hex')}`;
  });
  return lines.join('\n');
}

const STRING_STARTS = { [Op.String]: 0, [Op.ExtInstImport]: 0, [Op.Name]: 1 };

export function listSpirv(bytes) {
  const lines = readBinary(bytes).instructions.map(({ opcode, type, result, operands }) => {
    const start = STRING_STARTS[opcode];
    const words = start === undefined ? operands : [...operands.slice(0, start), leadingString(operands.slice(start))];
    return [result && `%${result} =`, opcodeName(opcode), type && `%${type}`].filter(Boolean).concat(words).join(' ');
  });
  return lines.join('\n');
}
