/**
 * A module may have its own `Math` or `isFinite`. Only the inspector can tell for sure, and loading it for every kernel
 * that names `Math` would slow all programs down. So it is asked only if the text of the user's file leaves a doubt.
 */
import { entryUrl, packageVersion } from '../../core/location.js';
import { isGlobal } from '../context/globals.js';
import { type CallSite, framesOf, pathOf, readIfPresent } from '../syntax/source.js';
import { textOf } from './functions.js';

const NEVER_DECLARED = ['NaN', 'Infinity'];

let ownRoot: string | false | undefined;

/** Inside an application's bundle, no file is ours alone. */
function isOwn(file: string): boolean {
  ownRoot ??= packageVersion() !== undefined && pathOf(entryUrl('').href);
  return ownRoot !== false && file.startsWith(ownRoot);
}

/** It errs only one way: a name in a list of arguments looks like one in a list of parameters. */
function mayDeclare(contents: string, name: string): boolean {
  const keywords = '(?:function[\\s*]+|(?:class|let|var|const|enum|namespace|import|as)\\s+)';
  return new RegExp(`\\b${keywords}${name}\\b|(?<![\\w$]|[^.]\\.)${name}\\s*[=,;:?)\\]}/]`).test(contents);
}

/** Whether a function that the user handed over at this site may mean something else by the name of a built-in. */
export function mayShadow(closure: object, site: CallSite): boolean {
  const text = textOf(closure);
  const words = new Set(text.match(/(?<![\w$]|[^.]\.)[\w$]+/g));
  const names = [...words].filter((word) => isGlobal(word) && !NEVER_DECLARED.includes(word));
  if (names.length === 0) return false;
  const frame = framesOf(site).find(({ file }) => !isOwn(file));
  const contents = frame ? readIfPresent(frame.file) : '';
  return contents !== '' && (!contents.includes(text) || names.some((name) => mayDeclare(contents, name)));
}
