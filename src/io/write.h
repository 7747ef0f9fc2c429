/* Writes a dataset in the format that an output's name asks for. */
#pragma once

#include "base/dataset.h"
#include "io/atomic/destination.h"

typedef struct {
    const char *path;
    const struct cv_format *format;
    cv_output_content holds;
    bool gzip;
    bool is_stdout;
} cv_named_output;

/* Finds the format by the path's ending; "-" is TSV on standard output. */
cv_status cv_name_output(const char *path, cv_named_output *output, cv_error *error);

/* For an output that holds CV_WHOLE_DATASET, or CV_ONE_TABLE: that with the name `table`. */
cv_status cv_write_output(const cv_named_output *output, const cv_dataset *dataset,
                          const char *table, cv_destination destination, cv_error *error);

/* For CV_ALL_TABLES. Asks `open_file` for a destination for each, with a name like "pca_x.tsv". */
cv_status cv_write_all_tables(const cv_named_output *output, const cv_dataset *dataset,
                              cv_file_opener *open_file, void *folder, cv_error *error);
