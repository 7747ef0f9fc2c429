#include "io/store_input/matrix.h"

#include "io/source/assemble.h"
#include "io/store_input/row_reader.h"

/* MATLAB also stores text, objects and the shapes of empty arrays as 2-D datasets of integers. */
static bool is_other_matlab_value(const cv_hdf5 *file, const char *path) {
    char class[CV_HDF5_MAX_PATH];
    return cv_hdf5_text_attribute(file, path, "MATLAB_class", class) &&
           (strcmp(class, "char") == 0 || cv_hdf5_has_attribute(file, path, "MATLAB_empty") ||
            cv_hdf5_has_attribute(file, path, "MATLAB_object_decode"));
}

bool cv_hdf5_is_matrix(const cv_hdf5 *file, const char *path) {
    if (cv_hdf5_is_group(file, path))
        return cv_hdf5_is_sparse(file, path) || cv_hdf5_is_data_frame(file, path);
    return cv_hdf5_numeric_rank(file, path) == 2 && !is_other_matlab_value(file, path);
}

static cv_status read_dense(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix) {
    const cv_source *source = file->source;
    cv_hdf5_dataset values;
    if (cv_hdf5_dataset_open(file, path, NULL, &values) ||
        cv_check_shape(source, path, values.shape[0], values.shape[1]))
        goto done;
    const double bytes = (double)values.count * (double)cv_type_size(cv_value_type(&values));
    if (!transposed && cv_exceeds_most_bytes(file, bytes) && cv_open_dense_reader(&values, matrix))
        goto done;
    if (!source->error->status && !cv_check_room(source, path, (1.0 + transposed) * bytes) &&
        !cv_read_dense_rows(&values, matrix) && transposed)
        cv_transpose_in_place(matrix, source->error);
done:
    cv_hdf5_dataset_close(&values);
    return source->error->status;
}

cv_status cv_hdf5_read_matrix(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix) {
    if (!cv_hdf5_is_group(file, path))
        return read_dense(file, path, transposed, matrix);
    return cv_hdf5_is_data_frame(file, path)
               ? cv_hdf5_read_data_frame(file, path, transposed, matrix)
               : cv_hdf5_read_sparse(file, path, transposed, matrix);
}
