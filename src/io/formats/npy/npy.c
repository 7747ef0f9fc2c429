/* NumPy's .npy files, versions 1 to 3. The header is a Python dictionary with three keys, in any
 * order. The values are fetched and converted in cache-sized batches, on all threads unless they
 * come through gzip or a pipe. */
#include <stdlib.h>

#include "io/formats/format.h"
#include "io/source/binary.h"

enum {
    MAX_HEADER = 1 << 20,
    BATCH = 1 << 16, /* values */
};

static const char magic[] = "\x93NUMPY";

typedef struct {
    char kind; /* 'b', 'i', 'u' or 'f' */
    int size;  /* bytes of one value */
    bool is_big_endian;
    bool is_fortran;
    int64_t rows;
    int64_t columns;
    int64_t data_offset;
} npy_header;

static cv_status refuse_header(const cv_source *source, const char *part) {
    return cv_refuse(source, "its NumPy header has no valid %s; save it again with numpy.save",
                     part);
}

/* The start of the key's value, or an empty text. */
static const char *find_value(const char *dictionary, const char *key) {
    const char *at = strstr(dictionary, key);
    if (!at)
        return "";
    at += strlen(key);
    at = cv_skip_blanks(at + strspn(at, "'\""));
    return *at == ':' ? cv_skip_blanks(at + 1) : "";
}

static const char *unreadable_kind(char kind) {
    if (kind == 'O')
        return "Python objects; save numbers, such as array.astype(float), or a sparse matrix "
               "with scipy.io.mmwrite";
    if (kind == 'c')
        return "complex numbers; save their real parts or their moduli";
    if (kind == 'S' || kind == 'U')
        return "text; save an array of numbers";
    if (kind == 'M' || kind == 'm')
        return "dates or durations; save an array of numbers";
    if (kind == 'V')
        return "a structured array; save its fields as the columns of a plain 2-D array";
    return NULL;
}

static cv_status parse_type(const cv_source *source, const char *at, npy_header *header) {
    const char quote = *at;
    if (quote == '[')
        return cv_refuse(source, "holds %s", unreadable_kind('V'));
    if (quote != '\'' && quote != '"')
        return refuse_header(source, "descr");
    at++;
    header->is_big_endian = *at == '>' || (*at != '<' && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    at += *at && strchr("<>|=", *at);
    const char kind = header->kind = *at;
    if (unreadable_kind(kind))
        return cv_refuse(source, "holds %s", unreadable_kind(kind));
    char *end = NULL;
    const long size = kind ? strtol(at + 1, &end, 10) : 0;
    const bool is_word = size == 2 || size == 4 || size == 8;
    const bool known = (kind == 'b' && size == 1) ||
                       ((kind == 'i' || kind == 'u') && (size == 1 || is_word)) ||
                       (kind == 'f' && (is_word || size == sizeof(long double)));
    header->size = (int)size;
    return known && *end == quote ? CV_OK : refuse_header(source, "descr");
}

static cv_status parse_shape(const cv_source *source, const char *at, npy_header *header) {
    if (*at != '(')
        return refuse_header(source, "shape");
    int64_t shape[2] = {1, 1};
    int rank = 0;
    for (at = cv_skip_blanks(at + 1); *at != ')'; rank++) {
        if (*at < '0' || *at > '9')
            return refuse_header(source, "shape");
        char *end = NULL;
        shape[rank > 0] = strtoll(at, &end, 10);
        at = cv_skip_blanks(end + (*end == 'L')); /* Python 2's long integers */
        at = cv_skip_blanks(at + (*at == ','));
    }
    if (rank < 1 || rank > 2)
        return cv_refuse(
            source, "holds a %d-dimensional array; reshape it to observations x features", rank);
    header->rows = shape[0];
    header->columns = shape[1];
    return cv_check_shape(source, "the array", shape[0], shape[1]);
}

static void parse_dictionary(const cv_source *source, const char *text, npy_header *header) {
    if (parse_type(source, find_value(text, "descr"), header) ||
        parse_shape(source, find_value(text, "shape"), header))
        return;
    const char *order = find_value(text, "fortran_order");
    header->is_fortran = strncmp(order, "True", 4) == 0;
    if (!header->is_fortran && strncmp(order, "False", 5) != 0)
        refuse_header(source, "fortran_order");
}

static cv_status read_part(cv_stream *stream, void *buffer, int64_t size) {
    if (cv_stream_read(stream, buffer, size, stream->source.error) < size)
        cv_refuse(&stream->source, "is cut short in its NumPy header; copy or download it again");
    return stream->source.error->status;
}

/* Leaves the stream at the first value. */
static cv_status read_header(cv_stream *stream, npy_header *header) {
    const cv_source *source = &stream->source;
    uint8_t start[8] = {0};
    if (read_part(stream, start, sizeof start))
        return source->error->status;
    const int version = start[strlen(magic)];
    if (version < 1 || version > 3)
        return cv_refuse(source, "is a .npy file of version %d; save it as version 1, 2 or 3",
                         version);
    uint32_t length = 0;
    const int length_size = version == 1 ? 2 : 4;
    if (read_part(stream, &length, length_size))
        return source->error->status;
    length = le32toh(length);
    if (length > MAX_HEADER)
        return refuse_header(source, "length");
    header->data_offset = (int64_t)sizeof start + length_size + length;
    char *text = cv_host_zeroed(length + 1, 1, source->error);
    if (text && !read_part(stream, text, length))
        parse_dictionary(source, text, header);
    free(text);
    return source->error->status;
}

static float half_value(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    float size =
        exponent ? (float)(1024 + fraction) * (float)(1U << exponent >> 1) : (float)fraction;
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return (bits >> 15 ? -size : size) * 0x1p-24F;
}

/* Half and single precision become float32, and all else float64. */
static void convert(const npy_header *header, const void *from, int64_t count, void *to) {
    if (header->kind == 'i' || header->kind == 'u')
        cv_find_widener(header->kind, header->size)(from, count, to);
    else if (header->kind == 'b')
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] = ((const uint8_t *)from)[i] != 0;
    else if (header->size == 2)
        for (int64_t i = 0; i < count; i++)
            ((float *)to)[i] = half_value(((const uint16_t *)from)[i]);
    else if (header->size <= 8)
        memcpy(to, from, count * header->size);
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[i] = (double)((const long double *)from)[i];
}

