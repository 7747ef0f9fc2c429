/* The tables of a dataset, as the formats that hold one table see them. */
#pragma once

#include "io/text/writer.h"
#include "methods/stage/frame.h"

enum {
    CV_MAX_TABLE_NAME = 1024
};

typedef enum {
    CV_TABLE_VALUES,     /* a matrix or an array */
    CV_TABLE_NEIGHBOURS, /* a row for each neighbour of each query */
    CV_TABLE_EDGES,      /* a symmetric sparse array, which CSV and TSV list edge by edge */
    CV_TABLE_ENTRIES,    /* what is known about the observations or the features */
    CV_TABLE_FRAME,      /* obs or var, which only CSV and TSV can hold */
    CV_TABLE_LISTING,    /* likewise typed columns, by a stage's `tabulate` */
} cv_table_kind;

/* The columns of a CV_TABLE_NEIGHBOURS, and of a CV_TABLE_ENTRIES. */
enum {
    CV_COLUMN_QUERY,
    CV_COLUMN_RANK,
    CV_COLUMN_NEIGHBOUR,
    CV_COLUMN_DISTANCE,
};
enum {
    CV_COLUMN_INDEX,
    CV_COLUMN_ID,
    CV_COLUMN_SYMBOL,
};

/* A view: it owns nothing. */
typedef struct {
    char name[CV_MAX_TABLE_NAME];
    cv_table_kind kind;
    int index_base;
    cv_matrix values;              /* the table's shape, and its numbers in any type */
    const cv_block_source *source; /* has those numbers instead, if it is set */
    cv_axis axes[2];               /* a count of 0 where nothing lies along the side */
    const char *headings[4];       /* of the columns, if they have no axis */
    const cv_array *index;         /* of the neighbours, whose distances are `values` */
    const char *numbers; /* the table that stands for a listing in a format of numbers, or NULL */
    cv_frame frame;      /* also the one column that names the codes in `values`, if there is one */
} cv_output_table;

static inline bool cv_has_typed_columns(const cv_output_table *table) {
    return table->kind == CV_TABLE_FRAME || table->kind == CV_TABLE_LISTING;
}

/* "obs" or "var", unless a group of results has that name. It is then "_obs" or "_var", which no
 * group can be called, and which find the tables in either case. */
const char *cv_frame_table_name(const cv_arrays *results, cv_side_of_matrix side);

/* Whether the name is one of those four. */
bool cv_names_frame(const char *name);

/* It lasts as long as the arena. */
cv_output_table cv_frame_table(const cv_dataset *dataset, cv_side_of_matrix side, cv_arena *arena);

/* Whether the axis's entries have more than a position: names, or numbers from a selection. */
bool cv_has_labels(const cv_axis *axis);

typedef struct {
    char text[64];
} cv_label_buffer;

/* The entry's name, or else a number or a numbered word, which is then made in `spare`. Headings
 * need the word, since a bare number would be taken for data. */
const char *cv_entry_label(const cv_axis *axis, int64_t entry, int index_base, bool heading,
                           cv_label_buffer *spare);

const char *cv_column_heading(const cv_output_table *table, int64_t column, cv_label_buffer *spare);

/* Appends a cell of a table that is not sparse as a number; entries have only their index. */
void cv_put_cell(const cv_output_table *table, int64_t row, int64_t column, cv_text_buffer *buffer);

typedef struct {
    cv_output_table *tables;
    int count;
    int index_base;
} cv_table_list;

/* It lasts as long as the arena. */
cv_table_list cv_list_tables(const cv_dataset *dataset, cv_arena *arena);

/* The table with a name such as "pca/x" or "knn". If there is none, fails with the names that
 * there are, in a message about the output `file`. */
const cv_output_table *cv_find_table(const cv_table_list *list, const char *wanted,
                                     const char *file, cv_error *error);
