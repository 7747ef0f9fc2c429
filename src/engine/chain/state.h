/* A chain in progress: the state that the files of this folder share. */
#pragma once

#include <time.h>

#include "engine/chain/startup.h"
#include "engine/chain/writer.h"
#include "methods/stage/step.h"

/* A file of the request, once it is read. */
typedef struct {
    cv_input contents;
    int64_t rows; /* these two outlast the matrix, which moves to the device */
    int64_t columns;
} cv_input_record;

/* Bytes by where they went, and passes over a matrix that was not resident. */
typedef struct {
    int64_t to_device;
    int64_t to_host;
    int64_t from_disk;
    int64_t to_ranks;
    int64_t passes;
} cv_traffic;

/* What is known of one stage, for the provenance and for verify. */
typedef struct {
    cv_call call; /* the request's, with its files read */
    cv_step step;
    double seconds;
    double transfer_seconds;
    cv_traffic traffic;
    int ranks;              /* that shared its work */
    XXH3_state_t *checksum; /* of its arrays, on the writer's thread, and at the end its digest */
    bool has_digest;        /* it makes a matrix that none of its arrays stands for */
    uint64_t digest;        /* of that matrix */
    int first_array;        /* its share of the dataset's results */
    int end_array;
} cv_stage_record;

/* Which values of the dataset stay on the host to the end, for outputs that are written then.
 * The others go to the result files as they are made, and are freed. */
typedef struct {
    bool results;
    bool current;
    bool pre_pca;
    bool layers; /* counts and expression */
} cv_kept_values;

typedef struct {
    const cv_request *request;
    cv_kept_values kept;
    cv_result_file **files; /* the caller's; each gets every result as soon as it is made */
    int file_count;
    /* For verify: a host matrix that, if its shape fits, takes the place of the last matrix once
     * that is saved. The stages that follow then work on it. */
    cv_matrix substitute;
    bool has_substituted;

    time_t started;
    double start_seconds;
    double read_seconds;
    double write_seconds;
    cv_startup startup;
    cv_backend *backend;
    cv_writer *writer;
    cv_input_record *inputs; /* one for each of the request's files, so INPUT first */
    cv_stage_record *stages;
    int last_change; /* the stage after which the matrix stays as it is */

    cv_dataset dataset;            /* so far; its arena also holds the chain's own memory */
    cv_matrix matrix;              /* the current matrix, resident or lazy */
    const cv_matrix *host_copy;    /* of that matrix, if one is kept to the end */
    cv_neighbour_cache cache;      /* resident */
    cv_neighbour_cache host_cache; /* waits on the host until a stage uses it */
    bool has_saved_pre_pca;
} cv_chain;
