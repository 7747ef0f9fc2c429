/* t-SNE's affinities and forces against direct loops in float64. */
#include "support/methods/harness.h"

#include "device/lazy.h"
#include "methods/tsne/forces.h"

static void *fetch(cv_backend *backend, const void *resident, int64_t count, size_t size) {
    void *host = cv_host_scratch(backend, count, size);
    CV_RUN(backend, download, host, resident, count * size);
    assert_true(cv_ok(backend));
    return host;
}

enum {
    K = 30,
    PERPLEXITY = 10,
};

static const double *probabilities_for(cv_backend *backend, const double *distances) {
    cv_calibration job = {.lists = {.rows = 1, .k = K}, .perplexity = PERPLEXITY};
    job.lists.distance = cv_scratch_from(backend, distances, K, sizeof *distances);
    job.weights = cv_scratch(backend, K, sizeof *job.weights);
    CV_RUN_IN(backend, tsne, match_perplexity, 1, &job);
    return fetch(backend, job.weights, K, sizeof *job.weights);
}

static void affinities_are_gaussian_with_the_perplexity(void **state) {
    /* Neighbour j is at first + j * step, and from rank `near` on at `far`. */
    const struct {
        double first, step;
        int near;
        double far;
    } cases[] = {{0, 1, K, 0},          {1e-300, 1e-301, K, 0}, {1e308, 1e306, K, 0},
                 {1e9, 1e-3, K, 0},     {1, 1, 11, 1e300},      {1, 1, 5, 100},
                 {0, 1e-200, 20, 1e200}};
    cv_backend *backend = backend_for(state);
    cv_span span = cv_span_begin(backend);
    for (int index = 0; index < COUNT_OF(cases); index++) {
        double d[K];
        for (int at = 0; at < K; at++)
            d[at] = at < cases[index].near ? cases[index].first + at * cases[index].step
                                           : cases[index].far;
        const double *probabilities = probabilities_for(backend, d);
        double total = 0;
        double entropy = 0;
        for (int at = 0; at < K; at++) {
            total += probabilities[at];
            entropy -= probabilities[at] > 0 ? probabilities[at] * log(probabilities[at]) : 0;
        }
        assert_near(total, 1, 1e-14, "the total probability");
        assert_near(exp(entropy), PERPLEXITY, 1e-4, "the perplexity");
        assert_near(log(probabilities[4] / probabilities[0]) /
                        log(probabilities[2] / probabilities[0]),
                    (d[4] - d[0]) / (d[2] - d[0]) * ((d[4] / 2 + d[0] / 2) / (d[2] / 2 + d[0] / 2)),
                    1e-9, "the shape");
    }
    for (int tied = 12; tied <= K; tied += 18) {
        double d[K] = {0};
        for (int at = tied; at < K; at++)
            d[at] = at;
        const double *probabilities = probabilities_for(backend, d);
        for (int at = 0; at < K; at++)
            assert_near(probabilities[at], at < tied ? 1.0 / tied : 0, 1e-15,
                        "a tie's probability");
    }
    cv_span_end(backend, span);
}

/* Groups of unequal width, one of them a single point, and an outlier. */
static float *make_layout(cv_backend *backend, int64_t rows, int axes) {
    const int width = cv_vector_width(axes == 3);
    float *points = cv_host_scratch(backend, rows * width, sizeof *points);
    for (int64_t row = 0; row < rows; row++)
        for (int axis = 0; axis < axes; axis++)
            points[row * width + axis] =
                (float)(15 * normal_draw(1, row % 5 * 3 + axis) +
                        (row == 7 ? 1e3 : (double)(row % 5)) * normal_draw(2, row * 3 + axis));
    return points;
}

/* Sets `gap` to the way from a to b, and returns Student's kernel. */
static double direct_kernel(const float *points, int axes, int64_t a, int64_t b, double *gap) {
    const int width = cv_vector_width(axes == 3);
    double square = 0;
    for (int axis = 0; axis < axes; axis++) {
        gap[axis] = (double)points[b * width + axis] - points[a * width + axis];
        square += gap[axis] * gap[axis];
    }
    return 1 / (1 + square);
}

