/** The entry points that clang's host code calls, in C: registration, data constructs and regions. */
import { ConstructWord, cConstants, ITEM_WORDS, ItemWord, Role } from './protocol.js';

export const constructsText = (): string => String.raw`
${cConstants({ CONSTRUCT: ConstructWord, ITEM: ItemWord, ROLE: Role })}

typedef struct library { void *description; struct library *next; } library;

static pthread_mutex_t registry_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static library *libraries;
static int has_started, device_count;
/* Names what the parent had mapped when it forked. */
static word inheritance;

/* Passes the environment on. The child of a fork starts again, and registers what its parent had. */
static void start(void) {
  if (__atomic_load_n(&has_started, __ATOMIC_ACQUIRE)) return;
  pthread_mutex_lock(&registry_lock);
  if (!has_started) {
    mailbox *box = take_mailbox();
    size_t length = 0;
    for (char **entry = environ; entry && *entry; entry++) {
      int is_ours = !strncmp(*entry, "OMP_", 4) || !strncmp(*entry, "LIBOMPTARGET_", 13);
      if (is_ours && length + strlen(*entry) < PAYLOAD_BYTES) length = stpcpy(box->payload + length, *entry) + 1 - box->payload;
    }
    box->fields[FIELD_length] = length;
    device_count = ASK_IN(box, start, inheritance);
    for (library *each = libraries; each; each = each->next) ASK_IN(take_mailbox(), register, (word)each->description);
    __atomic_store_n(&has_started, 1, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&registry_lock);
}

#define ASK(...) (start(), ASK_IN(take_mailbox(), __VA_ARGS__))

static void before_fork(void) {
  pthread_mutex_lock(&registry_lock);
  if (has_started) inheritance = ASK(fork, 0);
}

static void after_fork_in_parent(void) { pthread_mutex_unlock(&registry_lock); }

static void after_fork_in_child(void) {
  registry_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  has_started = 0;
  drop_mailboxes();
}

__attribute__((constructor)) static void on_load(void) {
  find_server();
  if (getppid() == server_pid) prctl(PR_SET_PDEATHSIG, SIGKILL);
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* This library is loaded first, and the host's OpenMP runtime may come later, out of the global scope. */
static void *host_runtime(const char *name) {
  void *symbol = dlsym(RTLD_DEFAULT, name), *runtime;
  if (!symbol && (runtime = dlopen("libomp.so.5", RTLD_LAZY) ?: dlopen("libomp.so", RTLD_LAZY))) symbol = dlsym(runtime, name);
  if (!symbol) errno = ENOENT, fail("cannot find libomp");
  return symbol;
}

static int64_t or_default(int64_t device) {
  static int (*default_device)(void);
  if (device != -1) return device;
  if (!default_device) default_device = host_runtime("omp_get_default_device");
  return default_device();
}

void __tgt_register_lib(void *description) {
  library *added = malloc(sizeof *added);
  if (!added) fail("cannot register device code");
  pthread_mutex_lock(&registry_lock);
  ASK(register, (word)description);
  *added = (library){description, libraries};
  libraries = added;
  pthread_mutex_unlock(&registry_lock);
}

void __tgt_unregister_lib(void *description) {
  pthread_mutex_lock(&registry_lock);
  for (library **link = &libraries, *each; (each = *link); link = &each->next) {
    if (each->description != description) continue;
    *link = each->next;
    free(each);
    break;
  }
  if (has_started) ASK(unregister, (word)description);
  pthread_mutex_unlock(&registry_lock);
}

void __tgt_register_requires(int64_t flags) {}
void __tgt_rtl_init(void) {}
void __tgt_rtl_deinit(void) {}
void __tgt_init_all_rtls(void) {}

/* A construct's items. They are gathered in the payload until they outgrow it. */
typedef word item[${ITEM_WORDS}];
typedef struct { mailbox *box; item *items; size_t count, room, first_part; word index; } list;
typedef void (*mapper)(list *, void *base, void *begin, int64_t size, int64_t type, void *name);
typedef struct { void **bases, **begins; int64_t *sizes, *types; void **names; mapper *mappers; } clauses;

static void add_item(list *to, int role, void *base, void *begin, int64_t size, int64_t type, void *name) {
  if (to->count == to->room) {
    item *larger = malloc((to->room *= 2) * sizeof(item));
    if (!larger) fail("cannot list the items of a construct");
    memcpy(larger, to->items, to->count * sizeof(item));
    if ((char *)to->items != to->box->payload) free(to->items);
    to->items = larger;
  }
  item added = {[ITEM_base] = (word)base, [ITEM_begin] = (word)begin, [ITEM_size] = size, [ITEM_type] = type,
                [ITEM_name] = (word)name, [ITEM_index] = to->index, [ITEM_role] = role};
  memcpy(to->items[to->count++], added, sizeof added);
}

int64_t __tgt_mapper_num_components(list *parts) { return parts->count - parts->first_part; }

void __tgt_push_mapper_component(list *parts, void *base, void *begin, int64_t size, int64_t type, void *name) {
  add_item(parts, ROLE_part, base, begin, size, type, name);
}

static mailbox *take_for_construct(void *location, int64_t device) {
  start();
  mailbox *box = take_mailbox();
  box->words[CONSTRUCT_location] = (word)location;
  box->words[CONSTRUCT_device] = or_default(device);
  return box;
}

/* Mappers are the program's own code, so they are called here. */
static int forward(mailbox *box, int request, int32_t count, clauses given) {
  list all = {box, (item *)box->payload, 0, PAYLOAD_BYTES / sizeof(item)};
  for (int32_t at = 0; at < count; at++) {
    mapper map = given.mappers ? given.mappers[at] : 0;
    void *name = given.names ? given.names[at] : 0;
    all.index = at;
    add_item(&all, map ? ROLE_hasMapper : ROLE_plain, given.bases[at], given.begins[at], given.sizes[at], given.types[at], name);
    all.first_part = all.count;
    if (map) map(&all, given.bases[at], given.begins[at], given.sizes[at], given.types[at], name);
  }
  item *outside = (char *)all.items == box->payload ? 0 : all.items;
  box->words[CONSTRUCT_count] = all.count;
  box->words[CONSTRUCT_items] = (word)outside;
  box->words[CONSTRUCT_bases] = (word)given.bases;
  ask(box, request);
  free(outside);
  return give_back(box);
}

/* The host's runtime has made a task of a construct with nowait, and has met its dependences. That task may block. */
#define DATA_CONSTRUCT(name, request)                                                                                  \
  void __tgt_target_data_##name##_mapper(void *location, int64_t device, int32_t count, void **bases, void **begins,   \
                                         int64_t *sizes, int64_t *types, void **names, mapper *mappers) {              \
    forward(take_for_construct(location, device), request, count, (clauses){bases, begins, sizes, types, names, mappers}); \
  }                                                                                                                    \
  __typeof(__tgt_target_data_##name##_mapper) __tgt_target_data_##name##_nowait_mapper                                 \
      __attribute__((alias("__tgt_target_data_" #name "_mapper")));

DATA_CONSTRUCT(begin, REQUEST_enter)
DATA_CONSTRUCT(end, REQUEST_exit)
DATA_CONSTRUCT(update, REQUEST_update)

typedef struct { uint32_t version, count; clauses given; uint64_t trip_count, flags; uint32_t teams[3], threads[3]; } kernel_args;

/* Anything but 0 makes the program run the region itself. A region without a teams construct has -1 teams. */
int __tgt_target_kernel(void *location, int64_t device, int32_t teams, int32_t threads, void *region, kernel_args *args) {
  mailbox *box = take_for_construct(location, device);
  box->words[CONSTRUCT_region] = (word)region;
  box->words[CONSTRUCT_version] = args->version;
  box->words[CONSTRUCT_teams] = teams == -1 ? 1 : (int32_t)args->teams[0];
  box->words[CONSTRUCT_threadLimit] = (int32_t)args->threads[0];
  box->words[CONSTRUCT_tripCount] = args->trip_count;
  return forward(box, REQUEST_region, args->count, args->given);
}

__typeof(__tgt_target_kernel) __tgt_target_kernel_nowait __attribute__((alias("__tgt_target_kernel")));
`;
