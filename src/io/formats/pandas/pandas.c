/* DataFrame.to_hdf: a group with the index, and a block of values for each type of column. */
#include <fnmatch.h>
#include <stdio.h>

#include "io/formats/format.h"

static bool is_fixed_frame(const cv_tree *file, const char *path) {
    return cv_tree_attribute_is(file, path, "pandas_type", "frame");
}

static bool is_frame(const cv_tree *file, const char *path) {
    return cv_tree_is_group(file, path) &&
           (is_fixed_frame(file, path) ||
            cv_tree_attribute_is(file, path, "pandas_type", "frame_table"));
}

static bool is_from_pandas(const cv_opened_input *opened) {
    const cv_tree *file = opened->store;
    cv_names frames = {0};
    if (cv_tree_has_attribute(file, "/", "PYTABLES_FORMAT_VERSION"))
        cv_tree_list(file, is_frame, &frames);
    const bool found = frames.count;
    cv_names_free(&frames);
    return found;
}

/* Accepts only a frame of one block, since one block of several would lack columns unnoticed. */
static cv_status choose_block(cv_tree *file, const cv_names *matrices,
                              char path[CV_TREE_MAX_PATH]) {
    cv_names frames = {0};
    cv_tree_list(file, is_frame, &frames);
    const char *frame = frames.count == 1 ? cv_name_at(&frames, 0) : NULL;
    int64_t blocks = 0;
    if (!frame)
        cv_refuse_with_choices(file, "holds several pandas frames", NULL, matrices);
    else if (!is_fixed_frame(file, frame))
        cv_refuse(file->source, "%s is in pandas' table format; save it with format='fixed'",
                  frame);
    else if (!cv_tree_integer_attribute(file, frame, "nblocks", 1, &blocks) || blocks != 1 ||
             !cv_tree_is_matrix(file, cv_tree_join(frame, "block0_values", path)))
        cv_refuse_with_choices(file, "its pandas frame is not one block of numbers",
                               "save frame.astype(float).copy()", matrices);
    cv_names_free(&frames);
    return file->source->error->status;
}

static void add_names(cv_tree *file, const int64_t stored_shape[2], cv_input *input) {
    const char *path = input->dataset;
    const char *block = strrchr(path, '/') + 1;
    char frame[CV_TREE_MAX_PATH];
    snprintf(frame, sizeof frame, "%.*s", (int)(block - 1 - path), path);
    if (fnmatch("block*_values", block, 0) != 0 || !is_fixed_frame(file, frame))
        return;
    char items[CV_TREE_MAX_PATH];
    snprintf(items, sizeof items, "%.*s_items", (int)(strrchr(block, '_') - block), block);
    const cv_stored_table rows = cv_stored_table_at(file, frame, NULL, stored_shape[0]);
    const cv_stored_table columns = cv_stored_table_at(file, frame, NULL, stored_shape[1]);
    cv_read_name_column(&rows, (const char *[]){"axis1", NULL}, &input->rows.names);
    cv_read_name_column(&columns, (const char *[]){items, NULL}, &input->columns.names);
}

const cv_format cv_pandas_format = {
    .name = "hdf5",
    .container = CV_IN_STORE,
    .recognises = is_from_pandas,
    .flags = CV_FLAG_DATASET,
    .steps = {.choose = choose_block, .complete = add_names},
};
