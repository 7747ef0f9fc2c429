#include "stages/metric.h"

#include "stages/matching.h"

static cv_matrix unit_rows(cv_backend *backend, const cv_matrix *matrix, const cv_axis *rows,
                           const char *owner) {
    cv_matrix unit = cv_dense(cv_scratch(backend, matrix->stored, sizeof(double)), matrix->rows,
                              matrix->columns);
    cv_matrix fractions =
        cv_dense(cv_scratch(backend, matrix->rows, sizeof(double)), matrix->rows, 1);
    CV_RUN(backend, unit_rows, matrix, unit.values, fractions.values);
    uint64_t empty = cv_survey_matrix(backend, &fractions).found[CV_FIRST_ZERO_OR_INFINITE];
    if (empty != CV_NOT_FOUND)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "%s of %s is all zeros, so it has no cosine distance; drop such rows with 'filter "
                "--min-features 1', or use --metric euclidean",
                cv_place_on("row", rows, (int64_t)empty).text, owner);
    return unit;
}

static void check_columns(const cv_step *step, const cv_value *other, const char *flag) {
    cv_axis columns = cv_columns_of(other->file);
    if (columns.count != step->columns.count)
        cv_fail(&step->backend->error, CV_BAD_INPUT,
                "the matrix has %" PRId64 " columns but %s has %" PRId64
                "; take both through the same stages, as predict does, or add --%s%s",
                step->columns.count, other->path, columns.count, flag,
                cv_turning_flag(other->file));
    cv_require_same_names(step->backend, (cv_side){&step->columns, "column", "the matrix"},
                          (cv_side){&columns, "column", other->path});
}

cv_search cv_prepare_search(cv_step *step, const cv_value *metric, const cv_value *other,
                            const char *flag) {
    cv_backend *backend = step->backend;
    cv_search search = {.cosine = metric->choice == 1};
    if (other->file)
        check_columns(step, other, flag);
    search.queries = cv_densify(backend, step->matrix);
    if (search.cosine)
        search.queries = unit_rows(backend, &search.queries, &step->rows, "the matrix");
    search.references = search.queries;
    if (!other->file)
        return search;

    /* The search kernels take references at least as wide as the queries. */
    cv_type type = search.queries.type == CV_FLOAT64 ? CV_FLOAT64 : step->operand.type;
    cv_axis rows = cv_rows_of(other->file);
    search.references = cv_as_dense(backend, &step->operand, type,
                                    "give the other file fewer columns, as pca does");
    if (search.cosine)
        search.references = unit_rows(backend, &search.references, &rows, other->path);
    return search;
}
