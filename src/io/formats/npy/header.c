/* The header of a .npy file is a Python dictionary with three keys, in any order. */
#include <stdlib.h>

#include "io/formats/npy/npy.h"
#include "io/source/binary.h"

enum {
    MAX_HEADER = 1 << 20
};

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

static cv_status parse_type(const cv_source *source, const char *at, cv_npy_header *header) {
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

static cv_status parse_shape(const cv_source *source, const char *at, cv_npy_header *header) {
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

static void parse_dictionary(const cv_source *source, const char *text, cv_npy_header *header) {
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

cv_status cv_read_npy_header(cv_stream *stream, cv_npy_header *header) {
    const cv_source *source = &stream->source;
    uint8_t start[8] = {0};
    if (read_part(stream, start, sizeof start))
        return source->error->status;
    const int version = start[strlen(CV_NPY_MAGIC)];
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

cv_status cv_refuse_npy_length(const cv_source *source, const cv_npy_header *header, bool longer) {
    return cv_refuse(source, "declares %" PRId64 " x %" PRId64 " values of %d bytes but holds %s",
                     header->rows, header->columns, header->size,
                     longer ? "more; save one array in a file"
                            : "fewer; it may be cut short, so copy or download it again");
}
