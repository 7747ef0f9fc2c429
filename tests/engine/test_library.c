/* The engine as a library: chains on a matrix in memory, with no argv, file or child process. */
#include <stdio.h>

#include "cudaverse.h"
#include "support/methods/harness.h"

enum {
    ROWS = 300,
    COLUMNS = 20,
    COMPONENTS = 5,
    NEIGHBOURS = 4,
};

/* What the callbacks heard. */
typedef struct {
    char stages[256];
    char warnings[1024];
    int progress_reports;
} listener;

static void hear_stage(void *context, const cv_stage_summary *stage) {
    listener *heard = context;
    const size_t used = strlen(heard->stages);
    snprintf(heard->stages + used, sizeof heard->stages - used, "%s ", stage->name);
}

static void hear_warning(void *context, const char *text) {
    listener *heard = context;
    const size_t used = strlen(heard->warnings);
    snprintf(heard->warnings + used, sizeof heard->warnings - used, "%s\n", text);
}

static void hear_progress(void *context, const char *work, double share) {
    assert_true(*work && share >= 0 && share <= 1);
    ((listener *)context)->progress_reports++;
}

static void begin_request(bool on_gpu, const cv_input *input, listener *heard, cv_request *request,
                          cv_error *error) {
    cv_request_init(request, error);
    request->input_in_memory = input;
    request->returns_dataset = true;
    request->device.kind = on_gpu ? CV_DEVICE_CUDA : CV_DEVICE_CPU;
    request->threads = 2;
    request->index_base = 0;
    request->events = (cv_events){heard, .progress = hear_progress, .stage_finished = hear_stage,
                                  .warning = hear_warning};
}

static cv_matrix positive_counts(void) {
    cv_matrix counts = count_matrix(ROWS, COLUMNS, 0.6);
    for (int64_t row = 0; row < ROWS; row++)
        *entry(&counts, row, row % COLUMNS) += 30;
    return counts;
}

/* normalize with --scale-factor 100 --log1p, and then centred, by direct loops. */
static cv_matrix centred_expression(const cv_matrix *counts) {
    cv_matrix z = recast(counts, CV_FLOAT64, false);
    double means[COLUMNS] = {0};
    for (int64_t row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int64_t column = 0; column < COLUMNS; column++)
            sum += *entry(counts, row, column);
        for (int64_t column = 0; column < COLUMNS; column++) {
            *entry(&z, row, column) = log1p(*entry(counts, row, column) / sum * 100);
            means[column] += *entry(&z, row, column) / ROWS;
        }
    }
    for (int64_t i = 0; i < z.stored; i++)
        ((double *)z.values)[i] -= means[i % COLUMNS];
    return z;
}

/* The scores are Z v, and each loading v is an eigenvector of Z'Z with sdev^2 (n - 1). */
static void check_components(const cv_matrix *z, const cv_arrays *results) {
    const double *scores = cv_find_array(results, "pca", "x")->data;
    const double *rotation = cv_find_array(results, "pca", "rotation")->data;
    const double *sdev = cv_find_array(results, "pca", "sdev")->data;
    for (int64_t pc = 0; pc < COMPONENTS; pc++) {
        double image[COLUMNS] = {0};
        for (int64_t row = 0; row < ROWS; row++) {
            double score = 0;
            for (int64_t column = 0; column < COLUMNS; column++)
                score += *entry(z, row, column) * rotation[column * COMPONENTS + pc];
            assert_near(scores[row * COMPONENTS + pc], score, 1e-10, "a score");
            for (int64_t column = 0; column < COLUMNS; column++)
                image[column] += *entry(z, row, column) * score / (ROWS - 1);
        }
        assert_true(sdev[pc] > 0.5);
        for (int64_t column = 0; column < COLUMNS; column++)
            assert_near(image[column], sdev[pc] * sdev[pc] * rotation[column * COMPONENTS + pc],
                        1e-9, "the covariance times a loading");
    }
}

static double square_between(const double *scores, int64_t a, int64_t b) {
    double sum = 0;
    for (int64_t pc = 0; pc < COMPONENTS; pc++) {
        const double difference = scores[a * COMPONENTS + pc] - scores[b * COMPONENTS + pc];
        sum += difference * difference;
    }
    return sum;
}

/* Exactly `rank` other rows come before the neighbour of that rank. */
static void check_neighbours(const cv_arrays *results) {
    const double *scores = cv_find_array(results, "pca", "x")->data;
    const int32_t *index = cv_find_kind(results, "knn", CV_NEIGHBOURS)->data;
    for (int64_t i = 0; i < ROWS * NEIGHBOURS; i++) {
        const int64_t row = i / NEIGHBOURS;
        const double square = square_between(scores, row, index[i]);
        int64_t nearer = 0;
        for (int64_t other = 0; other < ROWS; other++) {
            const double rival = square_between(scores, row, other);
            nearer += other != row && (rival < square || (rival == square && other < index[i]));
        }
        assert_int_not_equal(index[i], row);
        assert_int_equal(nearer, i % NEIGHBOURS);
    }
}

