/* A command line, parsed and checked. Its text points into argv. */
#pragma once

#include "device/team.h"
#include "io/formats/result/result.h"
#include "methods/stage/stage.h"

enum {
    MAX_FLAG_LENGTH = 48
};

typedef enum {
    DEVICE_AUTO,
    DEVICE_CUDA,
    DEVICE_CPU,
} device_kind;

typedef struct {
    device_kind kind;
    int ordinal;
    bool has_ordinal; /* as in cuda:N */
} device_choice;

/* One stage of a chain. The arrays have an entry for each of the stage's options. */
typedef struct {
    const cv_stage *stage;
    const char *group; /* NULL when the stage owns none */
    cv_value values[CV_MAX_OPTIONS];
    cv_read_options files[CV_MAX_OPTIONS]; /* `path` is set where a matrix option was given */
    char flag_prefixes[CV_MAX_OPTIONS][MAX_FLAG_LENGTH];
} stage_call;

/* A file that the run reads. */
typedef struct {
    const char *role;    /* "INPUT", or the option that names it */
    cv_option_kind kind; /* CV_OPTION_MATRIX, CV_OPTION_ENTRIES or CV_OPTION_RESULT */
    cv_read_options *options;
    int call; /* with `option`, whose value it is; -1 for INPUT */
    int option;
    bool may_lack_matrix; /* every stage can do with a result's findings alone */
} named_file;

typedef enum {
    FORM_RESULT,
    FORM_ANNDATA,
    FORM_TEXT,
    FORM_STDOUT,
    FORM_FOLDER,
} output_form;

typedef struct {
    const char *path;
    output_form form;
    cv_text_form text;
    bool gzip;
} named_output;

typedef struct {
    named_output *items;
    int count;
} output_list;

typedef struct {
    char **words;                      /* argv */
    const struct cli_command *command; /* NULL for a chain */
    stage_call *calls;
    int call_count;
    cv_read_options input;
    named_file *files; /* INPUT first */
    int file_count;
    output_list outputs;
    const char *table;           /* NULL for the last stage's main one */
    const char *provenance_path; /* NULL for none besides those inside the outputs */
    char *default_provenance;    /* owns that path when --provenance is not given */
    const char *page_path;       /* report's -o */
    device_choice device;
    bool device_is_given;
    int64_t seed;
    int64_t memory_limit;
    int threads;
    bool threads_are_given;
    bool wants_ranks; /* --mpi */
    cv_team *team;    /* NULL until join_ranks, and without --mpi */
    int local_rank;   /* among the ranks on this node */
    int node_ranks;   /* their number; 0 without --mpi */
    int index_base;
    bool keep_matrix;
    bool quiet;
    bool json;
    bool help;
    bool version;
} cli_request;

/* Looks at no file. With --help or --version, it stops there and checks nothing further. The
 * request must stay at one address. */
cv_status parse_request(int word_count, char **words, cli_request *request, cv_error *error);
void free_request(cli_request *request);
