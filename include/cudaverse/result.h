/* Reading and writing result files. HDF5 is not thread-safe: one of these calls at a time. */
#ifndef CUDAVERSE_RESULT_H
#define CUDAVERSE_RESULT_H

#include "cudaverse/io.h"

/* What an earlier result file hands on to the next one. */
typedef struct cv_carried {
    int index_base;
    char *matrix_path; /* where its current matrix lies: "matrix", or an array such as "pca/x" */
    cv_array *arrays;  /* every array of every result group */
    int array_count;
    cv_matrix pre_pca;       /* empty unless it was kept */
    cv_labels features;      /* its /features, which name the matrix's columns only until pca */
    cv_names input_features; /* the ids of the first input's columns, once some were dropped */
    char *provenance;        /* JSON text */
} cv_carried;

/* Accepts NULL. */
void cv_carried_free(cv_carried *carried);

/* Fills `carried`, the size and the checksum from a result file, and reads no matrix. */
cv_status cv_read_model(const char *path, cv_input *input, cv_error *error);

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
