// A stand-in for NVIDIA's driver. It keeps memory and objects, insists on a current context, and logs launches as
// lines of JSON. It runs no kernel: its "cubin" is an ELF header followed by the PTX text.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, INVALID_PTX = 218, NOT_FOUND = 500, NOT_READY = 600 };
enum { ELF_HEADER = 64, DEFAULT_SHARED = 48 << 10, MOST_SHARED = 227 << 10, MOST_FUNCTIONS = 64, MOST_PARAMETERS = 16 };

typedef struct { char name[160]; int parameters, sizes[MOST_PARAMETERS], offsets[MOST_PARAMETERS], shared, threads; } Function;
typedef struct { int count; Function functions[MOST_FUNCTIONS]; } Module;
typedef struct { char *log, *cubin; size_t size; } Link;
typedef struct { void *base; size_t size; int pinned, managed; } Block;
typedef struct { Function *function; unsigned grid[3], block[3], shared; void **parameters; } Node;

// What tests read and set.
int mockLive, mockBusy, mockStatus, mockLinks, mockModules, mockQueries, mockMaxThreads = 1024;
size_t mockFreeBytes = 1ul << 32;
void *mockLastStream, *mockBusyStream;

static char primary, other;
static int otherIsLive;
static __thread void *contexts[8];
static __thread int depth;
static Block blocks[4096];
static uintptr_t lastNode;

#define API(name, ...) int name(__VA_ARGS__)
#define IN_CONTEXT if (contexts[depth] != &primary && (contexts[depth] != &other || !otherIsLive)) return INVALID_CONTEXT
#define WORKING IN_CONTEXT; if (mockStatus) return mockStatus

static void *create(size_t size) { __sync_fetch_and_add(&mockLive, 1); return calloc(1, size); }
static int destroy(void *object) { IN_CONTEXT; __sync_fetch_and_sub(&mockLive, 1); free(object); return OK; }
static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

API(cuInit, unsigned flags) { return setting("MOCK_CUDA_INIT", OK); }
API(cuDriverGetVersion, int *version) { *version = setting("MOCK_CUDA_VERSION", 13000); return OK; }
API(cuGetErrorString, int status, const char **text) { *text = "mock error"; return OK; }
API(cuDeviceGetCount, int *count) { *count = 1; return OK; }
API(cuDeviceGet, int *device, int ordinal) { *device = ordinal; return OK; }
API(cuDeviceGetName, char *name, int length, int device) { snprintf(name, length, "Mock GPU"); return OK; }
API(cuDeviceGetUuid_v2, char *uuid, int device) { memset(uuid, 0xab, 16); return OK; }
API(cuDeviceTotalMem_v2, size_t *bytes, int device) { *bytes = 1ul << 32; return OK; }
API(cuDeviceGetAttribute, int *value, int attribute, int device) {
  static const int values[128] = {[2] = 1024, [3] = 1024, [4] = 64, [8] = DEFAULT_SHARED, [13] = 1755000, [16] = 132,
                                  [39] = 2048, [89] = 1, [97] = MOST_SHARED};
  *value = attribute == 75   ? setting("MOCK_CUDA_MAJOR", 9)
           : attribute == 87 ? setting("MOCK_CUDA_F64_RATIO", 2)
                             : values[attribute];
  if (attribute == 89 && setting("MOCK_CUDA_WINDOWS", 0)) *value = 0;
  return OK;
}

API(cuDevicePrimaryCtxRetain, void **context, int device) { *context = &primary; __sync_fetch_and_add(&mockLive, 1); return OK; }
API(cuDevicePrimaryCtxRelease_v2, int device) { __sync_fetch_and_sub(&mockLive, 1); return OK; }
API(cuDevicePrimaryCtxGetState, int device, unsigned *flags, int *active) { *active = 1; return OK; }
API(cuCtxCreate_v2, void **context, unsigned flags, int device) { *context = contexts[++depth] = &other; otherIsLive = 1; mockLive++; return OK; }
API(cuCtxDestroy_v2, void *context) { if (context != &other || !otherIsLive) abort(); otherIsLive = 0; mockLive--; return OK; }
API(cuCtxGetDevice, int *device) { IN_CONTEXT; *device = 0; return OK; }
API(cuCtxGetCurrent, void **context) { *context = contexts[depth]; return OK; }
API(cuCtxSetCurrent, void *context) { contexts[depth] = context; return OK; }
API(cuCtxPushCurrent_v2, void *context) { contexts[++depth] = context; return OK; }
API(cuCtxPopCurrent_v2, void **context) { *context = contexts[depth--]; return OK; }

