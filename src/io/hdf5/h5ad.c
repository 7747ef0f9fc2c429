/* AnnData files from anndata 0.7 on: which matrix is meant, and which table names each axis. */
#include "io/hdf5/formats.h"

#include <fnmatch.h>
#include <stdio.h>

static const struct {
    const char *pattern;
    const char *rows;
    const char *columns;
} axis_tables[] = {
    {"/X", "/obs", "/var"},         {"/layers/*", "/obs", "/var"},
    {"/raw/X", "/obs", "/raw/var"}, {"/raw/varm/*", "/raw/var", NULL},
    {"/obsm/*", "/obs", NULL},      {"/varm/*", "/var", NULL},
    {"/obsp/*", "/obs", "/obs"},    {"/varp/*", "/var", "/var"},
};

static cv_status choose_x(cv_hdf5 *file, const cv_names *matrices, char path[CV_HDF5_MAX_PATH]) {
    snprintf(path, CV_HDF5_MAX_PATH, "/X");
    if (cv_hdf5_is_matrix(file, path))
        return CV_OK;
    return cv_refuse_with_choices(file,
                                  matrices->count ? "is an AnnData file without X"
                                                  : "is an AnnData file that holds no matrix",
                                  NULL, matrices);
}

static cv_status read_index(cv_hdf5 *file, const char *table, int64_t count, cv_names *names) {
    char column[CV_HDF5_MAX_PATH];
    if (!table || !cv_hdf5_text_attribute(file, table, "_index", column))
        return CV_OK;
    char path[2 * CV_HDF5_MAX_PATH];
    int length = snprintf(path, sizeof path, "%s/%s", table, column);
    if (cv_hdf5_attribute_is(file, path, "encoding-type", "nullable-string-array"))
        snprintf(path + length, sizeof path - length, "/values");
    return cv_hdf5_read_names(file, path, count, names);
}

static cv_status add_names(cv_hdf5 *file, const int64_t stored_shape[2], cv_input *input) {
    for (size_t i = 0; i < sizeof axis_tables / sizeof *axis_tables; i++)
        if (fnmatch(axis_tables[i].pattern, input->dataset, FNM_PATHNAME) == 0 &&
            !read_index(file, axis_tables[i].rows, stored_shape[0], &input->rows.names))
            read_index(file, axis_tables[i].columns, stored_shape[1], &input->columns.names);
    return file->source->error->status;
}

const cv_hdf5_format cv_h5ad_format = {.name = "h5ad", .choose = choose_x, .complete = add_names};
