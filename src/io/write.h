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
    bool is_zarr;
} cv_named_output;

/* Finds the format by the path's ending; "-" is TSV on standard output. */
cv_status cv_name_output(const char *path, cv_named_output *output, cv_error *error);

/* Of tables; a Zarr store is not one. */
static inline bool cv_is_folder_output(const cv_named_output *output) {
    return output->holds == CV_ALL_TABLES || output->holds == CV_COUNTS_FOLDER;
}

/* Gives a folder the form that --format names. */
cv_status cv_set_folder_format(cv_named_output *folder, const char *name, cv_error *error);

/* Refuses an output of CV_ONE_TABLE that cannot hold obs or var, of which `table` is one. */
cv_status cv_check_holds_frame(const cv_named_output *output, const char *table, cv_error *error);

/* Likewise for a table that is sparse. Other outputs pass. */
cv_status cv_check_holds_sparse(const cv_named_output *output, const char *table, cv_error *error);

/* For an output that holds CV_WHOLE_DATASET; formats/format.h describes the two steps. */
struct cv_h5ad *cv_begin_dataset(const cv_named_output *output, const cv_dataset *dataset,
                                 cv_destination destination, cv_error *error);
cv_status cv_finish_dataset(const cv_named_output *output, struct cv_h5ad *file, cv_error *error);

/* For an output that holds CV_ONE_TABLE: that with the name `table`. */
cv_status cv_write_output(const cv_named_output *output, const cv_dataset *dataset,
                          const char *table, cv_destination destination, cv_error *error);

/* Asks `open_file` for a destination for each file, with a name like "pca_x.tsv". */
cv_status cv_write_folder(const cv_named_output *output, const cv_dataset *dataset,
                          cv_file_opener *open_file, void *folder, cv_error *error);
