import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import * as bindings from '../../dist/plugins/level-zero/api/generated/bindings.js';
import { findTool, needs, toolsFolder } from '../support/tools.js';
import { inTemporaryFolder } from './support.js';

const { FUNCTIONS, RESULT_NAMES, ...declarations } = bindings;
const headersOf = (release) => join(toolsFolder, 'level-zero', release, 'usr/include/level_zero');
const missing = (release) => !existsSync(headersOf(release)) && `needs the ${release} Level Zero headers`;

const PRELUDE = `
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <ze_api.h>
#include <zes_api.h>
#include <loader/ze_loader.h>

enum Kind { u8, u32, i32, u64, handle, pointer, string, uuid, character };

template <Kind kind, class T> constexpr bool is =
    kind == handle || kind == pointer ? std::is_pointer_v<T> && sizeof(T) == 8
    : kind == string ? std::is_same_v<T, const char *>
    : kind == uuid ? std::is_same_v<T, zes_uuid_t>
    : (std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) == (kind == u64 ? 8 : kind == u32 || kind == i32 ? 4 : 1);

template <class T, class = void> constexpr bool has_stype = false;
template <class T> constexpr bool has_stype<T, std::void_t<decltype(T::stype)>> = true;

template <Kind... kinds, class... T> constexpr bool takes(ze_result_t (*)(T...)) { return (is<kinds, T> && ...); }
`;

/** Each structure type is named after its struct, but for these. */
const STRUCTURE_TYPES = {};

/** The plugin assumes these of every struct that has a structure type. */
const HEADER_FIELDS = { stype: { offset: 0, kind: 'u32' }, pNext: { offset: 8, kind: 'pointer' } };

function structClaims(name, { bytes, stype, fields }) {
  const hasType = stype !== undefined;
  const claims = [`sizeof(${name}) == ${bytes}`, `has_stype<${name}> == ${hasType}`];
  const structureType = name.toUpperCase().replace(/^(\w+?)_(\w+)_T$/, '$1_STRUCTURE_TYPE_$2');
  if (hasType) claims.push(`${STRUCTURE_TYPES[name] ?? structureType} == ${stype}`);
  for (const [field, { offset, kind, count }] of Object.entries({ ...(hasType && HEADER_FIELDS), ...fields })) {
    const member = `${name}::${field}`;
    claims.push(`offsetof(${name}, ${field}) == ${offset}`);
    claims.push(
      count ? `sizeof(${member}) == ${count * (kind === 'u32' ? 4 : 1)}` : `is<${kind}, decltype(${member})>`,
    );
  }
  return claims;
}

function claimsOf([name, value]) {
  if (typeof value === 'object') return structClaims(name, value);
  return typeof value === 'string' ? `std::string_view(${name}) == "${value}"` : `${name} == ${value}`;
}

const claims = [
  ...Object.entries(declarations).flatMap(claimsOf),
  ...Object.entries(RESULT_NAMES).map(([value, name]) => `${name} == ${value}`),
  ...Object.entries(FUNCTIONS).map(([name, parameters]) => `takes<${parameters.map(([, kind]) => kind)}>(${name})`),
];

function compile(release, asserted) {
  return inTemporaryFolder((folder) => {
    const source = join(folder, 'claims.cpp');
    writeFileSync(source, PRELUDE + asserted.map((claim) => `static_assert(${claim});\n`).join(''));
    const flags = ['-std=c++17', '-fsyntax-only', '-w', `-I${headersOf(release)}`];
    execFileSync(findTool('g++'), [...flags, source], { stdio: 'pipe' });
  });
}

for (const release of ['stable', 'current']) {
  const skip = missing(release) || needs('g++').skip;
  test(
    `each size, offset, constant and prototype is as the ${release} headers have it (llvm-project #196587)`,
    { skip },
    () => compile(release, claims),
  );
}

test('the comparison notices a wrong offset, type or prototype', {
  skip: missing('stable') || needs('g++').skip,
}, async () => {
  const wrong = [
    'offsetof(ze_module_desc_t, inputSize) == 20',
    'is<u32, decltype(ze_module_desc_t::inputSize)>',
    'takes<handle, u32>(zeEventHostSynchronize)',
  ];
  await assert.rejects(
    compile('stable', wrong),
    ({ stderr }) => String(stderr).match(/assertion failed/g).length === 3,
  );
});

test('the bindings are what the generator writes', { skip: missing('stable') }, () => {
  const generator = fileURLToPath(new URL('../../scripts/generate-level-zero.js', import.meta.url));
  execFileSync(process.execPath, [generator, '--check'], { stdio: 'pipe' });
});
