/* The dataset: what flows through a chain, as an AnnData object does through scanpy. A result file
 * is read into one, the engine adds to it, and every writer takes one. It lies on the host. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

/* The group whose arrays 1, 2, ... list the columns kept by stages that have no group. */
#define CV_FEATURE_SELECTIONS "feature_selections"

/* Absent when `matrix.rows` is 0. The names and annotations are behind the axes. */
typedef struct {
    cv_matrix matrix;
    cv_axis axes[2];
} cv_labelled_matrix;

/* Earlier states of the current matrix. They may have rows and columns that were dropped later. */
typedef enum {
    CV_COUNTS,     /* before it was normalised */
    CV_EXPRESSION, /* after that, and before genes were selected or scores took their place */
    CV_PRE_PCA,    /* what the first scores were made from */
    CV_LAYER_COUNT,
} cv_layer;

/* Its matrices are views, which may share memory: whoever set them frees them. */
typedef struct {
    cv_labelled_matrix current; /* has its axes even where the matrix is absent */
    const char *current_path;   /* where a result holds it: "matrix", an array's path, or NULL */
    cv_labelled_matrix layers[CV_LAYER_COUNT];
    cv_axis features;        /* the latest columns that came from a file, and are not components */
    cv_names input_features; /* the ids of the first input's columns, once some were dropped */
    cv_arrays results;
    int index_base;         /* of the results that are indices or labels */
    const char *provenance; /* JSON text; may be NULL */
    cv_arena arena;         /* for what the members above point at */
} cv_dataset;

/* A matrix as it enters a run, from a reader or from the caller's memory. */
typedef struct {
    const char *format;    /* "matrix-market", "hdf5", "h5ad", "cudaverse-result", ... */
    char *dataset;         /* the HDF5 path or the 10x folder's sample that was read, or NULL */
    cv_matrix matrix;      /* validated, observations in rows; float64 unless stored as float32 */
    cv_row_reader *reader; /* if set, `matrix` has its shape, type and `stored` but no memory */
    bool transposed;       /* its rows are the columns of the file */
    cv_labels rows;
    cv_labels columns;
    char note[512];          /* what was left out or taken for granted; may be empty */
    cv_names other_datasets; /* the other matrices in the file */
    int64_t bytes;           /* of every file that was read, as it lies on disk */
    uint64_t checksum;       /* XXH3-64 of those bytes; of several files, of their checksums */
    struct {
        int64_t bytes;
        uint64_t checksum;
    } names_files[2];   /* row_names and column_names alone; the two above include them */
    cv_dataset *stored; /* the rest of a result file that was read at its current matrix, or NULL */
} cv_input;

/* A result of knn alone, say, whose matrix then has a shape but no values. */
static inline bool cv_lacks_matrix(const cv_input *input) {
    return input->stored && !input->stored->current_path;
}

/* These accept zeroed or half-built objects, and leave them zeroed. */
void cv_dataset_free(cv_dataset *dataset);
void cv_input_free(cv_input *input);