/* Returns the position of the first value that is not finite, or the matrix's length. */
static int64_t store_batch(const npy_header *header, char *raw, int64_t first, int64_t count,
                           const cv_matrix *matrix) {
    if (header->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        cv_swap_bytes(raw, count, header->size);
    convert(header, raw, count, (char *)matrix->values + first * cv_type_size(matrix->type));
    for (int64_t i = first; header->kind == 'f' && i < first + count; i++)
        if (!isfinite(cv_value_at(matrix, i)))
            return i;
    return matrix->stored;
}

static cv_status refuse_length(const cv_source *source, const npy_header *header, bool longer) {
    return cv_refuse(source, "declares %" PRId64 " x %" PRId64 " values of %d bytes but holds %s",
                     header->rows, header->columns, header->size,
                     longer ? "more; save one array in a file"
                            : "fewer; it may be cut short, so copy or download it again");
}

static cv_status read_values(cv_stream *stream, const npy_header *header, const cv_matrix *matrix) {
    const bool seekable = cv_stream_is_seekable(stream);
    int64_t unusable = matrix->stored;
#pragma omp parallel reduction(min : unusable) if (seekable && matrix->stored > BATCH)
    {
        cv_error failure = {0};
        const cv_source source = cv_source_with_error(stream->source, &failure);
        char *raw = cv_host_alloc(cv_min(BATCH, matrix->stored), header->size, &failure);
#pragma omp for schedule(static) nowait
        for (int64_t first = 0; first < matrix->stored; first += BATCH) {
            const int64_t count = cv_min(BATCH, matrix->stored - first);
            const int64_t bytes = count * header->size;
            if (failure.status || unusable < first)
                continue;
            if (seekable)
                cv_source_read(&source, header->data_offset + first * header->size, bytes, raw);
            else if (cv_stream_read(stream, raw, bytes, &failure) < bytes)
                refuse_length(&source, header, false);
            if (!failure.status)
                unusable = cv_min(unusable, store_batch(header, raw, first, count, matrix));
        }
        free(raw);
        cv_merge_error(stream->source.error, &failure);
    }
    char extra = 0;
    if (unusable < matrix->stored) {
        const int64_t place[2] = {unusable / matrix->columns, unusable % matrix->columns};
        cv_refuse(&stream->source,
                  "row %" PRId64 ", column %" PRId64 " is %s; remove or replace such values",
                  place[header->is_fortran] + 1, place[!header->is_fortran] + 1,
                  isnan(cv_value_at(matrix, unusable)) ? "NaN" : "infinite");
    } else if (!seekable && cv_stream_read(stream, &extra, 1, stream->source.error)) {
        refuse_length(&stream->source, header, true);
    }
    return stream->source.error->status;
}

static cv_status read_npy(const cv_opened_input *opened, cv_input *input) {
    cv_stream *stream = opened->stream;
    const cv_source *source = &stream->source;
    npy_header header = {0};
    if (read_header(stream, &header) || header.size < 1)
        return source->error->status;
    const int64_t count = header.rows * header.columns;
    const int64_t room = cv_stream_max_bytes(stream) - header.data_offset;
    if (!source->is_pipe && count > room / header.size)
        return refuse_length(source, &header, false);
    if (cv_stream_is_seekable(stream) && count * header.size < room)
        return refuse_length(source, &header, true);

    cv_matrix *matrix = &input->matrix;
    const cv_type type = header.kind == 'f' && header.size <= 4 ? CV_FLOAT32 : CV_FLOAT64;
    const int64_t shape[2] = {header.rows, header.columns};
    input->transposed = source->options->orientation == CV_ORIENTATION_TRANSPOSED;
    const bool transposes = input->transposed != header.is_fortran;
    const double bytes = (double)count * (double)cv_type_size(type);
    if (cv_check_room(source, "the array", transposes ? 2 * bytes : bytes) ||
        cv_allocate_matrix(matrix, type, shape[header.is_fortran], shape[!header.is_fortran], 0,
                           false, source->error) ||
        read_values(stream, &header, matrix))
        return source->error->status;
    if (header.size > 8)
        cv_note(input, "long doubles are taken to be this machine's, and rounded to float64");
    return transposes ? cv_transpose_in_place(matrix, source->error) : CV_OK;
}

static bool is_npy(const cv_opened_input *opened) {
    return strncmp(opened->stream->head, magic, strlen(magic)) == 0;
}

const cv_format cv_npy_format = {
    .name = "npy",
    .container = CV_IN_BYTES,
    .recognises = is_npy,
    .kind = "a NumPy file",
    .read = read_npy,
};
