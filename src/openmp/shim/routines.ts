/** The routines that a program calls by name, and the interop construct, in C. */
export const routinesText = (): string => `
int __tgt_get_num_devices(void) { return start(), device_count; }
int omp_get_num_devices(void) { return __tgt_get_num_devices(); }
int omp_get_initial_device(void) { return __tgt_get_num_devices(); }
int omp_get_device_num(void) { return __tgt_get_num_devices(); }

static int is_host(int device) { return device == -1 || device == __tgt_get_num_devices(); }

void *omp_target_alloc(size_t bytes, int device) {
  return !bytes ? 0 : is_host(device) ? malloc(bytes) : (void *)ASK(allocate, device, bytes);
}

void omp_target_free(void *pointer, int device) {
  if (is_host(device)) free(pointer);
  else if (pointer) ASK(free, device, (word)pointer);
}

void *omp_get_mapped_ptr(const void *pointer, int device) {
  return !pointer || is_host(device) ? (void *)pointer : (void *)ASK(mappedPointer, device, (word)pointer);
}

int omp_target_is_present(const void *pointer, int device) { return omp_get_mapped_ptr(pointer, device) != 0; }
int omp_target_is_accessible(const void *pointer, size_t bytes, int device) { return is_host(device); }

int omp_target_associate_ptr(const void *host, const void *target, size_t bytes, size_t offset, int device) {
  return ASK(associate, device, (word)host, (word)target + offset, bytes);
}

int omp_target_disassociate_ptr(const void *host, int device) { return ASK(disassociate, device, (word)host); }

int omp_target_memcpy(void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device, int from_device) {
  return ASK(copy, to_device, (word)to, to_offset, from_device, (word)from, from_offset, bytes);
}

#define BOX_PARAMETERS void *to, const void *from, size_t element, int dimensions, const size_t *volume, const size_t *to_offsets, \
                       const size_t *from_offsets, const size_t *to_sides, const size_t *from_sides, int to_device, int from_device

int omp_target_memcpy_rect(BOX_PARAMETERS) {
  return ASK(copyBox, to_device, (word)to, (word)to_offsets, (word)to_sides, from_device, (word)from, (word)from_offsets,
             (word)from_sides, element, dimensions, (word)volume);
}

void *omp_target_memset(void *to, int value, size_t bytes, int device) {
  if (!to || !bytes) return to;
  return is_host(device) ? memset(to, value, bytes) : ASK(fill, device, (word)to, value, bytes) ? 0 : to;
}

/* OpenMP lets a task run at once, so each of the following waits for its dependences and then does its work. */
typedef struct { intptr_t address; size_t bytes; uint8_t flags; } dependence;

static void await_dependences(int32_t count, dependence *each) {
  static struct { int32_t fields[4]; const char *source; } nowhere = {{0}, ";unknown;unknown;0;0;;"};
  if (count <= 0) return;
  int32_t thread = ((int32_t (*)(void *))host_runtime("__kmpc_global_thread_num"))(&nowhere);
  ((void (*)(void *, int32_t, int32_t, void *, int32_t, void *))host_runtime("__kmpc_omp_wait_deps"))(&nowhere, thread, count, each, 0, 0);
}

/* A depend object points just past the number of its dependences. The host's runtime changes the list that it is given. */
static void await_objects(int count, dependence **objects) {
  for (int at = 0; at < count; at++) {
    dependence copy[objects[at][-1].address + 1];
    memcpy(copy, objects[at] - 1, sizeof copy);
    await_dependences(copy[0].address, copy + 1);
  }
}

int omp_target_memcpy_async(void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device,
                            int from_device, int count, dependence **objects) {
  await_objects(count, objects);
  return omp_target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device);
}

int omp_target_memcpy_rect_async(BOX_PARAMETERS, int count, dependence **objects) {
  await_objects(count, objects);
  return omp_target_memcpy_rect(to, from, element, dimensions, volume, to_offsets, from_offsets, to_sides, from_sides, to_device, from_device);
}

void *omp_target_memset_async(void *to, int value, size_t bytes, int device, int count, dependence **objects) {
  await_objects(count, objects);
  return omp_target_memset(to, value, bytes, device);
}

/* LLVM's own routines. The host's runtime builds its target allocators on them. */
void *llvm_omp_target_alloc_device(size_t bytes, int device) { return omp_target_alloc(bytes, device); }
void llvm_omp_target_free_device(void *pointer, int device) { omp_target_free(pointer, device); }
void *llvm_omp_target_alloc_host(size_t bytes, int device) { return malloc(bytes); }
void llvm_omp_target_free_host(void *pointer, int device) { free(pointer); }
void *llvm_omp_target_alloc_shared(size_t bytes, int device) { return is_host(device) ? malloc(bytes) : (void *)ASK(sharedMemory, device); }
void llvm_omp_target_free_shared(void *pointer, int device) { free(pointer); }
void *llvm_omp_target_lock_mem(void *pointer, size_t bytes, int device) { return pointer; }
void llvm_omp_target_unlock_mem(void *pointer, int device) {}
void *llvm_omp_target_dynamic_shared_alloc(void) { return 0; }
void __tgt_set_info_flag(uint32_t flags) { ASK(setInfo, flags); }
void ompx_dump_mapping_tables(void) { ASK(dumpTables, 0); }

/* A device's id, or with is_printed its description on the standard output. */
static char *describe(int device, int is_printed) {
  start();
  mailbox *box = take_mailbox();
  box->words[0] = device, box->words[1] = is_printed;
  ask(box, REQUEST_describe);
  char *id = strdup(box->payload);
  give_back(box);
  return id;
}

int __tgt_print_device_info(int64_t device) { return free(describe(device, 1)), 1; }

const char *omp_get_uid_from_device(int device) {
  static char *known[256];
  if (is_host(device)) return "HOST";
  if (device < 0 || device > device_count || device >= 256) return 0;
  return known[device] ?: (known[device] = describe(device, 0));
}

int omp_get_device_from_uid(const char *uid) {
  for (int device = __tgt_get_num_devices(); uid && device >= 0; device--)
    if (!strcmp(uid, omp_get_uid_from_device(device) ?: "")) return device;
  return -2;
}

/* An interop object has a value and a text for each property, from omp_ipr_fr_id down. A value of -1 stands for none. */
enum { PROPERTIES = 9, IRC_NO_VALUE = 1, IRC_EMPTY = -1, IRC_OUT_OF_RANGE = -2, IRC_INT = -3, IRC_PTR = -4, IRC_STR = -5 };
typedef struct { intptr_t values[PROPERTIES]; char texts[PROPERTIES][32]; } interop;
static const struct { const char *name; int type; } properties[PROPERTIES] = {
    {"fr_id", IRC_INT},    {"fr_name", IRC_STR}, {"vendor", IRC_INT},         {"vendor_name", IRC_STR}, {"device_num", IRC_INT},
    {"platform", IRC_PTR}, {"device", IRC_PTR},  {"device_context", IRC_PTR}, {"targetsync", IRC_PTR}};

void __tgt_interop_init(void *location, int32_t thread, interop **object, int32_t type, int32_t device, int32_t count, dependence *each, int32_t nowait) {
  await_dependences(count, each);
  mailbox *box = take_for_construct(location, device);
  box->words[CONSTRUCT_count] = box->words[CONSTRUCT_items] = 0;
  ask(box, REQUEST_interop);
  *object = box->words[0] ? malloc(sizeof(interop)) : 0;
  if (*object) memcpy(*object, box->payload, sizeof(interop));
  give_back(box);
}

/* Each construct has ended on the device when it returns, so only the dependences are left to wait for. */
void __tgt_interop_use(void *location, int32_t thread, interop **object, int32_t device, int32_t count, dependence *each, int32_t nowait) {
  await_dependences(count, each);
}

void __tgt_interop_destroy(void *location, int32_t thread, interop **object, int32_t device, int32_t count, dependence *each, int32_t nowait) {
  await_dependences(count, each);
  free(*object);
  *object = 0;
}

static int is_property(int id) { return id < 0 && id >= -PROPERTIES; }

static int has_property(const interop *object, int id, int type, int *code) {
  int found = !object ? IRC_EMPTY : !is_property(id) ? IRC_OUT_OF_RANGE : properties[~id].type != type ? properties[~id].type
            : object->values[~id] == -1 ? IRC_NO_VALUE : 0;
  if (code) *code = found;
  return !found;
}

int omp_get_num_interop_properties(const interop *object) { return 0; }
intptr_t omp_get_interop_int(const interop *object, int id, int *code) { return has_property(object, id, IRC_INT, code) ? object->values[~id] : 0; }
void *omp_get_interop_ptr(const interop *object, int id, int *code) { return has_property(object, id, IRC_PTR, code) ? (void *)object->values[~id] : 0; }
const char *omp_get_interop_str(const interop *object, int id, int *code) { return has_property(object, id, IRC_STR, code) ? object->texts[~id] : 0; }
const char *omp_get_interop_name(const interop *object, int id) { return is_property(id) ? properties[~id].name : 0; }

const char *omp_get_interop_type_desc(const interop *object, int id) {
  return is_property(id) ? (const char *[]){"int", "void *", "const char *"}[IRC_INT - properties[~id].type] : 0;
}

const char *omp_get_interop_rc_desc(const interop *object, int code) {
  static const char *texts[] = {"the property has no value", "success", "the object is omp_interop_none", "there is no such property",
                                "the property is an integer", "the property is a pointer", "the property is a string", "another error"};
  return code <= IRC_NO_VALUE && code >= -6 ? texts[IRC_NO_VALUE - code] : 0;
}
`;
