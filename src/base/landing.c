#include "base/landing.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/host_memory.h"
#include "base/threads.h"

enum {
    PAGE_BYTES = 4096
};

struct cv_landing {
    char *memory;
    size_t bytes;
    pthread_t thread;
    atomic_bool is_claimed;
};

/* madvise could do this too, but holds a lock that the GPU's allocations wait for. */
static void *touch_pages(void *argument) {
    cv_landing *landing = argument;
    for (size_t at = 0; at < landing->bytes && !landing->is_claimed; at += PAGE_BYTES)
        landing->memory[at] = 0;
    return NULL;
}

cv_landing *cv_prepare_landing(size_t bytes, cv_error *error) {
    cv_landing *landing = cv_host_zeroed(1, sizeof *landing, error);
    if (!landing)
        return NULL;
    landing->bytes = bytes;
    landing->memory = cv_host_alloc(1, bytes, error);
    if (landing->memory && !cv_start_thread(&landing->thread, touch_pages, landing, error))
        return landing;
    free(landing->memory);
    free(landing);
    return NULL;
}

void *cv_claim_landing(cv_landing *landing) {
    if (!landing)
        return NULL;
    landing->is_claimed = true;
    pthread_join(landing->thread, NULL);
    void *memory = landing->memory;
    free(landing);
    return memory;
}
