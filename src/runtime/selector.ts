/** The grammar of `ONEAPI_DEVICE_SELECTOR`. */
import { invalid, show } from './checks.js';

const BACKENDS = ['*', 'level_zero', 'cuda', 'host'];
/** Back ends of SYCL that we lack. The variable is shared with it, so they are legal, and match nothing. */
const FOREIGN_BACKENDS = ['opencl', 'hip', 'native_cpu', 'offload'];
const DEVICE_TYPES = ['cpu', 'gpu', 'fpga'];
const MAX_DEPTH = 3;

/** One device specification, with the back end of its term. */
export interface Pattern {
  text: string;
  backend: string;
  type?: string;
  /** The indices of root, sub-device and compute slice. Empty for a type or a lone `*`, which match any root. */
  path: (number | '*')[];
}

export interface Selector {
  accepts: Pattern[];
  discards: Pattern[];
}

export interface Candidate {
  backend: string;
  type: string;
  path: readonly number[];
  /** It is presented as a root, as a sub-device is once the environment has selected it. */
  isRoot: boolean;
}

export const EVERY_ROOT: Selector = { accepts: [{ text: '*:*', backend: '*', path: [] }], discards: [] };

type Refuse = (reason: string) => Error;

function parsePattern(backend: string, spec: string, refuse: Refuse): Pattern {
  const text = `${backend}:${spec}`;
  if (spec === '*') return { text, backend, path: [] };
  if (DEVICE_TYPES.includes(spec)) return { text, backend, type: spec, path: [] };
  const parts = spec.split('.');
  if (parts.length > MAX_DEPTH) throw refuse(`${show(spec)} has more than ${MAX_DEPTH} parts`);
  const path = parts.map((part, index) => {
    if (part === '*') return part;
    if (!/^\d+$/.test(part)) throw refuse(`${show(spec)} is not *, ${DEVICE_TYPES.join(', ')} or a path such as 0.1`);
    if (parts[index - 1] === '*') throw refuse(`only * may follow * in ${show(spec)}`);
    return Number(part);
  });
  return { text, backend, path };
}

function parseTerm(term: string, refuse: Refuse): Pattern[] {
  const whole = DEVICE_TYPES.includes(term) ? `*:${term}` : term;
  const [backend, specs = '*', ...rest] = whole.split(':').map((part) => part.trim());
  if (rest.length > 0) throw refuse(`${show(term)} has a second colon; terms are parted by ;`);
  if (!BACKENDS.includes(backend) && !FOREIGN_BACKENDS.includes(backend)) {
    throw refuse(`${show(backend)} is not a back end; there are ${BACKENDS.join(', ')}`);
  }
  return specs.split(',').map((spec) => parsePattern(backend, spec.trim(), refuse));
}

/** `subject` names the text in an error. */
export function parseSelector(text: unknown, subject: string): Selector {
  const refuse: Refuse = (reason) => invalid(`${subject} ${show(text)} is not valid: ${reason}`);
  if (typeof text !== 'string') throw refuse("it must be a string, such as 'cuda:0'");
  const accepts: Pattern[][] = [];
  const discards: Pattern[][] = [];
  for (const rawTerm of text.toLowerCase().split(';')) {
    const term = rawTerm.trim();
    if (term.startsWith('!')) discards.push(parseTerm(term.slice(1), refuse));
    else if (discards.length > 0) throw refuse('terms that start with ! must come last');
    else accepts.push(parseTerm(term, refuse));
  }
  return { accepts: accepts.length > 0 ? accepts.flat() : EVERY_ROOT.accepts, discards: discards.flat() };
}

function names(pattern: Pattern, backend: string): boolean {
  return pattern.backend === '*' || pattern.backend === backend;
}

export function matches(pattern: Pattern, device: Candidate): boolean {
  const { type, path } = pattern;
  if (!names(pattern, device.backend)) return false;
  if (path.length === 0) return device.isRoot && (type === undefined || type === device.type);
  return path.length === device.path.length && path.every((part, at) => part === '*' || part === device.path[at]);
}

export function discards(selector: Selector, device: Candidate): boolean {
  return selector.discards.some((pattern) => matches(pattern, device));
}

export function selects(selector: Selector, device: Candidate): boolean {
  return selector.accepts.some((pattern) => matches(pattern, device)) && !discards(selector, device);
}

/** Whether a back end could give a match, so that the others' drivers need not be loaded. */
export function mayMatch(selector: Selector, backend: string, type: string): boolean {
  const covers = (pattern: Pattern) => names(pattern, backend) && (pattern.type ?? type) === type;
  const accepts = selector.accepts.filter(covers);
  const dropsRoots = selector.discards.some((pattern) => covers(pattern) && pattern.path.length === 0);
  return accepts.some((pattern) => !dropsRoots || pattern.path.length > 1);
}
