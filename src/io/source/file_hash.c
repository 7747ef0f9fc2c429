/* XXH3 adds terms from a block of 1 KiB to eight sums, and scrambles those before the next block.
 * The terms do not depend on the sums. So threads add up each block's terms on their own, and only
 * the scrambling, a sixteenth of the work, goes in order. */
#include "io/source/file_hash.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    STRIPES = (XXH_SECRET_DEFAULT_SIZE - XXH_STRIPE_LEN) / XXH_SECRET_CONSUME_RATE,
    BLOCK_BYTES = STRIPES * XXH_STRIPE_LEN,
    PIECE_BLOCKS = 512, /* read at once, and still in the cache when they are added up */
    ROUND_PIECES = 256, /* between two turns of scrambling */
    ROUND_BLOCKS = ROUND_PIECES * PIECE_BLOCKS,
};

typedef struct {
    _Alignas(64) uint64_t lanes[XXH_ACC_NB];
} block_sums;

static void add_up(const char *bytes, int64_t blocks, block_sums *sums) {
    for (int64_t block = 0; block < blocks; block++) {
        block_sums own = {0};
        for (int64_t stripe = 0; stripe < STRIPES; stripe++)
            XXH3_accumulate_512(own.lanes, bytes + block * BLOCK_BYTES + stripe * XXH_STRIPE_LEN,
                                XXH3_kSecret + stripe * XXH_SECRET_CONSUME_RATE);
        memcpy(&sums[block], &own, sizeof own);
    }
}

static void scramble_in(XXH3_state_t *state, const block_sums *sums, int64_t blocks) {
    for (int64_t block = 0; block < blocks; block++) {
        for (size_t lane = 0; lane < XXH_ACC_NB; lane++)
            state->acc[lane] += sums[block].lanes[lane];
        XXH3_scrambleAcc(state->acc, XXH3_kSecret + XXH_SECRET_DEFAULT_SIZE - XXH_STRIPE_LEN);
    }
    state->totalLen += blocks * BLOCK_BYTES;
}

/* Rounds take turns with the two halves of `sums`, so that one is filled while the other is used.
 */
static void hash_blocks(const cv_source *source, int64_t blocks, block_sums *sums,
                        const atomic_bool *abandoned, XXH3_state_t *state) {
    char *piece = cv_host_alloc(cv_min(blocks, PIECE_BLOCKS), BLOCK_BYTES, source->error);
    for (int64_t start = 0; start < blocks; start += ROUND_BLOCKS) {
        const int64_t length = cv_min(ROUND_BLOCKS, blocks - start);
        block_sums *half = sums + start % (2 * (int64_t)ROUND_BLOCKS);
#pragma omp for schedule(dynamic)
        for (int64_t first = 0; first < length; first += PIECE_BLOCKS) {
            const int64_t count = cv_min(PIECE_BLOCKS, length - first);
            if (!*abandoned && !source->error->status &&
                !cv_source_read(source, (start + first) * BLOCK_BYTES, count * BLOCK_BYTES, piece))
                add_up(piece, count, half + first);
        }
#pragma omp single nowait
        scramble_in(state, half, length);
    }
    free(piece);
}

uint64_t cv_hash_file(const cv_source *source, int threads, const atomic_bool *abandoned) {
    /* The last bytes have rules of their own, so the library gets at least a block of them. */
    const int64_t blocks = cv_max(source->bytes / BLOCK_BYTES - 1, 0);
    block_sums *sums =
        cv_host_alloc(cv_min(blocks, 2 * (int64_t)ROUND_BLOCKS), sizeof *sums, source->error);
    if (!sums)
        return 0;
    XXH3_state_t state;
    XXH3_64bits_reset(&state);
#pragma omp parallel num_threads(threads)
    {
        cv_error failure = {0};
        const cv_source own = cv_source_with_error(*source, &failure);
        hash_blocks(&own, blocks, sums, abandoned, &state);
        cv_merge_error(source->error, &failure);
    }
    free(sums);
    char rest[2 * BLOCK_BYTES];
    const int64_t size = source->bytes - blocks * BLOCK_BYTES;
    if (!cv_source_read(source, blocks * BLOCK_BYTES, size, rest))
        XXH3_64bits_update(&state, rest, size);
    return XXH3_64bits_digest(&state);
}
