/* What a run of a chain learns about itself, for the provenance. */
#pragma once

#include <jansson.h>
#include <time.h>
#include <xxhash.h>

#include "cli/selection.h"

typedef struct {
    const named_file *file;
    cv_input contents;
    int64_t rows; /* these two outlast the matrix, which moves to the device */
    int64_t columns;
} input_record;

/* Bytes by where they went, and passes over a matrix that was not resident. */
typedef struct {
    int64_t to_device;
    int64_t to_host;
    int64_t from_disk;
    int64_t to_ranks;
    int64_t passes;
} stage_traffic;

typedef struct {
    const stage_call *call;
    cv_value values[CV_MAX_OPTIONS]; /* the call's, with their files read */
    cv_step step;
    double seconds;
    double transfer_seconds;
    stage_traffic traffic;
    int ranks;              /* that shared its work */
    XXH3_state_t *checksum; /* the writer's until it has stopped */
    bool has_digest;        /* it makes a matrix that none of its arrays stands for */
    uint64_t digest;
    bool made_float32;
    int first_array; /* its share of the run's arrays */
    int end_array;
} stage_record;

typedef struct {
    const cli_request *request;
    time_t started;
    double start_seconds;
    device_selection selection;
    input_record *inputs; /* INPUT first */
    int input_count;
    stage_record *stages;
    double read_seconds;
    double write_seconds;
} chain_record;

static inline bool ran_on_cuda(const chain_record *record) {
    return record->request->device.kind != DEVICE_CPU && !record->selection.report.reason;
}

/* Of its arrays and then its digest, once the writer has stopped. */
uint64_t stage_checksum(const stage_record *stage);

/* With the values that the stage settled itself. */
json_t *describe_parameters(const stage_record *stage);

/* The provenance as JSON text, with the fields of `contents` at its end; the caller frees it. */
char *describe_chain(const chain_record *record, json_t *contents);
