#include "device/cpu/blas.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "base/loading.h"
#include "base/scalars.h"
#include "base/threads.h"

enum {
    BUFFER_BYTES = 129 << 20, /* the largest that common builds use */
    MOST_BUFFERS = 128,
    FEWEST_CALLERS = 25, /* every build has a table of 50 buffers or more */
};

cv_blas_functions cv_blas;
static int most_callers = FEWEST_CALLERS;

/* Runs before main, since the environment is safe to change only before there are threads. */
__attribute__((constructor)) static void prevent_thread_pool(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
}

void cv_open_blas(cv_error *error) {
    void *openblas = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_GLOBAL);
    void *lapacke = openblas ? dlopen("liblapacke.so.3", RTLD_LAZY) : NULL;
    bool complete = lapacke != NULL;
#define LOAD_FUNCTION(library, name)                                                               \
    cv_blas.name = complete ? dlsym(library, #name) : NULL;                                        \
    complete = cv_blas.name != NULL;
    CV_BLAS_FUNCTIONS(LOAD_FUNCTION)
#undef LOAD_FUNCTION
    if (!complete) {
        const char *cause = dlerror();
        if (!cv_check_room_to_load(cause, error))
            cv_fail(error, CV_BAD_INPUT,
                    "the CPU back end needs OpenBLAS and LAPACKE (%s); install them, or put their "
                    "folder in LD_LIBRARY_PATH",
                    cause);
        return;
    }
    const char *built_for = strstr(cv_blas.openblas_get_config(), "MAX_THREADS=");
    if (built_for)
        most_callers = (int)cv_max(strtol(strchr(built_for, '=') + 1, NULL, 10), FEWEST_CALLERS);
    /* OpenBLAS's bits change with its thread count, so our own loops do the threading. An OpenMP
     * build of it ignores the variable, and sets OpenMP's count along with its own. */
    int threads = omp_get_max_threads();
    cv_blas.openblas_set_num_threads(1);
    omp_set_num_threads(threads);
}

int cv_blas_threads(void) {
    return (int)cv_min(omp_get_max_threads(), most_callers);
}

static bool can_map(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

/* Maps a further buffer only if that leaves the data as much address space as all the buffers. */
static void *map_buffers(void *wanted_then_mapped) {
    const int wanted = *(int *)wanted_then_mapped;
    void *buffers[MOST_BUFFERS];
    int count = 0;
    for (; count < wanted && count < MOST_BUFFERS &&
           can_map((count ? count + 2 : 1) * (size_t)BUFFER_BYTES);
         count++)
        buffers[count] = cv_blas.blas_memory_alloc(0);
    for (int buffer = 0; buffer < count; buffer++)
        cv_blas.blas_memory_free(buffers[buffer]); /* it stays mapped, for any thread */
    *(int *)wanted_then_mapped = count;
    return NULL;
}

/* Another thread can take the room between the check and OpenBLAS's mapping, which then never
 * returns. So the mapping has a thread of its own. One that finds no room is left running, and a
 * run that frees memory and tries again waits for that same thread. */
static int reserve_buffers(cv_error *error) {
    static pthread_t thread;
    static bool is_running;
    static int count;
    if (!is_running) {
        count = cv_blas_threads();
        if (cv_start_thread(&thread, map_buffers, &count, error))
            return 0;
        is_running = true;
    }
    while (pthread_timedjoin_np(thread, NULL, &(struct timespec){.tv_sec = time(NULL) + 2}))
        if (!can_map(BUFFER_BYTES))
            return 0;
    is_running = false;
    return count;
}

bool cv_reserve_blas(cv_backend *backend) {
    static int reserved;
    struct rlimit limit;
    if (!cv_ok(backend) || getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return cv_ok(backend);
    if (!reserved)
        reserved = reserve_buffers(&backend->error);
    if (!reserved)
        cv_fail(&backend->error, CV_NO_MEMORY,
                "OpenBLAS needs %d MB of address space, but ulimit -v leaves less of its %.0f MB; "
                "raise the limit",
                BUFFER_BYTES >> 20, (double)limit.rlim_cur / (1 << 20));
    else if (reserved < omp_get_max_threads())
        omp_set_num_threads(reserved);
    return cv_ok(backend);
}

void cv_check_lapack(cv_error *error, const char *routine, lapack_int info) {
    if (info == LAPACK_WORK_MEMORY_ERROR)
        cv_fail(error, CV_NO_MEMORY,
                "out of host memory in LAPACK's %s; use a machine or a job with more", routine);
    else if (info)
        cv_fail(error, CV_BAD_INPUT, "LAPACK's %s failed with code %d", routine, (int)info);
}
