#include "cli/process.h"

#include <fcntl.h>
#include <jansson.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/mpi/job.h"
#include "cli/signals.h"
#include "io/atomic/temporaries.h"

/* OpenMP and OpenBLAS call exit() when they get no thread or no memory. */
static void catch_library_exit(void) {
    if (!has_reported_outcome())
        end_process(&(cv_error){CV_NO_MEMORY, "a library ended the run, as they do when memory or "
                                              "threads run out; raise the limits (ulimit -v, "
                                              "ulimit -u) or lower --threads"});
}

/* A file that took the number of a closed stderr would receive the messages. */
static void fill_standard_descriptors(void) {
    int descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO)
        descriptor = dup(descriptor);
    close(descriptor);
}

static void *allocate_zeroed(size_t bytes) {
    return require_memory(calloc(1, bytes));
}

void prepare_process(void) {
    catch_signals();
    atexit(catch_library_exit);
    fill_standard_descriptors();
    /* Otherwise each block of a pass would return its pages, and the next fault them in again. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    /* Otherwise Jansson would leave a value out of the provenance when memory runs out. */
    json_set_alloc_funcs(allocate_zeroed, free);
}

void end_process(cv_error *error) {
    leave_job(error);
    cv_remove_temporary_files();
    /* Exit handlers only cost time. */
    _exit(report_outcome(error));
}

void *require_memory(void *memory) {
    if (memory)
        return memory;
    cv_error error = {0};
    cv_fail_allocating(&error);
    end_process(&error);
}
