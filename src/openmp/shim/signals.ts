/** What `offlane exec` itself calls, in C. A handler there works while JavaScript is busy, and can tell who sent a signal. */
export const signalsText = (): string => `
#include <sys/wait.h>

static pid_t program;
static struct sigaction nodes_action;
static volatile sig_atomic_t fatal_signal;

/* Node takes an end by a real-time signal for exit code 0, so this looks before Node collects the status. */
static void note_ending(void) {
  siginfo_t info = {0};
  waitid(P_PID, program, &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) fatal_signal = info.si_status;
}

static void on_child(int number) {
  int saved_errno = errno;
  note_ending();
  errno = saved_errno;
  if (nodes_action.sa_handler != SIG_DFL) nodes_action.sa_handler(number);
}

int offlane_fatal_signal(void) { return fatal_signal; }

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
  sigaction(SIGCHLD, 0, &nodes_action);
  action = nodes_action;
  action.sa_handler = on_child;
  sigaction(SIGCHLD, &action, 0);
  note_ending();
}

/* The core file, if any, is the program's. */
void offlane_die_of(int number) {
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  raise(number);
}
`;
