#include "io/store_input/read.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/store_input/encodings.h"

enum {
    MAX_CHOICES = 16 /* listed in one message */
};

cv_status cv_refuse_with_choices(const cv_tree *file, const char *problem, const char *remedy,
                                 const cv_names *matrices) {
    if (matrices->count == 0)
        return cv_refuse(file->source, "%s; %s", problem,
                         remedy ? remedy
                                : "save a matrix in it as a 2-D dataset of numbers, or as a CSR or "
                                  "CSC group");
    char list[1024] = "";
    int64_t listed = 0;
    for (size_t used = 0; listed < cv_min(matrices->count, MAX_CHOICES); listed++) {
        const char *path = cv_name_at(matrices, listed);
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

/* MATLAB keeps the contents of cell arrays and objects in groups whose names start with '#'. */
static bool is_listed(const cv_tree *file, const char *path) {
    return strncmp(path, "/#refs#/", 8) != 0 && strncmp(path, "/#subsystem#/", 13) != 0 &&
           cv_tree_is_matrix(file, path);
}

/* By the paths that users know them by. */
static cv_status list_matrices(cv_tree *file, cv_names *matrices) {
    cv_error *error = file->source->error;
    cv_names stored = {0};
    cv_name_list list = {0};
    cv_tree_list(file, is_listed, &stored);
    for (int64_t i = 0; i < stored.count && !error->status; i++) {
        char named[CV_TREE_MAX_PATH];
        cv_named_path(file, cv_name_at(&stored, i), named);
        cv_append_name(&list, named, strlen(named), error);
    }
    cv_names_free(&stored);
    *matrices = list.names;
    return error->status;
}

static cv_status choose_named(cv_tree *file, const cv_names *matrices,
                              char named[CV_TREE_MAX_PATH]) {
    const char *name = file->source->options->dataset;
    snprintf(named, CV_TREE_MAX_PATH, "/%s", name + strspn(name, "/"));
    for (size_t end = strlen(named); end > 1 && named[end - 1] == '/'; end--)
        named[end - 1] = '\0';
    char path[CV_TREE_MAX_PATH];
    if (cv_check_encoding(file, cv_stored_path(file, named, path)))
        return file->source->error->status;
    if (cv_tree_is_matrix(file, path))
        return CV_OK;
    H5L_info_t link;
    const bool is_linked = H5Lget_info(file->id, path, &link, H5P_DEFAULT) >= 0;
    if (is_linked && link.type == H5L_TYPE_EXTERNAL)
        return cv_refuse(file->source, "%s is a link into another file; name that file", path);
    if (is_linked && link.type == H5L_TYPE_HARD && cv_tree_check_opens(file, path))
        return file->source->error->status;
    char problem[512];
    const int rank = cv_tree_numeric_rank(file, path);
    if (rank >= 0 && rank != 2)
        snprintf(problem, sizeof problem, "%.400s is %d-dimensional, not a matrix", named, rank);
    else if (cv_tree_exists(file, path))
        snprintf(problem, sizeof problem, "%.400s is not a matrix of numbers", named);
    else
        snprintf(problem, sizeof problem, "has nothing at %.400s", named);
    return cv_refuse_with_choices(file, problem, NULL, matrices);
}

cv_status cv_choose_only(const cv_tree *file, const cv_names *matrices,
                         bool (*is_likely)(const cv_tree *, const char *), const char *problem,
                         char path[CV_TREE_MAX_PATH]) {
    int64_t found = 0;
    for (int64_t i = 0; i < matrices->count; i++)
        if (matrices->count == 1 || is_likely(file, cv_name_at(matrices, i))) {
            snprintf(path, CV_TREE_MAX_PATH, "%s", cv_name_at(matrices, i));
            found++;
        }
    if (found == 1)
        return CV_OK;
    return cv_refuse_with_choices(file, matrices->count ? problem : "holds no matrix", NULL,
                                  matrices);
}

static void remove_name(cv_names *names, const char *name) {
    int64_t kept = 0;
    for (int64_t i = 0; i < names->count; i++)
        if (strcmp(cv_name_at(names, i), name) != 0)
            names->offsets[kept++] = names->offsets[i];
    names->count = kept;
}

static void read_chosen(cv_tree *file, const cv_store_steps *steps, cv_input *input) {
    const cv_error *error = file->source->error;
    const cv_orientation stated = file->source->options->orientation;
    input->transposed = stated == CV_ORIENTATION_TRANSPOSED;
    if (stated == CV_ORIENTATION_UNSTATED && steps->orient && steps->orient(file, input))
        return;
    const bool transposed = input->transposed;
    cv_matrix_reader *reader = steps->read ? steps->read : cv_tree_read_matrix;
    if (file->source->options->skips_matrix)
        reader = cv_tree_read_shape;
    /* A row reader can drop columns but not rows, so features in rows rule streaming out. */
    file->reader = transposed || !steps->select_features ? &input->reader : NULL;
    file->keeps_half = file->source->options->keeps_half && !steps->read && !steps->select_features;
    reader(file, input->dataset, transposed, &input->matrix);
    file->reader = NULL;
    file->keeps_half = false;
    if (error->status)
        return;
    int64_t stored_shape[2];
    stored_shape[transposed] = input->matrix.rows;
    stored_shape[!transposed] = input->matrix.columns;
    steps->complete(file, stored_shape, input);
    if (transposed)
        cv_swap_labels(input);
    if (!error->status && steps->select_features)
        steps->select_features(file, input);
}

cv_status cv_read_from_store(cv_tree *file, const cv_store_steps *steps, cv_input *input) {
    const cv_source *source = file->source;
    char path[CV_TREE_MAX_PATH];
    if (list_matrices(file, &input->other_datasets) ||
        (source->options->dataset ? choose_named(file, &input->other_datasets, path)
                                  : steps->choose(file, &input->other_datasets, path)))
        return source->error->status;
    char stored[CV_TREE_MAX_PATH];
    cv_named_path(file, cv_stored_path(file, path, stored), path);
    remove_name(&input->other_datasets, path);
    input->dataset = cv_copy_text(stored, source->error);
    if (!source->error->status)
        read_chosen(file, steps, input);
    if (strcmp(path, stored) != 0) {
        free(input->dataset);
        input->dataset = cv_copy_text(path, source->error);
    }
    return source->error->status;
}
