/* Loom 2 and 3: dense matrices of genes by cells, with a group of attributes for each axis. */
#include <fnmatch.h>
#include <stdio.h>

#include "io/formats/format.h"
#include "io/formats/loom/sparsify.h"
#include "io/store_input/table.h"

static const char *const cell_names[] = {"CellID", "obs_names", "Cell", "cell_names", NULL};
static const char *const gene_names[] = {"var_names", "Gene", "gene_names", "Accession", NULL};

static bool is_loom(const cv_opened_input *opened) {
    const cv_hdf5 *file = opened->store;
    return cv_hdf5_is_group(file, "/row_attrs") && cv_hdf5_is_group(file, "/col_attrs");
}

static bool is_layer(const char *path) {
    return strcmp(path, "/matrix") == 0 || fnmatch("/layers/*", path, FNM_PATHNAME) == 0;
}

static cv_status choose_main(cv_hdf5 *file, const cv_names *matrices, char path[CV_HDF5_MAX_PATH]) {
    snprintf(path, CV_HDF5_MAX_PATH, "/matrix");
    if (cv_hdf5_is_matrix(file, path))
        return CV_OK;
    return cv_refuse_with_choices(file, "is a loom file without /matrix", NULL, matrices);
}

static cv_status put_cells_in_rows(cv_hdf5 *file, cv_input *input) {
    (void)file;
    input->transposed = is_layer(input->dataset);
    return CV_OK;
}

static cv_status read_matrix(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix) {
    return is_layer(path) ? cv_loom_read_sparsified(file, path, transposed, matrix)
                          : cv_hdf5_read_matrix(file, path, transposed, matrix);
}

static void read_attributes(cv_hdf5 *file, bool of_genes, int64_t count, cv_labels *labels,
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
static void add_labels(cv_hdf5 *file, const int64_t stored_shape[2], cv_input *input) {
    const char *path = input->dataset;
    if (is_layer(path) || fnmatch("/row_attrs/*", path, FNM_PATHNAME) == 0)
        read_attributes(file, true, stored_shape[0], &input->rows, input);
    if (is_layer(path))
        read_attributes(file, false, stored_shape[1], &input->columns, input);
    if (fnmatch("/col_attrs/*", path, FNM_PATHNAME) == 0)
        read_attributes(file, false, stored_shape[0], &input->rows, input);
}

static const cv_store_steps steps = {.choose = choose_main,
                                     .orient = put_cells_in_rows,
                                     .read = read_matrix,
                                     .complete = add_labels};

const cv_format cv_loom_format = {
    .name = "loom",
    .container = CV_IN_STORE,
    .recognises = is_loom,
    .flags = CV_FLAG_DATASET,
    .steps = &steps,
};
