/* Seeded matrices, and stages run on either back end. A test fails if it leaves any of a back end's
 * memory allocated. */
#pragma once

#include <stdlib.h>

#include "device/operations.h"
#include "device/transfer.h"
#include "methods/stage/step.h"
#include "methods/stage_list.h"
#include "support/runner.h"

#define DECLARE_STAGE(name) extern const cv_stage cv_##name##_stage;
CV_EACH_STAGE(DECLARE_STAGE)

/* A test listed this way gets its back end from backend_for(state). */
#define ON_CPU_AND_CUDA(test) {#test "_on_cpu", test, NULL, NULL, NULL}, ON_CUDA(test)
#define ON_CUDA(test)                                                                              \
    { #test "_on_cuda", test, NULL, NULL, "cuda" }
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

cv_backend *cpu_backend(void);

/* Skips the test if it wants a GPU and there is none. */
cv_backend *backend_for(void **state);

/* Zeroed; never NULL. */
void *allocate(int64_t count, size_t size);

double normal_draw(uint64_t seed, int64_t index);
cv_matrix gaussian_matrix(int64_t rows, int64_t columns, uint64_t seed);

/* Unit scatter around `groups` centres with this deviation; row r is in group r % groups. */
cv_matrix grouped_matrix(int64_t rows, int64_t columns, int groups, double spread);

/* Small counts in about this share of the entries. */
cv_matrix count_matrix(int64_t rows, int64_t columns, double filled);

/* An entry of a dense float64 matrix. */
double *entry(const cv_matrix *matrix, int64_t row, int64_t column);

/* A copy of a dense matrix in another type and layout. */
cv_matrix recast(const cv_matrix *dense, cv_type type, bool sparse);

/* Forms 0 and 1 are dense, and the odd ones float32. */
enum {
    FORMS = 4
};
cv_matrix in_form(const cv_matrix *dense, int form);

/* From names parted by blanks. */
cv_names names_from(const char *words);

/* A resident copy. */
cv_matrix resident_copy(cv_backend *backend, const cv_matrix *host);

typedef struct {
    cv_step step;   /* its outputs are on the host, with indices from 0 */
    cv_matrix next; /* on the host */
    int blocks;     /* in which that was handed over */
    cv_error error;
} outcome;

/* `words` are options as on the command line, where FILE stands for `file`. The word "last" lets
 * the stage hand its matrix over in blocks. */
outcome try_on_files(cv_backend *backend, const cv_stage *stage, const cv_input *input,
                     const char *words, const cv_input *file);
outcome try_stage(cv_backend *backend, const cv_stage *stage, const cv_matrix *matrix,
                  const char *words, const cv_matrix *file);

/* As in a chain: the stage may use and renew `found`, which the caller trims in the end. */
outcome try_building_on(cv_backend *backend, const cv_stage *stage, const cv_matrix *matrix,
                        const char *words, cv_neighbour_cache *found);

/* The same, for a run that must succeed. */
outcome run_stage(cv_backend *backend, const cv_stage *stage, const cv_matrix *matrix,
                  const char *words);

outcome succeeded(outcome result);
void assert_failed(outcome result, cv_status status, const char *phrase);
void assert_refused(cv_backend *backend, const cv_stage *stage, const cv_matrix *matrix,
                    const char *words, const char *phrase);
void assert_same_outputs(const outcome *first, const outcome *second);
const void *output(const outcome *result, const char *name);
const cv_detail *detail(const outcome *result, const char *key);
void free_outcome(outcome *result);

/* Fails on NaN too. */
void assert_near(double got, double expected, double tolerance, const char *what);

/* A matrix of either layout against a dense one; also that sparse rows are in order. */
void assert_matrix(const cv_matrix *got, const cv_matrix *expected, double tolerance);
