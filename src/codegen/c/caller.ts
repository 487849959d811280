/**
 * A Node-API addon that loads kernels and calls them. koffi would do, but it ends the whole process if its thread is
 * terminated while it loads or binds. Node-API is a stable binary interface, so the few declarations need no header.
 */
import { MEMORY_FUNCTIONS, MEMORY_TEXT, type NativeMemory, REACH_TEXT } from './caller-memory.js';
import { KERNEL_PARAMETERS } from './emit.js';

/** The addon's exports. */
export interface Caller extends NativeMemory {
  /** Gives a library's handle, or throws. It is closed with its thread at the latest. */
  open(path: string): bigint;
  find(library: bigint, symbol: string): bigint;
  close(library: bigint): void;
  /** `control` starts with the thread's `running` word, and a count of polls follows. Gives a `Status`. */
  call(
    entry: bigint,
    memory: Uint8Array,
    control: Int32Array,
    frame: number,
    limit: number,
    windows: BigUint64Array,
  ): number;
}

const DECLARATIONS = `
typedef struct Opaque *Env, *Value, *Info;
typedef Value Callback(Env, Info);
typedef __SIZE_TYPE__ Size;
int napi_add_env_cleanup_hook(Env, void (*)(void *), void *);
int napi_create_bigint_uint64(Env, u64, Value *);
int napi_create_function(Env, const char *, Size, Callback *, void *, Value *);
int napi_create_int32(Env, i32, Value *);
int napi_get_cb_info(Env, Info, Size *, Value *, Value *, void **);
int napi_get_typedarray_info(Env, Value, int *, Size *, void **, Value *, Size *);
int napi_get_value_bigint_uint64(Env, Value, u64 *, _Bool *);
int napi_get_value_string_utf8(Env, Value, char *, Size, Size *);
int napi_get_value_uint32(Env, Value, u32 *);
int napi_remove_env_cleanup_hook(Env, void (*)(void *), void *);
int napi_set_named_property(Env, Value, const char *, Value);
int napi_strict_equals(Env, Value, Value, _Bool *);
int napi_throw_error(Env, const char *, const char *);
void *dlopen(const char *, int), *dlsym(void *, const char *);
int dlclose(void *);
char *dlerror(void);
#define RTLD_NOW 2
#define ARGUMENTS(n) Value args[n]; Size count = n; if (napi_get_cb_info(env, info, &count, args, 0, 0)) return 0

static void *pointer_of(Env env, Value value) {
  u64 bits = 0;
  _Bool lossless;
  napi_get_value_bigint_uint64(env, value, &bits, &lossless);
  return (void *)(Size)bits;
}
`;

const LOADING = `
static Value found(Env env, void *pointer) {
  Value value = 0;
  if (pointer) napi_create_bigint_uint64(env, (Size)pointer, &value);
  else napi_throw_error(env, 0, dlerror());
  return value;
}

static void unload(void *library) { dlclose(library); }

static Value open_library(Env env, Info info) {
  ARGUMENTS(1);
  char path[4096];
  if (napi_get_value_string_utf8(env, args[0], path, sizeof path, 0)) return 0;
  void *library = dlopen(path, RTLD_NOW);
  if (library) napi_add_env_cleanup_hook(env, unload, library);
  return found(env, library);
}

static Value find_symbol(Env env, Info info) {
  ARGUMENTS(2);
  char symbol[64];
  if (napi_get_value_string_utf8(env, args[1], symbol, sizeof symbol, 0)) return 0;
  return found(env, dlsym(pointer_of(env, args[0]), symbol));
}

static Value close_library(Env env, Info info) {
  ARGUMENTS(1);
  void *library = pointer_of(env, args[0]);
  napi_remove_env_cleanup_hook(env, unload, library);
  unload(library);
  return 0;
}
`;

/** Whatever could run JavaScript fails on a thread that is being terminated, which is how a kernel learns of that. */
const CALLING = `
static __thread Env current_env;
static __thread Value any_value;

static int is_terminating(void) {
  _Bool equal;
  return napi_strict_equals(current_env, any_value, any_value, &equal);
}

static Value call_kernel(Env env, Info info) {
  ARGUMENTS(6);
  int (*run)(${KERNEL_PARAMETERS}) = pointer_of(env, args[0]);
  u8 *memory;
  i32 *control;
  u32 frame, limit;
  Call call;
  if (!run
    || napi_get_typedarray_info(env, args[1], 0, 0, (void **)&memory, 0, 0)
    || napi_get_typedarray_info(env, args[2], 0, 0, (void **)&control, 0, 0)
    || napi_get_value_uint32(env, args[3], &frame)
    || napi_get_value_uint32(env, args[4], &limit)
    || napi_get_typedarray_info(env, args[5], 0, 0, (void **)&call.table, 0, 0)) return 0;
  begin_call(&call, memory, is_terminating);
  current_env = env;
  any_value = args[3];
  Value status = 0;
  napi_create_int32(env, run(memory, frame, limit, control, (u32 *)control + 1, &call.host), &status);
  return status;
}
`;

const EXPORTS = `
static void offer(Env env, Value exports, const char *name, Callback *callback) {
  Value function;
  if (!napi_create_function(env, 0, 0, callback, 0, &function)) napi_set_named_property(env, exports, name, function);
}

Value napi_register_module_v1(Env env, Value exports) {
  offer(env, exports, "open", open_library);
  offer(env, exports, "find", find_symbol);
  offer(env, exports, "close", close_library);
  offer(env, exports, "call", call_kernel);
${MEMORY_FUNCTIONS.map((name) => `  offer(env, exports, "${name}", memory_${name});`).join('\n')}
  return exports;
}
`;

/** It follows a prelude. */
export const CALLER_TEXT = DECLARATIONS + LOADING + MEMORY_TEXT + REACH_TEXT + CALLING + EXPORTS;