static Block *blockAt(char *address) {
  for (Block *block = blocks; block < blocks + 4096; block++) {
    if (address ? address >= (char *)block->base && address < (char *)block->base + block->size : !block->base) return block;
  }
  return NULL;
}
static int allocate(void **address, size_t size, int pinned) {
  WORKING;
  if (size > mockFreeBytes) return OUT_OF_MEMORY;
  mockFreeBytes -= size;
  mockLive++;
  *address = aligned_alloc(256, (size + 255) & ~255ul);
  *blockAt(NULL) = (Block){*address, size, pinned};
  return OK;
}
static int release(void *address, int pinned) {
  Block *block = blockAt(address);
  if (!block || block->base != address || block->pinned != pinned) return INVALID_VALUE;
  mockFreeBytes += block->size;
  *block = (Block){0};
  return destroy(address);
}
API(cuMemAlloc_v2, void **address, size_t size) { return allocate(address, size, 0); }
API(cuMemAllocManaged, void **address, size_t size, unsigned flags) {
  int status = allocate(address, size, 0);
  if (status == OK) blockAt(*address)->managed = 1;
  return status;
}
API(cuMemHostAlloc, void **address, size_t size, unsigned flags) { return allocate(address, size, 1); }
API(cuMemFree_v2, void *address) { return release(address, 0); }
API(cuMemFreeHost, void *address) { return release(address, 1); }
API(cuMemHostRegister_v2, void *address, size_t size, unsigned flags) {
  enum { REGISTERED = 2, ALREADY_REGISTERED = 712, NOT_SUPPORTED = 801 };
  WORKING;
  if (setting("MOCK_CUDA_NO_REGISTER", 0)) return NOT_SUPPORTED;
  if (blockAt(address)) return ALREADY_REGISTERED;
  *blockAt(NULL) = (Block){address, size, REGISTERED};
  mockLive++;
  return OK;
}
API(cuMemHostUnregister, void *address) {
  IN_CONTEXT;
  Block *block = blockAt(address);
  if (!block || block->base != address || block->pinned != 2) abort();
  *block = (Block){0};
  mockLive--;
  return OK;
}
API(cuMemHostGetDevicePointer_v2, void **mapped, void *address, unsigned flags) {
  IN_CONTEXT;
  *mapped = address;
  return blockAt(address) ? OK : INVALID_VALUE;
}
API(cuMemGetInfo_v2, size_t *left, size_t *total) { IN_CONTEXT; *left = mockFreeBytes; *total = 1ul << 32; return OK; }
API(cuPointerGetAttribute, void *value, int attribute, void *address) {
  enum { MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_ORDINAL = 9, RANGE_START = 11, RANGE_SIZE = 12 };
  Block *block = blockAt(address);
  if (!block) return INVALID_VALUE;
  if (attribute == MEMORY_TYPE) *(int *)value = block->pinned ? 1 : 2;
  if (attribute == IS_MANAGED) *(int *)value = block->managed;
  if (attribute == DEVICE_ORDINAL) *(int *)value = 0;
  if (attribute == RANGE_START) *(void **)value = block->base;
  if (attribute == RANGE_SIZE) *(size_t *)value = block->size;
  return OK;
}
API(cuMemcpyAsync, void *to, void *from, size_t size, void *stream) { WORKING; memmove(to, from, size); return OK; }
API(cuMemcpyHtoDAsync_v2, void *to, void *from, size_t size, void *stream) { return cuMemcpyAsync(to, from, size, stream); }
API(cuMemsetD8Async, void *to, unsigned char value, size_t count, void *stream) { WORKING; memset(to, value, count); return OK; }
API(cuMemsetD32Async, unsigned *to, unsigned value, size_t count, void *stream) {
  WORKING;
  if ((uintptr_t)to % 4) return INVALID_VALUE;
  while (count--) *to++ = value;
  return OK;
}
API(cuMemPrefetchAsync, void *address, size_t size, int device, void *stream) { WORKING; return OK; }
API(cuMemAdvise, void *address, size_t size, int advice, int device) { WORKING; return OK; }

