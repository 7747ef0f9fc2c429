/* HDF5 files of no particular format, as h5py, R and MATLAB write them. */
#include "io/hdf5/formats.h"

#include "io/hdf5/table.h"

/* MATLAB has no rank below 2, and others too save labels as a matrix of one column. */
static bool is_more_than_a_vector(const cv_hdf5 *file, const char *path) {
    cv_dataset values;
    const bool is_vector = cv_dataset_inspect(file, path, NULL, &values) &&
                           (values.shape[0] == 1 || values.shape[1] == 1);
    cv_dataset_close(&values);
    return !is_vector;
}

static cv_status choose_only(cv_hdf5 *file, const cv_names *matrices, char path[CV_HDF5_MAX_PATH]) {
    return cv_choose_only(file, matrices, is_more_than_a_vector, "holds several matrices", path);
}

static bool is_from_hdf5array(const cv_hdf5 *file, const char *scale) {
    return cv_hdf5_attribute_is(file, scale, "NAME", "dimnames");
}

/* Of a writer that stores matrices transposed: MATLAB's class, hdf5r's logical type, the storage
 * mode of an older rhdf5, or HDF5Array's names. */
static const char *find_signature(const cv_hdf5 *file, const char *path) {
    if (cv_hdf5_has_attribute(file, path, "MATLAB_class"))
        return "MATLAB";
    cv_dataset values;
    bool from_r = cv_dataset_inspect(file, path, NULL, &values) &&
                  H5Tget_class(values.type) == H5T_ENUM &&
                  H5Tget_member_index(values.type, "NA") >= 0;
    cv_dataset_close(&values);
    char scale[CV_HDF5_MAX_PATH];
    for (int axis = 0; axis < 2; axis++)
        from_r |= cv_hdf5_find_scale(file, path, axis, scale) && is_from_hdf5array(file, scale);
    return from_r || cv_hdf5_has_attribute(file, path, "storage.mode") ? "R" : NULL;
}

static cv_status check_writer(cv_hdf5 *file, cv_input *input) {
    const char *prefix = file->source->options->flag_prefix;
    if (cv_hdf5_has_attribute(file, input->dataset, "rhdf5-NA.OK"))
        return cv_refuse(file->source,
                         "%s was written by R's rhdf5, which stores matrices transposed; add "
                         "%stranspose if the observations were the rows in R, or %sno-transpose "
                         "if they were the columns",
                         input->dataset, prefix, prefix);
    const char *writer = find_signature(file, input->dataset);
    if (writer)
        cv_note(input,
                "%s stores matrices transposed, so the observations are the columns that it "
                "showed (%stranspose takes its rows)",
                writer, prefix);
    return file->source->error->status;
}

/* A scale of floats holds coordinates, not names. */
static void read_scale(cv_hdf5 *file, const char *path, int64_t count, cv_names *names) {
    cv_dataset scale;
    const cv_table root = cv_table_at(file, "", NULL, count);
    if (cv_dataset_inspect(file, path, NULL, &scale) && !names->count && scale.count == count &&
        H5Tget_class(scale.type) != H5T_FLOAT)
        cv_table_read_names(&root, (const char *[]){path + 1, NULL}, names);
    cv_dataset_close(&scale);
}

/* HDF5Array attaches its scales in R's order of axes, which is the reverse of the file's. */
static cv_status add_names(cv_hdf5 *file, const int64_t stored_shape[2], cv_input *input) {
    char scale[CV_HDF5_MAX_PATH];
    for (int attached = 0; attached < 2; attached++)
        if (cv_hdf5_find_scale(file, input->dataset, attached, scale)) {
            const int axis = attached ^ is_from_hdf5array(file, scale);
            read_scale(file, scale, stored_shape[axis],
                       axis ? &input->columns.names : &input->rows.names);
        }
    return file->source->error->status;
}

const cv_hdf5_format cv_plain_hdf5_format = {
    .name = "hdf5", .choose = choose_only, .orient = check_writer, .complete = add_names};
