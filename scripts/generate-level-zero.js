// Writes the Level Zero bindings from the real headers: node scripts/generate-level-zero.js [INCLUDE_FOLDER] [--check]
// It binds each function, struct, field and constant that the plugin's source names. To use another, name it and run this.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { toolsFolder } from '../test/support/tools.js';

const HEADERS = ['ze_api.h', 'zes_api.h', 'loader/ze_loader.h'];
const PLUGIN = fileURLToPath(new URL('../src/plugins/level-zero', import.meta.url));
const OUTPUT = join(PLUGIN, 'api/generated/bindings.ts');

const SCALARS = { uint8_t: 'u8', uint32_t: 'u32', int32_t: 'i32', int: 'i32', uint64_t: 'u64', size_t: 'u64' };
const SIZES = { char: 1, u8: 1, u32: 4, i32: 4, u64: 8, handle: 8, pointer: 8, string: 8 };

const alignUp = (value, alignment) => Math.ceil(value / alignment) * alignment;
const pairs = (text, pattern) => new Map(Array.from(text.matchAll(pattern), ([, name, value]) => [name, value]));

/** The headers are themselves generated, and regular enough for patterns to read. */
function readHeaders(folder) {
  const text = HEADERS.map((name) => readFileSync(join(folder, name), 'utf8')).join('\n');
  const code = text.replace(/\/\*[\s\S]*?\*\/|\/\/.*/g, '');
  const definitions = (kind) => {
    const matches = code.matchAll(new RegExp(`typedef ${kind} \\w+\\s*\\{([^}]*)\\}\\s*(\\w+);`, 'g'));
    return new Map(Array.from(matches, ([, body, name]) => [name, body]));
  };
  const enums = definitions('enum');
  // A struct that has several structure types takes its first by default.
  const stypes = Array.from(text.matchAll(/(\w+_STRUCTURE_TYPE_\w+) = \w+,\s*\/\/\/< ::(\w+)/g)).reverse();
  return {
    enums,
    structs: definitions('struct'),
    stypes: new Map(stypes.map(([, constant, struct]) => [struct, constant])),
    aliases: new Map(Array.from(code.matchAll(/typedef (\w+) (\w+);/g), ([, type, name]) => [name, type])),
    constants: new Map([...pairs(code, /#define (\w+) +(\d+|".*")\s*$/gm), ...[...enums.values()].flatMap(members)]),
    functions: pairs(code, /ze_result_t ZE_APICALL\s+(\w+)\(([^)]*)\);/g),
  };
}

function members(enumBody) {
  const matches = enumBody.matchAll(/(\w+)(?: = (ZE_BIT\(\d+\)|ZE_MAKE_VERSION\([^)]*\)|-?\w+))?/g);
  return Array.from(matches, ([, name, value], index) => [name, evaluate(value ?? String(index))]);
}

function evaluate(expression) {
  const [first, second] = expression.match(/\d+/g) ?? [];
  if (expression.startsWith('ZE_BIT')) return `0x${(2 ** first).toString(16)}`;
  if (expression.startsWith('ZE_MAKE_VERSION')) return `0x${(first * 0x10000 + Number(second)).toString(16)}`;
  return expression;
}

function declarations(list, separator) {
  const items = list.split(separator).filter((item) => item.trim());
  return items.map((item) => {
    const [, type, name, length] = item.trim().match(/^(.*?)\s*(\w+)(?:\[(\w+)\])?$/s);
    return { type, name, length };
  });
}

/** How the plugin passes a C type; undefined for a struct. */
function kindOf(type, api) {
  if (type === 'const char*') return 'string';
  if (type.endsWith('*')) return 'pointer';
  if (type.endsWith('_handle_t')) return 'handle';
  if (type === 'char') return 'char';
  if (api.enums.has(type)) return 'u32';
  return api.aliases.has(type) ? kindOf(api.aliases.get(type), api) : SCALARS[type];
}

/** The layout on every 64-bit system. A nested struct becomes an array of bytes. */
function layOut(struct, api) {
  const fields = [];
  let [end, widest] = [0, 1];
  for (const { type, name, length } of declarations(api.structs.get(struct), ';')) {
    const nested = kindOf(type, api) ? undefined : layOut(type, api);
    const kind = kindOf(type, api) ?? 'u8';
    const count = nested?.bytes ?? (length && Number(api.constants.get(length)));
    const alignment = nested?.alignment ?? SIZES[kind];
    const offset = alignUp(end, alignment);
    fields.push({ name, kind, offset, count });
    end = offset + SIZES[kind] * (count ?? 1);
    widest = Math.max(widest, alignment);
  }
  return { fields, bytes: alignUp(end, widest), alignment: widest };
}

/** `stype` and `pNext` are left out, since they lie at the same offsets in every struct that has them. */
function writeStruct(name, api, names) {
  const { fields, bytes } = layOut(name, api);
  const used = fields.filter(({ name }) => names.has(name) && name !== 'stype' && name !== 'pNext');
  const lines = used.map(
    ({ name, kind, offset, count }) =>
      `    ${name}: { offset: ${offset}, kind: '${kind}'${count ? `, count: ${count}` : ''} },\n`,
  );
  const constant = api.stypes.get(name);
  const stype = constant ? [`  stype: ${api.constants.get(constant)}, // ${constant}`] : [];
  return [
    `export const ${name} = {`,
    `  bytes: ${bytes},`,
    ...stype,
    lines.length > 0 ? `  fields: {\n${lines.join('')}  },` : '  fields: {},',
    '} as const;',
  ].join('\n');
}

function writeFunction(name, api) {
  const parameters = declarations(api.functions.get(name), ',').map(({ type, name }) => {
    const kind = type.endsWith('_uuid_t') ? 'uuid' : kindOf(type, api);
    if (!kind) throw new Error(`No way to pass ${name}, a ${type}, by value.`);
    return `['${name}', '${kind}']`;
  });
  return `  ${name}: [${parameters.join(', ')}],`;
}

/** For each file of the plugin, the words in its code. */
function namesByFile() {
  const files = readdirSync(PLUGIN, { recursive: true }).filter(
    (file) => file.endsWith('.ts') && !file.includes('generated'),
  );
  const code = files.map((file) => readFileSync(join(PLUGIN, file), 'utf8').replace(/\/\*[\s\S]*?\*\/|\/\/ .*/g, ''));
  return code.map((text) => new Set(text.match(/\w+/g)));
}

function generate(api) {
  const files = namesByFile();
  const namesIn = (sets) => new Set(sets.flatMap((words) => [...words]));
  const names = namesIn(files);
  // A description is filled in where it is named. The properties that a driver fills in may be read in any file.
  const fieldNames = (struct) =>
    struct.endsWith('_desc_t') ? namesIn(files.filter((words) => words.has(struct))) : names;
  const used = (table) => [...table.keys()].filter((name) => names.has(name));
  const results = members(api.enums.get('ze_result_t')).filter(([name]) => !name.endsWith('FORCE_UINT32'));
  const sections = [
    '// Written by scripts/generate-level-zero.js from the Level Zero headers (MIT licence, Intel Corporation). Do not edit.',
    used(api.constants)
      .map((name) => `export const ${name} = ${api.constants.get(name)};`)
      .join('\n'),
    ...used(api.structs).map((name) => writeStruct(name, api, fieldNames(name))),
    `export const FUNCTIONS = {\n${used(api.functions)
      .map((name) => writeFunction(name, api))
      .join('\n')}\n} as const;`,
    `export const RESULT_NAMES: Record<number, string> = {\n${results.map(([name, value]) => `  ${value}: '${name}',`).join('\n')}\n};`,
  ];
  return `${sections.join('\n\n')}\n`;
}

const args = process.argv.slice(2);
const folder = args.find((arg) => arg !== '--check') ?? join(toolsFolder, 'level-zero/stable/usr/include/level_zero');
const bindings = generate(readHeaders(folder));
if (!args.includes('--check')) writeFileSync(OUTPUT, bindings);
else if (bindings !== readFileSync(OUTPUT, 'utf8')) throw new Error(`${OUTPUT} is out of date: run this script again.`);
