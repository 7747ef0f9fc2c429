/* Copies some rows and columns of a compressed sparse group. Where columns are dropped, a first
 * pass over the indices counts what remains of each row. */
#include <stdlib.h>

#include "io/store/gaps.h"
#include "io/store_output/copy.h"

enum {
    ROWS_PER_TASK = 64,
    MIN_PARALLEL_ENTRIES = 1 << 16,
};

enum {
    VALUES,
    INDICES,
    OFFSETS,
    PART_COUNT
};

static const char *const part_names[] = {"data", "indices", "indptr"};

typedef struct {
    const cv_copier *copier;
    const cv_source *source;
    const char *path;
    const cv_subset *columns;
    cv_bands bands;
    cv_band_reader values;
    cv_band_reader indices;
    int64_t *offsets;                 /* of the stored rows */
    int64_t *new_offsets;             /* of the kept ones, in the copy */
    cv_open_array *parts[PART_COUNT]; /* of the copy */
} sparse_copy;

/* The current band's kept rows, one after another. */
typedef struct {
    int64_t *starts;
    int32_t *indices;
    char *values;
    uint64_t
        *keys; /* to sort by, if the columns are reordered: new column, then place in the row */
} gathered_rows;

static bool read_offsets(sparse_copy *job, const char *path) {
    const cv_tree_dataset *values = &job->values.dataset;
    const int64_t rows = job->bands.rows->stored;
    cv_bounds bounds = {.high = (double)cv_min(values->count, job->indices.dataset.count)};
    int64_t count = 0;
    job->bands.offsets = job->offsets =
        cv_tree_read_numbers(job->copier->from, path, CV_INT64, &bounds, &count);
    bool is_sound = count == rows + 1 && bounds.position < 0 && values->rank == 1 &&
                    job->indices.dataset.rank == 1 &&
                    !cv_check_sparse_gaps(&job->indices.dataset, path, job->offsets);
    for (int64_t row = 0; is_sound && row < rows; row++)
        is_sound = job->offsets[row] <= job->offsets[row + 1];
    return is_sound || !cv_tree_refuse_damaged(job->copier->from, job->path);
}

static int64_t band_entries(const sparse_copy *job) {
    return job->offsets[job->bands.end] - job->offsets[job->bands.first];
}

/* The caller frees them. NULL after a failure. */
static int32_t *read_indices(const sparse_copy *job) {
    const cv_tree_dataset band = cv_tree_dataset_band(
        &job->indices.dataset, job->offsets[job->bands.first], band_entries(job));
    cv_bounds bounds = {.high = (double)job->columns->stored - 1};
    void *indices = NULL;
    if (!cv_tree_dataset_read_numbers(&band, CV_INT32, &bounds, &indices) && bounds.position < 0)
        return indices;
    cv_tree_refuse_damaged(job->copier->from, band.path);
    free(indices);
    return NULL;
}

static void count_entries(sparse_copy *job) {
    cv_bands *bands = &job->bands;
    const int64_t *offsets = job->offsets;
    const int32_t *positions = job->columns->positions;
    const bool drops_columns = job->columns->count < job->columns->stored;
    while (cv_next_band(bands, job->source->error)) {
        int32_t *indices = drops_columns ? read_indices(job) : NULL;
#pragma omp parallel for schedule(dynamic,                                                         \
                                  ROWS_PER_TASK) if (band_entries(job) > MIN_PARALLEL_ENTRIES)
        for (int64_t i = 0; i < bands->kept; i++) {
            const int64_t row = cv_band_place(bands, i);
            const int64_t start = offsets[row] - offsets[bands->first];
            const int64_t length = offsets[row + 1] - offsets[row];
            int64_t dropped = 0;
            for (int64_t at = start; indices && at < start + length; at++)
                dropped += positions[indices[at]] < 0;
            job->new_offsets[cv_band_position(bands, i) + 1] = length - dropped;
        }
        free(indices);
    }
    for (int64_t row = 0; row < bands->rows->count; row++)
        job->new_offsets[row + 1] += job->new_offsets[row];
}

static int compare_keys(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* R's Matrix package needs the entries of a row in order. */
static void gather_reordered(const sparse_copy *job, const int32_t *indices, const char *values,
                             int64_t length, gathered_rows to) {
    const size_t size = job->values.cell_bytes;
    int64_t kept = 0;
    for (int64_t at = 0; at < length; at++)
        if (job->columns->positions[indices[at]] >= 0)
            to.keys[kept++] = (uint64_t)job->columns->positions[indices[at]] << 32 | (uint32_t)at;
    qsort(to.keys, kept, sizeof *to.keys, compare_keys);
    for (int64_t i = 0; i < kept; i++) {
        to.indices[i] = (int32_t)(to.keys[i] >> 32);
        memcpy(to.values + i * size, values + (uint32_t)to.keys[i] * size, size);
    }
}

/* Without a branch on whether an entry is kept: the next one overwrites one that is not. */
static inline void gather_kept(const int32_t *positions, const int32_t *indices, const char *values,
                               size_t size, int64_t count, gathered_rows to) {
    for (int64_t at = 0, kept = 0; kept < count; at++) {
        const int32_t column = to.indices[kept] = positions[indices[at]];
        memcpy(to.values + kept * size, values + at * size, size);
        kept += column >= 0;
    }
}

static void gather_band(const sparse_copy *job, const int32_t *indices, const char *values,
                        gathered_rows band) {
    const cv_subset *columns = job->columns;
    const size_t size = job->values.cell_bytes;
#pragma omp parallel for schedule(dynamic,                                                         \
                                  ROWS_PER_TASK) if (band_entries(job) > MIN_PARALLEL_ENTRIES)
    for (int64_t i = 0; i < job->bands.kept; i++) {
        const int64_t row = cv_band_place(&job->bands, i);
        const int64_t from = job->offsets[row] - job->offsets[job->bands.first];
        const int64_t start = band.starts[i];
        const int64_t count = band.starts[i + 1] - start;
        const gathered_rows to = {.indices = band.indices + start,
                                  .values = band.values + start * size,
                                  .keys = band.keys ? band.keys + start : NULL};
        if (!columns->places) {
            memcpy(to.indices, indices + from, count * sizeof *indices);
            memcpy(to.values, values + from * size, count * size);
        } else if (to.keys) {
            gather_reordered(job, indices + from, values + from * size,
                             job->offsets[row + 1] - job->offsets[row], to);
        } else if (size == 4) {
            gather_kept(columns->positions, indices + from, values + from * 4, 4, count, to);
        } else {
            gather_kept(columns->positions, indices + from, values + from * size, size, count, to);
        }
    }
}

