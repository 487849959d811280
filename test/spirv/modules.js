// Small modules for tests, written as assembly around a common preamble.
import { assemble } from './producers.js';

const CAPABILITIES = 'Addresses Kernel Linkage Int8 Int16 Int64 Float16 Float64 GenericPointer Groups';

const DECLARATIONS = `
  %void = OpTypeVoid
  %bool = OpTypeBool
  %char = OpTypeInt 8 0
  %short = OpTypeInt 16 0
  %int = OpTypeInt 32 0
  %long = OpTypeInt 64 0
  %half = OpTypeFloat 16
  %float = OpTypeFloat 32
  %int2 = OpTypeVector %int 2
  %pInt = OpTypePointer CrossWorkgroup %int
  %signature = OpTypeFunction %void %pInt
  %true = OpConstantTrue %bool
  %zero = OpConstant %int 0
  %one = OpConstant %int 1
  %two = OpConstant %int 2
  %real = OpConstant %float 1.5`;

/** A module with `kernel void test(global int *out)`. Semicolons part instructions, so that a case fits one line. */
export function kernelModule({
  capabilities = '',
  extensions = '',
  annotations = '',
  declarations = '',
  body = '',
  functions = '',
}) {
  const declared = `${CAPABILITIES} ${capabilities}`.trim().split(' ');
  const text = `${declared.map((name) => `OpCapability ${name}`).join('\n')}
    ${extensions}
    %std = OpExtInstImport "OpenCL.std"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %test "test"
    ${annotations}
    ${DECLARATIONS}
    ${declarations}
    ${functions}
    %test = OpFunction %void None %signature
    %out = OpFunctionParameter %pInt
    %entry = OpLabel
    ${body}
    OpReturn
    OpFunctionEnd`;
  return assemble(text.replaceAll(';', '\n'), '1.6');
}

/** Lines that are made from each number below `count`. */
export function repeat(count, line) {
  return Array.from({ length: count }, (_, index) => line(index)).join(';');
}

/** A function of the kernel's type. Its parameter is named as it is, with a `p` after. */
export function voidFunction(name, body = '') {
  const start = `%${name} = OpFunction %void None %signature; %${name}p = OpFunctionParameter %pInt; %${name}l = OpLabel`;
  return `${start}; ${body}; OpReturn; OpFunctionEnd`;
}
