#include "report/clustering.h"

#include <stdlib.h>

/* Counts the cluster, and keeps the largest so far in order of falling size. Ties go to the
 * earlier. */
static void add_cluster(cv_clustering *made, cv_listed_cluster cluster) {
    made->count++;
    if (made->listed_count < CV_HUES)
        made->listed_count++;
    else if (cluster.size <= made->listed[CV_HUES - 1].size)
        return;
    int place = made->listed_count - 1;
    for (; place > 0 && made->listed[place - 1].size < cluster.size; place--)
        made->listed[place] = made->listed[place - 1];
    made->listed[place] = cluster;
}

static int compare_labels(const void *left, const void *right) {
    return ((const cv_listed_cluster *)left)->label - ((const cv_listed_cluster *)right)->label;
}

static void list_largest(const cv_contents *contents, const int32_t *labels, int32_t last,
                         cv_clustering *made) {
    int32_t *sizes = cv_host_zeroed(last + 1, sizeof *sizes, contents->error);
    if (!sizes)
        return;
    for (int64_t row = 0; row < contents->rows; row++)
        sizes[labels[row]]++;
    for (int32_t label = 0; label <= last; label++)
        if (sizes[label])
            add_cluster(made, (cv_listed_cluster){.label = label, .size = sizes[label]});
    free(sizes);
    qsort(made->listed, made->listed_count, sizeof *made->listed, compare_labels);
}

/* Where it can, a hue follows from the label alone, so that a cluster has the same one in the
 * reports of a model and of a sample that lacks some of its clusters. */
static void colour_rows(cv_contents *contents, const int32_t *labels, int32_t last,
                        cv_clustering *made) {
    const int base = contents->index_base;
    made->colours = cv_arena_alloc(&contents->arena, contents->rows, 1);
    uint8_t *by_label = made->colours ? cv_host_zeroed(last + 1, 1, contents->error) : NULL;
    if (!by_label)
        return;
    for (int32_t label = base; label <= last; label++)
        by_label[label] = CV_FIRST_TINT + (label - base) % CV_HUES;
    for (int i = 0; i < made->listed_count; i++) {
        cv_listed_cluster *cluster = &made->listed[i];
        cluster->colour = CV_FIRST_HUE + (last - base < CV_HUES ? cluster->label - base : i);
        by_label[cluster->label] = cluster->colour;
    }
    for (int64_t row = 0; row < contents->rows; row++)
        made->colours[row] = by_label[labels[row]];
    free(by_label);
}

cv_status cv_read_clustering(cv_contents *contents, const cv_found_array *array,
                             cv_clustering *made) {
    *made = (cv_clustering){.array = array};
    int32_t *labels = cv_contents_labels(contents, array);
    if (!contents->error->status) {
        int32_t last = 0;
        for (int64_t row = 0; row < contents->rows; row++)
            last = labels[row] > last ? labels[row] : last;
        list_largest(contents, labels, last, made);
        colour_rows(contents, labels, last, made);
    }
    free(labels);
    return contents->error->status;
}
