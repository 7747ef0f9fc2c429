#include "io/text/text_stream.h"

#include <errno.h>
#include <libdeflate.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/atomic/destination.h"
#include "io/text/digits.h"

enum {
    PIECE_ITEMS = 1 << 15,
    GZIP_LEVEL = 1,
};

bool cv_enlarge_piece(cv_text_piece *piece, size_t more) {
    const size_t room = 2 * (piece->length + more);
    char *bytes = piece->failed ? NULL : realloc(piece->bytes, room);
    piece->failed = !bytes;
    if (bytes) {
        piece->bytes = bytes;
        piece->room = room;
    }
    return bytes;
}

void cv_put_text(cv_text_piece *piece, const char *text) {
    if (cv_piece_has_room(piece, strlen(text) + 1))
        piece->length = stpcpy(piece->bytes + piece->length, text) - piece->bytes;
}

void cv_put_integer(cv_text_piece *piece, int64_t value) {
    cv_put_element(piece, CV_INT64, &value, 0);
}

/* A float32 gets the digits of its float64 value, since that is what readers of text parse. */
void cv_put_element(cv_text_piece *piece, cv_type type, const void *values, int64_t position) {
    if (!cv_piece_has_room(piece, CV_NUMBER_ROOM))
        return;
    char *at = piece->bytes + piece->length;
    if (type == CV_FLOAT64)
        at = cv_format_real(at, ((const double *)values)[position]);
    else if (type == CV_FLOAT32)
        at = cv_format_real(at, ((const float *)values)[position]);
    else if (type == CV_INT32)
        at = cv_format_integer(at, ((const int32_t *)values)[position]);
    else
        at = cv_format_integer(at, ((const int64_t *)values)[position]);
    piece->length = at - piece->bytes;
}

/* Each piece becomes a gzip member, as with bgzip. */
static void pack(struct libdeflate_compressor *compressor, const cv_text_piece *piece,
                 cv_text_piece *packed) {
    packed->length = 0;
    packed->failed = !compressor || piece->failed;
    if (!packed->failed &&
        cv_piece_has_room(packed, libdeflate_gzip_compress_bound(compressor, piece->length)))
        packed->length = libdeflate_gzip_compress(compressor, piece->bytes, piece->length,
                                                  packed->bytes, packed->room);
}

static void write_piece(const cv_text_stream *stream, const cv_text_piece *piece) {
    const cv_destination to = stream->destination;
    if (piece->failed)
        cv_fail(stream->error, CV_NO_MEMORY,
                "%s: no host memory is left for its text; use a machine or a job with more",
                to.name);
    for (size_t done = 0; done < piece->length && !stream->error->status;) {
        ssize_t put = write(to.descriptor, piece->bytes + done, piece->length - done);
        if (put >= 0)
            done += put;
        else if (errno == EAGAIN) /* a pipe that the parent process made non-blocking */
            poll(&(struct pollfd){.fd = to.descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            cv_fail_writing(to.name, errno, stream->error);
    }
}

void cv_stream_items(const cv_text_stream *stream, int64_t count, cv_item_formatter *format,
                     const void *subject) {
    _Atomic bool stopped = stream->error->status != CV_OK;
#pragma omp parallel if (count > PIECE_ITEMS)
    {
        cv_text_piece piece = {0};
        cv_text_piece packed = {0};
        struct libdeflate_compressor *compressor =
            stream->gzip ? libdeflate_alloc_compressor(GZIP_LEVEL) : NULL;
#pragma omp for ordered schedule(dynamic)
        for (int64_t first = 0; first < count; first += PIECE_ITEMS) {
            if (stopped)
                continue;
            piece.length = 0;
            format(subject, first, cv_min(first + PIECE_ITEMS, count), &piece);
            if (stream->gzip)
                pack(compressor, &piece, &packed);
#pragma omp ordered
            {
                write_piece(stream, stream->gzip ? &packed : &piece);
                stopped = stream->error->status != CV_OK;
            }
        }
        libdeflate_free_compressor(compressor);
        free(piece.bytes);
        free(packed.bytes);
    }
}

static void format_whole(const void *text, int64_t first, int64_t end, cv_text_piece *piece) {
    (void)first, (void)end;
    cv_put_text(piece, text);
}

void cv_stream_text(const cv_text_stream *stream, const char *text) {
    cv_stream_items(stream, 1, format_whole, text);
}
