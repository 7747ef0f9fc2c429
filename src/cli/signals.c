#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "cli/messages.h"
#include "io/atomic/temporaries.h"
#include "io/source/source.h"

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
static struct sigaction earlier[NSIG];
static atomic_bool is_orderly;
static int own_rank = -1; /* in a job of several */

static void put_text(const char *text) {
    (void)!write(STDERR_FILENO, text, strlen(text));
}

/* mpirun kills the remaining ranks outright as soon as one of those that it has signalled is gone,
 * so the others give rank 0 time to remove its files and to speak. */
static void outlive_rank_0(void) {
    poll(NULL, 0, 500);
}

static void die_of_signal(int number) {
    cv_remove_temporary_files();
    if (own_rank == 0 && !atomic_exchange(&is_orderly, true))
        put_text("cudaverse: error: a signal ended the job, as when it is cancelled "
                 "or a rank is killed; see the launcher's report\n");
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

/* HDF5 trusts parts of a file that cannot be checked first, and crashes on some damaged ones. Such
 * a crash becomes one error line that names the file, and exit status 1. */
static void report_crash(int number, siginfo_t *details, CV_UNUSED void *context) {
    const char *path = cv_file_being_read();
    const bool is_own = details->si_code > 0 || details->si_pid == getpid();
    if (path && is_own) {
        cv_remove_temporary_files();
        put_text("cudaverse: error: ");
        put_text(path);
        put_text(
            ": reading it crashed, as HDF5 can on a damaged file; copy or download it again\n");
        _exit(CV_BAD_INPUT);
    }
    sigaction(number, &earlier[number], NULL);
    raise(number);
}

/* Other crashes go on to the handlers that were there before. */
static void catch_reading_crashes(void) {
    const struct sigaction action = {.sa_sigaction = report_crash,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &action, &earlier[crashes[i]]);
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
    catch_reading_crashes();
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
