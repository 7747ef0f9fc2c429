/* A request: the chain to run, on what, and where its results go. Text that it is given must
 * outlast it. */
#pragma once

#include "engine/plan/events.h"
#include "io/read.h"
#include "io/write.h"
#include "methods/stage/stage.h"

typedef enum {
    CV_DEVICE_AUTO,
    CV_DEVICE_CUDA,
    CV_DEVICE_CPU,
} cv_device_kind;

typedef struct {
    cv_device_kind kind;
    int ordinal;
    bool has_ordinal; /* as in cuda:N */
    bool is_given;    /* by the user, as opposed to the default */
} cv_device_choice;

/* A file that the run reads. */
typedef struct {
    const char *role;    /* "INPUT", or the option that names it */
    cv_option_kind kind; /* of the option; CV_OPTION_MATRIX for any matrix */
    cv_read_options *options;
    int call; /* with `option`, whose value it is; -1 for INPUT */
    int option;
    bool may_lack_matrix; /* each stage does without a result's matrix, or has it read again */
} cv_named_file;

struct cv_request;

/* Fills an initialised request from a recorded command, up to NULL, or says why it cannot. */
typedef cv_status cv_command_parser(char **words, struct cv_request *request, cv_error *error);

/* Must stay at one address. Set the fields up to `events` directly, the rest by the functions. */
typedef struct cv_request {
    cv_read_options input;
    /* In place of a file. It stays the caller's, who sees that it is as matrix.h describes. */
    const cv_input *input_in_memory;
    bool returns_dataset;        /* the results and the last matrix stay in memory */
    const char *table;           /* of a text output; NULL for the last stage's main one */
    const char *folder_format;   /* of the outputs that are folders: "10x", or NULL for "tsv" */
    const char *provenance_path; /* NULL for beside the first output */
    int stream_descriptor;       /* where the output "-" goes */
    cv_device_choice device;
    int64_t seed;
    int64_t memory_limit; /* on the device's working memory; 0 for none */
    int threads;
    bool threads_are_given;
    int index_base;
    bool keep_matrix;          /* the outputs also hold the CV_PRE_PCA layer */
    cv_matrices matrices;      /* of an AnnData output */
    bool matrices_are_given;   /* result files then get them too */
    bool compresses;           /* the arrays in HDF5 outputs */
    bool replaces_groups;      /* a stage may take the name of a group that the input has */
    const char *inputs_folder; /* where else to look for the inputs behind a result; may be NULL */
    cv_command_parser *parse; /* tells how those were read; without it, they cannot be read again */
    bool wants_ranks;         /* cv_share_among_ranks will follow */
    char **command;           /* the words that the provenance records, up to NULL; may be NULL */
    char **expansion;         /* likewise, the chain that a recipe in `command` stands for */
    cv_events events;

    cv_call *calls;
    int call_count;
    /* INPUT, and then each option that can name a file. Planning drops those that name none. */
    cv_named_file *files;
    int file_count;
    cv_named_output *outputs;
    int output_count;
    bool prints_table; /* one of them is "-" */
    cv_team *team;     /* NULL unless this process is a rank of a job */
    int local_rank;    /* among the ranks on this node */
    int node_ranks;    /* their number; 0 without a team */
    /* The last stage only passes the matrix on, and the outputs hold other parts of the dataset. */
    bool omits_matrix;
    bool is_planned;
    int64_t call_room, file_room, output_room, sample_room;
    cv_arena arena;
} cv_request;

/* Sets the defaults. Free the request even after a failure. */
cv_status cv_request_init(cv_request *request, cv_error *error);
void cv_request_free(cv_request *request);

/* Appends a stage with its default options and group. From here on, a function does nothing once
 * `error` holds a failure, so a caller may check only after the run. */
cv_status cv_add_stage(cv_request *request, const cv_stage *stage, cv_error *error);

/* Names INPUT, or one more of them for a first stage that stacks several. */
cv_status cv_add_input(cv_request *request, const char *path, cv_error *error);

/* These are about the latest stage. Options go by their names on the command line, such as
 * "--components", and a flag takes no text. */
cv_status cv_set_option(cv_request *request, const char *name, const char *text, cv_error *error);
cv_status cv_set_group(cv_request *request, const char *group, cv_error *error);
cv_status cv_set_use(cv_request *request, const char *key, cv_error *error);
/* How the file that the option at this position names is to be read. */
cv_read_options *cv_reading_options(const cv_request *request, int option);

/* The format follows from the path's ending; "-" is a table on `stream_descriptor`. */
cv_status cv_add_output(cv_request *request, const char *path, cv_error *error);

bool cv_has_output(const cv_request *request, cv_output_content holds);

/* In a job, rank 0 alone does. */
static inline bool cv_writes_outputs(const cv_request *request) {
    return !request->team || request->team->rank == 0;
}

/* Whether result files get counts or expression. */
static inline bool cv_adds_layers(const cv_request *request) {
    return request->matrices_are_given && request->matrices != CV_NO_MATRICES;
}

/* Where an output's provenance goes by default. */
const char *cv_provenance_beside(const char *output, cv_arena *arena);

bool cv_names_stdin(const char *path);

/* An input's path as messages give it. */
const char *cv_input_name(const char *path);

/* What a stage's error is about: INPUT by that name, unless it is several files. */
const char *cv_subject_of(const cv_request *request);

/* Whether any option says how to read the file. */
bool cv_has_reading_flags(const cv_read_options *file);
