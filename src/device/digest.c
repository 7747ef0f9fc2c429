#include "device/digest.h"

#include "device/half.h"
#include "device/pass.h"

/* The position in the whole matrix of this rank's first stored value. */
static int64_t first_position(cv_pass *pass) {
    const cv_team *team = pass->team;
    if (!team || !pass->matrix.lazy->is_sparse)
        return pass->begin * pass->matrix.columns;
    const int64_t own = cv_count_stored(pass);
    int64_t position = 0;
    for (int rank = 0; rank < team->size; rank++) {
        int64_t count = own;
        cv_broadcast(pass, &count, sizeof count, rank);
        position += rank < team->rank ? count : 0;
    }
    return position;
}

enum {
    VALUES,
    OFFSETS,
    COLUMNS,
    STORED,
    TOTALS
};

/* `start` is the position of the block's first value. Its first offset is the last block's last. */
static void digest_block(const cv_pass *pass, int64_t start, uint64_t *sums) {
    const cv_matrix *block = &pass->block;
    const cv_words parts[] = {
        [VALUES] = {block->values, cv_type_size(block->type), start, .count = block->stored},
        [OFFSETS] = {block->row_offsets ? block->row_offsets + 1 : NULL, sizeof(int64_t),
                     pass->first + 1, block->rows, start},
        [COLUMNS] = {block->column_indices, sizeof(int32_t), start, .count = block->stored}};
    for (int part = VALUES; part <= (block->row_offsets ? COLUMNS : VALUES); part++)
        CV_RUN(pass->backend, digest, parts[part], sums + part);
}

uint64_t cv_matrix_digest(cv_backend *backend, const cv_matrix *matrix) {
    CV_SCRATCH_SCOPE(backend);
    uint64_t *sums = cv_scratch_filled(backend, TOTALS, sizeof *sums, 0);
    cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){.is_shared = true});
    const int64_t first = first_position(&pass);
    int64_t start = first;
    for (; cv_next_block(&pass); start += pass.block.stored)
        digest_block(&pass, start, sums);
    uint64_t totals[TOTALS] = {0};
    CV_RUN(backend, download, totals, sums, sizeof totals);
    totals[STORED] = (uint64_t)(start - first);
    cv_add_across(&pass, (int64_t *)totals, TOTALS);
    totals[OFFSETS] += cv_is_sparse(matrix) ? cv_digest_term(0, 0) : 0;
    if (matrix->lazy)
        matrix->lazy->stored = (int64_t)totals[STORED];
    return cv_fold_digest(matrix->rows, matrix->columns, totals);
}

uint64_t cv_fold_digest(int64_t rows, int64_t columns, const uint64_t parts[3]) {
    uint64_t digest = cv_random((uint64_t)rows, (uint64_t)columns);
    for (int part = 0; part < 3; part++)
        digest = cv_random(digest, parts[part]);
    return digest;
}

CV_VECTORISED static uint64_t sum_terms(cv_words run, int64_t start, int64_t end) {
    const char *words = run.words;
    uint64_t sum = 0;
    for (int64_t at = start; at < end; at++) {
        uint64_t wide = 0;
        uint32_t narrow = 0;
        if (run.size == sizeof wide)
            memcpy(&wide, words + at * sizeof wide, sizeof wide);
        else if (run.size == sizeof(uint16_t))
            narrow = cv_half_digest_word(((const uint16_t *)run.words)[at]);
        else
            memcpy(&narrow, words + at * sizeof narrow, sizeof narrow);
        sum += cv_digest_term((wide | narrow) + (uint64_t)run.addend, run.first + at);
    }
    return sum;
}

uint64_t cv_sum_digest_terms(cv_words words) {
    const int64_t step = 1 << 14;
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (words.count > step)
    for (int64_t start = 0; start < words.count; start += step)
        sum += sum_terms(words, start, cv_min(start + step, words.count));
    return sum;
}
