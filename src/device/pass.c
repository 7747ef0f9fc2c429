#include "device/pass.h"

#include "device/half.h"
#include "device/widening.h"

enum {
    FEWEST_SEARCHED_ROWS = 64,        /* with fewer, a search is so slow that failing is better */
    UPLOADED_BLOCK_BYTES = 128 << 20, /* enough to copy quickly */
    /* A block of compact rows is a small part of them, but fills a GPU. The CPU's stays in cache.
     */
    COMPACT_BLOCKS = 16,
    LEAST_WIDENED_BYTES = 8 << 20,
    MOST_WIDENED_BYTES = 512 << 20, /* on an H200, half of this takes score from 41 to 45 ms */
    ROOM_SHARE = 3,  /* a pass takes a third of the room, so that two can nest and leave some */
    STEP_COPIES = 4, /* a step's input and its result, each up to twice the source's size */
};

int64_t cv_share_start(const cv_pass *pass, int rank) {
    const int64_t units = cv_divide_up(pass->matrix.rows, pass->unit);
    return cv_min(units * rank / pass->team->size * pass->unit, pass->matrix.rows);
}

static int64_t largest_block(const cv_pass *pass) {
    int64_t largest = 0;
    for (int64_t first = pass->begin; first < pass->end; first += pass->step)
        largest = cv_max(largest, cv_source_entries(pass->matrix.lazy, first,
                                                    cv_min(pass->step, pass->end - first)));
    return largest;
}

static bool is_uploaded(const cv_matrix *matrix) {
    return !cv_is_compact(matrix) && !cv_has_resident_rows(matrix);
}

static bool is_double_buffered(const cv_pass *pass) {
    return pass->end - pass->begin > pass->step && is_uploaded(&pass->matrix) &&
           !pass->backend->operations->shares_host_memory;
}

/* The size of the source's block beyond which a pass gains nothing. */
static double quick_block_bytes(const cv_pass *pass, double entry_bytes) {
    if (!cv_is_compact(&pass->matrix))
        return UPLOADED_BLOCK_BYTES;
    if (pass->backend->operations->shares_host_memory)
        return LEAST_WIDENED_BYTES;
    const double entries = (double)cv_source_entries(pass->matrix.lazy, 0, pass->matrix.rows);
    return fmin(fmax(entries * entry_bytes / COMPACT_BLOCKS, LEAST_WIDENED_BYTES),
                MOST_WIDENED_BYTES);
}

static void fit_step_to_memory(cv_pass *pass, cv_pass_plan plan) {
    cv_lazy *lazy = pass->matrix.lazy;
    const cv_lazy *source = cv_lazy_source(lazy);
    /* Steps that start by promoting float16 need the room that they would from float32. */
    const cv_type type =
        pass->matrix.type == CV_FLOAT16 ? CV_FLOAT16 : cv_type_without_half(source->shape.type);
    const double entry_bytes = (double)cv_type_size(type) + 4 * source->is_sparse;
    const double budget = (double)cv_room(pass->backend) / ROOM_SHARE;
    const int64_t rows = pass->end - pass->begin;
    const int64_t row_bytes =
        plan.row_bytes + (cv_is_compact(&pass->matrix) ? (int64_t)sizeof(cv_listed_row) : 0);
    const int64_t least = plan.wants_few_blocks ? FEWEST_SEARCHED_ROWS : 1;
    for (int64_t blocks = 1; pass->step != least;) {
        pass->step = cv_max(cv_divide_up(rows, blocks), least);
        const double bytes = (double)largest_block(pass) * entry_bytes + 8 * (double)pass->step;
        const int copies = 1 + is_double_buffered(pass) + (lazy->parent ? STEP_COPIES : 0);
        const double dense = (double)(pass->step * lazy->dense_columns) * sizeof(double);
        const double needed = bytes * copies + 2 * dense + (double)pass->step * (double)row_bytes;
        const double excess = fmax(
            needed / fmax(budget, 1),
            plan.wants_few_blocks ? 0 : fmax(bytes, dense) / quick_block_bytes(pass, entry_bytes));
        if (excess <= 1)
            return;
        blocks = (int64_t)fmin(ceil((double)blocks * fmax(excess, 1.1)), (double)rows);
    }
}

typedef void *allocator(cv_backend *backend, int64_t count, size_t size);

static void allocate_entries(cv_backend *backend, cv_matrix *block, int64_t entries,
                             allocator *take) {
    block->values = take(backend, entries, cv_type_size(block->type));
    if (block->row_offsets)
        block->column_indices = take(backend, entries, sizeof(int32_t));
}

static cv_matrix new_block(const cv_pass *pass, allocator *take) {
    const cv_lazy *source = cv_lazy_source(pass->matrix.lazy);
    return (cv_matrix){.columns = source->shape.columns,
                       .type = source->shape.type,
                       .row_offsets = source->is_sparse
                                          ? take(pass->backend, pass->step + 1, sizeof(int64_t))
                                          : NULL};
}

