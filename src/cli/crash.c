#include "cli/crash.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"
#include "io/atomic/temporaries.h"
#include "io/source/source.h"

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
static struct sigaction earlier[NSIG];

static void put_text(const char *text) {
    (void)!write(STDERR_FILENO, text, strlen(text));
}

static void report_crash(int number, siginfo_t *details, void *context) {
    (void)context;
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

void catch_reading_crashes(void) {
    const struct sigaction action = {.sa_sigaction = report_crash,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &action, &earlier[crashes[i]]);
}