static void normalize_pca_and_knn_run_in_memory(void **state) {
    const bool on_gpu = backend_for(state)->is_cuda;
    cv_matrix counts = positive_counts();
    cv_matrix z = centred_expression(&counts);
    for (int form = 0; form < FORMS; form++) {
        cv_input input = {.matrix = in_form(&counts, form)};
        listener heard = {0};
        cv_error error = {0};
        cv_request request;
        cv_run *run = NULL;
        begin_request(on_gpu, &input, &heard, &request, &error);
        cv_add_stage(&request, cv_find_stage("normalize"), &error);
        cv_set_option(&request, "--scale-factor", "100", &error);
        cv_set_option(&request, "--log1p", NULL, &error);
        cv_add_stage(&request, cv_find_stage("pca"), &error);
        cv_set_option(&request, "--components", "5", &error);
        cv_add_stage(&request, cv_find_stage("knn"), &error);
        cv_set_option(&request, "-k", "4", &error);
        cv_run_request(&request, &run, &error);
        assert_string_equal(error.message, "");

        const cv_dataset *dataset = cv_run_dataset(run);
        check_components(&z, &dataset->results);
        check_neighbours(&dataset->results);
        assert_string_equal(dataset->current_path, "pca/x");
        assert_non_null(strstr(dataset->provenance, "\"scale_factor\": 100"));
        assert_string_equal(heard.stages, "normalize pca knn ");
        assert_string_equal(heard.warnings, "");
        cv_run_free(run);
        cv_request_free(&request);
        assert_matrix(&input.matrix, &counts, 0); /* it is still the caller's, and unchanged */
        cv_matrix_free(&input.matrix);
    }
    cv_matrix_free(&z);
    cv_matrix_free(&counts);
}

static void warnings_and_failures_come_back_to_the_caller(void **state) {
    const bool on_gpu = backend_for(state)->is_cuda;
    cv_input input = {.matrix = cv_dense((double[]){0.5, 1, 2, 1, 3, 4, 1, 1}, 4, 2)};
    listener heard = {0};
    cv_error error = {0};
    cv_request request;
    cv_run *run = NULL;
    begin_request(on_gpu, &input, &heard, &request, &error);
    cv_add_stage(&request, cv_find_stage("normalize"), &error);
    cv_add_stage(&request, cv_find_stage("pca"), &error);
    cv_add_stage(&request, cv_find_stage("knn"), &error);
    assert_int_equal(cv_run_request(&request, &run, &error), CV_BAD_INPUT);
    assert_string_equal(error.message, "knn on the matrix in memory: -k is 15 but the matrix has 4 "
                                       "rows; use 3 or fewer");
    assert_string_equal(heard.stages, "normalize pca ");
    assert_non_null(strstr(heard.warnings, "knn runs on pca's default of 2 components"));
    assert_non_null(strstr(heard.warnings, "normalize: the values look normalised already"));
    cv_run_free(run);

    error = (cv_error){0};
    assert_int_equal(cv_add_stage(&request, cv_find_stage("knn"), &error), CV_USAGE);
    assert_non_null(strstr(error.message, "before the run"));
    cv_request_free(&request);

    error = (cv_error){0};
    cv_request_init(&request, &error);
    assert_int_equal(cv_set_option(&request, "-k", "3", &(cv_error){0}), CV_USAGE);
    cv_add_stage(&request, cv_find_stage("knn"), &error);
    assert_int_equal(cv_set_option(&request, "--components", "3", &error), CV_USAGE);
    assert_string_equal(error.message, "knn has no option --components");
    error = (cv_error){0};
    cv_add_stage(&request, cv_find_stage("pcaa"), &error);
    cv_set_option(&request, "--components", "3", &error);
    assert_int_equal(cv_run_request(&request, &run, &error), CV_USAGE);
    assert_non_null(strstr(error.message, "no such stage"));
    cv_request_free(&request);
}

static void a_long_stage_reports_its_progress(void **state) {
    const bool on_gpu = backend_for(state)->is_cuda;
    cv_input input = {.matrix = gaussian_matrix(50, 3, 1)};
    listener heard = {0};
    cv_error error = {0};
    cv_request request;
    cv_run *run = NULL;
    begin_request(on_gpu, &input, &heard, &request, &error);
    cv_add_stage(&request, cv_find_stage("umap"), &error);
    assert_int_equal(cv_run_request(&request, &run, &error), CV_OK);
    assert_true(heard.progress_reports > 1);
    cv_run_free(run);
    cv_request_free(&request);
    cv_matrix_free(&input.matrix);
}

static void the_last_matrix_comes_back_with_its_names(void **state) {
    const bool on_gpu = backend_for(state)->is_cuda;
    cv_input input = {.matrix = cv_dense((double[]){1, 2, 3, 4, 5, 6}, 2, 3),
                      .columns.names = names_from("a b c")};
    cv_error error = {0};
    cv_request request;
    cv_run *run = NULL;
    begin_request(on_gpu, &input, &(listener){0}, &request, &error);
    cv_add_stage(&request, cv_find_stage("subset"), &error);
    cv_set_option(&request, "--columns", "3,1", &error);
    assert_int_equal(cv_run_request(&request, &run, &error), CV_OK);
    const cv_labelled_matrix *last = &cv_run_dataset(run)->current;
    const cv_matrix expected = cv_dense((double[]){3, 1, 6, 4}, 2, 2);
    assert_matrix(&last->matrix, &expected, 0);
    assert_string_equal(cv_axis_name(&last->axes[1], 0), "c");
    cv_run_free(run);
    cv_request_free(&request);
    cv_labels_free(&input.columns);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_CUDA(normalize_pca_and_knn_run_in_memory),
        ON_CPU_AND_CUDA(warnings_and_failures_come_back_to_the_caller),
        ON_CPU_AND_CUDA(a_long_stage_reports_its_progress),
        ON_CPU_AND_CUDA(the_last_matrix_comes_back_with_its_names),
    };
    return RUN_TESTS(tests);
}
