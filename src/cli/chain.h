/* A chain in progress, and the parts of the work on it. */
#pragma once

#include "cli/record.h"
#include "cli/writer.h"

/* What the outputs need once the stages are done. */
typedef struct {
    bool arrays;  /* their values; otherwise the writer frees them */
    bool matrix;  /* the current one, on the host */
    bool pre_pca; /* likewise */
    bool anndata; /* the matrices before normalize, and before hvg and pca */
} harvest_needs;

enum {
    MAX_HELD = 5 /* the input, counts, expression, pre_pca and the last matrix */
};

typedef struct {
    chain_record record;
    harvest_needs needs;
    cv_result_file *const *files;
    int file_count;
    result_writer *writer;
    /* On the host. If it fits, it takes the place of the last matrix once that is harvested, and
     * the stages that follow work on it. */
    cv_matrix substitute;
    bool has_substituted;

    cv_backend *backend;
    cv_matrix matrix;                    /* the current matrix, resident */
    cv_axis axes[2];                     /* its rows and columns */
    cv_neighbour_cache found;            /* about those rows */
    cv_axis features;                    /* the latest columns that came from a file */
    cv_neighbour_cache carried_findings; /* on the host, until a stage uses them */
    char *matrix_path; /* where the result holds it; NULL for the untouched input */
    int last_change;   /* the stage after which the matrix stays as it is */

    cv_outcome outcome; /* its arrays are the next member's, and its matrices among `held` */
    cv_array *arrays;
    cv_matrix held[MAX_HELD];
    int held_count;
    const cv_matrix *on_host; /* the current matrix among those; NULL if it is not */
    bool has_pre_pca;
    cv_names input_features;
} running_chain;

/* Starts CUDA in the background. The caller then sets `needs` and the files. */
void begin_chain(const cli_request *request, running_chain *chain);

/* Reads the inputs and runs the stages, unless `error` holds a failure already. */
cv_status compute_chain(running_chain *chain, cv_error *error);

void free_chain(running_chain *chain);

/* inputs.c: reads every file, and hands each to the option that named it. */
cv_status read_inputs(chain_record *record, cv_error *error);
cv_status read_named_file(const named_file *file, cv_input *contents, cv_error *error);

/* A result of knn alone, say, whose matrix then has a shape but no values. */
static inline bool lacks_matrix(const cv_input *input) {
    return input->carried && !input->carried->matrix_path;
}

/* carry.c: what a result file as INPUT hands on. */
cv_status check_carried(const running_chain *chain, cv_error *error);
void carry_forward(running_chain *chain);

/* harvest.c: what comes back to the host, for the writer and the other outputs. */
void prepare_harvest(running_chain *chain);
void upload_input(running_chain *chain);

/* Saves the current matrix if this stage is the last to see it as some output wants it. */
void harvest_before(running_chain *chain, const stage_call *call);

/* Takes the array over and leaves it zeroed. `checksum` may be NULL. */
void harvest_array(running_chain *chain, cv_array *array, XXH3_state_t *checksum);

/* Takes `carried` over; NULL stands for the current matrix. */
void harvest_pre_pca(running_chain *chain, cv_labelled_matrix *carried);

/* Call it once the matrix and its axes no longer change. */
void harvest_final_matrix(running_chain *chain);
bool keeps_final_matrix(const running_chain *chain);

/* Takes a host matrix over until the end of the run. */
const cv_matrix *hold_matrix(running_chain *chain, cv_matrix *matrix);

/* A dense host matrix with the columns and type of `like`; no values if it cannot fit. */
cv_matrix make_room_for_matrix(running_chain *chain, int64_t rows, const cv_matrix *like);

void free_harvest(running_chain *chain);

/* kept_columns.c: what predict needs to choose the same columns again. */
void note_kept_columns(running_chain *chain, const stage_record *stage);
