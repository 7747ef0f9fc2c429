/* k-means++ in rounds, against drawing one centre at a time. */
#include "methods/kmeans/operations.h"
#include "methods/kmeans/seeding.h"
#include "support/methods/hard_cases.h"

static void draw_one_at_a_time(const cv_matrix *matrix, int64_t count, uint64_t key,
                               int64_t *drawn) {
    const cv_search search = {cv_points_of(*matrix), cv_points_of(*matrix), .k = 1};
    float *log_squares = allocate(matrix->rows, sizeof *log_squares);
    drawn[0] = (int64_t)(cv_random(key, 0) % (uint64_t)matrix->rows);
    for (int64_t center = 1; center < count; center++) {
        uint64_t least = UINT64_MAX;
        for (int64_t row = 0; row < matrix->rows; row++) {
            const float latest = cv_log_square(cv_measure_pair(&search, row, drawn[center - 1]));
            log_squares[row] = center == 1 ? latest : fminf(log_squares[row], latest);
            const uint64_t draw = cv_seeding_draw(log_squares[row], row, cv_random(key, center));
            least = draw < least ? draw : least;
        }
        drawn[center] = (uint32_t)least;
    }
    free(log_squares);
}

/* Frees the matrix. */
static void check_seeding(cv_backend *backend, cv_matrix host, int64_t count, uint64_t key) {
    CV_SCRATCH_SCOPE(backend);
    cv_matrix matrix = resident_copy(backend, &host);
    cv_lloyd lloyd = cv_lloyd_prepare(backend, &matrix, count);
    cv_draw_spread_centers(backend, &lloyd, key);
    const double *centers =
        cv_host_copy(backend, cv_centers_of(&lloyd), count * host.columns, sizeof *centers);
    int64_t *drawn = cv_host_scratch(backend, count, sizeof *drawn);
    assert_true(cv_ok(backend));
    draw_one_at_a_time(&host, count, key, drawn);
    for (int64_t at = 0; at < count * host.columns; at++)
        if (centers[at] != *entry(&host, drawn[at / host.columns], at % host.columns))
            fail_msg("with key %d, centre %d of %d is another row", (int)key,
                     (int)(at / host.columns), (int)count);
    cv_matrix_release(backend, &matrix);
    cv_matrix_free(&host);
}

static void hard_cases_get_the_same_centres(void **state) {
    cv_backend *backend = backend_for(state);
    for (hard_case kind = PLAIN; kind < HARD_CASES; kind++)
        check_seeding(backend, hard_matrix(kind, 900, 7), 150, kind);
}

/* The draws take the rows in runs of 256, 16,384 and more. */
static void awkward_shapes_get_the_same_centres(void **state) {
    cv_backend *backend = backend_for(state);
    const int shapes[][3] = {{2, 1, 1},      {33, 31, 32},   {257, 63, 40},  {300, 143, 60},
                             {200, 800, 30}, {17000, 2, 60}, {1200, 3, 1100}};
    for (int at = 0; at < COUNT_OF(shapes); at++)
        check_seeding(backend, grouped_matrix(shapes[at][0], shapes[at][1], 9, 3), shapes[at][2],
                      at);
}

/* The grid has 36 different rows. */
static void centres_may_outnumber_the_different_rows(void **state) {
    cv_backend *backend = backend_for(state);
    for (uint64_t key = 0; key < 8; key++)
        check_seeding(backend, hard_matrix(INTEGER_GRID, 400, 2), 90, key);
}

static void many_rows_get_the_same_centres(void **state) {
    cv_backend *backend = backend_for(state);
    check_seeding(backend, grouped_matrix(300000, 4, 50, 3), 100, 1);
    check_seeding(backend, grouped_matrix(8000, 20, 50, 3), 3000, 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(hard_cases_get_the_same_centres),
        ON_CPU_AND_CUDA(awkward_shapes_get_the_same_centres),
        ON_CPU_AND_CUDA(centres_may_outnumber_the_different_rows),
        ON_CUDA(many_rows_get_the_same_centres),
    };
    return RUN_TESTS(tests);
}
