/* A stage is an option table and a function from the current matrix to named arrays. Parsing,
 * help, provenance and the writers work from this description alone. */
#pragma once

#include "io/formats/result/result.h"
#include "methods/stage/neighbour_cache.h"

typedef enum {
    CV_OPTION_FLAG,
    CV_OPTION_COUNT,    /* a whole number from 1 to CV_MAX_DIMENSION */
    CV_OPTION_POSITIVE, /* a finite number above 0 */
    CV_OPTION_CHOICE,
    CV_OPTION_MATRIX, /* a file; --NAME or --NAME-file brings --NAME-dataset and the like */
    CV_OPTION_WHOLE,  /* a whole number from 0 to CV_MAX_DIMENSION, in `count` */
    CV_OPTION_NUMBER, /* any finite number */
    CV_OPTION_TEXT,
    CV_OPTION_OPERAND, /* a number if it reads as one, and else like CV_OPTION_MATRIX */
    CV_OPTION_ENTRIES, /* text or, after an '@', the path of a file of names */
    CV_OPTION_RESULT,  /* a result file, of which `carried` is read but no matrix */
} cv_option_kind;

typedef struct {
    const char *name; /* with its dashes; NULL ends a table */
    cv_option_kind kind;
    const char *argument; /* as help shows it; for a choice, the choices joined by '|' */
    const char *preset;   /* the default, as it would be typed; NULL for none */
    const char *help;
} cv_option;

/* An option's value, with the default resolved. */
typedef struct {
    bool given; /* on the command line; this is the value of a flag */
    int64_t count;
    double number;
    int choice; /* position among the choices */
    const char *text;
    const char *path;     /* NULL unless it names a file */
    const cv_input *file; /* on the host; NULL until the file is read */
} cv_value;

/* A fact about how a stage went, for the provenance. */
typedef struct {
    const char *key;
    const char *text; /* NULL when the fact is `number` */
    double number;
} cv_detail;

enum {
    CV_MAX_OPTIONS = 12,
    CV_MAX_OUTPUTS = 12,
    CV_MAX_DETAILS = 12,
    CV_MAX_PICKS = 10,
};

/* One run of a stage. The caller zeroes it and fills the first group. */
typedef struct {
    cv_backend *backend;
    const cv_value *values;  /* one for each of the stage's options, in order */
    const cv_matrix *matrix; /* resident; stays the caller's */
    cv_axis rows;
    cv_axis columns;
    uint64_t seed;
    cv_neighbour_cache *cache; /* stays the caller's, and may be NULL; knn and graph renew it */
    /* If set, no later stage needs the next matrix. A stage may then hand it over in dense
     * resident blocks, in order and with the next axes set, and leave `next` empty. */
    void (*take_rows)(void *taker, int64_t first_row, const cv_matrix *block);
    void *taker;

    cv_matrix operand; /* resident while it runs: the matrix of the file that an option names */
    cv_matrix next;    /* resident; the caller takes it over when `values` is set */
    cv_axis next_rows; /* the same as before unless the stage changed them */
    cv_axis next_columns;
    int32_t *picks[CV_MAX_PICKS]; /* behind its axes, so they outlast the outputs */
    int pick_count;
    /* Paths are relative to the stage's group, if it has one; "" is the group itself. A resident
     * output may be the very memory of `next`. */
    cv_array outputs[CV_MAX_OUTPUTS];
    bool resident[CV_MAX_OUTPUTS];
    int output_count;
    cv_value resolved[CV_MAX_OPTIONS]; /* `given` where the stage settled an option's default */
    cv_detail details[CV_MAX_DETAILS];
    int detail_count;
    char warning[512]; /* empty unless the stage saw a likely slip */
} cv_step;

/* What is known of a stage's input before the earlier stages have run. Sizes are lower bounds, and
 * 0 while unknown. */
typedef struct {
    int64_t rows;
    int64_t columns;
    cv_type type;
    bool is_sparse;
    double bytes;       /* of the whole matrix */
    double block_bytes; /* of all its blocks together, which make room for all that a file lists */
    int64_t k;          /* of the latest self-search */
    bool cosine;
    bool has_graph;
    double graph_entries;
    bool is_last; /* the stage will have `take_rows` */
} cv_forecast;

/* The least back-end memory in which a stage can run, on any back end. */
typedef struct {
    double bytes;
    const char *what;   /* takes most of it */
    const char *remedy; /* other than more memory */
} cv_memory_need;

typedef struct {
    const char *name;
    const char *summary;     /* one line */
    const char *description; /* a paragraph for help, wrapped at 80 columns */
    const cv_option *options;
    const char *outputs;     /* their names, for help; NULL when the stage owns no group */
    const char *main_output; /* its main table if that is not the matrix; "" for the whole group */
    bool describes_rows;     /* its results hold only while the rows stay as they are */
    bool replaces_matrix;    /* when it leaves `next` empty, the matrix passes on as it is */
    const char *matrix_output; /* the output that is also the next matrix, if any */
    bool streams; /* it can work on a matrix that is not resident, and ranks then share it */
    unsigned needs;
    unsigned uses; /* the findings that it builds on */
    /* Refuses combinations of options with CV_USAGE, before any input is read. May be NULL. */
    cv_status (*check)(const cv_value *values, cv_error *error);
    /* Whether it may drop, reorder or replace the rows. NULL for never. */
    bool (*changes_rows)(const cv_value *values);
    /* Also takes the forecast past the stage. Options that `run` will refuse need nothing. If NULL,
     * the stage needs its whole matrix unless it streams, and any matrix it makes is unknown. */
    cv_memory_need (*estimate_memory)(const cv_value *values, cv_forecast *forecast);
    /* Reports failure through step->backend->error. */
    void (*run)(cv_step *step);
} cv_stage;

extern const cv_stage cv_normalize_stage;
extern const cv_stage cv_pca_stage;
extern const cv_stage cv_knn_stage;
extern const cv_stage cv_kmeans_stage;
extern const cv_stage cv_convert_stage;
extern const cv_stage cv_filter_stage;
extern const cv_stage cv_hvg_stage;
extern const cv_stage cv_subset_stage;
extern const cv_stage cv_transpose_stage;
extern const cv_stage cv_arith_stage;
extern const cv_stage cv_reduce_stage;
extern const cv_stage cv_matmul_stage;
extern const cv_stage cv_distance_stage;
extern const cv_stage cv_svd_stage;
extern const cv_stage cv_predict_stage;
extern const cv_stage cv_graph_stage;
extern const cv_stage cv_leiden_stage;
extern const cv_stage cv_louvain_stage;
extern const cv_stage cv_umap_stage;
extern const cv_stage cv_tsne_stage;
extern const cv_stage cv_diffmap_stage;

/* Uploads the operand, if there is one. cv_step_run does this itself unless it was done before. */
cv_status cv_step_prepare(const cv_stage *stage, cv_step *step);

/* Runs the stage and waits for the device. The message of a failure is in backend->error. */
cv_status cv_step_run(const cv_stage *stage, cv_step *step);

/* Brings every output to the host, with indices counted from `index_base`. The caller may then
 * take an array over by copying the struct and zeroing the original. */
cv_status cv_step_fetch(cv_step *step, int index_base);

/* Frees the outputs that remain, but never `next`. */
void cv_step_free(cv_step *step);

/* Call it once nothing uses the step's axes. */
void cv_step_free_picks(cv_step *step);
