#include "methods/shared/ranking/metric.h"

#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"

static cv_matrix unit_rows(cv_backend *backend, const cv_matrix *matrix, const cv_axis *rows,
                           int64_t first, const char *owner) {
    cv_matrix unit = cv_dense(cv_scratch(backend, matrix->stored, sizeof(double)), matrix->rows,
                              matrix->columns);
    cv_matrix fractions =
        cv_dense(cv_scratch(backend, matrix->rows, sizeof(double)), matrix->rows, 1);
    CV_RUN_IN(backend, ranking, unit_rows, matrix, unit.values, fractions.values);
    uint64_t empty = cv_summarize_values(backend, &fractions).found[CV_FIRST_ZERO_OR_INFINITE];
    if (empty != CV_NOT_FOUND)
        cv_reject(
            backend,
            "%s of %s is all zeros, so it has no cosine distance; drop such rows with 'filter "
            "--min-features 1', or use --metric euclidean",
            cv_place_on("row", rows, first + (int64_t)empty).text, owner);
    return unit;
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

cv_matrix cv_query_rows(cv_step *step, const cv_matrix *rows, int64_t first, bool cosine) {
    const cv_matrix dense = cv_densify(step->backend, rows);
    return cosine ? unit_rows(step->backend, &dense, &step->rows, first, "the matrix") : dense;
}

/* The search kernels take references at least as wide as the queries. */
cv_matrix cv_reference_rows(cv_step *step, const cv_value *other, const cv_search *search,
                            const cv_matrix *rows, int64_t first) {
    if (!other->file)
        return cv_query_rows(step, rows, first, search->cosine);
    const cv_type type = search->queries.type == CV_FLOAT64 ? CV_FLOAT64 : rows->type;
    const cv_axis axis = cv_rows_of(other->file);
    const cv_matrix dense =
        cv_as_dense(step->backend, rows, type, "give the other file fewer columns, as pca does");
    return search->cosine ? unit_rows(step->backend, &dense, &axis, first, other->path) : dense;
}

void cv_prepare_search(cv_step *step, const cv_value *other, cv_search *search) {
    search->queries = cv_query_rows(step, step->matrix, 0, search->cosine);
    search->references = other && other->file
                             ? cv_reference_rows(step, other, search, &step->operand, 0)
                             : search->queries;
}
