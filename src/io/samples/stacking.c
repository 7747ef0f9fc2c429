/* The samples' matrices as one: of the widest type, and dense only if all are. The same code makes
 * the whole stack and any block of its rows, so a memory limit cannot change a value. */
#include <malloc.h>
#include <omp.h>
#include <stdlib.h>

#include "io/samples/list.h"
#include "io/samples/placing.h"
#include "io/samples/side_by_side.h"
#include "io/source/assemble.h"

enum {
    ENTRIES_PER_THREAD = 1 << 20, /* read from a sample's file at a time */
    WORTH_THREADS = 4 << 20,      /* bytes to move */
};

typedef struct {
    cv_matrix matrix; /* only its shape, if it has a reader */
    cv_row_reader *reader;
    cv_column_map map;
    int64_t first_row;
} part;

typedef struct {
    cv_row_reader common;
    cv_matrix shape; /* its offsets leave room for the most entries that each row may have */
    int count;
    part parts[];
} stack;

/* Some rows of the stack, which lie in the parts from `first_part` on. */
typedef struct {
    stack *whole;
    int first_part;
    int64_t first_row;
    cv_matrix *block;
    int64_t *sizes; /* each part's entries: the most at first, and then those it has */
    const cv_sample_list
        *loaded; /* set if the whole is being loaded, so that no part is read again */
} block_job;

static cv_matrix stored_shape(const part *sample) {
    cv_matrix shape = sample->matrix;
    if (sample->reader)
        shape.row_offsets = (int64_t *)sample->reader->row_offsets;
    return shape;
}

static void release_part(part *sample) {
    if (sample->reader)
        sample->reader->close(sample->reader);
    sample->reader = NULL;
    cv_matrix_free(&sample->matrix);
}

/* The part's rows within the block, counted in the stack. */
static void rows_of(const block_job *job, int position, int64_t *begin, int64_t *end) {
    const stack *whole = job->whole;
    const int index = job->first_part + position;
    const int64_t next =
        index + 1 < whole->count ? whole->parts[index + 1].first_row : whole->shape.rows;
    *begin = cv_max(job->first_row, whole->parts[index].first_row);
    *end = cv_min(job->first_row + job->block->rows, next);
}

static int64_t room_before(const block_job *job, int64_t row) {
    return cv_row_start(&job->whole->shape, row) - cv_row_start(&job->whole->shape, job->first_row);
}

/* How many of the `most` rows from `first` on to read at once. */
static int64_t rows_to_read(const part *sample, int64_t first, int64_t most) {
    const cv_matrix shape = stored_shape(sample);
    const int64_t limit =
        cv_row_start(&shape, first) + (int64_t)ENTRIES_PER_THREAD * omp_get_max_threads();
    int64_t count = sample->reader ? 1 : most;
    while (count < most && cv_row_start(&shape, first + count + 1) <= limit)
        count++;
    return count;
}

static void fill_from_part(void *context, int position, cv_error *error) {
    const block_job *job = context;
    part *sample = &job->whole->parts[job->first_part + position];
    int64_t row = 0;
    int64_t end = 0;
    rows_of(job, position, &row, &end);
    const int64_t start = room_before(job, row);
    int64_t next = start;
    cv_error failure = {0};
    for (int64_t count = 0; row < end && !failure.status; row += count) {
        const int64_t own = row - sample->first_row;
        count = rows_to_read(sample, own, end - row);
        cv_matrix read = {0};
        if (sample->reader && sample->reader->read(sample->reader, own, count, &read, &failure))
            break;
        const cv_matrix rows = sample->reader ? read : cv_matrix_rows(&sample->matrix, own, count);
        next = cv_place_rows(&rows, &sample->map, job->block, row - job->first_row, next, &failure);
        cv_matrix_free(&read);
    }
    job->sizes[position] = next - start;
    if (!job->loaded) {
        cv_merge_error(error, &failure);
        return;
    }
    cv_fail_at_sample(job->loaded, &job->loaded->items[position], &failure, error);
    const bool was_held = !sample->reader;
    release_part(sample);
    if (was_held) /* else the heap keeps the pages of small samples, and the data is held twice */
        malloc_trim(0);
}

static void move_down(void *items, size_t size, int64_t to, int64_t from, int64_t count) {
    char *bytes = items;
    const int64_t gap = from - to;
    if (gap * (int64_t)size < WORTH_THREADS)
        memmove(bytes + to * size, bytes + from * size, count * size);
    else
        for (int64_t done = 0; done < count; done += gap)
            cv_parallel_copy(bytes + (to + done) * size, bytes + (from + done) * size,
                             cv_min(gap, count - done) * size);
}

static void *shrunk(void *items, int64_t count, size_t size) {
    void *smaller = realloc(items, cv_max(count, 1) * size);
    return smaller ? smaller : items;
}

/* A sample in its file tells how many entries it keeps only as it is read, so the parts were
 * placed as if they kept all. */
static void close_gaps(const block_job *job, int parts) {
    cv_matrix *block = job->block;
    const size_t size = cv_type_size(block->type);
    int64_t stored = 0;
    for (int i = 0; i < parts; stored += job->sizes[i++]) {
        int64_t row = 0;
        int64_t end = 0;
        rows_of(job, i, &row, &end);
        const int64_t start = room_before(job, row);
        if (start == stored)
            continue;
        move_down(block->values, size, stored, start, job->sizes[i]);
        move_down(block->column_indices, sizeof(int32_t), stored, start, job->sizes[i]);
        for (; row < end; row++)
            block->row_offsets[row - job->first_row + 1] -= start - stored;
    }
    if (stored == block->stored)
        return;
    block->stored = stored;
    block->values = shrunk(block->values, stored, size);
    block->column_indices = shrunk(block->column_indices, stored, sizeof(int32_t));
}