API(cuStreamCreate, void ***stream, unsigned flags) { WORKING; *stream = mockLastStream = create(sizeof(void *)); **stream = contexts[depth]; return OK; }
API(cuStreamGetCtx, void **stream, void **context) { IN_CONTEXT; *context = stream ? *stream : contexts[depth]; return OK; }
API(cuStreamDestroy_v2, void *stream) { return destroy(stream); }
API(cuStreamQuery, void *stream) { WORKING; mockQueries++; return mockBusy || (stream && stream == mockBusyStream) ? NOT_READY : OK; }
API(cuStreamSynchronize, void *stream) { WORKING; return OK; }
API(cuStreamWaitEvent, void *stream, void *event, unsigned flags) { WORKING; return OK; }
API(cuEventCreate, unsigned **event, unsigned flags) { WORKING; *event = create(sizeof flags); **event = flags; return OK; }
API(cuEventDestroy_v2, void *event) { return destroy(event); }
API(cuEventRecord, void *event, void *stream) { WORKING; return OK; }
API(cuEventQuery, void *event) { return cuStreamQuery(NULL); }
API(cuEventElapsedTime, float *ms, unsigned *start, unsigned *end) { WORKING; *ms = 1.5f; return *start | *end ? INVALID_VALUE : OK; }

API(cuLinkCreate_v2, unsigned count, int *keys, void **values, Link **link) {
  WORKING;
  *link = create(sizeof(Link));
  (*link)->log = values[0];
  (*link)->cubin = calloc(1, ELF_HEADER + 1);
  (*link)->size = ELF_HEADER + 1;
  memcpy((*link)->cubin, "\177ELF\2\1\1\0\10", 9);
  (*link)->cubin[18] = (char)190;
  (*link)->cubin[49] = 90;
  __sync_fetch_and_add(&mockLinks, 1);
  return OK;
}
API(cuLinkAddData_v2, Link *link, int type, char *text, size_t size, char *name, unsigned count, int *keys, void **values) {
  IN_CONTEXT;
  if (text[size - 1]) return INVALID_VALUE;
  if (strstr(text, "no_such_instruction")) return sprintf(link->log, "%s: unknown instruction", name), INVALID_PTX;
  if (strstr(text, "atom.sys") && setting("MOCK_CUDA_WINDOWS", 0) && setting("MOCK_CUDA_MAJOR", 9) < 7) return 801;
  link->cubin = realloc(link->cubin, link->size += size - 1);
  strcat(link->cubin + ELF_HEADER, text);
  return OK;
}
API(cuLinkComplete, Link *link, char **cubin, size_t *size) { IN_CONTEXT; *cubin = link->cubin; *size = link->size; return OK; }
API(cuLinkDestroy, Link *link) { free(link->cubin); return destroy(link); }

// Reads `.entry name(.param .u64 a, .param .align 8 .b8 b[16]) .maxntid 64`.
static void readEntry(Function *function, const char *text) {
  const char *end = strchr(text, ')');
  sscanf(text, ".entry %159[^(]", function->name);
  for (int offset = 0, bits, length; (text = strstr(text + 1, ".param")) && text < end; function->parameters++) {
    int isArray = sscanf(text, ".param .align %d .b8 %*[^[][%d]", &bits, &length) == 2;
    if (!isArray) sscanf(text, ".param .%*c%d", &bits);
    int alignment = isArray ? bits : bits / 8, size = isArray ? length : bits / 8;
    offset = (offset + alignment - 1) / alignment * alignment;
    function->offsets[function->parameters] = offset;
    offset += function->sizes[function->parameters] = size;
  }
  function->shared = DEFAULT_SHARED;
  if (sscanf(end, ") .maxntid %d", &function->threads) != 1) function->threads = mockMaxThreads;
}
API(cuModuleLoadDataEx, Module **module, const char *image, unsigned count, int *keys, void **values) {
  WORKING;
  *module = create(sizeof(Module));
  mockModules++;
  const char *text = image[0] == 0x7f ? image + ELF_HEADER : image;
  for (; (text = strstr(text, ".entry")) && (*module)->count < MOST_FUNCTIONS; text++) {
    readEntry(&(*module)->functions[(*module)->count++], text);
  }
  return OK;
}
API(cuModuleUnload, Module *module) { return destroy(module); }
API(cuModuleGetFunction, Function **function, Module *module, const char *name) {
  IN_CONTEXT;
  for (*function = module->functions; *function < module->functions + module->count; ++*function) {
    if (!strcmp((*function)->name, name)) return OK;
  }
  return NOT_FOUND;
}
API(cuModuleGetGlobal_v2, void **address, size_t *size, Module *module, const char *name) { IN_CONTEXT; return NOT_FOUND; }
API(cuModuleGetFunctionCount, unsigned *count, Module *module) { IN_CONTEXT; *count = module->count; return OK; }
API(cuModuleEnumerateFunctions, Function **functions, unsigned count, Module *module) {
  while (count--) functions[count] = &module->functions[count];
  return OK;
}
API(cuFuncGetName, const char **name, Function *function) { *name = function->name; return OK; }
API(cuFuncGetParamInfo, Function *function, size_t index, size_t *offset, size_t *size) {
  if (index >= (size_t)function->parameters) return INVALID_VALUE;
  *offset = function->offsets[index];
  *size = function->sizes[index];
  return OK;
}
API(cuFuncGetAttribute, int *value, int attribute, Function *function) { IN_CONTEXT; *value = attribute ? 0 : function->threads; return OK; }
API(cuFuncSetAttribute, Function *function, int attribute, int value) { IN_CONTEXT; function->shared = value; return OK; }
API(cuOccupancyMaxPotentialBlockSize, int *grid, int *block, Function *function, void *rule, size_t shared, int limit) {
  IN_CONTEXT;
  *block = limit < function->threads ? limit : function->threads;
  return OK;
}

