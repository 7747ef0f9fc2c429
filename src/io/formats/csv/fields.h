/* The fields of a table's records (RFC 4180, leniently), and what each one holds. */
#pragma once

#include "io/text/text.h"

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
