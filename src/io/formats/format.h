/* The description of a file format. Each folder beside this file defines one or more, as
 * `const cv_format cv_NAME_format`, and its meson.build adds each NAME to `formats`. */
#pragma once

#include "io/store_input/read.h"
#include "io/tables/table.h"
#include "io/text/text.h"

/* AnnData's two forms, by the names that the provenance gives them. */
#define CV_H5AD_FORMAT "h5ad"
#define CV_ZARR_FORMAT "zarr"

static inline bool cv_is_anndata(const char *format) {
    return strcmp(format, CV_H5AD_FORMAT) == 0 || strcmp(format, CV_ZARR_FORMAT) == 0;
}

/* What a format's data lies in. An input is tried as each of these in turn. */
typedef enum {
    CV_NOT_READ, /* the format is only written */
    CV_IN_FOLDER,
    CV_IN_STORE, /* an HDF5 file or a Zarr store */
    CV_IN_BYTES, /* a file or a pipe, with any gzip undone */
    CV_IN_TEXT,  /* the same, in blocks of lines */
} cv_container;

/* An input, opened as far as the container needs. */
typedef struct {
    const cv_source *source; /* of a folder, only the options, the error and any given names */
    cv_tree *store;          /* CV_IN_STORE */
    cv_stream *stream;       /* CV_IN_BYTES and CV_IN_TEXT */
    cv_text *text;           /* CV_IN_TEXT, as is the next */
    cv_lines *first_block;
} cv_opened_input;

typedef struct cv_format {
    const char *name; /* as the provenance and `info` give it, unless the reader sets another */

    /* Reading. */
    cv_container container;
    /* NULL for a format that takes what no other format in its container recognises. */
    bool (*recognises)(const cv_opened_input *opened);
    unsigned flags;   /* the CV_FLAG options that it takes */
    const char *kind; /* "a table", in the refusal of the other options; NULL in a store */
    /* Fills the matrix and its labels. A failure goes to the source's error. */
    cv_status (*read)(const cv_opened_input *opened, cv_input *input);
    cv_store_steps steps; /* CV_IN_STORE: in place of `read`, for cv_read_from_store */
    /* CV_IN_FOLDER: whether reading the folder would open this file. */
    bool (*reads_file)(const cv_read_options *options, const struct stat *file);

    /* Writing. */
    const char *ending;        /* of the names that -o gives this format; NULL if it is only read */
    bool may_gzip;             /* ".gz" may follow the ending, and `write_table` then compresses */
    bool is_zarr;              /* a folder, so "/" may follow the ending */
    const char *folder_format; /* what --format calls this form of DIR/ */
    cv_output_content holds;
    bool only_numbers; /* its table can be neither obs nor var */
    bool only_dense;   /* nor a sparse matrix or a graph */
    /* One of these, by what it holds. */
    void (*write_table)(const cv_output_table *table, const cv_text_writer *writer);
    /* Writes the counts and the expression, which must be final, as must the rows and the genes. */
    struct cv_h5ad *(*begin_dataset)(const cv_dataset *dataset, cv_destination destination,
                                     cv_error *error);
    /* Adds the rest of that dataset, unless `error` holds a failure, and frees the file or NULL. */
    cv_status (*finish_dataset)(struct cv_h5ad *file, cv_error *error);
    cv_status (*write_folder)(const cv_dataset *dataset, cv_file_opener *open_file, void *folder,
                              cv_error *error);
} cv_format;

/* Every format, in the order of meson.build, and then NULL. */
extern const cv_format *const cv_formats[];

/* Other folders hold tables in this format too. */
extern const cv_format cv_tsv_format;

/* Its steps also serve for the matrices that other tools add to a file of another format. */
extern const cv_format cv_plain_hdf5_format;
