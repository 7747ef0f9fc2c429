#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cli/mpi/team.h"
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

/* OpenMP and OpenBLAS call exit() when they get no thread or no memory. */
static void catch_library_exit(void) {
    if (!is_orderly)
        end_process(&(cv_error){CV_NO_MEMORY, "a library ended the run, as they do when memory or "
                                              "threads run out; raise the limits (ulimit -v, "
                                              "ulimit -u) or lower --threads"});
}

static void catch_signal(int number) {
    struct sigaction inherited;
    sigaction(number, NULL, &inherited);
    if (inherited.sa_handler == SIG_DFL) /* neither ignored, as under nohup, nor a profiler's */
        sigaction(number, &(struct sigaction){.sa_handler = die_of_signal, .sa_flags = SA_ONSTACK},
                  NULL);
}

/* A file that took the number of a closed stderr would receive the messages. */
static void fill_standard_descriptors(void) {
    int descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO)
        descriptor = dup(descriptor);
    close(descriptor);
}

void prepare_process(void) {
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
    atexit(catch_library_exit);
    fill_standard_descriptors();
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

void end_process(cv_error *error) {
    leave_team(error);
    cv_remove_temporary_files();
    /* Exit handlers only cost time. */
    _exit(report_outcome(error));
}

void *require_memory(void *memory) {
    if (!memory)
        end_process(
            &(cv_error){CV_NO_MEMORY, "out of host memory; use a machine or a job with more"});
    return memory;
}

void *allocate_zeroed(size_t bytes) {
    return require_memory(calloc(1, bytes));
}

char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return require_memory(length < 0 ? NULL : text);
}

pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        end_process(&(cv_error){CV_NO_MEMORY, "cannot start a thread; raise the limits on memory "
                                              "and processes (ulimit -v, ulimit -u)"});
    return thread;
}

int64_t peak_host_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    int64_t kibibytes = usage.ru_maxrss;
    /* ru_maxrss survives exec, so under R or Python it is the caller's peak; VmHWM is ours. */
    FILE *status = fopen("/proc/self/status", "r");
    if (status) {
        for (char line[256]; fgets(line, sizeof line, status);)
            if (strncmp(line, "VmHWM:", 6) == 0)
                kibibytes = strtoll(line + 6, NULL, 10);
        fclose(status);
    }
    return kibibytes * 1024;
}
