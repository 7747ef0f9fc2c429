#include "core/feed.h"

#include <stdlib.h>

static cv_matrix new_feed(cv_backend *backend, const cv_matrix *like, cv_feed contents) {
    cv_feed *feed = cv_ok(backend) ? cv_host_alloc(1, sizeof *feed, &backend->error) : NULL;
    if (!feed)
        return (cv_matrix){0};
    *feed = contents;
    feed->owners = 1;
    return (cv_matrix){like->rows, like->columns, like->stored, like->type, .feed = feed};
}

cv_matrix cv_feed_from_host(cv_backend *backend, cv_matrix *host, bool owns) {
    const cv_feed source = {.is_sparse = host->row_offsets,
                            .stored = host->stored,
                            .shape = *host,
                            .held = *host,
                            .owns_held = owns};
    const cv_matrix matrix = new_feed(backend, host, source);
    if (owns && !matrix.feed)
        cv_matrix_free(host);
    if (owns)
        *host = (cv_matrix){0};
    return matrix;
}

cv_matrix cv_feed_from_file(cv_backend *backend, const cv_matrix *shape, cv_row_reader *reader,
                            int64_t most_bytes) {
    cv_feed source = {.is_sparse = reader->row_offsets, .stored = -1, .shape = *shape};
    source.reader = reader;
    source.shape.row_offsets = (int64_t *)reader->row_offsets;
    const cv_matrix matrix = new_feed(backend, shape, source);
    const cv_team *team = backend->team;
    if (!matrix.feed || !team)
        return matrix;
    const int64_t first = shape->rows * team->rank / team->size;
    const int64_t count = shape->rows * (team->rank + 1) / team->size - first;
    const int64_t entry_bytes = (int64_t)cv_type_size(shape->type) + 4 * source.is_sparse;
    if (count > 0 && cv_source_entries(matrix.feed, first, count) * entry_bytes <= most_bytes) {
        matrix.feed->first_held = first;
        matrix.feed->owns_held = true;
        reader->read(reader, first, count, &matrix.feed->held, &backend->error);
    }
    return matrix;
}

cv_matrix cv_feed_after(cv_backend *backend, const cv_matrix *matrix, const int32_t *rows,
                        int64_t count, cv_block_step *apply) {
    cv_feed *parent = matrix->feed;
    cv_matrix next = new_feed(
        backend, matrix,
        (cv_feed){.is_sparse = parent->is_sparse, .stored = -1, .parent = parent, .apply = apply});
    if (!next.feed)
        return next;
    parent->owners++;
    if (!rows)
        return next;
    const int32_t *earlier = cv_source_rows(parent);
    next.rows = count;
    next.feed->source_rows = cv_host_alloc(count, sizeof *rows, &backend->error);
    for (int64_t row = 0; next.feed->source_rows && row < count; row++)
        next.feed->source_rows[row] = (int32_t)cv_picked(earlier, rows[row]);
    return next;
}

void cv_feed_release(cv_backend *backend, cv_feed *feed) {
    if (!feed || --feed->owners > 0)
        return;
    if (feed->owns_held)
        cv_matrix_free(&feed->held);
    free(feed->source_rows);
    free(feed->columns);
    cv_free(backend, (double *)feed->normalization.sums);
    cv_feed_release(backend, feed->parent);
    free(feed);
}

const cv_feed *cv_feed_source(const cv_feed *feed) {
    return feed->parent ? cv_feed_source(feed->parent) : feed;
}

const int32_t *cv_source_rows(const cv_feed *feed) {
    return feed->source_rows || !feed->parent ? feed->source_rows : cv_source_rows(feed->parent);
}

int64_t cv_source_entries(const cv_feed *feed, int64_t first, int64_t count) {
    const cv_matrix *shape = &cv_feed_source(feed)->shape;
    const int32_t *rows = cv_source_rows(feed);
    if (!rows || !shape->row_offsets)
        return cv_row_start(shape, first + count) - cv_row_start(shape, first);
    int64_t entries = 0;
    for (int64_t row = first; row < first + count; row++)
        entries += shape->row_offsets[rows[row] + 1] - shape->row_offsets[rows[row]];
    return entries;
}

double cv_matrix_bytes(const cv_matrix *matrix) {
    const double size = (double)cv_type_size(matrix->type);
    if (!cv_is_sparse(matrix))
        return (double)matrix->rows * (double)matrix->columns * size;
    const cv_feed *feed = matrix->feed;
    int64_t stored = feed ? feed->stored : matrix->stored;
    stored = stored < 0 ? cv_source_entries(feed, 0, matrix->rows) : stored;
    return (double)stored * (size + sizeof(int32_t)) + (double)(matrix->rows + 1) * sizeof(int64_t);
}
