#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "cli/messages.h"
#include "io/atomic/temporaries.h"

static atomic_bool is_orderly;
static int own_rank = -1; /* in a job of several */

/* mpirun kills the remaining ranks outright as soon as one of those that it has signalled is gone,
 * so the others give rank 0 time to remove its files and to speak. */
static void outlive_rank_0(void) {
    poll(NULL, 0, 500);
}

static void die_of_signal(int number) {
    static const char line[] = "cudaverse: error: a signal ended the job, as when it is cancelled "
                               "or a rank is killed; see the launcher's report\n";
    cv_remove_temporary_files();
    if (own_rank == 0 && !atomic_exchange(&is_orderly, true))
        (void)!write(STDERR_FILENO, line, sizeof line - 1);
    if (own_rank > 0 && number == SIGTERM)
        outlive_rank_0();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signal(int number) {
    struct sigaction inherited;
    sigaction(number, NULL, &inherited);
    if (inherited.sa_handler == SIG_DFL) /* neither ignored, as under nohup, nor a profiler's */
        sigaction(number, &(struct sigaction){.sa_handler = die_of_signal, .sa_flags = SA_ONSTACK},
                  NULL);
}

void catch_signals(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,    SIGTRAP, SIGABRT, SIGBUS,
                                SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,   SIGPIPE, SIGALRM, SIGTERM,
                                SIGXCPU, SIGPROF, SIGIO,   SIGVTALRM, SIGPWR,  SIGSYS};
    static char spare_stack[1 << 16]; /* for the handler, should the main one overflow */
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    /* A closed pipe ends the run quietly, even if the caller ignores that signal. */
    signal(SIGPIPE, SIG_DFL);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        catch_signal(fatal[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        catch_signal(number);
    /* Past `ulimit -f`, a write then fails like one to a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

void take_signals_as_rank(int rank) {
    own_rank = rank;
}

void end_after_rank_0(cv_status status) {
    outlive_rank_0();
    _exit((int)status);
}

int report_outcome(cv_error *error) {
    is_orderly = true;
    if (fflush(stdout) != 0 || ferror(stdout))
        cv_fail(error, CV_BAD_INPUT, "cannot write to standard output: %s", strerror(errno));
    if (error->status != CV_OK)
        print_line(stderr, "cudaverse: error: %s", error->message);
    return (int)error->status;
}

bool has_reported_outcome(void) {
    return is_orderly;
}
