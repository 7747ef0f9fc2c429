#include "io/checksum.h"

#include <omp.h>
#include <stdlib.h>

#define XXH_STATIC_LINKING_ONLY
#ifdef CV_HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

enum {
    BLOCK = 1 << 20,
    /* The hash is serial but about three times as fast as a read from the page cache, so on a
     * large machine a few readers take turns to feed it. */
    MAX_READERS = 4,
    THREADS_PER_READER = 4,
};

static void *hash_file(void *argument) {
    cv_checksum *checksum = argument;
    const int64_t bytes = checksum->source.bytes;
    XXH3_state_t state;
    XXH3_64bits_reset(&state);
#pragma omp parallel num_threads(checksum->readers)
    {
        cv_error failure = {0};
        cv_source source = checksum->source;
        source.error = &failure;
        char *block = cv_host_alloc(cv_min(BLOCK, bytes), 1, &failure);
#pragma omp for ordered schedule(static, 1) nowait
        for (int64_t offset = 0; offset < bytes; offset += BLOCK) {
            int64_t size = cv_min(BLOCK, bytes - offset);
            if (checksum->abandoned || failure.status ||
                cv_source_read(&source, offset, size, block))
                continue;
#pragma omp ordered
            XXH3_64bits_update(&state, block, size);
        }
        free(block);
        cv_merge_error(&checksum->error, &failure);
    }
    checksum->value = XXH3_64bits_digest(&state);
    return NULL;
}

void cv_checksum_start(cv_checksum *checksum, const cv_source *source) {
    int64_t readers =
        cv_min(omp_get_max_threads() / THREADS_PER_READER, source->bytes / BLOCK / 16);
    *checksum =
        (cv_checksum){.source = *source, .readers = (int)cv_min(cv_max(readers, 1), MAX_READERS)};
    checksum->started = pthread_create(&checksum->thread, NULL, hash_file, checksum) == 0;
}

uint64_t cv_checksum_finish(cv_checksum *checksum, cv_error *error) {
    checksum->abandoned = error->status != CV_OK;
    if (checksum->started)
        pthread_join(checksum->thread, NULL);
    else
        hash_file(checksum);
    cv_merge_error(error, &checksum->error);
    return checksum->value;
}
