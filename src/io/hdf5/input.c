/* Works out what an HDF5 file is, and which of its matrices is meant. */
#include "io/hdf5/formats.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_CHOICES = 16 /* listed in one message */
};

static const cv_hdf5_format plain_format = {.name = "hdf5"};

cv_status cv_refuse_with_choices(const cv_hdf5 *file, const char *problem, const char *remedy,
                                 const cv_names *matrices) {
    if (matrices->count == 0)
        return cv_refuse(file->source, "%s; %s", problem,
                         remedy ? remedy
                                : "save a matrix in it as a 2-D dataset of numbers, or as a CSR or "
                                  "CSC group");
    char list[1024] = "";
    int64_t listed = 0;
    for (size_t used = 0; listed < cv_min(matrices->count, MAX_CHOICES); listed++) {
        const char *path = matrices->text + matrices->offsets[listed];
        if (used + strlen(path) + 2 >= sizeof list)
            break;
        used += snprintf(list + used, sizeof list - used, "%s%s", listed ? ", " : "", path);
    }
    char more[48] = "";
    if (listed < matrices->count)
        snprintf(more, sizeof more, " and %" PRId64 " more", matrices->count - listed);
    return cv_refuse(file->source, "%s; %s%spick one of %s%s with %sdataset", problem,
                     remedy ? remedy : "", remedy ? ", or " : "", list, more,
                     file->source->options->flag_prefix);
}

static bool is_10x_barcodes(const cv_hdf5 *file, const char *path) {
    const char *name = strrchr(path, '/');
    char offsets[CV_HDF5_MAX_PATH + sizeof "indptr"];
    snprintf(offsets, sizeof offsets, "%.*s/indptr", (int)(name - path), path);
    return strcmp(name, "/barcodes") == 0 && cv_hdf5_kind(file, offsets) == H5I_DATASET;
}

static bool is_10x(const cv_hdf5 *file) {
    cv_names barcodes = {0};
    cv_hdf5_list(file, is_10x_barcodes, &barcodes);
    bool found = barcodes.count > 0;
    cv_names_free(&barcodes);
    return found;
}

/* Loom and 10x have features in rows, so they must not pass for plain HDF5. */
static const cv_hdf5_format *recognise(const cv_hdf5 *file) {
    if (cv_hdf5_attribute_is(file, "/", "format", CV_RESULT_FORMAT))
        return &cv_result_format;
    const H5I_type_t observations = cv_hdf5_kind(file, "/obs");
    if (cv_hdf5_attribute_is(file, "/", "encoding-type", "anndata") ||
        (observations == H5I_GROUP && cv_hdf5_kind(file, "/var") == H5I_GROUP))
        return &cv_h5ad_format;
    if (observations == H5I_DATASET && cv_hdf5_kind(file, "/var") == H5I_DATASET &&
        cv_hdf5_numeric_rank(file, "/obs") < 0)
        cv_refuse(file->source, "is an .h5ad file from anndata 0.6 or older, which is not "
                                "supported; open it in a current anndata and write it again");
    else if (cv_hdf5_kind(file, "/row_attrs") == H5I_GROUP &&
             cv_hdf5_kind(file, "/col_attrs") == H5I_GROUP)
        cv_refuse(file->source, "is a loom file, which is not supported; convert it to .h5ad");
    else if (is_10x(file))
        cv_refuse(file->source,
                  "is a 10x Genomics .h5 file, which is not supported; convert it to .h5ad, or "
                  "give Cell Ranger's matrix.mtx.gz with %stranspose",
                  file->source->options->flag_prefix);
    return &plain_format;
}

static cv_status choose_named(const cv_hdf5 *file, const cv_names *matrices,
                              char path[CV_HDF5_MAX_PATH]) {
    const char *name = file->source->options->dataset;
    snprintf(path, CV_HDF5_MAX_PATH, "/%s", name + strspn(name, "/"));
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    if (cv_hdf5_is_matrix(file, path))
        return CV_OK;
    H5L_info_t link;
    if (H5Lget_info(file->id, path, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_EXTERNAL)
        return cv_refuse(file->source, "%s is a link into another file; name that file", path);
    char problem[512];
    const int rank = cv_hdf5_numeric_rank(file, path);
    if (rank >= 0)
        snprintf(problem, sizeof problem, "%.400s is %d-dimensional, not a matrix", path, rank);
    else if (cv_hdf5_kind(file, path) != H5I_BADID)
        snprintf(problem, sizeof problem, "%.400s is not a matrix of numbers", path);
    else
        snprintf(problem, sizeof problem, "has nothing at %.400s", path);
    return cv_refuse_with_choices(file, problem, NULL, matrices);
}

static cv_status choose(cv_hdf5 *file, const cv_hdf5_format *format, const cv_names *matrices,
                        char path[CV_HDF5_MAX_PATH]) {
    if (file->source->options->dataset)
        return choose_named(file, matrices, path);
    if (format->choose)
        return format->choose(file, matrices, path);
    if (matrices->count != 1)
        return cv_refuse_with_choices(
            file, matrices->count ? "holds several matrices" : "holds no matrix", NULL, matrices);
    snprintf(path, CV_HDF5_MAX_PATH, "%s", matrices->text + matrices->offsets[0]);
    return CV_OK;
}

/* A format of its own fixes the orientation, whichever program wrote the file. */
static cv_status check_orientation(const cv_hdf5 *file, const cv_hdf5_format *format,
                                   const char *path) {
    const cv_read_options *options = file->source->options;
    if (format != &plain_format || options->orientation != CV_ORIENTATION_UNSTATED ||
        !cv_hdf5_has_attribute(file, path, "rhdf5-NA.OK"))
        return CV_OK;
    return cv_refuse(file->source,
                     "%s was written by R's rhdf5, which stores matrices transposed; add "
                     "%stranspose if the observations were the rows in R, or %sno-transpose if "
                     "they were the columns",
                     path, options->flag_prefix, options->flag_prefix);
}

static void remove_name(cv_names *names, const char *name) {
    int64_t kept = 0;
    for (int64_t i = 0; i < names->count; i++)
        if (strcmp(names->text + names->offsets[i], name) != 0)
            names->offsets[kept++] = names->offsets[i];
    names->count = kept;
}

static void read_chosen(cv_hdf5 *file, const cv_hdf5_format *format, cv_input *input) {
    const bool transposed = file->source->options->orientation == CV_ORIENTATION_TRANSPOSED;
    remove_name(&input->other_datasets, input->dataset);
    if (cv_hdf5_read_matrix(file, input->dataset, transposed, &input->matrix) || !format->complete)
        return;
    int64_t stored_shape[2];
    stored_shape[transposed] = input->matrix.rows;
    stored_shape[!transposed] = input->matrix.columns;
    format->complete(file, stored_shape, input);
    if (transposed) {
        cv_labels stored_rows = input->rows;
        input->rows = input->columns;
        input->columns = stored_rows;
    }
}

cv_status cv_read_hdf5(const cv_source *source, cv_input *input) {
    cv_hdf5 file;
    char path[CV_HDF5_MAX_PATH];
    if (cv_hdf5_open(source, &file))
        goto done;
    const cv_hdf5_format *format = recognise(&file);
    input->format = format->name;
    if (source->error->status || cv_hdf5_list(&file, cv_hdf5_is_matrix, &input->other_datasets) ||
        choose(&file, format, &input->other_datasets, path) ||
        check_orientation(&file, format, path))
        goto done;
    input->dataset = cv_copy_text(path, source->error);
    if (input->dataset)
        read_chosen(&file, format, input);
done:
    cv_hdf5_close(&file);
    return source->error->status;
}
