/* CSV, TSV and blank-separated tables. The first records decide the layout; then every row must
 * follow it. */
#pragma once

#include "io/formats/csv/fields.h"
#include "io/formats/format.h"

/* Columns are numbered as in the file, from 0. */
typedef struct {
    char separator;
    char decimal_mark;
    bool mark_is_certain; /* so the other mark may stand between thousands */
    int64_t first;        /* the columns before it are empty */
    int64_t width;        /* and so are those from here on */
    int64_t id_column;    /* -1 for none */
    cv_column_ranges skipped;
    bool hash_rows; /* a row's name may start with '#' */
    bool has_header;
    const char *flag_prefix;
} cv_csv_layout;

/* The first column from `column` on that the user did not ask to skip. */
static inline int64_t cv_next_kept_column(const cv_csv_layout *layout, int64_t column) {
    for (int i = 0; i < layout->skipped.count; i++)
        if (column >= layout->skipped.ranges[i].begin && column < layout->skipped.ranges[i].end)
            column = layout->skipped.ranges[i].end;
    return column;
}

static inline bool cv_is_skipped_column(const cv_csv_layout *layout, int64_t column) {
    return cv_next_kept_column(layout, column) != column;
}

/* The number of columns that are read as data. */
static inline int64_t cv_csv_columns(const cv_csv_layout *layout) {
    int64_t columns = layout->width - layout->first - (layout->id_column >= 0);
    for (int i = 0; i < layout->skipped.count; i++)
        columns -= cv_max(0, cv_min(layout->skipped.ranges[i].end, layout->width) -
                                 cv_max(layout->skipped.ranges[i].begin, layout->first));
    return columns;
}

/* The rows parsed from one block of lines. */
typedef struct {
    double *values; /* row-major, with room for one per two bytes of text */
    cv_name_list names;
    int64_t rows;
    int64_t lines;
    int64_t empty_rows; /* of separators only */
    bool grouped;       /* a number had marks between thousands */
    const char *rest;   /* a record whose quote is still open at the block's end, or NULL */
    char problem[512];  /* if not empty, what is wrong with the line after those counted */
} cv_csv_block;

/* Reads the column names, and moves head->begin to the first row, past `*lines` lines. */
cv_status cv_csv_find_layout(const cv_source *source, cv_lines *head, cv_csv_layout *layout,
                             int64_t *lines, cv_input *input);

char cv_csv_find_separator(const cv_lines *head);
void cv_csv_find_decimal_mark(const cv_lines *rows, cv_csv_layout *layout, cv_input *input);

void cv_csv_parse_block(const cv_csv_layout *layout, const cv_lines *lines, cv_csv_block *block,
                        cv_error *error);

/* Drops a last row that adds up the others, and notes other summaries. The input is as stored. */
cv_status cv_csv_handle_totals(cv_input *input, cv_error *error);

void cv_write_csv(const cv_output_table *table, const cv_text_writer *writer);
