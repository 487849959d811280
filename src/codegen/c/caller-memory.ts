/** The caller's part in the host's memory: what JavaScript cannot do with it, and the search for a window. */
import { FAR_START, MARGIN_BYTES } from '../lanes/frame.js';

/** Addresses are the process's own. */
export interface NativeMemory {
  addressOf(view: Uint8Array): number;
  /** A new buffer over these bytes, which does not own them. */
  view(address: number, bytes: number): ArrayBuffer;
  /** `madvise`, which gives 0 if it took the advice. */
  advise(address: number, bytes: number, advice: number): number;
  /** Gives zeros that take no memory until they are touched, and last as long as the thread; or else 0. */
  reserve(bytes: number): number;
  copy(to: number, from: number, bytes: number): void;
  fill(to: number, byte: number, bytes: number): void;
}

export const MEMORY_FUNCTIONS = ['addressOf', 'view', 'advise', 'reserve', 'copy', 'fill'] as const;

export const MEMORY_TEXT = `
int napi_create_double(Env, double, Value *);
int napi_create_external_arraybuffer(Env, void *, Size, void *, void *, Value *);
int napi_get_value_int64(Env, Value, i64 *);
void *mmap(void *, Size, int, int, int, i64), *malloc(Size), free(void *);
int munmap(void *, Size), madvise(void *, Size, int);
#ifdef __linux__
#define PRIVATE_ZEROS 0x4022
#else
#define PRIVATE_ZEROS 0x1042
#endif
#define READ_WRITE 3
#define NUMBERS(n) ARGUMENTS(n); i64 is[n]; for (int at = 0; at < n; at++) if (napi_get_value_int64(env, args[at], is + at)) return 0

static Value number_of(Env env, double number) {
  Value value = 0;
  napi_create_double(env, number, &value);
  return value;
}

static Value memory_addressOf(Env env, Info info) {
  ARGUMENTS(1);
  void *data;
  return napi_get_typedarray_info(env, args[0], 0, 0, &data, 0, 0) ? 0 : number_of(env, (Size)data);
}

static Value memory_view(Env env, Info info) {
  NUMBERS(2);
  Value buffer = 0;
  if (napi_create_external_arraybuffer(env, (void *)is[0], is[1], 0, 0, &buffer)) napi_throw_error(env, 0, "no external buffer");
  return buffer;
}

static Value memory_advise(Env env, Info info) {
  NUMBERS(3);
  return number_of(env, madvise((void *)is[0], is[1], is[2]));
}

static void unreserve(void *data) {
  Window *reserved = data;
  munmap((void *)reserved->start, reserved->end - reserved->start);
  free(reserved);
}

static Value memory_reserve(Env env, Info info) {
  NUMBERS(1);
  Window *reserved = malloc(sizeof *reserved);
  void *start = reserved ? mmap(0, is[0], READ_WRITE, PRIVATE_ZEROS, -1, 0) : (void *)-1;
  if (start == (void *)-1) return free(reserved), number_of(env, 0);
  *reserved = (Window){ (Size)start, (Size)start + is[0] };
  napi_add_env_cleanup_hook(env, unreserve, reserved);
  return number_of(env, (Size)start);
}

static Value memory_copy(Env env, Info info) {
  NUMBERS(3);
  __builtin_memmove((void *)is[0], (void *)is[1], is[2]);
  return 0;
}

static Value memory_fill(Env env, Info info) {
  NUMBERS(3);
  __builtin_memset((void *)is[0], is[1], is[2]);
  return 0;
}
`;

/**
 * The table is that of `Windows`. A load that lies only partly in windows gets those parts in `edge`, and the rest of it
 * belongs to lanes that are switched off.
 */
export const REACH_TEXT = `
typedef struct { Host host; u64 *table; u8 edge[${MARGIN_BYTES / 2}]; } Call;

static u64 reach(Host *host, Window *seen, u64 at, i32 low, i32 high, int loads) {
  Call *call = (Call *)host;
  u64 first = at + low, end = at + high, near = WILD;
  if (end < first) return WILD;
  for (u64 slot = __atomic_load_n(call->table, __ATOMIC_ACQUIRE); slot > 0; slot--) {
    Window window;
    window.end = __atomic_load_n(call->table + 2 * slot + 1, __ATOMIC_ACQUIRE);
    window.start = call->table[2 * slot];
    if (first >= window.end || end <= window.start) continue;
    if (first >= window.start && end <= window.end) return *seen = window, at + host->shift;
    if (!loads) continue;
    if (near == WILD) __builtin_memset(call->edge, 0, end - first);
    u64 from = first > window.start ? first : window.start, to = end < window.end ? end : window.end;
    __builtin_memcpy(call->edge + (from - first), (u8 *)(from - ${FAR_START}), to - from);
    near = (Size)call->edge - low + ${FAR_START} + host->shift;
  }
  return near;
}

static void begin_call(Call *call, u8 *memory, int (*is_terminating)(void)) {
  call->host.is_terminating = is_terminating;
  call->host.reach = reach;
  call->host.shift = -(u64)memory - ${FAR_START};
  // No code is wide until there has been a window.
  if (*call->table) __builtin_memset(call->host.seen, 255, sizeof call->host.seen);
}
`;
