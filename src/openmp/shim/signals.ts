/** What `offlane exec` itself calls, in C. A handler there works while JavaScript is busy, and can tell who sent a signal. */
export const signalsText = (): string => `
static pid_t program;

/* What the terminal sends, or the program sends to its own group, has reached the program already. */
static void pass_on(int number, siginfo_t *info, void *context) {
  int saved_errno = errno;
  int has_it = info->si_code == SI_KERNEL ? number != SIGHUP : info->si_pid == program;
  if (!has_it) kill(program, number);
  errno = saved_errno;
}

void offlane_pass_signals_to(int pid) {
  static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
  struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
  program = pid;
  for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++) sigaction(numbers[at], &action, 0);
}

/* The core file, if any, is the program's. */
void offlane_die_of(int number) {
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  raise(number);
}
`;
