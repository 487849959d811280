// Follows each relative link of the README, the changelog and the manual, in the repository and in the packed package.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { posix } from 'node:path';
import { test } from 'node:test';
import { pages, root, textOf } from './pages.js';

const pack = ['pack', '--dry-run', '--ignore-scripts', '--json'];
const [{ files }] = JSON.parse(execFileSync('npm', pack, { cwd: root, encoding: 'utf8' }));
/** These are all files of the repository, so a link that resolves among them resolves there too. */
const packed = new Set(files.map(({ path }) => path));

const withoutSamples = (page) => textOf(page).replace(/^```[\s\S]*?^```$/gm, '');

/** The anchors that GitHub and npm give to a page's headings. A repeated heading gets a number. */
function anchorsOf(page) {
  const anchors = new Set();
  for (const [, heading] of withoutSamples(page).matchAll(/^#+ (.*)$/gm)) {
    const words = heading.replace(/\[(.*?)\]\(.*?\)/g, '$1').toLowerCase();
    const plain = words.replace(/[^\p{L}\p{N}_ -]/gu, '').replaceAll(' ', '-');
    let anchor = plain;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${plain}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function linksOf(page) {
  const prose = withoutSamples(page).replace(/`[^`]*`/g, '');
  return [...prose.matchAll(/\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: (\S+)/gm)]
    .map(([, inline, defined]) => inline ?? defined)
    .filter((target) => !URL.canParse(target))
    .map((target) => {
      const [path, anchor] = target.split('#');
      return { target, file: path ? posix.join(posix.dirname(page), path) : page, anchor };
    });
}

for (const page of pages) {
  test(`${page} is in the package, and so is all that it links to`, () => {
    assert.ok(packed.has(page));
    const resolves = ({ file, anchor }) => packed.has(file) && (anchor === undefined || anchorsOf(file).has(anchor));
    const broken = linksOf(page).filter((link) => !resolves(link));
    assert.deepEqual(
      broken.map(({ target }) => target),
      [],
    );
  });
}

test('links lead from the README to every page', () => {
  const reached = new Set(['README.md']);
  for (const page of reached) {
    for (const { file } of linksOf(page)) if (pages.includes(file)) reached.add(file);
  }
  assert.deepEqual(
    pages.filter((page) => !reached.has(page)),
    [],
  );
});
