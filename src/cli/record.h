/* What a run of a chain learns about itself, for the provenance. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include <time.h>
#include <xxhash.h>

#include "cli/selection.h"

typedef struct {
    const cv_read_options *options;
    const char *role; /* "INPUT", or the option that named the file */
    cv_input contents;
    int64_t rows; /* these two outlast the matrix, which moves to the device */
    int64_t columns;
} input_record;

typedef struct {
    const stage_call *call;
    cv_value values[CV_MAX_OPTIONS]; /* the call's, with their files read */
    cv_step step;
    double seconds;
    double transfer_seconds;
    int64_t bytes_to_device;
    int64_t bytes_to_host;
    XXH3_state_t *checksum; /* the writer's until it has stopped */
    uint64_t digest;        /* of the matrix that it made; see has_digest */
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

/* The stage makes a matrix that none of its arrays stands for. */
static inline bool has_digest(const cv_stage *stage) {
    return stage->replaces_matrix && !stage->matrix_output;
}

static inline bool ran_on_cuda(const chain_record *record) {
    return record->request->device.kind != DEVICE_CPU && !record->selection.report.reason;
}

/* The provenance as JSON text; the caller frees it. */
char *describe_chain(const chain_record *record);

#endif
