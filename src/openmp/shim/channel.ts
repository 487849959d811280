/** The program's end of the mailboxes, in C. */
import {
  Answer,
  cConstants,
  Field,
  MAILBOX_BYTES,
  MAILBOX_PREFIX,
  PAYLOAD_AT,
  Request,
  SERVER_VARIABLE,
  SOCKET_NAME,
  SPIN_MICROSECONDS,
  State,
  WORDS_AT,
} from './protocol.js';

export const channelText = (): string => String.raw`
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

${cConstants({ FIELD: Field, STATE: State, REQUEST: Request, ANSWER: Answer })}
enum { PAYLOAD_BYTES = ${MAILBOX_BYTES - PAYLOAD_AT} };

typedef uint64_t word;
typedef struct mailbox { int32_t *fields; word *words; char *payload; int socket, is_taken; struct mailbox *next; } mailbox;

static mailbox *mailboxes;
static char server_folder[96];
static int server_pid, is_watching_caller;
/* With the process id, it tells this program from one that it replaced by exec. */
static int32_t birth;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

/* Exit handlers could wait for this very thread, so none runs. */
static void stop(void) {
  fflush(stdout);
  fflush(stderr);
  _exit(1);
}

static void fail(const char *problem) {
  fprintf(stderr, "offlane: %s: %s\n", problem, strerror(errno));
  stop();
}

static void find_server(void) {
  const char *server = getenv("${SERVER_VARIABLE}");
  if (birth || !server) return;
  birth = now() | 1;
  sscanf(server, "%d:%95[^\n]", &server_pid, server_folder);
}

static mailbox *open_mailbox(void) {
  find_server();
  struct sockaddr_un address = {AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s/${SOCKET_NAME}", server_folder);
  int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), status;
  /* A program that has closed its standard output must not print into the socket. */
  if (line >= 0 && line <= STDERR_FILENO) {
    int low = line;
    line = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
  }
  do status = connect(line, (struct sockaddr *)&address, sizeof address);
  while (status < 0 && errno == EINTR);
  if (status < 0) fail("this process cannot reach the offlane process that started it");
  /* Offlane copies mapped data straight from and to this process. */
  prctl(PR_SET_PTRACER, server_pid);

  char path[128];
  snprintf(path, sizeof path, "%s/${MAILBOX_PREFIX}XXXXXX", server_folder);
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0 || (errno = posix_fallocate(file, 0, ${MAILBOX_BYTES}))) fail("cannot make a file in the temporary folder");
  char *shared = mmap(0, ${MAILBOX_BYTES}, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  mailbox *box = malloc(sizeof *box);
  if (shared == MAP_FAILED || !box) fail("cannot map a mailbox");
  close(file);
  *box = (mailbox){(int32_t *)shared, (word *)(shared + ${WORDS_AT}), shared + ${PAYLOAD_AT}, line, 1, mailboxes};
  box->fields[FIELD_pid] = getpid();
  box->fields[FIELD_birth] = birth;
  const char *name = strrchr(path, '/') + 1;
  send(line, name, strlen(name), MSG_NOSIGNAL);
  while (!__atomic_compare_exchange_n(&mailboxes, &box->next, box, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
  return box;
}

/* It takes no lock, since a signal's handler may call exit, and so come here, in the middle of a request. */
static mailbox *take_mailbox(void) {
  for (mailbox *box = __atomic_load_n(&mailboxes, __ATOMIC_ACQUIRE); box; box = box->next)
    if (!__atomic_exchange_n(&box->is_taken, 1, __ATOMIC_ACQUIRE)) return box;
  return open_mailbox();
}

/* Gives the first word of the answer. */
static word give_back(mailbox *box) {
  word result = box->words[0];
  __atomic_store_n(&box->is_taken, 0, __ATOMIC_RELEASE);
  return result;
}

/* In the child of a fork, whose mailboxes are its parent's. */
static void drop_mailboxes(void) {
  for (; mailboxes; mailboxes = mailboxes->next) {
    close(mailboxes->socket);
    munmap(mailboxes->fields, ${MAILBOX_BYTES});
  }
}

static void await_answer(mailbox *box) {
  int32_t *state = &box->fields[FIELD_state], asked = STATE_asked;
  volatile int32_t *fields = box->fields;
  for (int64_t start = now(); now() - start < 1000ll * fields[FIELD_spinMicroseconds] && sched_getcpu() != fields[FIELD_serverCore];)
    if (__atomic_load_n(state, __ATOMIC_ACQUIRE) == STATE_answered) return;
  if (!__atomic_compare_exchange_n(state, &asked, STATE_asleep, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return;
  char bell;
  ssize_t count;
  do count = recv(box->socket, &bell, 1, 0);
  while (count < 0 && errno == EINTR);
  if (count == 1 && __atomic_load_n(state, __ATOMIC_ACQUIRE) == STATE_answered) return;
  if (count >= 0) errno = ECONNRESET;
  /* A library's process has a thread that ends it once its caller has gone. */
  if (errno == ECONNRESET && is_watching_caller) for (;;) pause();
  fail("this process has lost the offlane process that runs its regions");
}

static void ask(mailbox *box, int request) {
  int32_t *fields = box->fields;
  int saved_errno = errno;
  for (;; request = REQUEST_resume) {
    fields[FIELD_request] = request;
    fields[FIELD_spinMicroseconds] = ${SPIN_MICROSECONDS};
    fields[FIELD_askerCore] = sched_getcpu();
    __atomic_store_n(&fields[FIELD_state], STATE_asked, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&fields[FIELD_isWatched], __ATOMIC_SEQ_CST))
      while (send(box->socket, "", 1, MSG_NOSIGNAL) < 0 && errno == EINTR) {}
    await_answer(box);
    if (fields[FIELD_answer] == ANSWER_done) break;
    if (fields[FIELD_answer] == ANSWER_fatal) stop();
    fwrite(box->payload, 1, fields[FIELD_length], fields[FIELD_answer] == ANSWER_stdout ? stdout : stderr);
  }
  errno = saved_errno;
}

static word ask_with(mailbox *box, int request, const word *words, size_t bytes) {
  memcpy(box->words, words, bytes);
  ask(box, request);
  return give_back(box);
}

#define ASK_IN(box, request, ...) ask_with(box, REQUEST_##request, (word[]){__VA_ARGS__}, sizeof((word[]){__VA_ARGS__}))
`;
