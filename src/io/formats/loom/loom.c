/* Loom 2 and 3: dense matrices of genes by cells, with a group of attributes for each axis. */
#include <fnmatch.h>

#include "io/formats/format.h"

enum {
    BAND_VALUES = 1 << 22, /* enough chunks for every thread */
    GRAIN = 1 << 16,
};

static const char *const cell_names[] = {"CellID", "obs_names", "Cell", "cell_names", NULL};
static const char *const gene_names[] = {"var_names", "Gene", "gene_names", "Accession", NULL};

static bool is_loom(const cv_opened_input *opened) {
    const cv_tree *file = opened->store;
    return cv_tree_is_group(file, "/row_attrs") && cv_tree_is_group(file, "/col_attrs");
}

static bool is_layer(const char *path) {
    return strcmp(path, "/matrix") == 0 || fnmatch("/layers/*", path, FNM_PATHNAME) == 0;
}

static cv_status choose_main(cv_tree *file, const cv_names *matrices, char path[CV_TREE_MAX_PATH]) {
    snprintf(path, CV_TREE_MAX_PATH, "/matrix");
    if (cv_tree_is_matrix(file, path))
        return CV_OK;
    return cv_refuse_with_choices(file, "is a loom file without /matrix", NULL, matrices);
}

static cv_status put_cells_in_rows(cv_tree *file, cv_input *input) {
    (void)file;
    input->transposed = is_layer(input->dataset);
    return CV_OK;
}

/* A band is whole chunks high, so that each chunk is inflated once. */
static int64_t band_height(const cv_tree_dataset *values) {
    const int64_t unit = cv_max(1, cv_min(cv_tree_chunk_height(values), values->shape[0]));
    return cv_min(cv_round_up(cv_divide_up(BAND_VALUES, values->shape[1]), unit), values->shape[0]);
}

/* Fills the band's row offsets, continuing from offsets[0]. */
static void count_nonzeros(const cv_matrix *band, int64_t *offsets) {
#pragma omp parallel for if (band->stored > GRAIN)
    for (int64_t row = 0; row < band->rows; row++) {
        int64_t count = 0;
        for (int64_t at = row * band->columns, end = at + band->columns; at < end; at++)
            count += cv_value_at(band, at) != 0;
        offsets[row + 1] = count;
    }
    for (int64_t row = 0; row < band->rows; row++)
        offsets[row + 1] += offsets[row];
}

/* `rooms` has the capacities of the values and of the column indices. */
static cv_status append_band(const cv_matrix *band, const int64_t *offsets, cv_matrix *matrix,
                             int64_t rooms[2], cv_error *error) {
    matrix->stored = offsets[band->rows];
    const int64_t room = cv_max(matrix->stored, 1);
    if (cv_grow(&matrix->values, &rooms[0], room, cv_type_size(band->type), error) ||
        cv_grow(&matrix->column_indices, &rooms[1], room, sizeof(int32_t), error))
        return CV_NO_MEMORY;
#pragma omp parallel for if (band->stored > GRAIN)
    for (int64_t row = 0; row < band->rows; row++)
        for (int64_t column = 0, next = offsets[row]; next < offsets[row + 1]; column++) {
            /* A zero is written too, and then overwritten: no branch to mispredict. */
            const double value = cv_value_at(band, row * band->columns + column);
            matrix->column_indices[next] = (int32_t)column;
            cv_store(matrix->values, band->type, next, value);
            next += value != 0;
        }
    return CV_OK;
}

