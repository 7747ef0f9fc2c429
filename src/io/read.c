/* Recognises an input by its content and hands it to the reader of its format. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/checksum.h"
#include "io/formats/hdf5/formats.h"
#include "io/formats/matrix_market/matrix_market.h"
#include "io/formats/npy/npy.h"
#include "io/formats/table/table.h"
#include "io/formats/tenx/folder.h"
#include "io/strangers.h"
#include "io/text/name_file.h"

/* The flags that only some formats take. */
enum {
    DATASET = 1,
    TABLE_FLAGS = 2,
    FEATURE_TYPE = 4,
};

static cv_status check_flags(const cv_source *source, const char *kind, unsigned taken) {
    const cv_read_options *options = source->options;
    const struct {
        bool given;
        unsigned group;
        const char *name;
        const char *purpose;
    } flags[] = {
        {options->dataset != NULL, DATASET, "dataset", "HDF5 files and 10x folders"},
        {options->header != CV_HEADER_UNSTATED, TABLE_FLAGS, "header", "tables"},
        {options->id_column != CV_ID_COLUMN_UNSTATED, TABLE_FLAGS, "id-column", "tables"},
        {options->skipped_columns.count != 0, TABLE_FLAGS, "skip-columns", "tables"},
        {options->decimal_mark != 0, TABLE_FLAGS, "decimal", "tables"},
        {options->feature_type != NULL, FEATURE_TYPE, "feature-type", "10x folders and .h5 files"},
    };
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (flags[i].given && !(flags[i].group & taken))
            return cv_refuse(source, "is %s; leave out %s%s, which is for %s", kind,
                             options->flag_prefix, flags[i].name, flags[i].purpose);
    return CV_OK;
}

static void read_text(cv_stream *stream, cv_input *input) {
    cv_text *text = NULL;
    cv_lines first = {0};
    if (cv_refuse_stranger(stream) || cv_text_open(stream, &text, &first))
        goto done;
    if (cv_is_matrix_market(&first)) {
        input->format = "matrix-market";
        if (!check_flags(&stream->source, "Matrix Market text", 0))
            cv_read_matrix_market(text, &first, input);
        cv_10x_note_bare_matrix(stream->source.options, input);
    } else if (!check_flags(&stream->source, "a table", TABLE_FLAGS)) {
        cv_read_table(text, &first, input);
    }
done:
    free(first.buffer);
    cv_text_close(text);
}

static void read_stream(cv_stream *stream, cv_input *input) {
    if (strncmp(stream->head, CV_NPY_MAGIC, strlen(CV_NPY_MAGIC)) != 0) {
        read_text(stream, input);
    } else if (!check_flags(&stream->source, "a NumPy file", 0)) {
        input->format = "npy";
        cv_read_npy(stream, input);
    }
}

static void read_hdf5(const cv_source *source, cv_input *input) {
    if (!check_flags(source, "an HDF5 file", DATASET | FEATURE_TYPE) &&
        !cv_read_hdf5(source, input) && strncmp(input->format, "10x", 3) != 0)
        check_flags(source, "not 10x output", DATASET);
}

static void read_matrix(const cv_source *source, void *input) {
    cv_stream stream = {0};
    if (!source->is_pipe && cv_hdf5_base(source) >= 0)
        read_hdf5(source, input);
    else if (!cv_stream_open(source, &stream))
        read_stream(&stream, input);
    cv_stream_close(&stream);
}

static void read_names(const cv_source *source, void *names) {
    cv_read_name_fields(source, 1, names);
}

cv_status cv_read_names(const char *path, cv_input *input, cv_error *error) {
    *input = (cv_input){.format = "names"};
    const cv_read_options options = {.path = path, .flag_prefix = "--"};
    if (cv_read_with_checksum(&options, NULL, read_names, &input->rows.names, input, error))
        cv_input_free(input);
    return error->status;
}

/* The file's rows are side 0, and its columns side 1. */
static void take_names(const cv_source *source, int side, cv_input *given, cv_input *input) {
    const bool names_rows = side == input->transposed;
    const int64_t count = names_rows ? input->matrix.rows : input->matrix.columns;
    if (cv_check_given_names(source, side, given->rows.names.count, count))
        return;
    cv_labels *labels = names_rows ? &input->rows : &input->columns;
    cv_names_free(&labels->names);
    labels->names = given->rows.names;
    given->rows.names = (cv_names){0};
    input->names_files[side].bytes = given->bytes;
    input->names_files[side].checksum = given->checksum;
    cv_add_checksum(input, given->bytes, given->checksum);
}

static bool is_folder(const char *path) {
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

cv_status cv_read(const cv_read_options *options, cv_input *input, cv_error *error) {
    *input = (cv_input){0};
    const char *const name_files[2] = {options->row_names, options->column_names};
    cv_input given[2] = {{0}};
    for (int side = 0; side < 2 && !error->status; side++)
        if (name_files[side])
            cv_read_names(name_files[side], &given[side], error);

    const cv_source whole = {.options = options,
                             .descriptor = -1,
                             .given_row_names = options->row_names ? &given[0].rows.names : NULL,
                             .error = error};
    if (!error->status && !is_folder(options->path)) {
        cv_read_with_checksum(options, whole.given_row_names, read_matrix, input, input, error);
    } else if (!error->status && !check_flags(&whole, "a folder", DATASET | FEATURE_TYPE)) {
        input->format = "10x-mtx";
        cv_read_10x_folder(&whole, input);
    }

    for (int side = 0; side < 2; side++) {
        if (name_files[side] && !error->status)
            take_names(&whole, side, &given[side], input);
        cv_input_free(&given[side]);
    }
    if (options->skips_checksum)
        input->checksum = 0; /* not that of the names alone */
    if (error->status)
        cv_input_free(input);
    return error->status;
}

static bool is_same_file(const char *path, const struct stat *wanted) {
    struct stat facts;
    return path &&
           (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &facts) : stat(path, &facts)) == 0 &&
           facts.st_dev == wanted->st_dev && facts.st_ino == wanted->st_ino;
}

bool cv_reads_file(const cv_read_options *options, const char *path) {
    struct stat wanted;
    if (stat(path, &wanted))
        return false;
    bool found = is_same_file(options->path, &wanted) ||
                 is_same_file(options->row_names, &wanted) ||
                 is_same_file(options->column_names, &wanted);
    if (found || !options->path || !is_folder(options->path))
        return found;
    cv_error ignored = {0}; /* reading the folder will report it */
    cv_input scratch = {0};
    cv_10x_files files = {0};
    cv_10x_find_files(&(cv_source){.options = options, .error = &ignored}, &files, &scratch);
    cv_input_free(&scratch);
    for (int member = 0; member < CV_10X_MEMBERS; member++)
        found |= is_same_file(files.paths[member], &wanted);
    return found;
}

void cv_input_free(cv_input *input) {
    if (input->reader)
        input->reader->close(input->reader);
    cv_carried_free(input->carried);
    free(input->dataset);
    cv_matrix_free(&input->matrix);
    cv_labels_free(&input->rows);
    cv_labels_free(&input->columns);
    cv_names_free(&input->other_datasets);
    *input = (cv_input){0};
}
