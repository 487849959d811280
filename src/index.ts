import { simulateWith } from './language/kernel.js';
import { simulate } from './simulation/simulate.js';

simulateWith(simulate);

export { type ErrorCode, OffloadError } from './core/error.js';
export { fromF16Bits, toF16Bits } from './core/half.js';
export { type ChannelOrder, type ChannelType, type PictureFormat, picture } from './core/pictures.js';
export { struct } from './core/structs.js';
export type { ArrayType, ElementType, ScalarType, StructType, ValueOf } from './core/types.js';
export { bool, f16, f32, f64, i8, i16, i32, i64, inout, input, output, u8, u16, u32, u64 } from './core/types.js';
export type { KernelArray, ReadonlyKernelArray } from './language/arrays/typing.js';
export {
  type FuncOptions,
  func,
  type Kernel,
  type KernelFunction,
  type KernelOptions,
  kernel,
} from './language/kernel.js';
export { resultTypeOf } from './language/result-type.js';
export type { KernelContext } from './language/typing.js';
export type { NdArray } from './npy/format.js';
export { readNpy, writeNpy } from './npy/index.js';
export type { DeviceInfo, KernelProperties, MemoryAdvice, MemoryKind } from './plugins/contract.js';
export type { AllocOptions } from './runtime/api/alloc.js';
export type { AnyKernel, LaunchArguments } from './runtime/api/arguments.js';
export type { ClampedArray, DeviceArray } from './runtime/api/array.js';
export type { Context, ContextOptions, QueueOptions } from './runtime/api/context.js';
export { createContext, type Device } from './runtime/api/device.js';
export { devices, platforms, selectDevice } from './runtime/api/discovery.js';
export type { QueueEvent } from './runtime/api/event.js';
export type { Graph, GraphNode, GraphRecorder, NodeOptions } from './runtime/api/graph.js';
export type { Picture, PictureOptions, PictureRegion } from './runtime/api/picture.js';
export type { Platform } from './runtime/api/platform.js';
export type { Program, ProgramKernel } from './runtime/api/program.js';
export type { Queue } from './runtime/api/queue.js';
export { startTrace, type Trace, type TraceEvent } from './runtime/api/trace.js';
export type { WrapOptions } from './runtime/api/wrap.js';
export type { WaitOptions } from './runtime/checks.js';
export { type LocalMemory, localMemory } from './runtime/launch/local-memory.js';
export type { CompileOptions, ProgramOptions } from './runtime/launch/open.js';
export type { Range } from './runtime/launch/range.js';
export { type Sampler, type SamplerOptions, sampler } from './runtime/launch/sampler.js';
export type { TraceTotal } from './runtime/schedule/recording.js';
