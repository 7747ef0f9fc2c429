#include "io/store_input/data_frame.h"

#include <fnmatch.h>

#include "io/source/assemble.h"

bool cv_hdf5_is_data_frame(const cv_hdf5 *file, const char *path) {
    cv_names columns = {0};
    bool numeric = (fnmatch("*/obsm/*", path, 0) == 0 || fnmatch("*/varm/*", path, 0) == 0) &&
                   cv_hdf5_texts_attribute(file, path, "column-order", &columns);
    for (int64_t i = 0; numeric && i < columns.count; i++) {
        char column[CV_HDF5_MAX_PATH];
        cv_hdf5_join(path, cv_name_at(&columns, i), column);
        numeric = cv_hdf5_numeric_rank(file, column) == 1 &&
                  !cv_hdf5_has_attribute(file, column, "categories");
    }
    cv_names_free(&columns);
    return numeric;
}

static cv_status allocate(const cv_source *source, const char *path, int64_t length,
                          cv_matrix *columns) {
    columns->columns = length;
    if (cv_check_shape(source, path, length, columns->rows) ||
        cv_check_room(source, path, 2.0 * sizeof(double) * (double)(columns->rows * length)))
        return source->error->status;
    columns->stored = columns->rows * length;
    columns->values = cv_host_alloc(columns->stored, sizeof(double), source->error);
    return source->error->status;
}

/* Each column of the frame becomes a row of `columns`. */
static void read_column(cv_hdf5 *file, const char *path, const char *name, int64_t place,
                        cv_matrix *columns) {
    cv_hdf5_dataset values;
    cv_matrix column = {0};
    if (!cv_hdf5_dataset_open(file, path, name, &values) &&
        !(place ? cv_hdf5_dataset_check_length(&values, columns->columns, "the first column")
                : allocate(file->source, path, values.count, columns)) &&
        !cv_read_dense_rows(&values, &column))
        for (int64_t i = 0; i < column.stored; i++)
            cv_store(columns->values, CV_FLOAT64, place * column.stored + i,
                     cv_value_at(&column, i));
    cv_matrix_free(&column);
    cv_hdf5_dataset_close(&values);
}

cv_status cv_hdf5_read_data_frame(cv_hdf5 *file, const char *path, bool transposed,
                                  cv_matrix *matrix) {
    cv_error *error = file->source->error;
    cv_names names = {0};
    cv_hdf5_texts_attribute(file, path, "column-order", &names);
    *matrix = (cv_matrix){.rows = names.count, .type = CV_FLOAT64};
    for (int64_t i = 0; i < names.count && !error->status; i++)
        read_column(file, path, cv_name_at(&names, i), i, matrix);
    cv_names_free(&names);
    return error->status || transposed ? error->status : cv_transpose_in_place(matrix, error);
}
