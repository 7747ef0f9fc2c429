/* What the I/O tests share: a scratch folder to run in, small files, and checks on what was read.
 */
#pragma once

#include "io/formats/result/result.h"
#include "io/read.h"
#include "support/runner.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Options for the usual scratch file; the arguments set further fields. */
#define INPUT(...) ((cv_read_options){.path = input_path, .flag_prefix = "--", __VA_ARGS__})

extern const char input_path[];

void write_file(const char *path, const void *bytes, size_t size);

/* The caller frees the bytes, which end in an extra NUL. */
char *read_file(const char *path, size_t *size);

/* The same for the same `index`. */
uint64_t scramble(uint64_t index);

/* Also checks the invariants of matrix.h. */
cv_input must_read(cv_read_options options);
void assert_refused(cv_read_options options, const char *fragment);
void assert_failed(const cv_error *error, const char *fragment);

double stored_value(const cv_matrix *matrix, int64_t position);

/* `expected` is dense and row-major, and must match exactly. */
void assert_matrix(const cv_matrix *matrix, int64_t rows, int64_t columns, const double *expected);
void assert_reads_as(cv_read_options options, int64_t rows, int64_t columns,
                     const double *expected);

/* `expected` has '|' between the names. */
void assert_names(const cv_names *names, const char *expected);

static inline const char *name_at(const cv_names *names, int64_t index) {
    return names->text + names->offsets[index];
}