cv_pass cv_plan_pass(cv_backend *backend, const cv_matrix *matrix, cv_pass_plan plan) {
    cv_pass pass = {.backend = backend,
                    .matrix = *matrix,
                    .team = plan.is_shared && matrix->lazy ? backend->team : NULL,
                    .is_whole = matrix->lazy && plan.count == 0,
                    .unit = cv_max(plan.step, 1),
                    .step = plan.step,
                    .begin = plan.first,
                    .end = plan.count ? plan.first + plan.count : matrix->rows,
                    .arrived = -1};
    if (pass.team) {
        pass.begin = cv_share_start(&pass, pass.team->rank);
        pass.end = cv_share_start(&pass, pass.team->rank + 1);
    }
    if (!matrix->lazy || !cv_ok(backend)) {
        pass.step = plan.step ? plan.step : matrix->rows;
        return pass;
    }
    if (!plan.step)
        fit_step_to_memory(&pass, plan);
    const int64_t entries = largest_block(&pass);
    for (int turn = 0; turn <= is_double_buffered(&pass); turn++) {
        pass.buffers[turn] = new_block(&pass, cv_scratch);
        allocate_entries(backend, &pass.buffers[turn], entries, cv_scratch);
    }
    pass.gathered = new_block(&pass, cv_host_scratch);
    const cv_lazy *widened = cv_widened_step(matrix);
    if (widened)
        pass.column_map =
            cv_scratch_from(backend, widened->column_map, pass.gathered.columns, sizeof(int32_t));
    if (!is_uploaded(matrix))
        return pass;
    if (cv_source_rows(matrix->lazy))
        allocate_entries(backend, &pass.gathered, entries, cv_host_scratch);
    if (cv_ok(backend))
        backend->operations->join_uploads(backend); /* so that the buffers exist for uploads */
    return pass;
}

/* The step's data for the rows of the present block, in scratch. */
static const void *upload_row_data(const cv_pass *pass, const cv_lazy_step *step, int64_t count) {
    const int32_t *rows = cv_source_rows(pass->matrix.lazy);
    const size_t size = step->row_bytes;
    char *gathered = cv_host_scratch(pass->backend, count, size);
    for (int64_t row = 0; gathered && row < count; row++)
        memcpy(gathered + row * size,
               (const char *)step->row_data + cv_index_at(rows, pass->first + row) * size, size);
    return cv_scratch_from(pass->backend, gathered, count, size);
}

static cv_matrix apply_steps(const cv_pass *pass, const cv_lazy *lazy, bool is_selected) {
    cv_backend *backend = pass->backend;
    if (!lazy->parent)
        return cv_share_matrix(backend, &pass->buffers[pass->turn]);
    is_selected |= lazy == cv_widened_step(&pass->matrix);
    cv_matrix block = apply_steps(pass, lazy->parent, is_selected);
    if (!lazy->step.apply || (is_selected && lazy->column_map) || !cv_ok(backend))
        return block;
    const bool has_place =
        cv_is_compact(&pass->matrix) && cv_has_same_rows(lazy, pass->matrix.lazy);
    cv_span span = cv_span_begin(backend);
    cv_lazy_step step = lazy->step;
    step.row_data = step.row_bytes ? upload_row_data(pass, &step, block.rows) : NULL;
    const cv_matrix next = step.apply(backend, &step, &block, has_place ? pass->first : -1);
    cv_span_end(backend, span);
    cv_matrix_release(backend, &block);
    return next;
}

/* If there is only one block, it stays in its buffer from one run of the loop to the next. */
static cv_matrix make_block(cv_pass *pass, int64_t count) {
    if (!pass->matrix.lazy)
        return count == pass->matrix.rows ? pass->matrix
                                          : cv_matrix_rows(&pass->matrix, pass->first, count);
    if (pass->arrived != pass->first) {
        pass->turn = pass->buffers[1].values ? !pass->turn : 0;
        pass->buffers[pass->turn] = cv_fetch_block(pass, count, pass->buffers[pass->turn]);
        pass->arrived = pass->first;
    }
    return apply_steps(pass, pass->matrix.lazy, false);
}

static void drop_block(cv_pass *pass) {
    cv_span_end(pass->backend, pass->span);
    if (pass->matrix.lazy)
        cv_matrix_release(pass->backend, &pass->block);
    pass->is_under_way = false;
}

bool cv_next_block(cv_pass *pass) {
    cv_backend *backend = pass->backend;
    if (pass->is_under_way) {
        drop_block(pass);
        pass->first += pass->step;
    } else {
        pass->first = pass->begin;
        backend->passes += pass->is_whole;
    }
    if (pass->first >= pass->end || !cv_ok(backend))
        return false;
    pass->span = cv_span_begin(backend);
    pass->is_under_way = true;
    pass->block = make_block(pass, cv_min(pass->step, pass->end - pass->first));
    if (!cv_ok(backend))
        drop_block(pass);
    return pass->is_under_way;
}

int64_t cv_count_stored(cv_pass *pass) {
    int64_t stored = 0;
    while (cv_next_block(pass))
        stored += pass->block.stored;
    return stored;
}

void cv_fetch_offsets(const cv_pass *pass, int64_t start, int64_t *offsets) {
    CV_RUN(pass->backend, download, offsets, pass->block.row_offsets,
           (pass->block.rows + 1) * sizeof *offsets);
    for (int64_t row = 0; row <= pass->block.rows && cv_ok(pass->backend); row++)
        offsets[row] += start;
}
