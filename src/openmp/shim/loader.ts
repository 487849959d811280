/** The program in which a library runs, in C. It calls whatever function Offlane names, and `dlopen` is the first. */
import { CallSlots, cConstants } from './protocol.js';

const slots = (array: string, count: number) => Array.from({ length: count }, (_, at) => `call.${array}[${at}]`).join();

/**
 * On x86-64 and AArch64, integers and reals each fill their own registers in order, and the rest take a stack slot each.
 * So one call that fills all of those suits every function whose arguments are numbers and pointers.
 */
export const loaderText = (): string => `
#include <dirent.h>
#include <poll.h>

${cConstants({ MOST: CallSlots })}
#define CALL(type) ((type (*)(${[
  ...Array(CallSlots.integers).fill('word'),
  ...Array(CallSlots.reals).fill('double'),
  ...Array(CallSlots.stack).fill('word'),
].join()}))call.function)(${slots('integers', CallSlots.integers)}, ${slots('reals', CallSlots.reals)}, ${slots('stack', CallSlots.stack)})

static void *open_library(const char *path) { return dlopen(path, RTLD_NOW | RTLD_GLOBAL); }

static char *real_folder;

/* Node removes its temporary folder when it exits, but not when a signal ends it, as Ctrl-C does. */
static void *end_with_caller(void *box) {
  struct pollfd line = {((mailbox *)box)->socket, POLLRDHUP};
  while (poll(&line, 1, -1) < 0) {}
  DIR *folder = opendir(real_folder);
  for (struct dirent *each; folder && (each = readdir(folder));) unlinkat(dirfd(folder), each->d_name, 0);
  rmdir(real_folder);
  _exit(0);
}

/* The thread takes the place of the signal by which a program dies with Offlane, and leaves all signals to the library. */
static void watch_caller(mailbox *box) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  real_folder = realpath(server_folder, 0);
  if (!real_folder || (errno = pthread_create(&thread, 0, end_with_caller, box))) fail("cannot watch the library's caller");
  pthread_sigmask(SIG_SETMASK, &before, 0);
  is_watching_caller = 1;
  prctl(PR_SET_PDEATHSIG, 0);
}

int main(void) {
  mailbox *box = take_mailbox();
  watch_caller(box);
  word own[] = {(word)open_library, (word)dlsym, (word)dlerror, (word)calloc, (word)free, (word)exit};
  memcpy(box->words, own, sizeof own);
  for (;;) {
    ask(box, REQUEST_nextCall);
    struct { word function, gives_real, integers[MOST_integers]; double reals[MOST_reals]; word stack[MOST_stack]; } call;
    memcpy(&call, box->payload, sizeof call);
    if (call.gives_real) *(double *)box->words = CALL(double);
    else box->words[0] = CALL(word);
    fflush(0);
  }
}
`;
