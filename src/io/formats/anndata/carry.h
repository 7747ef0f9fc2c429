/* Takes the elements of an AnnData input along to an AnnData output, after the run's own, and with
 * the rows and columns that remain. One that cannot be read is left out, with a note. */
#pragma once

#include "io/formats/anndata/elements.h"
#include "io/formats/anndata/h5ad.h"

/* Must stay at one address while it is open. */
typedef struct {
    cv_h5ad *out;
    bool is_open;
    cv_read_options options;
    cv_error failure; /* of the element that is being read */
    cv_source source;
    cv_tree hdf5;
    cv_element_copier elements;
    cv_arena arena;                /* for what outlasts an element; its error is `failure` too */
    char matrix[CV_TREE_MAX_PATH]; /* where the one that the expression was made from is stored */
    const char *root;              /* of the AnnData object: "" or, in MuData, a modality's path */
    cv_members tables[2];
    cv_subset subsets[2];
    const cv_subset *sides[2]; /* of obs and var; NULL where the output has other entries */
    cv_note_list lost;         /* the elements along such a side */
    cv_note_list unwanted;     /* the matrices that --matrices leaves out */
} cv_carry;

/* carry_source.c. Without such an input, `is_open` stays false. Close it in any case. */

void cv_carry_open(cv_h5ad *out, cv_carry *carry);
void cv_carry_close(cv_carry *carry);

/* A crash is laid to the input between these two only, and not while the run's results are written.
 * The first returns `is_open`. */
bool cv_carry_resume(const cv_carry *carry);
void cv_carry_pause(void);

const char *cv_carry_path(cv_carry *carry, const char *within_root);

/* Ends the reading of an element. After a failure, it removes `copy` unless that is NULL, says that
 * `what` was left out, and returns false. */
bool cv_carry_end(cv_carry *carry, const char *what, const char *copy);

/* Notes that an element lies along entries that the output lacks. */
void cv_carry_lose(cv_carry *carry, const char *table, const char *key);

/* The key that a member of the input's mapping gets in the output's: `key` made fit for HDF5, and
 * then with "_input" after it while that is taken, and once more if it `gives_way` anyhow. */
const char *cv_carry_key(cv_carry *carry, const char *mapping, const cv_members *members,
                         const char *name, const char *key, bool gives_way);

/* carry_frames.c: adds the columns that are no annotations, and the name of the index. */
void cv_carry_frame(cv_carry *carry, cv_side_of_matrix side, cv_written_frame *written);

/* carry.c: layers, obsm, varm, obsp, varp, raw and uns. */
void cv_carry_elements(cv_carry *carry);

/* carry_uns.c */
void cv_carry_uns(cv_carry *carry);

/* Before anndata 0.7, uns/neighbors held the graphs that now lie in obsp. NULL if it has none with
 * this key. */
const char *cv_old_graph_path(cv_carry *carry, const char *key);
