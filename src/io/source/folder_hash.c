#include "io/source/folder_hash.h"

#include <endian.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A file with more than half of one thread's share would keep the others waiting. */
static bool takes_all_threads(const cv_source *store, const cv_source *file, int threads) {
    return file->bytes > store->bytes / threads / 2;
}

/* Gives each small file to one thread, and marks the others in `is_large`. */
static void hash_small_files(const cv_source *source, int threads, const atomic_bool *abandoned,
                             uint64_t *hashes, bool *is_large) {
#pragma omp parallel num_threads(threads)
    {
        cv_error failure = {0};
        const cv_source store = cv_source_with_error(*source, &failure);
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < store.files.count; i++) {
            cv_source file = {.descriptor = -1};
            if (!*abandoned && !failure.status &&
                !cv_source_open_member(&store, cv_name_at(&store.files, i), &file) &&
                !(is_large[i] = takes_all_threads(&store, &file, threads)))
                hashes[i] = htole64(cv_hash_file(&file, 1, abandoned));
            cv_source_close(&file);
        }
        cv_merge_error(source->error, &failure);
    }
}

uint64_t cv_hash_folder(const cv_source *source, int threads, const atomic_bool *abandoned) {
    const cv_names *files = &source->files;
    uint64_t *hashes = cv_host_zeroed(files->count, sizeof *hashes + sizeof(bool), source->error);
    if (!hashes)
        return 0;
    bool *is_large = (bool *)(hashes + files->count);
    hash_small_files(source, threads, abandoned, hashes, is_large);
    for (int64_t i = 0; i < files->count && !source->error->status; i++) {
        cv_source file = {.descriptor = -1};
        if (is_large[i] && !cv_source_open_member(source, cv_name_at(files, i), &file))
            hashes[i] = htole64(cv_hash_file(&file, threads, abandoned));
        cv_source_close(&file);
    }
    XXH3_state_t state;
    XXH3_64bits_reset(&state);
    for (int64_t i = 0; i < files->count; i++) {
        XXH3_64bits_update(&state, cv_name_at(files, i), strlen(cv_name_at(files, i)) + 1);
        XXH3_64bits_update(&state, &hashes[i], sizeof *hashes);
    }
    free(hashes);
    return XXH3_64bits_digest(&state);
}
