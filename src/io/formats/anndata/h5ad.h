/* Writes a dataset as an AnnData file: what write.c and the files that it calls share. */
#pragma once

#include "io/formats/anndata/anndata.h"
#include "methods/stage/lineage.h"
#include "methods/stage/uns.h"

#define CV_H5AD_PROVENANCE "/uns/cudaverse/provenance"

/* Start it zeroed. */
typedef struct {
    const char *text;
    int count;
} cv_note_list;

/* A member of one of the input's tables or mappings that has another key in the output. */
typedef struct cv_renamed {
    const char *table;
    const char *name;
    const char *key;
    const struct cv_renamed *next;
} cv_renamed;

typedef struct cv_h5ad {
    cv_anndata file;
    const cv_dataset *dataset;
    cv_history history;
    cv_lineage lineage;
    const cv_labelled_matrix *x; /* one of the dataset's, or NULL */
    cv_axis var;
    cv_frame frames[2];
    const char **places;        /* the element that holds each result, or NULL */
    json_t *contents;           /* for uns/cudaverse, so far */
    const char **search_params; /* for each result that became a search, the path of its params */
    struct cv_search_graphs *search; /* the one that was begun last */
    bool has_own_pca;                /* obsm/X_pca is one of the results */
    bool projects_x;                 /* and scanpy can make it for new cells, from X and varm/PCs */
    const cv_renamed *renamed;
    cv_note_list renamed_list;
} cv_h5ad;

static inline const char *cv_frame_name(cv_side_of_matrix side) {
    return side == CV_ROWS ? "obs" : "var";
}

/* Whether there is an X, and other than counts that were normalised since. */
static inline bool cv_h5ad_x_is_expression(const cv_h5ad *out) {
    return out->x && out->x != &out->dataset->layers[CV_COUNTS];
}

/* An .h5ad keeps its index; scanpy names the genes of other files by their symbols. */
bool cv_h5ad_names_by_symbol(const cv_h5ad *out);

/* The two steps of cv_format. */
cv_h5ad *cv_begin_h5ad(const cv_dataset *dataset, cv_destination destination, cv_error *error);
cv_status cv_finish_h5ad(cv_h5ad *out, cv_error *error);

/* For comparing with a file that has the checksums `known`: numbers that are the same as there take
 * no room, and cannot be read. */
cv_status cv_write_h5ad_changes(const cv_dataset *dataset, const json_t *known,
                                cv_destination destination, cv_error *error);

/* matrices.c. The first writes X and layers/counts, and needs neither results nor provenance. */
void cv_h5ad_put_layers(cv_h5ad *out);
void cv_h5ad_put_other_matrices(cv_h5ad *out);

/* paths.c. Any name can be given to a group, so its key may be taken; underscores then follow it.
 */
const char *cv_h5ad_free_path(cv_h5ad *out, const char *parent, const char *key);

/* Makes uns/NAME if need be, and returns its path. */
const char *cv_h5ad_uns(cv_h5ad *out, const char *name);

/* Whether `index`, which may be NULL, lists each row's nearest among the same rows. */
bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index);

/* The first has other threads find the connectivities while arrays are written. It may be left out.
 */
void cv_h5ad_begin_search(cv_h5ad *out, const cv_array *index);
void cv_h5ad_put_search(cv_h5ad *out, const cv_array *index);

/* representation.c. It comes last, when the input's matrices have their keys. */
void cv_h5ad_put_representation(cv_h5ad *out, const cv_array *index, const char *params);

/* Whether a call, which may be NULL, worked on the values of X. */
bool cv_h5ad_ran_on_x(const cv_h5ad *out, const cv_past_call *call);

/* Whether X is on a log1p scale. */
bool cv_h5ad_took_log(const cv_h5ad *out);

/* If X has the values of inputs whose uns/log1p agree but is not carried, their base; else 0. */
double cv_h5ad_recorded_log_base(const cv_h5ad *out);

/* Whether the current matrix is X, a layer or a carried element, less entries that var marks. */
bool cv_h5ad_holds_current(const cv_h5ad *out);

/* These add to uns what an array's description asks for, and each stage's GROUP/params. */
void cv_h5ad_put_additions(cv_h5ad *out, const cv_array *array);
void cv_h5ad_put_parameters(cv_h5ad *out);

/* ranked_lists.c: NumPy's record arrays. The first adds a note if the lists do not fit those. */
bool cv_h5ad_holds_lists(cv_h5ad *out, const cv_array *array, const cv_ranked_lists *lists);
void cv_h5ad_put_ranked_genes(cv_h5ad *out, const char *path, const cv_ranked_lists *lists,
                              const cv_axis *columns, const cv_axis *var);
void cv_h5ad_put_ranked_numbers(cv_h5ad *out, const char *path, const cv_ranked_lists *lists,
                                const double *table, cv_type stored_type);

/* record_write.c: uns/cudaverse, from which the file is read back as a result. Begin it before
 * anything is written, and finish it after everything else. */
void cv_h5ad_begin_record(cv_h5ad *out, json_t *known);
void cv_h5ad_finish_record(cv_h5ad *out);

/* These note that the element at `path` holds a result, or was worked out from one, and return the
 * path. The columns of obs and var need no note. */
const char *cv_h5ad_locate(cv_h5ad *out, const cv_array *array, const char *path);
const char *cv_h5ad_derive(cv_h5ad *out, const cv_array *array, const char *path);

/* The same for one of the dataset's layers, or its current matrix. */
const char *cv_h5ad_locate_matrix(cv_h5ad *out, const cv_labelled_matrix *matrix, const char *path);

/* notes.c */

void cv_h5ad_note(cv_h5ad *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The text of a list names its first items, and counts the rest. */
void cv_add_to_note(cv_note_list *list, const char *item, cv_arena *arena);
const char *cv_note_text(const cv_note_list *list, cv_arena *arena);

/* Does nothing if the key is the name. One note lists them all. */
void cv_h5ad_rename(cv_h5ad *out, const char *table, const char *name, const char *key);
void cv_h5ad_note_renamed(cv_h5ad *out);

/* The pointer `name` itself if it was not renamed. */
const char *cv_h5ad_new_key(const cv_h5ad *out, const char *table, const char *name);
