/* The data of the charts that the page's script draws, as JSON. Each cv_add_ function adds its
 * keys, or none if the result has nothing for them. The script takes any list for one that was cut
 * short. */
#pragma once

#include "report/annotations.h"
#include "report/options.h"
#include "report/scatter.h"

enum {
    CV_MAX_LEVELS = 500 /* of an annotation that colours a layout */
};

typedef struct {
    cv_contents *contents;
    const cv_report_options *options;
    const cv_scatter_plot *layouts[CV_MAX_PLOTS]; /* a plot of each, the latest first */
    int layout_count;
    json_t *root;
    const char *samples;  /* the annotation that names them, as far as the stages tell; or "" */
    const char *clusters; /* that of the markers, or else the latest clustering; or "" */
} cv_chart_data;

/* Rows of the result, in the order in which they are drawn. */
typedef struct {
    int32_t *rows;
    int64_t count;
} cv_row_sample;

/* samples.c: "checks" and "mixing". */
void cv_add_checks(cv_chart_data *data);
void cv_add_mixing(cv_chart_data *data);

/* genes.c: "markers", "genes", "expression" and "geneCells". */
void cv_add_genes(cv_chart_data *data);

/* colourings.c: "cells", "annotations", "clusters" and "makeUp". */
void cv_add_colourings(cv_chart_data *data);

/* chart_data.c */

/* Tells the user, on the page and through `warn`. */
void cv_add_warning(cv_chart_data *data, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The output of this kind from a call whose results the file still holds, if it has this rank and
 * as many entries along its first axis as `rows` says (-1 for any). Else NULL. */
const cv_array *cv_find_summary(const cv_chart_data *data, const cv_past_call *past,
                                cv_output_kind kind, int rank, int64_t rows);

/* About `wanted` rows, or all if there are no more, and those that `also` marks unless NULL. */
cv_row_sample cv_pick_drawn_rows(cv_contents *contents, int64_t wanted, const bool *also);

/* A name, cut to a length that a chart can show. */
json_t *cv_json_name(const char *name);
json_t *cv_json_entry_name(const cv_axis *axis, int64_t entry, int index_base);
json_t *cv_json_levels(const cv_annotation *column);
json_t *cv_json_counts(const int64_t *counts, int64_t count);

/* A list, or one column of a table. */
json_t *cv_json_column(const cv_array *array, int64_t column);

/* Base64. */
json_t *cv_json_bytes(const void *bytes, int64_t size);

/* The categories of the sampled rows from 1, with 0 for none, in two bytes each if one is too few.
 */
json_t *cv_json_codes(cv_contents *contents, const cv_annotation *column, cv_row_sample sample);

/* Where the sampled rows lie in each layout. */
json_t *cv_json_layouts(const cv_chart_data *data, cv_row_sample sample);

/* Writes the data and the script, after cutting the longest lists until both fit in `room` bytes.
 */
void cv_write_chart_data(FILE *page, cv_chart_data *data, int64_t room);
