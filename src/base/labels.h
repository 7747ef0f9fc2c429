/* The names and annotations of a matrix's rows or columns, and the axis that selects among them. */
#pragma once

#include <stdbool.h>

#include "base/host_memory.h"

/* Name i is the NUL-terminated text at text + offsets[i]. A count of 0 means no names. */
typedef struct {
    int64_t count;
    int64_t *offsets;
    char *text;
} cv_names;

typedef enum {
    CV_CELLS_TEXT,
    CV_CELLS_BOOLEAN,
    CV_CELLS_SIGNED,
    CV_CELLS_UNSIGNED,
    CV_CELLS_REAL,
} cv_cells_kind;

/* A list of texts, or of numbers of `size` bytes each in the machine's byte order. */
typedef struct {
    cv_cells_kind kind;
    int64_t count;
    size_t size;
    void *numbers;
    cv_names texts;
} cv_cell_values;

/* A column of a table about the entries, such as AnnData's obs. */
typedef struct {
    char *name;
    cv_cell_values values; /* one for each entry or, with `codes`, the categories */
    int32_t *codes;        /* each entry's category, or -1 for none; NULL unless categorical */
    bool ordered;          /* the categories have an order */
    uint8_t *missing;      /* 1 for each entry without a value; NULL unless nullable */
    bool gaps_are_nan;     /* its text is pandas' `str`, with NaN for a gap, and not `string` */
} cv_annotation;

/* What a file says about its rows, or about its columns. Every member may be empty. */
typedef struct {
    cv_names names;
    cv_names ids;     /* stable identifiers, where the names are something else */
    cv_names symbols; /* gene symbols, likewise */
    int32_t *origins; /* in a result: each entry's place in the original input, from 0 */
    cv_annotation *annotations;
    int annotation_count;
} cv_labels;

typedef enum {
    CV_ROWS,
    CV_COLUMNS,
} cv_side_of_matrix;

/* The rows or the columns of a matrix or an array during a chain. It owns nothing. */
typedef struct {
    char word[24]; /* what an entry is: "observation", "feature", "PC", "cluster", ... */
    int64_t count;
    const cv_labels *labels; /* NULL when a stage made the entries, which are then numbered */
    const int32_t *subset;   /* entry i is subset[i] of the labels or numbers; NULL for all */
} cv_axis;

/* The words of the axes whose entries are the values of a list of labels. */
#define CV_CLUSTER_AXIS "cluster"
#define CV_COMMUNITY_AXIS "community"

/* These accept zeroed or half-built objects, and leave them zeroed. */
void cv_names_free(cv_names *names);
void cv_annotation_free(cv_annotation *annotation);
void cv_labels_free(cv_labels *labels);

cv_axis cv_file_axis(const char *word, int64_t count, const cv_labels *labels);
cv_axis cv_numbered_axis(const char *word, int64_t count);
bool cv_same_axis(const cv_axis *a, const cv_axis *b);
/* Also where their selections are equal but not shared. */
bool cv_same_entries(const cv_axis *a, const cv_axis *b);

bool cv_has_name(const cv_names *names, const char *name);

static inline const char *cv_name_at(const cv_names *names, int64_t position) {
    return names->text + names->offsets[position];
}

static inline int64_t cv_axis_index(const cv_axis *axis, int64_t entry) {
    return axis->subset ? axis->subset[entry] : entry;
}

/* NULL when the entries have no names. The id and the symbol fall back on the name. */
const char *cv_axis_name(const cv_axis *axis, int64_t entry);
const char *cv_axis_id(const cv_axis *axis, int64_t entry);
const char *cv_axis_symbol(const cv_axis *axis, int64_t entry);

/* Whether any run selected among the entries, and an entry's place in the original input. */
bool cv_axis_is_selected(const cv_axis *axis);
int64_t cv_axis_origin(const cv_axis *axis, int64_t entry);

/* Every entry's origin, counted from `index_base`. The caller frees the list. */
int32_t *cv_list_origins(const cv_axis *axis, int index_base, cv_error *error);

/* Building a cv_names one name at a time. */

/* The longest name, in bytes, that a text file may hold. */
#define CV_MAX_NAME 65535

/* Start it zeroed; `names` is valid throughout, and is all that needs freeing. */
typedef struct {
    cv_names names;
    int64_t offsets_room;
    int64_t text_room;
    int64_t text_used;
} cv_name_list;

/* `text` need not end in NUL. */
cv_status cv_append_name(cv_name_list *list, const char *text, size_t length, cv_error *error);

/* Keeps name i as name places[i], or drops it if that is negative. The places must ascend. */
void cv_keep_names(cv_names *names, const int32_t *places);
