/** Programs such as hashcat include whole libraries for a few of their functions, and clang would optimise them all. */

const DEFINITION = /^define [^\n]*\{\n[\s\S]*?^\}\n/gm;
const NAME = /@(?:[-\w$.]+|"[^"]*")/g;

/** The text of an OpenCL module without the functions that neither a kernel nor a variable leads to. */
export function withoutUnusedFunctions(text: string): string {
  const nameOf = (definition: string) => definition.slice(0, definition.indexOf('\n')).match(NAME)![0];
  const definitions = new Map((text.match(DEFINITION) ?? []).map((each) => [nameOf(each), each]));
  const kernels = [...definitions].flatMap(([name, each]) => (/^define [^@]*spir_kernel/.test(each) ? name : []));
  const used = new Set([...kernels, ...(text.replace(DEFINITION, '').match(NAME) ?? [])]);
  for (const name of used) for (const other of definitions.get(name)?.match(NAME) ?? []) used.add(other);
  return text.replace(DEFINITION, (definition) => (used.has(nameOf(definition)) ? definition : ''));
}
