/* CSV, TSV and blank-separated tables. The first records decide the layout; then every row must
 * follow it. */
#pragma once

#include "io/formats/format.h"

/* A field's text, without the blanks and the quotes around it. */
typedef struct {
    const char *begin;
    const char *end;
    char escape; /* '"' or '\\', whichever precedes a quote inside; 0 if not quoted */
} cv_field;

/* Walks one record. Set the first three members and zero the others. */
typedef struct {
    const char *at;  /* once `done`, the start of the next record */
    const char *end; /* of the block */
    char separator;  /* ' ' for any run of blanks */
    bool done;
    bool open;      /* a quote ran into the block's end, and was taken for plain text */
    int64_t breaks; /* line ends inside quotes */
} cv_cursor;

/* Returns false, with an empty field, when the record has no more. */
bool cv_next_field(cv_cursor *cursor, cv_field *field);

/* Roughly where the next record starts, before the separator is known; NULL if a quote is still
 * open at the block's end. */
const char *cv_skip_any_record(const char *line, const char *block_end);

/* Whether the line starts with '#', other than as a spreadsheet's #N/A and the like. */
bool cv_is_comment(const char *line, const char *block_end, char separator);

/* Whether the line is one of those around the table in a series matrix from GEO. */
bool cv_is_geo_remark(const char *line);

typedef enum {
    CV_FIELD_EMPTY,
    CV_FIELD_MISSING, /* NA, NaN, infinity and the like */
    CV_FIELD_NUMBER,  /* with either decimal mark */
    CV_FIELD_TEXT,
} cv_field_kind;

cv_field_kind cv_classify_field(cv_field field, double *value);

typedef enum {
    CV_NOT_A_NUMBER,
    CV_PLAIN_NUMBER,
    CV_SPACED_NUMBER,  /* spaces or apostrophes between thousands */
    CV_GROUPED_NUMBER, /* the other decimal mark between thousands */
} cv_number_style;

cv_number_style cv_field_number(cv_field field, char decimal_mark, double *value);

/* Whether the field is like 5% or $12: a measurement rather than a name. */
bool cv_is_decorated_number(cv_field field);

/* Whether the field is one of the words, in any case. The list ends with NULL. */
bool cv_field_is_among(cv_field field, const char *const *words);

/* Undoes the escapes of quotes, and the apostrophe that keeps a name from running as a formula. */
cv_status cv_append_field(cv_name_list *list, cv_field field, cv_error *error);

static inline cv_excerpt cv_excerpt_of_field(cv_field field) {
    return cv_excerpt_of(field.begin, field.end);
}

enum {
    CV_MAX_TEXT_COLUMNS = 256
};

/* Columns are numbered as in the file, from 0. */
typedef struct {
    char separator;
    char decimal_mark;
    bool mark_is_certain;     /* so the other mark may stand between thousands */
    int64_t first;            /* the columns before it are empty */
    int64_t width;            /* and so are those from here on */
    int64_t id_column;        /* -1 for none */
    cv_column_ranges skipped; /* no data: those that the user leaves out, and those of text */
    int text_count;
    int64_t text_columns[CV_MAX_TEXT_COLUMNS]; /* ascending; they become annotations */
    int64_t gene_places_end;                   /* past featureCounts' Chr to Length, or 0 */
    bool hash_rows;                            /* a row's name may start with '#' */
    bool has_header;
    const char *flag_prefix;
} cv_csv_layout;

/* The first column from `column` on that is not skipped. */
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
    cv_name_list texts; /* the cells of the text columns, row by row */
    int64_t rows;
    int64_t lines;
    int64_t empty_rows; /* of separators only */
    bool grouped;       /* a number had marks between thousands */
    const char *rest;   /* a record whose quote is still open at the block's end, or NULL */
    char problem[512];  /* if not empty, what is wrong with the line after those counted */
} cv_csv_block;

/* Reads the column names, and moves head->begin to the first row, past `*lines` lines. The input
 * gets a row annotation without values for each column of text. */
cv_status cv_csv_find_layout(const cv_source *source, cv_lines *head, cv_csv_layout *layout,
                             int64_t *lines, cv_input *input);

/* Returns the separator that Excel's first line "sep=;" states and steps over the line, or 0. */
char cv_take_stated_separator(cv_lines *head);
char cv_csv_find_separator(const cv_lines *head);
void cv_csv_find_decimal_mark(const cv_lines *rows, cv_csv_layout *layout, cv_input *input);

void cv_csv_parse_block(const cv_csv_layout *layout, const cv_lines *lines, cv_csv_block *block,
                        cv_error *error);

/* Fills those annotations from the cells, which come row by row. Refuses a column that turns out
 * to hold measurements, since the matrix would lack them. */
cv_status cv_csv_fill_annotations(const cv_source *source, const cv_csv_layout *layout,
                                  const cv_names *cells, cv_input *input);

/* Drops a last row that adds up the others, and notes other summaries. The input is as stored. */
cv_status cv_csv_handle_totals(cv_input *input, cv_error *error);

void cv_write_csv(const cv_output_table *table, const cv_text_writer *writer);
