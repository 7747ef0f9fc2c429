#include "methods/shared/ranking/metric.h"

#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"

/* Inner products of rows between these lengths neither overflow nor all underflow. */
#define LONGEST_FOR_PRODUCTS 1e150
#define SHORTEST_FOR_PRODUCTS 1e-150

/* Where a block of rows comes from, for messages. */
typedef struct {
    cv_axis axis;
    int64_t first;
    const char *owner;
} origin;

static void check_lengths(cv_backend *backend, cv_metric metric, const cv_value_summary *lengths,
                          origin from) {
    const uint64_t empty = lengths->found[CV_FIRST_ZERO_OR_INFINITE];
    if (metric == CV_COSINE && empty != CV_NOT_FOUND)
        cv_reject(
            backend,
            "%s of %s is all zeros, so it has no cosine distance; drop such rows with 'filter "
            "--min-features 1', or use --metric euclidean",
            cv_place_on("row", &from.axis, from.first + (int64_t)empty).text, from.owner);
    if (metric == CV_DOT && cv_largest_magnitude(lengths) > LONGEST_FOR_PRODUCTS)
        cv_reject(backend,
                  "%s has a row longer than %g, whose inner products could overflow float64; "
                  "scale the input down",
                  from.owner, LONGEST_FOR_PRODUCTS);
}

/* With `longest`, they are the references of a search for inner products. */
static cv_points place_rows(cv_backend *backend, cv_metric metric, cv_matrix dense, origin from,
                            double *longest) {
    cv_points points = cv_points_of(dense);
    if (metric == CV_EUCLIDEAN)
        return points;
    cv_placing *placings = cv_scratch(backend, points.rows, sizeof *placings);
    CV_SCRATCH_SCOPE(backend);
    const cv_matrix lengths =
        cv_dense(cv_scratch(backend, points.rows, sizeof(double)), points.rows, 1);
    CV_RUN_IN(backend, ranking, place_on_sphere, points.rows,
              &((cv_unit_placing){points, placings, lengths.values}));
    const cv_value_summary summary = cv_summarize_values(backend, &lengths);
    check_lengths(backend, metric, &summary, from);
    if (metric == CV_DOT && longest) {
        *longest = fmax(fmax(*longest, cv_largest_magnitude(&summary)), SHORTEST_FOR_PRODUCTS);
        CV_RUN_IN(backend, ranking, lift_to_sphere, points.rows,
                  &((cv_lifting){lengths.values, *longest, placings}));
    }
    points.placings = placings;
    points.columns += metric == CV_DOT;
    return points;
}

void cv_check_columns(const cv_step *step, const cv_value *other, const char *flag) {
    cv_axis columns = cv_columns_of(other->file);
    if (columns.count != step->columns.count)
        cv_reject(step->backend,
                  "the matrix has %" PRId64 " columns but %s has %" PRId64
                  "; take both through the same stages, as predict does, or add --%s%s",
                  step->columns.count, other->path, columns.count, flag,
                  cv_turning_flag(other->file));
    cv_require_same_names(step->backend, (cv_side){&step->columns, "column", "the matrix"},
                          (cv_side){&columns, "column", other->path});
}

cv_points cv_query_points(cv_step *step, cv_metric metric, const cv_matrix *rows, int64_t first) {
    return place_rows(step->backend, metric, cv_densify(step->backend, rows),
                      (origin){step->rows, first, "the matrix"}, NULL);
}

cv_points cv_reference_points(cv_step *step, const cv_value *other, cv_metric metric,
                              const cv_matrix *rows, int64_t first, double *longest) {
    cv_backend *backend = step->backend;
    if (!other || !other->file)
        return place_rows(backend, metric, cv_densify(backend, rows),
                          (origin){step->rows, first, "the matrix"}, longest);
    const cv_matrix dense =
        cv_as_dense(backend, rows, rows->type, "give the other file fewer columns, as pca does");
    return place_rows(backend, metric, dense, (origin){cv_rows_of(other->file), first, other->path},
                      longest);
}

void cv_prepare_search(cv_step *step, const cv_value *other, cv_search *search) {
    const bool has_file = other && other->file;
    search->references = search->queries = cv_query_points(step, search->metric, step->matrix, 0);
    if (has_file || search->metric == CV_DOT)
        search->references = cv_reference_points(
            step, other, search->metric, has_file ? &step->operand : &search->queries.stored, 0,
            &(double){0});
}
