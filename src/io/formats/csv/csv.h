/* CSV, TSV and blank-separated tables. The first records decide the layout; then every row must
 * follow it. */
#pragma once

#include "base/arena.h"
#include "io/formats/format.h"
#include "io/source/tallies.h"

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

/* Whether the line is that header again, perhaps behind a second file's byte-order mark. */
bool cv_repeats_header(cv_field header, const char *line, const char *block_end);

/* Whether the record is like "TYPE,numeric,group", which the Single Cell Portal has under a header.
 */
bool cv_is_line_of_types(cv_cursor cursor);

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

static inline bool cv_is_text(cv_field field) {
    double value = 0;
    return cv_classify_field(field, &value) == CV_FIELD_TEXT;
}

static inline bool cv_same_field(cv_field a, cv_field b) {
    return a.end - a.begin == b.end - b.begin && memcmp(a.begin, b.begin, a.end - a.begin) == 0;
}

static inline cv_field cv_field_of(const char *text) {
    return (cv_field){text, text + strlen(text), 0};
}

/* Undoes the escapes of quotes, and the apostrophe that keeps a name from running as a formula. */
cv_status cv_append_field(cv_name_list *list, cv_field field, cv_error *error);

static inline cv_excerpt cv_excerpt_of_field(cv_field field) {
    return cv_excerpt_of(field.begin, field.end);
}

enum {
    CV_IDS_AS_WRITTEN = '?' /* for a decimal mark, where 1.000 may be one or a thousand */
};

/* Appends a whole number in plain digits, and any other cell as cv_append_field does. */
cv_status cv_append_id(cv_name_list *list, cv_field cell, char decimal_mark, cv_error *error);

enum {
    CV_MAX_TEXT_COLUMNS = 256
};

typedef enum {
    CV_ROLE_DATA,
    CV_ROLE_LEFT_OUT,
    CV_ROLE_NAME,
    CV_ROLE_SAME_NAME, /* the row's name again, as `paste` leaves it */
    CV_ROLE_WORD,      /* the name of a word vector, which knows no quotes */
    CV_ROLE_TEXT,      /* an annotation, unless it turns out to hold measurements */
    CV_ROLE_LABEL,     /* an annotation, whatever it holds */
    CV_ROLE_LIST,      /* all of the row's values in one cell */
} cv_column_role;

/* Neighbouring columns with one role, up to `end`. */
typedef struct {
    cv_column_role role;
    int64_t end;
} cv_column_run;

typedef enum {
    CV_WIDE,      /* a line for each row of the matrix */
    CV_LONG,      /* a line for each entry: a feature's name, an observation's, and a value */
    CV_MOLECULES, /* the same from Stereo-seq, where an entry may take several lines */
} cv_table_form;

/* Columns are numbered as in the file, from 0. The pointers lead into the reader's arena. */
typedef struct {
    char separator;
    char decimal_mark;
    bool mark_is_certain;     /* so the other mark may stand between thousands */
    int64_t first;            /* the columns before it are empty */
    int64_t width;            /* and so are those from here on */
    int64_t id_column;        /* -1 for none */
    char id_mark;             /* for cv_append_id; 0 unless the ids are like 71.0 or 15,951 */
    cv_column_ranges skipped; /* by the user */
    uint8_t *roles;           /* a cv_column_role for each column */
    cv_column_run *runs;      /* the same from `first` on */
    int64_t columns;          /* of the matrix */
    int text_count;
    int64_t text_columns[CV_MAX_TEXT_COLUMNS]; /* ascending; they become annotations */
    int symbol_text;                           /* which of those holds gene symbols, or -1 */
    bool hash_rows;                            /* a row's name may start with '#' */
    bool has_header;
    cv_field header; /* its line, if no row can look the same; else empty */
    cv_table_form form;
    int64_t long_keys[2];  /* columns that would repeat if a wide table were long; or -1 */
    int64_t promised_rows; /* by word2vec's first line, or 0 */
    const char *flag_prefix;
} cv_csv_layout;

