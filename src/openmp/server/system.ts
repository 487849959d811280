/** The system calls that Node lacks. */
import { getSystemErrorName } from 'node:util';
import { loadKoffi } from '../../core/koffi.js';

function bind() {
  const koffi = loadKoffi();
  const libc = koffi.load(null);
  const between = (name: string) =>
    libc.func(`intptr_t ${name}(int pid, void *own, size_t, void *others, size_t, size_t flags)`);
  return {
    koffi,
    read: between('process_vm_readv'),
    write: between('process_vm_writev'),
    core: libc.func('int sched_getcpu(void)'),
    mmap: libc.func('void *mmap(void *, size_t, int protection, int flags, int file, int64_t offset)'),
    munmap: libc.func('int munmap(void *, size_t)'),
    /** Of the last call that this thread made itself. */
    lastError: () => getSystemErrorName(-koffi.errno()),
  };
}

let bound: ReturnType<typeof bind> | undefined;

export function system(): ReturnType<typeof bind> {
  bound ??= bind();
  return bound;
}
