/* Recognises an input by its content and hands it to the reader of its format. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/checksum.h"
#include "io/hdf5/formats.h"
#include "io/text/matrix_market.h"
#include "io/text/name_file.h"

#define MAGIC(bytes) (bytes), sizeof(bytes) - 1

static const char save_as[] = "save the matrix as Matrix Market, HDF5 or .h5ad";
static const char unpack[] = "unpack it first";

/* Files that get mistaken for a matrix, by how they start once any gzip is undone. */
static const struct {
    int offset;
    const char *magic;
    size_t length;
    const char *kind;
    const char *remedy;
} strangers[] = {
    {0, MAGIC("version https://git-lfs"), "a Git LFS pointer, not the data", "run 'git lfs pull'"},
    {0, MAGIC("\x89HDF"), "an HDF5 file inside gzip", unpack},
    {0, MAGIC("\x1f\x8b"), "compressed twice with gzip", unpack},
    {0, MAGIC("BZh"), "compressed with bzip2", unpack},
    {0, MAGIC("\3757zXZ"), "compressed with xz", unpack},
    {0, MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", unpack},
    {257, MAGIC("ustar"), "a tar archive", unpack},
    {0, MAGIC("PK\3\4"), "a zip archive, a spreadsheet or a NumPy .npz file", save_as},
    {0, MAGIC("\x93NUMPY"), "a NumPy .npy file, which is not supported", save_as},
    {0, MAGIC("MATLAB 5"), "an older MATLAB file", "save it again with -v7.3"},
    {0, MAGIC("X\n\0\0"), "an R .rds file", save_as},
    {0, MAGIC("RDX"), "an R workspace", save_as},
    {0, MAGIC("\xff\xfe"), "UTF-16 text", "save it as UTF-8"},
    {0, MAGIC("\xfe\xff"), "UTF-16 text", "save it as UTF-8"},
    {0, MAGIC("<"), "a web page or XML", "check that the download succeeded"},
};

static cv_status refuse_stranger(const cv_source *source, const cv_lines *first) {
    const size_t size = first->end - first->begin;
    for (size_t i = 0; i < sizeof strangers / sizeof *strangers; i++)
        if (size >= strangers[i].offset + strangers[i].length &&
            !memcmp(first->begin + strangers[i].offset, strangers[i].magic, strangers[i].length))
            return cv_refuse(source, "is %s; %s", strangers[i].kind, strangers[i].remedy);
    if (memchr(first->begin, '\0', size))
        return cv_refuse(source, "is a binary file of no known format; %s", save_as);
    return cv_refuse(source,
                     "is text without a '%%%%MatrixMarket' banner, and tables such as CSV and TSV "
                     "are not supported; %s",
                     save_as);
}

static cv_status dispatch_text(const cv_source *source, cv_text *text, cv_lines *first,
                               cv_input *input) {
    if (!cv_is_matrix_market(first))
        return refuse_stranger(source, first);
    if (source->options->dataset)
        return cv_refuse(source,
                         "is Matrix Market text, which holds one matrix; leave out %sdataset",
                         source->options->flag_prefix);
    input->format = "matrix-market";
    return cv_read_matrix_market(source, text, first, &input->matrix);
}

static void read_text(const cv_source *source, cv_input *input) {
    cv_text *text = NULL;
    cv_lines first = {0};
    if (!cv_text_open(source, &text) && cv_text_next(text, &first, source->error) &&
        !source->error->status)
        dispatch_text(source, text, &first, input);
    free(first.buffer);
    cv_text_close(text);
}

static void read_matrix(const cv_source *source, cv_input *input) {
    if (cv_hdf5_base(source) >= 0)
        cv_read_hdf5(source, input);
    else
        read_text(source, input);
}

static void read_names(const cv_source *source, cv_input *input) {
    input->format = "names";
    cv_read_name_fields(source, 1, &input->rows.names);
}

static cv_status read_file(const cv_read_options *options,
                           void (*reader)(const cv_source *, cv_input *), cv_input *input,
                           cv_error *error) {
    *input = (cv_input){0};
    cv_source source;
    if (!cv_source_open(options, &source, error)) {
        cv_checksum checksum;
        cv_checksum_start(&checksum, &source);
        reader(&source, input);
        input->bytes = source.bytes;
        input->checksum = cv_checksum_finish(&checksum, error);
    }
    cv_source_close(&source);
    if (error->status)
        cv_input_free(input);
    return error->status;
}

cv_status cv_read(const cv_read_options *options, cv_input *input, cv_error *error) {
    return read_file(options, read_matrix, input, error);
}

cv_status cv_read_names(const char *path, cv_input *input, cv_error *error) {
    return read_file(&(cv_read_options){.path = path, .flag_prefix = "--"}, read_names, input,
                     error);
}

bool cv_reads_file(const cv_read_options *options, const char *path) {
    const char *const named[] = {options->path, options->row_names, options->column_names};
    struct stat wanted;
    struct stat facts;
    if (stat(path, &wanted))
        return false;
    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        if (named[i] && !stat(named[i], &facts) && facts.st_dev == wanted.st_dev &&
            facts.st_ino == wanted.st_ino)
            return true;
    return false;
}

void cv_input_free(cv_input *input) {
    cv_carried_free(input->carried);
    free(input->dataset);
    cv_matrix_free(&input->matrix);
    cv_labels_free(&input->rows);
    cv_labels_free(&input->columns);
    cv_names_free(&input->other_datasets);
    *input = (cv_input){0};
}
