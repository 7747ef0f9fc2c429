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

static void write_runs(const cv_text_writer *writer, int64_t start, int64_t end,
                       cv_item_formatter *format, const void *subject) {
    _Atomic bool stopped = writer->error->status != CV_OK;
#pragma omp parallel if (end - start > BUFFER_ITEMS)
    {
        cv_text_buffer buffer = {0};
        cv_text_buffer packed = {0};
        struct libdeflate_compressor *compressor =
            writer->gzip ? libdeflate_alloc_compressor(GZIP_LEVEL) : NULL;
#pragma omp for ordered schedule(dynamic)
        for (int64_t first = start; first < end; first += BUFFER_ITEMS) {
            if (stopped)
                continue;
            buffer.length = 0;
            format(subject, first, cv_min(first + BUFFER_ITEMS, end), &buffer);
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

void cv_write_items(const cv_text_writer *writer, int64_t count, cv_item_formatter *format,
                    const void *subject) {
    write_runs(writer, 0, count, format, subject);
}

static void format_rest(const void *subject, int64_t first, int64_t end, cv_text_buffer *buffer) {
    (void)first, (void)end;
    const cv_text_buffer *rest = subject;
    buffer->failed |= rest->failed;
    if (rest->length && cv_buffer_has_room(buffer, rest->length))
        buffer->length = (char *)mempcpy(buffer->bytes, rest->bytes, rest->length) - buffer->bytes;
}

void cv_add_items(cv_item_list *list, int64_t count, cv_item_formatter *format, const void *subject,
                  cv_error *error) {
    const cv_text_writer writer = {list->writer.destination, list->writer.gzip, error};
    const int64_t head = list->rest_count ? cv_min(count, BUFFER_ITEMS - list->rest_count) : 0;
    const int64_t tail = count - (count - head) % BUFFER_ITEMS;
    if (head > 0)
        format(subject, 0, head, &list->rest);
    list->rest_count += head;
    if (list->rest_count == BUFFER_ITEMS) {
        write_runs(&writer, 0, 1, format_rest, &list->rest);
        list->rest.length = list->rest_count = 0;
    }
    write_runs(&writer, head, tail, format, subject);
    if (tail < count)
        format(subject, tail, count, &list->rest);
    list->rest_count += count - tail;
}

void cv_end_items(cv_item_list *list) {
    write_runs(&list->writer, 0, list->rest_count > 0, format_rest, &list->rest);
    free(list->rest.bytes);
}

static void format_whole(const void *text, int64_t first, int64_t end, cv_text_buffer *buffer) {
    (void)first, (void)end;
    cv_put_text(buffer, text);
}

void cv_write_string(const cv_text_writer *writer, const char *text) {
    cv_write_items(writer, 1, format_whole, text);
}
