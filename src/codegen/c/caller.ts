/**
 * A Node-API addon through which the pool's threads call kernels. koffi would do, but it ends the whole process if its
 * thread is terminated while it loads. Node-API is a stable binary interface, so the few declarations need no header.
 */
import { KERNEL_PARAMETERS } from './emit.js';

/** The addon's one export. `control` starts with the thread's `running` word, and a count of polls follows. */
export type Call = (entry: bigint, memory: Uint8Array, control: Int32Array, frame: number, limit: number) => number;

/** It follows a prelude. */
export const CALLER_TEXT = `
typedef struct Opaque *Env, *Value, *Info;
typedef __SIZE_TYPE__ Size;
int napi_create_function(Env, const char *, Size, Value (*)(Env, Info), void *, Value *);
int napi_create_int32(Env, i32, Value *);
int napi_get_cb_info(Env, Info, Size *, Value *, Value *, void **);
int napi_get_typedarray_info(Env, Value, int *, Size *, void **, Value *, Size *);
int napi_get_value_bigint_uint64(Env, Value, u64 *, _Bool *);
int napi_get_value_uint32(Env, Value, u32 *);
int napi_strict_equals(Env, Value, Value, _Bool *);

static __thread Env current_env;
static __thread Value any_value;

/* Whatever could run JavaScript fails on a thread that is being terminated. */
static int is_terminating(void) {
  _Bool equal;
  return napi_strict_equals(current_env, any_value, any_value, &equal);
}

static Value call(Env env, Info info) {
  Value args[5], status = 0;
  Size count = 5;
  u64 entry;
  _Bool lossless;
  u8 *memory;
  i32 *control;
  u32 frame, limit;
  if (napi_get_cb_info(env, info, &count, args, 0, 0)
    || napi_get_value_bigint_uint64(env, args[0], &entry, &lossless)
    || napi_get_typedarray_info(env, args[1], 0, 0, (void **)&memory, 0, 0)
    || napi_get_typedarray_info(env, args[2], 0, 0, (void **)&control, 0, 0)
    || napi_get_value_uint32(env, args[3], &frame)
    || napi_get_value_uint32(env, args[4], &limit)) return 0;
  current_env = env;
  any_value = args[3];
  int (*run)(${KERNEL_PARAMETERS}) = (void *)(Size)entry;
  napi_create_int32(env, run(memory, frame, limit, control, (u32 *)control + 1, is_terminating), &status);
  return status;
}

Value napi_register_module_v1(Env env, Value exports) {
  napi_create_function(env, "call", 4, call, 0, &exports);
  return exports;
}
`;
