/* Reading matrices and writing results. HDF5 is not thread-safe: one of these calls at a time. */
#ifndef CUDAVERSE_IO_H
#define CUDAVERSE_IO_H

#include "cudaverse/matrix.h"

typedef enum {
    CV_ORIENTATION_UNSTATED,
    CV_ORIENTATION_AS_STORED,
    CV_ORIENTATION_TRANSPOSED,
} cv_orientation;

typedef struct {
    const char *path;
    const char *dataset; /* NULL for the one obvious choice */
    cv_orientation orientation;
    const char *flag_prefix; /* for messages: "--" for INPUT, "--centers-" for that file */
} cv_read_options;

/* What an earlier result file hands on to the next one. */
typedef struct {
    int index_base;
    char *matrix_path; /* where its current matrix lies: "matrix", or an array such as "pca/x" */
    cv_array *arrays;  /* every array of every result group */
    int array_count;
    cv_matrix pre_pca; /* empty unless it was kept */
    cv_names features; /* its /features, which name the matrix's columns only until pca */
    char *provenance;  /* JSON text */
} cv_carried;

typedef struct {
    const char *format; /* "matrix-market", "hdf5", "h5ad", "cudaverse-result", ... */
    char *dataset;      /* the HDF5 path that was read; NULL for other formats */
    cv_matrix matrix;   /* validated, observations in rows; float64 unless stored as float32 */
    cv_names row_names;
    cv_names column_names;
    cv_names other_datasets; /* the other matrices in the file */
    int64_t bytes;           /* of the file as it lies on disk */
    uint64_t checksum;       /* XXH3-64 of those bytes */
    cv_carried *carried;     /* NULL unless this is a result file read at its current matrix */
} cv_input;

/* Recognises the format by content and reads on OpenMP's current thread count. */
cv_status cv_read(const cv_read_options *options, cv_input *input, cv_error *error);
void cv_input_free(cv_input *input);

/* The JSON text stored in a result file; the caller frees it. */
cv_status cv_read_provenance(const char *path, char **json, cv_error *error);

/* A result file that grows under a temporary name beside `path`. */
typedef struct cv_result_file cv_result_file;

/* Fails at once if the result or its provenance file (NULL for none) could not be published. */
cv_status cv_result_create(const char *path, const char *provenance_path, int index_base,
                           cv_result_file **file, cv_error *error);
cv_status cv_result_add_array(cv_result_file *file, const cv_array *array, cv_error *error);
cv_status cv_result_add_matrix(cv_result_file *file, const char *path, const cv_matrix *matrix,
                               cv_error *error);
cv_status cv_result_add_names(cv_result_file *file, const char *path, const cv_names *names,
                              cv_error *error);

/* Waits until what was added is on disk, so that the provenance can state the time it took. */
cv_status cv_result_sync(cv_result_file *file, cv_error *error);

/* Records where the current matrix lies (NULL if the file holds none) and the provenance, then
 * removes the old provenance file, renames the result in, and then the new provenance. */
cv_status cv_result_publish(cv_result_file *file, const char *matrix_path, const char *provenance,
                            cv_error *error);

/* Frees the handle and removes whatever was not published. Accepts NULL. */
void cv_result_close(cv_result_file *file);

/* Unlinks every temporary file that is open; safe in a signal handler. */
void cv_remove_temporary_files(void);

#endif