static inline bool cv_holds_words(const cv_csv_layout *layout) {
    return layout->roles[0] == CV_ROLE_WORD;
}

static inline int64_t cv_count_data_columns(const cv_csv_layout *layout) {
    int64_t count = 0;
    for (int64_t column = 0; column < layout->width; column++)
        count += layout->roles[column] == CV_ROLE_DATA;
    return count;
}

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

/* The rows parsed from one block of lines. */
typedef struct {
    double *values; /* row-major, with room for one per two bytes of text */
    cv_name_list names;
    cv_name_list texts; /* the cells of the text columns, row by row */
    int64_t rows;
    int64_t lines;
    int64_t empty_rows; /* of separators only */
    int64_t headers;    /* repeats of the header */
    int64_t tallies;    /* rows of those that lack values */
    bool grouped;       /* a number had marks between thousands */
    const char *rest;   /* a record whose quote is still open at the block's end, or NULL */
    char problem[512];  /* if not empty, what is wrong with the line after those counted */
} cv_csv_block;

/* Reads the column names, and moves head->begin to the first row, past `*lines` lines. The input
 * gets a row annotation without values for each column of text. */
cv_status cv_csv_find_layout(const cv_source *source, cv_lines *head, cv_csv_layout *layout,
                             int64_t *lines, cv_input *input, cv_arena *arena);

/* Returns the separator that Excel's first line "sep=;" states and steps over the line, or 0. */
char cv_take_stated_separator(cv_lines *head);
char cv_csv_find_separator(const cv_lines *head);
void cv_csv_find_decimal_mark(const cv_lines *rows, cv_csv_layout *layout, cv_input *input);

void cv_csv_parse_block(const cv_csv_layout *layout, const cv_lines *lines, cv_csv_block *block,
                        cv_error *error);

/* Where a word vector's word ends. It may have blanks inside. */
const char *cv_find_word_end(const char *line, char separator);

/* Parses a cell like "[1, 2.5]", storing at most `room` values. Returns how many it holds, or -1
 * with `*odd` at what is no finite number. */
int64_t cv_parse_list(cv_field cell, double *values, int64_t room, const char **odd);

static inline bool cv_is_tally(cv_field name) {
    return cv_is_tally_name(name.begin, name.end);
}

/* A table whose rows are all read. Its input is still as stored. */
typedef struct {
    const cv_source *source;
    const cv_csv_layout *layout;
    cv_input *input;
    cv_names *cells; /* of the text columns, row by row */
    int64_t headers; /* as in cv_csv_block, as is the next */
    int64_t tallies;
} cv_csv_table;

/* Drops the rows whose places are negative, with their names and cells. */
void cv_csv_keep_rows(const cv_csv_table *table, const int32_t *places, cv_arena *arena);

/* The steps that follow, in their order. */

/* Turns a long table into its matrix. Of the other steps, it needs only totals and tallies. */
cv_status cv_csv_pivot(const cv_csv_table *table);

/* Refuses a table whose names repeat as those of a long table do, or of several end to end or
 * side by side. */
cv_status cv_csv_check_repeats(const cv_csv_table *table);

/* Drops a last row that adds up the others, and notes other summaries. */
cv_status cv_csv_handle_totals(const cv_csv_table *table);

/* Drops the rows and the columns that are tallies. */
cv_status cv_csv_drop_tallies(const cv_csv_table *table);

/* Makes annotations of first rows that are named like columns of ids. */
cv_status cv_csv_take_label_rows(const cv_csv_table *table);

/* Fills the annotations from the cells. Refuses a column of text that turns out to hold
 * measurements, since the matrix would lack them. */
cv_status cv_csv_fill_annotations(const cv_csv_table *table);

void cv_write_csv(const cv_output_table *table, const cv_text_writer *writer);
