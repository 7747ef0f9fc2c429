/* Tables whose cells are all taken as text: sheets of samples, and tables of annotations. */
#pragma once

#include "io/formats/csv/csv.h"

/* A cv_file_reader whose result is a cv_input, as cv_read_annotation_table describes it. */
void cv_read_text_table(const cv_source *source, void *input);

typedef struct {
    char separator;
    const char *header;
    const char *rows;
    int64_t width;
    bool is_short;     /* the header has no field for the first column, as R writes row names */
    const char *title; /* the first line above the header that is no comment, or NULL */
} cv_text_layout;

/* False if the text holds no header. */
bool cv_find_text_layout(cv_lines text, cv_text_layout *layout);
