/** Kernel parameters from a zebin's `.ze_info`, for a binary that holds no SPIR-V. */
import { OffloadError } from '../../../core/error.js';
import type { KernelParameter } from '../../../core/parameters.js';
import { LIMITS } from '../../../spirv/limits.js';

/** An item of a list: its own keys, and the items of the lists within it. */
interface Item {
  values: Map<string, string>;
  lists: Map<string, Item[]>;
}

/** A placeholder that carries a module's symbols. */
const SYMBOL_TABLE_KERNEL = 'Intel_Symbol_Table_Void_Program';
const MAX_PARAMETERS = 2048;

const SCALARS: [pattern: RegExp, scalar: KernelParameter['scalar']][] = [
  [/^(u|unsigned )?(char|short|int|long)$|^bool$/, 'int'],
  [/^(half|float|double)$/, 'float'],
];

/** Reads the YAML that Intel's compiler writes: block lists of mappings, one key a line. */
function parse(text: string): Item {
  const newItem = (): Item => ({ values: new Map(), lists: new Map() });
  const root = newItem();
  const open = [{ indent: 0, item: root, latestKey: '' }];
  for (const [, lead, key, value] of text.matchAll(/^( *(?:- )?)(\w+): *'?(.*?)'?$/gm)) {
    const startsItem = lead.includes('-');
    while (open.at(-1)!.indent > lead.length - (startsItem ? 1 : 0)) open.pop();
    if (startsItem) {
      const { item: parent, latestKey } = open.at(-1)!;
      const item = newItem();
      parent.lists.get(latestKey)?.push(item);
      open.push({ indent: lead.length, item, latestKey: '' });
    }
    const current = open.at(-1)!;
    if (current.indent !== lead.length) continue;
    current.latestKey = key;
    if (value) current.item.values.set(key, value);
    else current.item.lists.set(key, []);
  }
  return root;
}

function damaged(problem: string): OffloadError {
  return new OffloadError('INVALID_IMAGE', `The zebin's .ze_info is damaged: ${problem}.`);
}

function listOf(item: Item | undefined, key: string): Item[] {
  return item?.lists.get(key) ?? [];
}

function numberOf(item: Item, key: string): number {
  return Number(item.values.get(key) ?? 0);
}

/** `pieces` are where the argument lies in the kernel's payload. `declaration` is its source type, if that was kept. */
function describe(pieces: Item[], declaration: Item | undefined): KernelParameter {
  const [type = '', declaredSize] = declaration?.values.get('type_name')?.split(';') ?? [];
  const spaces = [...pieces.map(({ values }) => values.get('addrspace')), declaration?.values.get('address_qualifier')];
  const handle = (['image', 'sampler'] as const).find((name) => spaces.includes(name));
  if (handle) return { kind: 'value', size: 8, alignment: 8, handle };
  if (spaces.includes('local') || spaces.includes('__local')) return { kind: 'local', size: 8, alignment: 8 };
  const isPointer = type.endsWith('*') || pieces.some(({ values }) => values.get('arg_type') === 'arg_bypointer');
  if (isPointer) return { kind: 'pointer', size: 8, alignment: 8 };

  const ends = pieces.map((piece) => numberOf(piece, 'source_offset') + numberOf(piece, 'size'));
  const size = Number(declaredSize) || ends.reduce((most, end) => Math.max(most, end), 0);
  if (!Number.isInteger(size) || size < 0 || size > LIMITS.argumentBytes.most) {
    throw damaged(`it gives a parameter ${size} bytes, and ${LIMITS.argumentBytes.most} is the most`);
  }
  // An argument that the kernel never reads leaves no trace, and the driver ignores its value.
  if (!size) return { kind: 'pointer', size: 8, alignment: 8, orValue: true };
  const scalar = SCALARS.find(([pattern]) => pattern.test(type))?.[1];
  return { kind: 'value', size, alignment: Math.min(size & -size, 8), ...(scalar && { scalar }) };
}

function parametersOf(kernel: Item, declarations: Item[]): KernelParameter[] {
  const pieces = listOf(kernel, 'payload_arguments').filter(({ values }) =>
    values.get('arg_type')?.startsWith('arg_by'),
  );
  const indexes = [
    ...pieces.map((piece) => numberOf(piece, 'arg_index')),
    ...declarations.map((item) => numberOf(item, 'index')),
  ];
  const length = indexes.reduce((most, index) => Math.max(most, index + 1), 0);
  if (!(length <= MAX_PARAMETERS)) {
    throw damaged(`it gives ${kernel.values.get('name')} ${length} parameters, and ${MAX_PARAMETERS} is the most`);
  }
  return Array.from({ length }, (_, index) => {
    const declaration = declarations.find((item) => numberOf(item, 'index') === index);
    return describe(
      pieces.filter((piece) => numberOf(piece, 'arg_index') === index),
      declaration,
    );
  });
}

export function readZeInfo(text: string): { name: string; parameters: KernelParameter[] }[] {
  const root = parse(text);
  return listOf(root, 'kernels').flatMap((kernel) => {
    const name = kernel.values.get('name');
    if (name === undefined || name === SYMBOL_TABLE_KERNEL) return [];
    const source = listOf(root, 'kernels_misc_info').find(({ values }) => values.get('name') === name);
    return { name, parameters: parametersOf(kernel, listOf(source, 'args_info')) };
  });
}
