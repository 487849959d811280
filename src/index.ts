export { type ErrorCode, OffloadError } from './core/error.js';
export { fromF16Bits, toF16Bits } from './core/half.js';
export type { ChannelOrder, ChannelType, PictureFormat } from './core/pictures.js';
export type { ArrayType, ElementType, ScalarType, StructType, ValueOf } from './core/types.js';
export {
  bool,
  f16,
  f32,
  f64,
  i8,
  i16,
  i32,
  i64,
  inout,
  input,
  output,
  struct,
  u8,
  u16,
  u32,
  u64,
} from './core/types.js';
export {
  type FuncOptions,
  func,
  type Kernel,
  type KernelFunction,
  type KernelOptions,
  kernel,
} from './language/kernel.js';
export type { KernelArray, KernelContext, ReadonlyKernelArray } from './language/typing.js';
export type { DeviceInfo, KernelProperties, MemoryAdvice, MemoryKind } from './plugins/contract.js';
export type { WaitOptions } from './runtime/checks.js';
export type { AllocOptions, Context, ContextOptions, QueueOptions } from './runtime/context.js';
export { createContext, type Device } from './runtime/device.js';
export { devices, platforms, selectDevice } from './runtime/discovery.js';
export type { Graph, GraphNode, GraphRecorder, NodeOptions } from './runtime/graph/graph.js';
export { type AnyKernel, type LaunchArguments, type LocalMemory, localMemory } from './runtime/launch/arguments.js';
export type { Range } from './runtime/launch/range.js';
export type { DeviceArray } from './runtime/memory/array.js';
export type { Picture, PictureOptions, PictureRegion } from './runtime/picture/picture.js';
export { type Sampler, type SamplerOptions, sampler } from './runtime/picture/sampler.js';
export type { Platform } from './runtime/platform.js';
export { startTrace, type Trace, type TraceEvent } from './runtime/profiler/profiler.js';
export type { TraceTotal } from './runtime/profiler/recording.js';
export type { ProgramOptions } from './runtime/program/open.js';
export type { Program, ProgramKernel } from './runtime/program/program.js';
export type { QueueEvent } from './runtime/queue/event.js';
export type { Queue } from './runtime/queue/queue.js';