/* If the first band is mostly filled, the result is that band, dense. */
static cv_status read_bands(const cv_tree_dataset *values, cv_matrix *matrix) {
    const cv_source *source = values->file->source;
    const int64_t height = band_height(values);
    *matrix = (cv_matrix){
        .rows = values->shape[0], .columns = values->shape[1], .type = cv_value_type(values)};
    if (cv_check_room(source, values->path,
                      (double)(height * matrix->columns) * (double)cv_type_size(matrix->type) +
                          (double)((matrix->rows + matrix->columns) * sizeof(int64_t))))
        return source->error->status;
    int64_t *offsets = cv_host_alloc(matrix->rows + 1, sizeof *offsets, source->error);
    if (!offsets)
        return CV_NO_MEMORY;
    matrix->row_offsets = offsets;
    offsets[0] = 0;
    int64_t rooms[2] = {0};
    for (int64_t top = 0; top < matrix->rows && !source->error->status; top += height) {
        const cv_tree_dataset rows =
            cv_tree_dataset_band(values, top, cv_min(height, matrix->rows - top));
        cv_matrix band = {0};
        if (!cv_read_dense_rows(&rows, &band)) {
            count_nonzeros(&band, offsets + top);
            if (top == 0 && offsets[band.rows] > band.stored / 2) {
                cv_matrix_free(matrix);
                *matrix = band;
                break;
            }
            append_band(&band, offsets + top, matrix, rooms, source->error);
        }
        cv_matrix_free(&band);
    }
    return source->error->status;
}

static double bytes_of(const cv_matrix *matrix) {
    const size_t index_size = matrix->row_offsets ? sizeof(int32_t) : 0;
    return (double)matrix->stored * (double)(cv_type_size(matrix->type) + index_size);
}

/* A layer of mostly zeros becomes CSR a band of rows at a time, so that it is never in memory
 * dense. */
static cv_status read_matrix(cv_tree *file, const char *path, bool transposed, cv_matrix *matrix) {
    const cv_source *source = file->source;
    if (!is_layer(path) || !cv_tree_is_dataset(file, path))
        return cv_tree_read_matrix(file, path, transposed, matrix);
    cv_tree_dataset values;
    if (!cv_tree_dataset_open(file, path, NULL, &values) &&
        !cv_check_shape(source, path, values.shape[0], values.shape[1]) &&
        !read_bands(&values, matrix)) {
        if (matrix->rows < values.shape[0]) {
            cv_matrix_free(matrix);
            cv_tree_read_matrix(file, path, transposed, matrix);
        } else if (transposed && !cv_check_room(source, path, 2 * bytes_of(matrix))) {
            cv_transpose_in_place(matrix, source->error);
        }
    }
    cv_tree_dataset_close(&values);
    return source->error->status;
}

static void read_attributes(cv_tree *file, bool of_genes, int64_t count, cv_labels *labels,
                            cv_input *input) {
    const cv_stored_table table =
        cv_stored_table_at(file, of_genes ? "/row_attrs" : "/col_attrs", NULL, count);
    const char *naming =
        cv_read_name_column(&table, of_genes ? gene_names : cell_names, &labels->names);
    if (of_genes)
        cv_read_gene_labels(&table, labels);
    cv_read_annotations(&table, NULL, (const char *[]){naming, NULL}, labels, input);
}

/* An attribute with several columns, such as an embedding, has its cells or genes in rows. */
static void add_labels(cv_tree *file, const int64_t stored_shape[2], cv_input *input) {
    const char *path = input->dataset;
    if (is_layer(path) || fnmatch("/row_attrs/*", path, FNM_PATHNAME) == 0)
        read_attributes(file, true, stored_shape[0], &input->rows, input);
    if (is_layer(path))
        read_attributes(file, false, stored_shape[1], &input->columns, input);
    if (fnmatch("/col_attrs/*", path, FNM_PATHNAME) == 0)
        read_attributes(file, false, stored_shape[0], &input->rows, input);
}

const cv_format cv_loom_format = {
    .name = "loom",
    .container = CV_IN_STORE,
    .recognises = is_loom,
    .flags = CV_FLAG_DATASET,
    .steps = {.choose = choose_main,
              .orient = put_cells_in_rows,
              .read = read_matrix,
              .complete = add_labels},
};
