/* 10x Genomics folders: a Matrix Market file of features x cells and two files of names. */
#include <fnmatch.h>
#include <stdio.h>

#include "base/column_types.h"
#include "io/formats/matrix_market/matrix_market.h"
#include "io/formats/tenx/tenx.h"
#include "io/source/checksum.h"

typedef struct {
    cv_names features[CV_MAX_NAME_FIELDS]; /* ids, symbols, types and places on the genome */
    cv_names barcodes;
    cv_input *input;
} sample;

static void read_matrix(const cv_source *source, void *result) {
    cv_stream stream;
    cv_text *text = NULL;
    cv_lines first = {0};
    if (!cv_stream_open(source, &stream) && !cv_text_open(&stream, &text, &first))
        cv_read_matrix_market(
            &(cv_opened_input){source, .stream = &stream, .text = text, .first_block = &first},
            ((sample *)result)->input);
    cv_text_close(text, &first);
    cv_stream_close(&stream);
}

/* A BED file's chromosome, start and end become one name, as in Cell Ranger's .h5. */
static void name_peaks(cv_names fields[CV_MAX_NAME_FIELDS], cv_error *error) {
    cv_name_list peaks = {0};
    for (int64_t i = 0; i < fields[2].count && !error->status; i++) {
        char name[512];
        snprintf(name, sizeof name, "%.400s:%.20s-%.20s", cv_name_at(&fields[0], i),
                 cv_name_at(&fields[1], i), cv_name_at(&fields[2], i));
        cv_append_name(&peaks, name, strlen(name), error);
    }
    for (int field = 0; field < CV_MAX_NAME_FIELDS; field++)
        cv_names_free(&fields[field]);
    fields[0] = peaks.names;
}

static void read_features(const cv_source *source, void *result) {
    cv_names *fields = ((sample *)result)->features;
    if (!cv_read_name_fields(source, CV_MAX_NAME_FIELDS, fields) && fields[2].count &&
        fnmatch("*peaks*.bed*", basename(source->options->path), 0) == 0)
        name_peaks(fields, source->error);
}

static void read_barcodes(const cv_source *source, void *result) {
    cv_read_name_fields(source, 1, &((sample *)result)->barcodes);
}

static cv_status check_counts(const cv_source *folder, const cv_10x_files *files,
                              const sample *parts) {
    const cv_matrix *matrix = &parts->input->matrix;
    const int64_t rows = parts->input->transposed ? matrix->columns : matrix->rows;
    const int64_t columns = parts->input->transposed ? matrix->rows : matrix->columns;
    const int64_t features = parts->features[0].count;
    const int64_t cells = parts->barcodes.count;
    if (rows == features && columns == cells)
        return CV_OK;
    const char *prefix = folder->options->flag_prefix;
    if (rows == cells && columns == features)
        return cv_refuse(folder,
                         "its matrix has the %" PRId64 " cells in rows, not in columns as 10x has "
                         "them; name %s itself, with %srow-names and %scolumn-names",
                         cells, files->paths[CV_10X_MATRIX], prefix, prefix);
    return cv_refuse(folder,
                     "%s is %" PRId64 " x %" PRId64 ", but %s has %" PRId64
                     " names and %s has %" PRId64
                     "; use three files of one run, without header lines",
                     basename(files->paths[CV_10X_MATRIX]), rows, columns,
                     basename(files->paths[CV_10X_FEATURES]), features,
                     basename(files->paths[CV_10X_BARCODES]), cells);
}

static void move_names(cv_names *to, cv_names *from) {
    cv_names_free(to);
    *to = *from;
    *from = (cv_names){0};
}

/* The types go by scanpy's name, so that an .h5ad tells antibodies from genes. Multiome runs add
 * where each gene or peak lies. */
