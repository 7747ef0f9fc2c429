#include "io/text/writer.h"

#include <errno.h>
#include <libdeflate.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/text/number.h"

enum {
    BUFFER_ITEMS = 1 << 15,
    GZIP_LEVEL = 1,
};

bool cv_enlarge_buffer(cv_text_buffer *buffer, size_t more) {
    const size_t room = 2 * (buffer->length + more);
    char *bytes = buffer->failed ? NULL : realloc(buffer->bytes, room);
    buffer->failed = !bytes;
    if (bytes) {
        buffer->bytes = bytes;
        buffer->room = room;
    }
    return bytes;
}

void cv_put_text(cv_text_buffer *buffer, const char *text) {
    if (cv_buffer_has_room(buffer, strlen(text) + 1))
        buffer->length = stpcpy(buffer->bytes + buffer->length, text) - buffer->bytes;
}

void cv_put_integer(cv_text_buffer *buffer, int64_t value) {
    cv_put_element(buffer, CV_INT64, &value, 0);
}

/* A float32 gets the digits of its float64 value, since that is what readers of text parse. */
void cv_put_element(cv_text_buffer *buffer, cv_type type, const void *values, int64_t position) {
    if (!cv_buffer_has_room(buffer, CV_NUMBER_ROOM))
        return;
    char *at = buffer->bytes + buffer->length;
    if (type == CV_FLOAT64)
        at = cv_format_real(at, ((const double *)values)[position]);
    else if (type == CV_FLOAT32)
        at = cv_format_real(at, ((const float *)values)[position]);
    else if (type == CV_INT32)
        at = cv_format_integer(at, ((const int32_t *)values)[position]);
    else
        at = cv_format_integer(at, ((const int64_t *)values)[position]);
    buffer->length = at - buffer->bytes;
}

/* Each buffer becomes a gzip member, as with bgzip. */
static void pack(struct libdeflate_compressor *compressor, const cv_text_buffer *buffer,
                 cv_text_buffer *packed) {
    packed->length = 0;
    packed->failed = !compressor || buffer->failed;
    if (!packed->failed &&
        cv_buffer_has_room(packed, libdeflate_gzip_compress_bound(compressor, buffer->length)))
        packed->length = libdeflate_gzip_compress(compressor, buffer->bytes, buffer->length,
                                                  packed->bytes, packed->room);
}

static void write_buffer(const cv_text_writer *writer, const cv_text_buffer *buffer) {
    const cv_destination to = writer->destination;
    if (buffer->failed)
        cv_fail(writer->error, CV_NO_MEMORY,
                "%s: no host memory is left for its text; use a machine or a job with more",
                to.name);
    for (size_t done = 0; done < buffer->length && !writer->error->status;) {
        ssize_t put = write(to.descriptor, buffer->bytes + done, buffer->length - done);
        if (put >= 0)
            done += put;
        else if (errno == EAGAIN) /* a pipe that the parent process made non-blocking */
            poll(&(struct pollfd){.fd = to.descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            cv_fail_writing(to.name, errno, writer->error);
    }
}

void cv_write_items(const cv_text_writer *writer, int64_t count, cv_item_formatter *format,
                    const void *subject) {
    _Atomic bool stopped = writer->error->status != CV_OK;
#pragma omp parallel if (count > BUFFER_ITEMS)
    {
        cv_text_buffer buffer = {0};
        cv_text_buffer packed = {0};
        struct libdeflate_compressor *compressor =
            writer->gzip ? libdeflate_alloc_compressor(GZIP_LEVEL) : NULL;
#pragma omp for ordered schedule(dynamic)
        for (int64_t first = 0; first < count; first += BUFFER_ITEMS) {
            if (stopped)
                continue;
            buffer.length = 0;
            format(subject, first, cv_min(first + BUFFER_ITEMS, count), &buffer);
            if (writer->gzip)
                pack(compressor, &buffer, &packed);
#pragma omp ordered
            {
                write_buffer(writer, writer->gzip ? &packed : &buffer);
                stopped = writer->error->status != CV_OK;
            }
        }
        libdeflate_free_compressor(compressor);
        free(buffer.bytes);
        free(packed.bytes);
    }
}

static void format_whole(const void *text, int64_t first, int64_t end, cv_text_buffer *buffer) {
    (void)first, (void)end;
    cv_put_text(buffer, text);
}

void cv_write_string(const cv_text_writer *writer, const char *text) {
    cv_write_items(writer, 1, format_whole, text);
}