static cv_status make_block(block_job *job, int64_t count, cv_error *error) {
    const stack *whole = job->whole;
    const cv_matrix *shape = &whole->shape;
    int parts = 0;
    for (int i = 0; i < whole->count; i++) {
        job->first_part = whole->parts[i].first_row <= job->first_row ? i : job->first_part;
        parts =
            whole->parts[i].first_row < job->first_row + count ? i + 1 - job->first_part : parts;
    }
    job->sizes = cv_host_alloc(parts, sizeof *job->sizes, error);
    cv_allocate_matrix(job->block, shape->type, count, shape->columns,
                       room_before(job, job->first_row + count), shape->row_offsets, error);
    for (int i = 0; i < parts && !error->status; i++) {
        int64_t begin = 0;
        int64_t end = 0;
        rows_of(job, i, &begin, &end);
        job->sizes[i] = room_before(job, end) - room_before(job, begin);
    }
    if (!error->status && !cv_run_side_by_side(parts, job->sizes, fill_from_part, job, error) &&
        shape->row_offsets)
        close_gaps(job, parts);
    free(job->sizes);
    if (error->status)
        cv_matrix_free(job->block);
    return error->status;
}

static cv_status read_block(cv_row_reader *reader, int64_t first, int64_t count, cv_matrix *block,
                            cv_error *error) {
    stack *whole = (stack *)reader;
    make_block(&(block_job){whole, .first_row = first, .block = block}, count, error);
    reader->bytes_read = 0;
    for (int i = 0; i < whole->count; i++)
        reader->bytes_read += whole->parts[i].reader ? whole->parts[i].reader->bytes_read : 0;
    return error->status;
}

static void close_stack(cv_row_reader *reader) {
    stack *whole = (stack *)reader;
    for (int i = 0; i < whole->count; i++) {
        release_part(&whole->parts[i]);
        free(whole->parts[i].map.places);
    }
    free(whole->shape.row_offsets);
    free(whole);
}

static cv_status make_offsets(stack *whole, cv_error *error) {
    int64_t *offsets = cv_host_zeroed(whole->shape.rows + 1, sizeof *offsets, error);
    if (!offsets)
        return CV_NO_MEMORY;
    for (const part *sample = whole->parts; sample < whole->parts + whole->count; sample++) {
        const cv_matrix shape = stored_shape(sample);
#pragma omp parallel for if (!sample->reader && shape.stored > ENTRIES_PER_THREAD)
        for (int64_t row = 0; row < shape.rows; row++)
            offsets[sample->first_row + row + 1] =
                sample->reader ? cv_min(cv_row_start(&shape, row + 1) - cv_row_start(&shape, row),
                                        whole->shape.columns)
                               : cv_placed_entries(&shape, row, &sample->map);
    }
    for (int64_t row = 0; row < whole->shape.rows; row++)
        offsets[row + 1] += offsets[row];
    whole->common.row_offsets = whole->shape.row_offsets = offsets;
    return CV_OK;
}

static stack *take_parts(cv_sample_list *samples) {
    cv_error *error = samples->arena.error;
    stack *whole = cv_host_zeroed(1, sizeof *whole + samples->count * sizeof(part), error);
    if (!whole)
        return NULL;
    whole->common = (cv_row_reader){.read = read_block, .close = close_stack};
    whole->shape = (cv_matrix){.columns = samples->columns, .type = CV_FLOAT16};
    bool is_sparse = false;
    for (; whole->count < samples->count; whole->count++) {
        cv_sample_file *sample = &samples->items[whole->count];
        part *taken = &whole->parts[whole->count];
        *taken =
            (part){sample->input.matrix, sample->input.reader,
                   cv_map_columns(sample->places, sample->input.matrix.columns), whole->shape.rows};
        sample->input.matrix = (cv_matrix){0};
        sample->input.reader = NULL;
        sample->places = NULL;
        whole->shape.rows += taken->matrix.rows;
        if (cv_type_size(taken->matrix.type) > cv_type_size(whole->shape.type))
            whole->shape.type = taken->matrix.type;
        is_sparse |= stored_shape(taken).row_offsets != NULL;
    }
    if (is_sparse)
        make_offsets(whole, error);
    whole->shape.stored = cv_row_start(&whole->shape, whole->shape.rows);
    return whole;
}

/* Samples that are all in memory stay apart only if there is no room to put them together. */
static bool stays_apart(const stack *whole, double bytes, int64_t most_bytes) {
    bool any_in_file = false;
    for (int i = 0; i < whole->count; i++)
        any_in_file |= whole->parts[i].reader != NULL;
    return most_bytes > 0 && bytes > (double)most_bytes &&
           (any_in_file || 2 * bytes > cv_memory_ceiling().bytes);
}

cv_status cv_stack_matrices(cv_sample_list *samples, cv_input *input) {
    cv_error *error = samples->arena.error;
    stack *whole = take_parts(samples);
    if (!whole)
        return CV_NO_MEMORY;
    const cv_matrix *shape = &whole->shape;
    const size_t entry_size = cv_type_size(shape->type) + (shape->row_offsets ? 4 : 0);
    const double bytes = (double)shape->stored * (double)entry_size;
    if (!error->status && stays_apart(whole, bytes, samples->options->most_bytes)) {
        input->matrix =
            (cv_matrix){shape->rows, shape->columns, shape->stored, .type = shape->type};
        input->reader = &whole->common;
        return CV_OK;
    }
    if (!error->status)
        make_block(&(block_job){whole, .block = &input->matrix, .loaded = samples}, shape->rows,
                   error);
    close_stack(&whole->common);
    return error->status;
}
