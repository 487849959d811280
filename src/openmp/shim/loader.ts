/** The program in which a library runs, in C. It calls whatever function Offlane names, and `dlopen` is the first. */
import { CallSlots, cConstants } from './protocol.js';

const slots = (array: string, count: number) => Array.from({ length: count }, (_, at) => `call.${array}[${at}]`).join();

/**
 * On x86-64 and AArch64, integers and reals each fill their own registers in order, and the rest take a stack slot each.
 * So one call that fills all of those suits every function whose arguments are numbers and pointers.
 */
export const loaderText = (): string => `
${cConstants({ MOST: CallSlots })}
#define CALL(type) ((type (*)(${[
  ...Array(CallSlots.integers).fill('word'),
  ...Array(CallSlots.reals).fill('double'),
  ...Array(CallSlots.stack).fill('word'),
].join()}))call.function)(${slots('integers', CallSlots.integers)}, ${slots('reals', CallSlots.reals)}, ${slots('stack', CallSlots.stack)})

static void *open_library(const char *path) { return dlopen(path, RTLD_NOW | RTLD_GLOBAL); }

int main(void) {
  mailbox *box = take_mailbox();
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