static void write_band(sparse_copy *job, gathered_rows band) {
    for (int64_t i = 0, end = 0; i < job->bands.kept && !job->source->error->status; i = end) {
        end = cv_band_run_end(&job->bands, i);
        const int64_t first = job->new_offsets[cv_band_position(&job->bands, i)];
        const int64_t start = band.starts[i];
        const int64_t count = band.starts[end] - start;
        cv_check_copied(job->copier,
                        cv_store_rows(job->parts[INDICES], H5T_NATIVE_INT32, first, count,
                                      band.indices + start) &&
                            cv_store_rows(job->parts[VALUES], job->values.type, first, count,
                                          band.values + start * job->values.cell_bytes),
                        job->path);
    }
}

static void copy_band(sparse_copy *job) {
    const cv_bands *bands = &job->bands;
    cv_error *error = job->source->error;
    gathered_rows band = {.starts = cv_host_zeroed(bands->kept + 1, sizeof(int64_t), error)};
    if (!band.starts)
        return;
    for (int64_t i = 0; i < bands->kept; i++) {
        const int64_t *offset = job->new_offsets + cv_band_position(bands, i);
        band.starts[i + 1] = band.starts[i] + offset[1] - offset[0];
    }
    const int64_t count = band.starts[bands->kept];
    band.indices = cv_host_alloc(count, sizeof *band.indices, error);
    band.values = cv_host_alloc(count, job->values.cell_bytes, error);
    band.keys = job->columns->is_reordered ? cv_host_alloc(count, sizeof *band.keys, error) : NULL;
    int32_t *indices = read_indices(job);
    const char *values = cv_read_band(&job->values, job->offsets[bands->first], band_entries(job));
    if (indices && values && band.indices && band.values) {
        gather_band(job, indices, values, band);
        write_band(job, band);
    }
    free(indices);
    free(band.starts);
    free(band.indices);
    free(band.values);
    free(band.keys);
}

static void begin_part(sparse_copy *job, const char *group, int part, hid_t type, int64_t count) {
    char path[CV_TREE_MAX_PATH];
    hid_t space = H5Screate_simple(1, &(hsize_t){count}, NULL);
    job->parts[part] =
        cv_store_begin_copy(job->copier->to, cv_tree_join(group, part_names[part], path), type,
                            space, part != OFFSETS && job->bands.rows->is_reordered);
    cv_hdf5_release(space);
    cv_check_copied(job->copier, job->parts[part], job->path);
}

static void copy_subsets(sparse_copy *job, const char *to) {
    cv_error *error = job->source->error;
    const int64_t rows = job->bands.rows->count;
    job->bands.most_entries = job->copier->band_bytes / (job->values.cell_bytes + 4);
    job->new_offsets = cv_host_zeroed(rows + 1, sizeof *job->new_offsets, error);
    if (!job->new_offsets)
        return;
    count_entries(job);
    const int64_t count = job->new_offsets[rows];
    /* SciPy needs one type for both. */
    const hid_t index_type = count <= INT32_MAX ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64;
    begin_part(job, to, VALUES, job->values.type, count);
    begin_part(job, to, INDICES, index_type, count);
    begin_part(job, to, OFFSETS, index_type, rows + 1);
    cv_check_copied(
        job->copier,
        cv_store_rows(job->parts[OFFSETS], H5T_NATIVE_INT64, 0, rows + 1, job->new_offsets),
        job->path);
    while (cv_next_band(&job->bands, error))
        copy_band(job);
    for (int part = 0; part < PART_COUNT; part++)
        cv_check_copied(job->copier, cv_store_end_array(job->parts[part]), job->path);
}

void cv_copy_sparse(const cv_copier *copier, const char *from, const char *to, cv_subsets subsets) {
    char path[CV_TREE_MAX_PATH];
    char copy[CV_TREE_MAX_PATH];
    sparse_copy job = {copier, copier->from->source, from, subsets.columns,
                       .bands.rows = subsets.rows};
    const bool is_sound =
        !cv_band_reader_open(copier->from, cv_tree_join(from, part_names[VALUES], path),
                             &job.values) &&
        !cv_band_reader_open(copier->from, cv_tree_join(from, part_names[INDICES], path),
                             &job.indices) &&
        read_offsets(&job, cv_tree_join(from, part_names[OFFSETS], path));
    if (is_sound && cv_selects(subsets))
        copy_subsets(&job, to);
    cv_band_reader_close(&job.values);
    cv_band_reader_close(&job.indices);
    free(job.offsets);
    free(job.new_offsets);
    for (int i = 0; i < PART_COUNT && is_sound && !cv_selects(subsets); i++)
        cv_copy_dataset(copier, cv_tree_join(from, part_names[i], path),
                        cv_tree_join(to, part_names[i], copy), (cv_subsets){0});
}
