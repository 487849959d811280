// Writes kernels that call the device library as icpx's do, so that any of its functions can be tested without a compiler.
import { encodeInstruction, encodeModule, spirvVersion } from '../../../dist/spirv/encode.js';
import { BuiltIn, Capability, Decoration, LinkageType, Op, StorageClass } from '../../../dist/spirv/generated/enums.js';

const { CrossWorkgroup, Generic, Input } = StorageClass;

/** By letter. `h` is the bits of a half, and a capital is a complex number. */
const SCALARS = {
  s: [Op.TypeInt, 16, Uint16Array],
  i: [Op.TypeInt, 32, Int32Array],
  l: [Op.TypeInt, 64, BigInt64Array],
  h: [Op.TypeFloat, 16, Uint16Array],
  f: [Op.TypeFloat, 32, Float32Array],
  d: [Op.TypeFloat, 64, Float64Array],
};

const isComplex = (letter) => letter !== letter.toLowerCase();

/** A signature such as `fi:f` has a letter for each parameter and for the result. `&` passes the next by pointer. */
const parse = (signature) => signature.split(':').map((part) => part.match(/&?\w/g) ?? []);

/** For each symbol, a kernel `call_SYMBOL` with an array for each parameter and one for the result. */
export function callersOf(signatures) {
  const [entryPoints, names, annotations, types, imports, kernels] = Array.from({ length: 6 }, () => []);
  let bound = 1;
  const add = (list, opcode, type, ...operands) => {
    list.push(encodeInstruction(opcode, type, bound, ...operands));
    return bound++;
  };
  const put = (list, ...instruction) => list.push(encodeInstruction(...instruction));
  const declared = new Map();
  const type = (opcode, ...operands) => {
    const key = [opcode, operands].join();
    return declared.get(key) ?? declared.set(key, add(types, opcode, [], ...operands)).get(key);
  };
  const typeOf = (letter) => {
    const [opcode, bits] = SCALARS[letter.at(-1).toLowerCase()];
    const scalar = opcode === Op.TypeInt ? type(opcode, bits, 0) : type(opcode, bits);
    return isComplex(letter) ? type(Op.TypeStruct, scalar, scalar) : scalar;
  };
  const link = (id, symbol) =>
    put(annotations, Op.Decorate, id, Decoration.LinkageAttributes, symbol, LinkageType.Import);
  const byPointer = (letter) => isComplex(letter) || letter.startsWith('&');
  const passed = (letter) => (byPointer(letter) ? type(Op.TypePointer, Generic, typeOf(letter)) : typeOf(letter));
  const array = (letter) => type(Op.TypePointer, CrossWorkgroup, typeOf(letter));
  const [nothing, ids] = [type(Op.TypeVoid), type(Op.TypeVector, typeOf('l'), 3)];
  const globalId = add(types, Op.Variable, type(Op.TypePointer, Input, ids), Input);
  put(annotations, Op.Decorate, globalId, Decoration.BuiltIn, BuiltIn.GlobalInvocationId);
  link(globalId, '__spirv_BuiltInGlobalInvocationId');

  for (const [symbol, signature] of Object.entries(signatures)) {
    const [inputs, [output]] = parse(signature);
    const letters = byPointer(output) ? [output, ...inputs] : inputs;
    const result = byPointer(output) ? nothing : typeOf(output);
    const callee = add(imports, Op.Function, result, 0, type(Op.TypeFunction, result, ...letters.map(passed)));
    for (const letter of letters) add(imports, Op.FunctionParameter, passed(letter));
    put(imports, Op.FunctionEnd);
    link(callee, symbol);

    const all = [...inputs, output];
    const kernel = add(kernels, Op.Function, nothing, 0, type(Op.TypeFunction, nothing, ...all.map(array)));
    put(entryPoints, Op.EntryPoint, 6, kernel, `call_${symbol}`, globalId);
    put(names, Op.Name, kernel, `call_${symbol}`);
    const arrays = all.map((letter) => add(kernels, Op.FunctionParameter, array(letter)));
    add(kernels, Op.Label, []);
    const index = add(kernels, Op.CompositeExtract, typeOf('l'), add(kernels, Op.Load, ids, globalId), 0);
    const places = all.map((letter, at) => add(kernels, Op.InBoundsPtrAccessChain, array(letter), arrays[at], index));
    const args = letters.map((letter, at) => {
      const place = places.at(byPointer(output) ? at - 1 : at);
      return add(kernels, byPointer(letter) ? Op.PtrCastToGeneric : Op.Load, passed(letter), place);
    });
    const value = add(kernels, Op.FunctionCall, result, callee, args);
    if (!byPointer(output)) put(kernels, Op.Store, places.at(-1), value);
    put(kernels, Op.Return);
    put(kernels, Op.FunctionEnd);
  }
  const needs = 'Addresses Linkage Kernel GenericPointer Int64 Int16 Float16 Float64'.split(' ');
  const head = [
    ...needs.map((name) => encodeInstruction(Op.Capability, Capability[name])),
    encodeInstruction(Op.MemoryModel, 2, 2),
  ];
  const instructions = [head, entryPoints, names, annotations, types, imports, kernels].flat();
  return encodeModule({ version: spirvVersion(1, 2), generator: 0, bound }, instructions);
}

/** Gives `call(symbol, rows)`. Each row has the arguments of one call, with a complex number as two. */
export async function loadCallers(device, signatures) {
  const program = await device.loadProgram(callersOf(signatures));
  return async (symbol, rows) => {
    const letters = parse(signatures[symbol]).flat();
    const rest = rows.map((row) => [...row]);
    const arrays = letters.map((letter, at) => {
      const [width, Class] = [isComplex(letter) ? 2 : 1, SCALARS[letter.at(-1).toLowerCase()][2]];
      return at < letters.length - 1
        ? Class.from(rest.flatMap((row) => row.splice(0, width)))
        : new Class(width * rows.length);
    });
    await device.run(program.kernel(`call_${symbol}`), rows.length, arrays);
    const results = arrays.at(-1);
    return rows.map((_, at) => (isComplex(letters.at(-1)) ? [results[2 * at], results[2 * at + 1]] : results[at]));
  };
}
