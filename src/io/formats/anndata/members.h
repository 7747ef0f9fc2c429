/* The members of a mapping or a data frame in an AnnData file, in every layout: records before
 * anndata 0.7, then a group with a member for each name, and from 0.14 optionally numbered members
 * beside a list of their names. */
#pragma once

#include "io/store/dataset.h"

typedef struct {
    const char *name;
    const char *path;
} cv_member;

typedef struct {
    cv_member *items; /* of a data frame: the columns, in order */
    int64_t count;
    cv_member index; /* the path is NULL without one, and the name if it has none */
    bool is_numbered;
} cv_members;

/* These are empty if there is nothing at `path`, or after a failure. The arena's error must be that
 * of the file's source. */
cv_members cv_mapping_members(cv_tree *file, const char *path, cv_arena *arena);
cv_members cv_frame_members(cv_tree *file, const char *path, cv_arena *arena);

/* NULL if there is none of that name. */
const char *cv_member_path(const cv_members *members, const char *name);

/* Whether a data frame's members are numbered. */
bool cv_is_numbered_frame(const cv_tree *file, const char *path);

/* The entries of a vector that is plain, categorical or nullable, or -1. */
int64_t cv_vector_length(const cv_tree *file, const char *path);

/* The length of the path of the AnnData object that holds a matrix: 0, or more in a MuData file,
 * which has one for each modality. */
int cv_anndata_root_length(const char *matrix);

/* The name of the table in that object that describes a side of the matrix, or NULL. */
const char *cv_table_along(const char *matrix, int side);
