/* Reads a .npy file whole, or leaves a large one to a reader of its rows. */
#include "io/formats/npy/npy.h"

#include "io/source/assemble.h"

static cv_type type_in_memory(const cv_npy_header *header, const cv_read_options *options) {
    if (header->kind != 'f' || header->size > 4)
        return CV_FLOAT64;
    return header->size == 2 && options->keeps_half ? CV_FLOAT16 : CV_FLOAT32;
}

static cv_status check_length(const cv_stream *stream, const cv_npy_header *header) {
    const int64_t count = header->rows * header->columns;
    const int64_t room = cv_stream_max_bytes(stream) - header->data_offset;
    if (!stream->source.is_pipe && count > room / header->size)
        return cv_refuse_npy_length(&stream->source, header, false);
    if (cv_stream_is_seekable(stream) && count * header->size < room)
        return cv_refuse_npy_length(&stream->source, header, true);
    return CV_OK;
}

/* `matrix` has the shape as stored. */
static cv_status read_whole(cv_stream *stream, const cv_npy_header *header, cv_matrix *matrix) {
    const cv_source *source = &stream->source;
    cv_stream *in_order = cv_stream_is_seekable(stream) ? NULL : stream;
    char extra = 0;
    if (!cv_allocate_matrix(matrix, matrix->type, matrix->rows, matrix->columns, 0, false,
                            source->error) &&
        !cv_read_npy_values(source, in_order, header, 0, matrix) && in_order &&
        cv_stream_read(stream, &extra, 1, source->error))
        cv_refuse_npy_length(source, header, true);
    return source->error->status;
}

static cv_status read_npy(const cv_opened_input *opened, cv_input *input) {
    cv_stream *stream = opened->stream;
    const cv_source *source = &stream->source;
    const cv_read_options *options = source->options;
    cv_npy_header header = {0};
    if (cv_read_npy_header(stream, &header) || header.size < 1 || check_length(stream, &header))
        return source->error->status;
    if (header.size > 8)
        cv_note(input, "long doubles are taken to be this machine's, and rounded to float64");

    const int64_t shape[2] = {header.rows, header.columns};
    cv_matrix *matrix = &input->matrix;
    *matrix = (cv_matrix){shape[header.is_fortran], shape[!header.is_fortran], shape[0] * shape[1],
                          .type = type_in_memory(&header, options)};
    input->transposed = options->orientation == CV_ORIENTATION_TRANSPOSED;
    const bool transposes = input->transposed != header.is_fortran;
    const double bytes = (double)matrix->stored * (double)cv_type_size(matrix->type);
    if (!transposes && cv_stream_is_seekable(stream) && options->most_bytes > 0 &&
        bytes > (double)options->most_bytes)
        input->reader = cv_open_npy_rows(source, &header, matrix);
    else if (!cv_check_room(source, "the array", transposes ? 2 * bytes : bytes) &&
             !read_whole(stream, &header, matrix) && transposes)
        cv_transpose_in_place(matrix, source->error);
    return source->error->status;
}

static bool is_npy(const cv_opened_input *opened) {
    return strncmp(opened->stream->head, CV_NPY_MAGIC, strlen(CV_NPY_MAGIC)) == 0;
}

const cv_format cv_npy_format = {
    .name = "npy",
    .container = CV_IN_BYTES,
    .recognises = is_npy,
    .kind = "a NumPy file",
    .read = read_npy,
    .ending = ".npy",
    .holds = CV_ONE_TABLE,
    .only_numbers = true,
    .only_dense = true,
    .write_table = cv_write_npy,
};
