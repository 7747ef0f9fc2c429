/* AnnData files: which matrix is meant, and which table describes each axis. Before anndata 0.7
 * the tables were datasets of records, and the parts of `raw` had dotted names. */
#include <fnmatch.h>
#include <stdio.h>

#include "io/formats/anndata/h5ad.h"
#include "io/formats/format.h"

static const struct {
    const char *pattern;
    const char *tables[2];
} axes[] = {
    {"X", {"obs", "var"}},         {"layers/*", {"obs", "var"}},
    {"raw/X", {"obs", "raw/var"}}, {"raw/varm/*", {"raw/var", NULL}},
    {"raw.X", {"obs", "raw.var"}}, {"raw.varm/*", {"raw.var", NULL}},
    {"obsm/*", {"obs", NULL}},     {"varm/*", {"var", NULL}},
    {"obsp/*", {"obs", "obs"}},    {"varp/*", {"var", "var"}},
};

static bool is_table(const cv_hdf5 *file, const char *path) {
    return cv_hdf5_describe(file, path, NULL).kind == CV_HOLDS_RECORDS ||
           cv_hdf5_is_group(file, path);
}

static bool is_h5ad(const cv_opened_input *opened) {
    const cv_hdf5 *file = opened->store;
    return cv_hdf5_attribute_is(file, "/", "encoding-type", "anndata") ||
           (is_table(file, "/obs") && is_table(file, "/var"));
}

static cv_status choose_x(cv_hdf5 *file, const cv_names *matrices, char path[CV_HDF5_MAX_PATH]) {
    snprintf(path, CV_HDF5_MAX_PATH, "/X");
    if (cv_hdf5_is_matrix(file, path))
        return CV_OK;
    const char *problem = "is an AnnData file that holds no matrix";
    if (cv_hdf5_exists(file, path))
        problem = "its X is not a matrix of real numbers";
    else if (matrices->count)
        problem = "is an AnnData file without X";
    return cv_refuse_with_choices(file, problem, NULL, matrices);
}

/* In records, the index is the first field. */
static void read_table(const cv_stored_table *table, bool of_features, cv_labels *labels,
                       cv_input *input) {
    cv_hdf5 *file = table->file;
    const bool has_records = cv_hdf5_is_dataset(file, table->path);
    char index[CV_HDF5_MAX_PATH] = "_index";
    cv_names columns = {0};
    if (has_records && !cv_hdf5_members(file, table->path, &columns) && columns.count)
        snprintf(index, sizeof index, "%s", cv_name_at(&columns, 0));
    cv_hdf5_text_attribute(file, table->path, "_index", index);
    /* HDF5 trusts the sizes in an attribute's header, and wrong ones can lead it to zeros. */
    if (!*index)
        cv_refuse(file->source,
                  "the attribute '_index' of %s is damaged; copy or download the file again",
                  table->path);
    if (file->source->options->wants_annotations && !has_records)
        cv_hdf5_texts_attribute(file, table->path, "column-order", &columns);

    if (!cv_read_name_column(table, (const char *[]){index, NULL}, &labels->names) &&
        (has_records || cv_hdf5_has_attribute(file, table->path, "_index")))
        cv_note(input, "the index of %.40s cannot be read as names", table->path);
    if (of_features)
        cv_read_gene_labels(table, labels);
    cv_read_annotations(table, &columns, (const char *[]){has_records ? index : NULL, NULL}, labels,
                        input);
    cv_names_free(&columns);
}

/* A MuData file holds an AnnData object for each modality. */
static int root_length(const char *path) {
    static const char modalities[] = "/mod/";
    const size_t skipped = sizeof modalities - 1;
    const char *end = strncmp(path, modalities, skipped) ? NULL : strchr(path + skipped, '/');
    return end ? (int)(end - path) : 0;
}

static void add_labels(cv_hdf5 *file, const int64_t stored_shape[2], cv_input *input) {
    const char *path = input->dataset;
    char root[CV_HDF5_MAX_PATH];
    const int length = snprintf(root, sizeof root, "%.*s", root_length(path), path);
    cv_labels *const labels[2] = {&input->rows, &input->columns};
    for (size_t i = 0; i < sizeof axes / sizeof *axes; i++)
        for (int axis = 0; axis < 2; axis++) {
            const char *name = axes[i].tables[axis];
            if (!name || fnmatch(axes[i].pattern, path + length + 1, FNM_PATHNAME) != 0)
                continue;
            const cv_stored_table table = cv_stored_table_at(file, root, name, stored_shape[axis]);
            read_table(&table, strcmp(name, "obs") != 0, labels[axis], input);
        }
    if (!input->columns.names.count && cv_hdf5_is_data_frame(file, path))
        cv_hdf5_texts_attribute(file, path, "column-order", &input->columns.names);
}

const cv_format cv_h5ad_format = {
    .name = "h5ad",
    .container = CV_IN_STORE,
    .recognises = is_h5ad,
    .flags = CV_FLAG_DATASET,
    .steps = {.choose = choose_x, .complete = add_labels},
    .ending = ".h5ad",
    .holds = CV_WHOLE_DATASET,
    .write_dataset = cv_write_h5ad,
};
