#include "io/store/crash.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"
#include "io/atomic/temporaries.h"

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
static struct sigaction earlier[sizeof crashes / sizeof *crashes];
static char message[PATH_MAX + 128];
static _Thread_local bool is_reading;

static void report_crash(int number, siginfo_t *details, void *context) {
    (void)context;
    const bool is_own = details->si_code > 0 || details->si_pid == getpid();
    if (is_reading && is_own) {
        cv_remove_temporary_files();
        (void)!write(STDERR_FILENO, message, strlen(message));
        _exit(CV_BAD_INPUT);
    }
    cv_stop_blaming_crashes();
    raise(number);
}

void cv_blame_crashes_on(const char *path) {
    snprintf(message, sizeof message,
             "cudaverse: error: %.*s: reading it crashed, as HDF5 can on a damaged file; copy or "
             "download it again\n",
             PATH_MAX, path);
    is_reading = true;
    const struct sigaction action = {.sa_sigaction = report_crash,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &action, &earlier[i]);
}

void cv_stop_blaming_crashes(void) {
    is_reading = false;
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &earlier[i], NULL);
}