static void check_repulsion(cv_backend *backend, int64_t rows, int axes, double theta,
                            double tolerance) {
    const int width = cv_vector_width(axes == 3);
    const float *points = make_layout(backend, rows, axes);
    const cv_layout_tree tree = cv_new_layout_tree(
        backend, cv_scratch_from(backend, points, rows * width, sizeof *points), rows, axes, theta);
    double *total = cv_scratch(backend, 1, sizeof *total);
    cv_find_repulsion(backend, &tree, total);
    const float *pushes = fetch(backend, tree.pushes, rows * width, sizeof *pushes);
    double direct_total = 0;
    double error = 0;
    double size = 0;
    for (int64_t row = 0; row < rows; row++) {
        double push[CV_TSNE_AXES] = {0};
        for (int64_t other = 0; other < rows; other++) {
            double gap[CV_TSNE_AXES];
            const double kernel = direct_kernel(points, axes, other, row, gap);
            direct_total += other == row ? 0 : kernel;
            for (int axis = 0; axis < axes; axis++)
                push[axis] += kernel * kernel * gap[axis];
        }
        for (int axis = 0; axis < axes; axis++) {
            error += pow(pushes[row * width + axis] - push[axis], 2);
            size += pow(push[axis], 2);
        }
    }
    assert_near(sqrt(error / size), 0, tolerance, "the pushes' relative error");
    assert_near(*(double *)fetch(backend, total, 1, sizeof *total) / direct_total, 1, tolerance,
                "the kernel total's ratio");
}

/* At theta 0 only float32 rounds; otherwise the error is of second order in theta. */
static void repulsion_matches_all_pairs(void **state) {
    const int sizes[] = {3, 4, 5, 31, 33, 64, 65, 700};
    cv_backend *backend = backend_for(state);
    cv_span span = cv_span_begin(backend);
    for (int axes = 1; axes <= CV_TSNE_AXES; axes++)
        for (int index = 0; index < COUNT_OF(sizes); index++) {
            check_repulsion(backend, sizes[index], axes, 0, 1e-5);
            check_repulsion(backend, sizes[index], axes, 0.125, 3e-3);
            check_repulsion(backend, sizes[index], axes, 0.5, 4e-2);
        }
    cv_span_end(backend, span);
}

/* Row 0 is a hub of several segments. */
static void attraction_matches_the_edges(void **state) {
    enum {
        ROWS = 150
    };
    cv_backend *backend = backend_for(state);
    cv_matrix dense = count_matrix(ROWS, ROWS, 0.2);
    for (int64_t other = 1; other < ROWS; other++)
        *entry(&dense, 0, other) = 1;
    cv_matrix sparse = recast(&dense, CV_FLOAT64, true);
    cv_matrix graph = resident_copy(backend, &sparse);
    cv_span span = cv_span_begin(backend);
    for (int axes = 1; axes <= CV_TSNE_AXES; axes++) {
        const int width = cv_vector_width(axes == 3);
        const float *points = make_layout(backend, ROWS, axes);
        const cv_attraction job = cv_new_attraction(
            backend, &graph, cv_scratch_from(backend, points, ROWS * width, sizeof *points), axes);
        CV_RUN_IN(backend, tsne, pull, job.segments, &job);
        const float *pulls = fetch(backend, job.pulls, job.segments * width, sizeof *pulls);
        const int64_t *firsts = fetch(backend, job.first_segments, ROWS + 1, sizeof *firsts);
        for (int64_t at = 0; at < ROWS * axes; at++) {
            const int64_t row = at / axes;
            double got = 0;
            double expected = 0;
            for (int64_t segment = firsts[row]; segment < firsts[row + 1]; segment++)
                got += pulls[segment * width + at % axes];
            for (int64_t other = 0; other < ROWS; other++) {
                double gap[CV_TSNE_AXES];
                const double kernel = direct_kernel(points, axes, row, other, gap);
                expected += *entry(&dense, row, other) / 2 * kernel * gap[at % axes];
            }
            assert_near(got, expected, 1e-5, "a pull");
        }
    }
    cv_span_end(backend, span);
    cv_matrix_release(backend, &graph);
    cv_matrix_free(&sparse);
    cv_matrix_free(&dense);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(affinities_are_gaussian_with_the_perplexity),
        ON_CPU_AND_CUDA(repulsion_matches_all_pairs),
        ON_CPU_AND_CUDA(attraction_matches_the_edges),
    };
    return RUN_TESTS(tests);
}
