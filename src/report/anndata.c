#include "report/anndata.h"

#include "io/formats/anndata/reopen.h"

static bool has_layout(const cv_arrays *arrays) {
    for (int i = 0; i < arrays->count; i++)
        if (cv_is_kind(&arrays->items[i], CV_LAYOUT))
            return true;
    return false;
}

static bool is_drawn(const cv_arrays *all, const cv_array *array) {
    if (!array->output)
        return false;
    switch (array->output->kind) {
    case CV_LAYOUT:
    case CV_LABELS:
    case CV_VARIANCE_SHARES:
    case CV_CLUSTER_SQUARES:
    case CV_TOTAL_SQUARES:
    case CV_QUALITY:
        return true;
    case CV_SCORES:
    case CV_PLAIN_VALUES:
        return array->output->title && !has_layout(all);
    default:
        return cv_is_summary(array->output);
    }
}

cv_status cv_read_drawn_results(cv_tree *file, cv_record *record, cv_dataset *dataset) {
    if (cv_read_record(file, &dataset->arena, record) || cv_reopen(record, is_drawn, dataset))
        return file->source->error->status;
    const int64_t rows = cv_count_obs(record);
    if (rows != dataset->current.axes[0].count)
        return cv_refuse(file->source,
                         "had %" PRId64 " rows when cudaverse wrote it and has %" PRId64
                         " now, so its results no longer fit; name the file as it was written",
                         dataset->current.axes[0].count, cv_max(rows, 0));
    return CV_OK;
}

const cv_array *cv_drawn_result(const cv_dataset *dataset, const char *path) {
    return cv_find_array(&dataset->results, path + 1, "");
}
