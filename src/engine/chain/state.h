/* A chain in progress: the state that the files of this folder share. */
#pragma once

#include <time.h>

#include "engine/chain/block_source.h"
#include "engine/chain/startup.h"
#include "engine/chain/writer.h"
#include "methods/stage/lineage.h"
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

/* A matrix that was read besides INPUT's own. */
typedef struct cv_source_matrix {
    cv_matrix_ref ref;
    const char *path; /* of its file */
    cv_input contents;
    bool is_stored_layer; /* see stored_layers.h */
    cv_axis axes[2];      /* of such a one, which are the dataset's own */
    cv_matrix compact;    /* its compact rows, for as long as a matrix is made from them */
    struct cv_source_matrix *next;
} cv_source_matrix;

/* How long the outputs need a matrix. */
typedef enum {
    CV_NOT_NEEDED,
    CV_NEEDED_AS_LAYER, /* until the counts and the expression are written */
    CV_NEEDED_TO_END,
} cv_output_need;

/* A matrix that a later stage will use, or that an output will read. */
typedef struct cv_held_matrix {
    cv_matrix_ref ref;          /* by which a stage will ask for it, or CV_NO_MATRIX */
    cv_labelled_matrix matrix;  /* resident or lazy; empty once it is released */
    const cv_matrix *host_copy; /* if there is one anyway */
    cv_backend_source blocks;
    cv_output_need need;
    bool is_set_aside; /* it is current again once a stage has ended its loan (loan.h) */
    struct cv_held_matrix *next;
} cv_held_matrix;

/* What the dataset must have for outputs that are written at the end. The results that it need not
 * go to the result files as they are made, and are freed. */
typedef struct {
    bool results;
    bool current;
    bool pre_pca;
    bool layers;        /* counts and expression */
    bool layers_to_end; /* some output cannot take those as soon as they are final */
} cv_kept_values;

typedef struct {
    const cv_request *request;
    cv_kept_values kept;
    cv_result_file **files; /* the caller's; each gets every result as soon as it is made */
    int file_count;
    /* If set, it is called with `outputs` once the layers are final, while the writer is idle. */
    void (*begin_datasets)(void *outputs, cv_error *error);
    void *outputs;
    /* For verify: a host matrix that, if its shape fits, takes the place of the last matrix once
     * that is saved. The stages that follow then work on it. */
    cv_matrix substitute;
    bool has_substituted;
    /* Also for verify: whether the outputs must, or must not, get the matrices behind a result. */
    bool needs_sources;
    bool omits_sources;
    /* Likewise: the run recorded no base of INPUT's logarithms, so it took them as natural. */
    bool ignores_log_base;

    time_t started;
    double start_seconds;
    double read_seconds;
    double write_seconds;
    struct cv_file_hash *unfinished_checksum; /* of INPUT, which goes on beside the stages */
    cv_startup startup;
    cv_backend *backend;
    cv_writer *writer;
    cv_input_record *inputs; /* one for each of the request's files, so INPUT first */
    cv_stage_record *stages;
    int last_change;         /* the stage after which the matrix stays as it is */
    int last_revision;       /* the stage after which the earlier results stay as they are, or -1 */
    bool holds_back_results; /* until that stage has run */

    cv_history history; /* the calls behind INPUT, and then this command's */
    int past_count;     /* of the former */
    cv_lineage lineage;
    cv_column_kind gene_kind; /* of the dataset's genes at present */
    cv_source_matrix *sources;
    cv_held_matrix *held;
    cv_held_matrix *current_held; /* the one among those that is the current matrix, or NULL */
    cv_output_need met_need;      /* so far */
    cv_matrix_ref output_layers[CV_EXPRESSION + 1]; /* CV_NO_MATRIX where no output wants one */
    bool has_true_layers; /* those are the lineage's, and not what INPUT alone can give */
    bool lacks_sources;   /* the outputs do without the files behind INPUT */
    bool has_delivered;   /* they were final, and went to the outputs that could take them */
    bool lacks_matrix;    /* INPUT is a result without one, and no stage has read another */

    cv_dataset dataset;            /* so far; its arena also holds the chain's own memory */
    cv_matrix matrix;              /* the current matrix, resident or lazy */
    const cv_matrix *host_copy;    /* of that matrix, if there is one anyway */
    cv_neighbour_cache cache;      /* resident */
    cv_neighbour_cache host_cache; /* waits on the host until a stage uses it */
    bool has_saved_pre_pca;
} cv_chain;

/* Both for the stage at this position in the request. */
static inline const cv_link *cv_link_of(const cv_chain *chain, int position) {
    return &chain->lineage.links[chain->past_count + position];
}

static inline const cv_lineage_state *cv_state_before(const cv_chain *chain, int position) {
    return cv_state_after(&chain->lineage, chain->past_count + position);
}

/* Whether the stage has work to do on the values of the current matrix. */
static inline bool cv_needs_matrix(const cv_chain *chain, int position) {
    const cv_request *request = chain->request;
    return !request->calls[position].stage->skips_matrix &&
           !(request->omits_matrix && position == request->call_count - 1);
}

static inline bool cv_is_output_layer(const cv_chain *chain, cv_matrix_ref matrix) {
    return cv_same_matrix(chain->output_layers[CV_COUNTS], matrix) ||
           cv_same_matrix(chain->output_layers[CV_EXPRESSION], matrix);
}

static inline bool cv_is_among_results(const cv_chain *chain, cv_matrix_ref matrix) {
    const cv_stage *maker = matrix.after < 0 ? NULL : chain->history.calls[matrix.after].call.stage;
    return maker && (matrix.key || maker->effect == CV_MAKES_SCORES);
}

/* Whether INPUT holds the matrix, or this command makes it. CV_NO_MATRIX needs nothing either. */
static inline bool cv_is_at_hand(const cv_chain *chain, cv_matrix_ref matrix) {
    return matrix.after >= chain->past_count || cv_same_matrix(matrix, CV_NO_MATRIX) ||
           (cv_same_matrix(matrix, cv_state_before(chain, 0)->current) &&
            !cv_lacks_matrix(&chain->inputs[0].contents));
}
