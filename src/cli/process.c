#include "cli/process.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cudaverse/result.h"

static void die_of_signal(int number) {
    cv_remove_temporary_files();
    signal(number, SIG_DFL);
    raise(number);
}

void handle_fatal_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction inherited;
        sigaction(fatal[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(fatal[i], &(struct sigaction){.sa_handler = die_of_signal}, NULL);
    }
    /* Past `ulimit -f`, a write then fails like one to a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

int report_outcome(cv_error *error) {
    if (fflush(stdout) != 0 || ferror(stdout))
        cv_fail(error, CV_BAD_INPUT, "cannot write to standard output: %s", strerror(errno));
    if (error->status != CV_OK)
        print_line(stderr, "cudaverse: error: %s", error->message);
    return (int)error->status;
}

void end_process(cv_error *error) {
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