static int logCall(const char *call, const Node *node) {
  const Function *function = node->function;
  const unsigned *grid = node->grid, *block = node->block;
  if (!grid[0] || !grid[1] || !grid[2] || grid[1] > 65535 || grid[2] > 65535 || block[2] > 64) return INVALID_VALUE;
  if (block[0] * block[1] * block[2] > (unsigned)function->threads || node->shared > (unsigned)function->shared) return INVALID_VALUE;
  FILE *log = getenv("MOCK_CUDA_LOG") ? fopen(getenv("MOCK_CUDA_LOG"), "a") : NULL;
  if (!log) return OK;
  fprintf(log, "{\"call\":\"%s\",\"name\":\"%s\",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"shared\":%u,\"bytes\":\"", call,
          function->name, grid[0], grid[1], grid[2], block[0], block[1], block[2], node->shared);
  for (int index = 0; index < function->parameters; index++) {
    for (int at = 0; at < function->sizes[index]; at++) fprintf(log, "%02x", ((unsigned char *)node->parameters[index])[at]);
  }
  fprintf(log, "\"}\n");
  return fclose(log);
}
API(cuLaunchKernel, Function *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
    unsigned blockZ, unsigned shared, void *stream, void **parameters, void **extra) {
  WORKING;
  lastNode++;
  return logCall("launch", &(Node){function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, shared, parameters});
}
typedef struct { int id, padding, value, rest[15]; } Attribute;
typedef struct { unsigned grid[3], block[3], shared; void *stream; Attribute *attributes; unsigned attributeCount; } Config;
API(cuLaunchKernelEx, const Config *config, Function *function, void **parameters, void **extra) {
  enum { PROGRAMMATIC_STREAM_SERIALIZATION = 6 };
  const unsigned *grid = config->grid, *block = config->block;
  WORKING;
  if (config->attributeCount != 1 || config->attributes->id != PROGRAMMATIC_STREAM_SERIALIZATION) return INVALID_VALUE;
  const char *call = config->attributes->value ? "early launch" : "launch";
  return logCall(call, &(Node){function, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, config->shared, parameters});
}

API(cuStreamBeginCapture_v2, void *stream, int mode) { WORKING; lastNode = 0; return OK; }
API(cuStreamGetCaptureInfo_v2, void *stream, int *status, void *id, void *graph, uintptr_t **nodes, size_t *count) {
  *nodes = &lastNode;
  *count = 1;
  return OK;
}
API(cuStreamEndCapture, void *stream, void **graph) { IN_CONTEXT; *graph = create(1); return OK; }
API(cuGraphInstantiateWithFlags, void **executable, void *graph, uint64_t flags) { WORKING; *executable = create(1); return OK; }
API(cuGraphExecKernelNodeSetParams, void *executable, uintptr_t node, Node *parameters) {
  char call[32];
  WORKING;
  sprintf(call, "update %d", (int)node);
  return logCall(call, parameters);
}
API(cuGraphLaunch, void *executable, void *stream) { WORKING; return OK; }
API(cuGraphExecDestroy, void *executable) { return destroy(executable); }
API(cuGraphDestroy, void *graph) { return destroy(graph); }
