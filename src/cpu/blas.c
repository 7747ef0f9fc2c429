#include "cpu/blas.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdbool.h>
#include <stdlib.h>

cv_blas_functions cv_blas;

/* The environment is safe to change only before there are threads. */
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
        cv_fail(error, CV_BAD_INPUT,
                "the CPU back end needs OpenBLAS and LAPACKE (%s); install them, or put their "
                "folder in LD_LIBRARY_PATH",
                dlerror());
        return;
    }
    /* OpenBLAS's bits change with its thread count, so our own loops do the threading. An OpenMP
     * build of it ignores the variable, and sets OpenMP's count along with its own. */
    int threads = omp_get_max_threads();
    cv_blas.openblas_set_num_threads(1);
    omp_set_num_threads(threads);
}
