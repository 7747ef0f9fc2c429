#include "report/clustering.h"

#include <stdlib.h>

#include "cli/process.h"

/* Keeps `named` in order of falling size; of equals, the earlier stays. */
static void offer_cluster(clustering *made, named_cluster cluster) {
    made->count++;
    if (made->named_count < HUES)
        made->named_count++;
    else if (cluster.size <= made->named[HUES - 1].size)
        return;
    int place = made->named_count - 1;
    for (; place > 0 && made->named[place - 1].size < cluster.size; place--)
        made->named[place] = made->named[place - 1];
    made->named[place] = cluster;
}

static int compare_labels(const void *left, const void *right) {
    return ((const named_cluster *)left)->label - ((const named_cluster *)right)->label;
}

static void name_largest(const int32_t *labels, int64_t rows, int32_t last, clustering *made) {
    int32_t *sizes = allocate_zeroed((last + 1) * sizeof *sizes);
    for (int64_t row = 0; row < rows; row++)
        sizes[labels[row]]++;
    for (int32_t label = 0; label <= last; label++)
        if (sizes[label])
            offer_cluster(made, (named_cluster){.label = label, .size = sizes[label]});
    free(sizes);
    qsort(made->named, made->named_count, sizeof *made->named, compare_labels);
}

/* Where it can, a hue follows from the label alone, so that a cluster has the same one in the
 * reports of a model and of a sample that lacks some of its clusters. */
static void colour_rows(const result_contents *contents, const int32_t *labels, int32_t last,
                        clustering *made) {
    const int base = contents->index_base;
    uint8_t *by_label = allocate_zeroed(last + 1);
    for (int32_t label = base; label <= last; label++)
        by_label[label] = FIRST_TINT + (label - base) % HUES;
    for (int i = 0; i < made->named_count; i++) {
        named_cluster *cluster = &made->named[i];
        cluster->colour = FIRST_HUE + (last - base < HUES ? cluster->label - base : i);
        by_label[cluster->label] = cluster->colour;
    }
    made->colours = allocate_zeroed(contents->rows);
    for (int64_t row = 0; row < contents->rows; row++)
        made->colours[row] = by_label[labels[row]];
    free(by_label);
}

cv_status read_clustering(result_contents *contents, const found_array *array, clustering *made) {
    *made = (clustering){.array = array, .unnamed_rows = contents->rows};
    int32_t *labels = read_labels(contents, array);
    if (!labels)
        return contents->error->status;
    int32_t last = 0;
    for (int64_t row = 0; row < contents->rows; row++)
        last = labels[row] > last ? labels[row] : last;
    name_largest(labels, contents->rows, last, made);
    colour_rows(contents, labels, last, made);
    free(labels);

    int64_t count = 0;
    double *squares = read_reals(contents, array->group, "withinss", &count);
    for (named_cluster *cluster = made->named; cluster < made->named + made->named_count;
         cluster++) {
        const int64_t place = cluster->label - contents->index_base;
        cluster->within_squares = place < count ? squares[place] : NAN;
        made->unnamed_rows -= cluster->size;
    }
    free(squares);
    made->modularity = read_scalar(contents, array->group, "modularity");
    made->within_squares = read_scalar(contents, array->group, "tot_withinss");
    return contents->error->status;
}