static void annotate_features(const cv_names fields[CV_MAX_NAME_FIELDS], cv_labels *features,
                              cv_error *error) {
    static const char *const names[CV_MAX_NAME_FIELDS] = {
        [2] = "feature_types", "chromosome", "start", "end"};
    const cv_names *ends = &fields[CV_MAX_NAME_FIELDS - 1];
    const bool has_places = ends->count && !ends->text[strspn(ends->text, "-0123456789")];
    const int count = has_places ? CV_MAX_NAME_FIELDS : 3;
    for (int field = 2; field < count && fields[field].count && !error->status; field++) {
        const cv_annotation view = {
            (char *)names[field],
            .values = {CV_CELLS_TEXT, fields[field].count, .texts = fields[field]}};
        cv_annotation column;
        if (!cv_gather_annotation(&view, NULL, fields[field].count, &column, error) && field > 2 &&
            !cv_infer_type(&column, NULL, error))
            cv_categorize_if_repeated(&column, error);
        cv_add_annotation(features, &column, error);
    }
}

static cv_status read_folder(const cv_opened_input *opened, cv_input *input) {
    static cv_file_reader *const readers[CV_10X_MEMBERS] = {read_matrix, read_features,
                                                            read_barcodes};
    const cv_source *folder = opened->source;
    cv_error *error = folder->error;
    cv_10x_files files;
    sample parts = {.input = input};
    /* Cell Ranger lists the entries cell by cell, so transposed they are already in order. */
    cv_read_options options = *folder->options;
    if (options.orientation == CV_ORIENTATION_UNSTATED)
        options.orientation = CV_ORIENTATION_TRANSPOSED;
    if (cv_10x_find_files(folder, &files, input) || options.skips_matrix)
        return error->status;
    for (int member = 0; member < CV_10X_MEMBERS && !error->status; member++) {
        options.path = files.paths[member];
        cv_read_with_checksum(&options, NULL, readers[member], &parts, input, error);
    }
    if (!error->status && !check_counts(folder, &files, &parts)) {
        cv_labels *features = input->transposed ? &input->columns : &input->rows;
        cv_labels *cells = input->transposed ? &input->rows : &input->columns;
        move_names(&features->names, &parts.features[0]);
        move_names(&features->symbols, &parts.features[1]);
        move_names(&cells->names, &parts.barcodes);
        if (options.wants_annotations)
            annotate_features(parts.features, features, error);
        if (!error->status)
            cv_keep_feature_type(folder, &parts.features[2], input);
    }
    for (int field = 0; field < CV_MAX_NAME_FIELDS; field++)
        cv_names_free(&parts.features[field]);
    cv_names_free(&parts.barcodes);
    return error->status;
}

static bool is_member(const cv_read_options *options, const struct stat *file) {
    cv_error ignored = {0}; /* reading the folder will report it */
    cv_input scratch = {0};
    cv_10x_files files = {0};
    cv_10x_find_files(&(cv_source){.options = options, .error = &ignored}, &files, &scratch);
    cv_input_free(&scratch);
    bool found = false;
    for (int member = 0; member < CV_10X_MEMBERS; member++)
        found |= cv_is_same_file(files.paths[member], file);
    return found;
}

const cv_format cv_10x_folder_format = {
    .name = "10x-mtx",
    .container = CV_IN_FOLDER,
    .flags = CV_FLAG_DATASET | CV_FLAG_FEATURE_TYPE,
    .kind = "a folder",
    .read = read_folder,
    .reads_file = is_member,
};

static bool is_bare_matrix(const cv_opened_input *opened) {
    const cv_read_options *options = opened->source->options;
    return cv_is_matrix_market(opened) && options->orientation == CV_ORIENTATION_UNSTATED &&
           cv_10x_has_barcodes_beside(options->path);
}

static cv_status read_bare_matrix(const cv_opened_input *opened, cv_input *input) {
    cv_note(input, "its rows are taken as the observations, but 10x has genes there (name the "
                   "folder to get cells, with their names)");
    return cv_read_matrix_market(opened, input);
}

/* A folder's matrix that is named itself, without an orientation, is read with a warning. */
const cv_format cv_10x_matrix_format = {
    .name = "matrix-market",
    .container = CV_IN_TEXT,
    .recognises = is_bare_matrix,
    .kind = "Matrix Market text",
    .read = read_bare_matrix,
};
