/* A summary of a table's first records, from which its layout is judged. */
#pragma once

#include "io/formats/csv/headings.h"

enum {
    CV_SAMPLE_SIZE = 100
};

/* A record that is neither blank nor a comment. Its key is the field that could name it: the one
 * in the stated id column, or else the first. */
typedef struct {
    const char *begin;
    const char *next; /* the line after it */
    int64_t fields;
    int64_t first; /* its first field that is not empty */
    int64_t width; /* up to its last such field */

    cv_field key;
    cv_field_kind key_kind;
    double key_value;

    /* Of the fields other than the key. */
    int64_t kinds[CV_FIELD_TEXT + 1];
    cv_field text; /* the last that is text */
    int64_t text_column;
    int64_t quoted_values;  /* numbers in quotes */
    int64_t quoted_numbers; /* those of them that did not need any */

    /* Of all its numbers, other than in a stated id column. */
    int64_t numbers;
    int64_t integers; /* written as digits only */
    int64_t padded;   /* of those after the first, with a leading zero */
    int64_t years;
    double start;
    double step; /* between the first two */
    bool is_even;
    bool is_monotonic;
} cv_record;

typedef struct {
    const cv_source *source;
    cv_input *input;
    const cv_lines *head;
    const char *origin; /* line 1, which may lie before the head */
    cv_csv_layout *layout;
    int64_t key_column;
    int count;
    cv_record records[CV_SAMPLE_SIZE];

    /* Once the header is found. */
    cv_arena *arena;
    int first_row;      /* among the records */
    bool is_short;      /* the header lacks a first field */
    cv_field *headings; /* one for each column; NULL without a header */
    unsigned *meanings; /* of those headings, or zeros */
    int64_t period;     /* the width of each of several tables side by side, or 0 */
} cv_sample;

static inline cv_cursor cv_cursor_in(const cv_sample *sample, const char *line) {
    return (cv_cursor){
        .at = line, .end = sample->head->end, .separator = sample->layout->separator};
}

/* Empty if the record has no such column. */
cv_field cv_cell_at(const cv_sample *sample, const char *line, int64_t column);

/* Fills the records, and the layout's `first` and `width`. */
void cv_take_sample(cv_sample *sample);
cv_record cv_summarize_record(const cv_sample *sample, const char *line, char separator);

int64_t cv_sample_line_number(const cv_sample *sample, const char *at);

/* What the keys of the records from `from` on are like. */
typedef struct {
    int rows;
    bool are_text;   /* more of them than are numbers, or a tally among them */
    bool are_quoted; /* while the values are not */
    bool are_whole;
    bool are_distinct;
    bool repeat;   /* as texts, in two rows running */
    bool ascend;   /* as whole numbers */
    bool count_up; /* by one */
} cv_keys;

cv_keys cv_describe_keys(const cv_sample *sample, int from);

/* The one column past the key with text in every record from `from` on, if no text repeats; or -1.
 * Repeats are a class or a batch, which only the user may turn into names. */
int64_t cv_find_text_column(const cv_sample *sample, int from);

/* Whether the field is quoted although it holds no comma that would call for it. */
static inline bool cv_is_quoted_by_choice(cv_field field) {
    return field.escape && !memchr(field.begin, ',', field.end - field.begin);
}

/* Sets `*start` to the first record after any titles, and layout->has_header if that is one. */
cv_status cv_find_header(const cv_sample *sample, int *start);

/* For keys that are not all in plain digits: the decimal mark with which they are whole numbers
 * under the heading of an id, or CV_IDS_AS_WRITTEN if either will do. 0 if they are no ids. */
char cv_find_id_mark(const cv_sample *sample);

/* Sets layout->id_column. `header` may be NULL. */
cv_status cv_find_id_column(const cv_sample *sample, const cv_record *header);

/* columns.c */

/* Reads the headings from a header with that separator, unless it is NULL, and makes data of every
 * column that is not skipped. */
cv_status cv_begin_columns(cv_sample *sample, const char *header, char separator);

/* Copies it to the layout, since the head is gone by the time that it may come again. */
void cv_keep_header_line(const cv_sample *sample, const char *header);

/* Completes the layout from the roles, and gives the input its column names and annotations. */
cv_status cv_settle_columns(const cv_sample *sample);

/* Refuses CSV files that `paste` joined with its tabs, where "7157,12" would pass for a number,
 * and files whose CRs it left inside the lines. */
cv_status cv_refuse_bad_paste(const cv_sample *sample);

/* These change the roles. */

/* Of text, and of numbers that are no data. */
void cv_find_annotations(const cv_sample *sample);

/* Of the names that tables side by side repeat. The period comes first. */
int64_t cv_find_period(const cv_sample *sample);
void cv_find_pasted_columns(const cv_sample *sample);

/* Of all columns, if the headings are those of a long table. Sets the layout's form. */
cv_status cv_find_long_form(const cv_sample *sample);

/* Sets the long keys of a table that was taken as wide. */
void cv_find_long_keys(const cv_sample *sample);

/* These two settle the whole layout and return the first row, or return NULL for another kind of
 * table or after a failure. They need no records. */
const char *cv_find_word_vectors(cv_sample *sample);
const char *cv_find_lists(cv_sample *sample);
