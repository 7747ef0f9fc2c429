/* Writes a list of items as text. Each thread formats and compresses a run of them in its own
 * buffer, and the buffers are written in order. */
#pragma once

#include "base/matrix.h"
#include "io/atomic/destination.h"

/* One thread's buffer. After a failed allocation it takes nothing more. */
typedef struct {
    char *bytes;
    size_t length;
    size_t room;
    bool failed;
} cv_text_buffer;

typedef struct {
    cv_destination destination;
    bool gzip;
    cv_error *error; /* once it holds a failure, nothing more is written */
} cv_text_writer;

/* Appends the text of the items from `first` up to `end`. */
typedef void cv_item_formatter(const void *subject, int64_t first, int64_t end,
                               cv_text_buffer *buffer);

/* The bounds of the runs, and so the compressed bytes, follow from `count` alone. */
void cv_write_items(const cv_text_writer *writer, int64_t count, cv_item_formatter *format,
                    const void *subject);
void cv_write_string(const cv_text_writer *writer, const char *text);

/* A list that comes in parts, and gives the bytes that it would as a whole. Start it zeroed but for
 * the writer, and end it in any case. */
typedef struct {
    cv_text_writer writer;
    cv_text_buffer rest; /* the start of a run that the next part will go on with */
    int64_t rest_count;
} cv_item_list;

/* Each part's items count from 0. */
void cv_add_items(cv_item_list *list, int64_t count, cv_item_formatter *format, const void *subject,
                  cv_error *error);
void cv_end_items(cv_item_list *list);

bool cv_enlarge_buffer(cv_text_buffer *buffer, size_t more);

static inline bool cv_buffer_has_room(cv_text_buffer *buffer, size_t more) {
    return buffer->length + more <= buffer->room || cv_enlarge_buffer(buffer, more);
}

static inline void cv_put_byte(cv_text_buffer *buffer, char byte) {
    if (cv_buffer_has_room(buffer, 1))
        buffer->bytes[buffer->length++] = byte;
}

void cv_put_text(cv_text_buffer *buffer, const char *text);
void cv_put_integer(cv_text_buffer *buffer, int64_t value);
void cv_put_element(cv_text_buffer *buffer, cv_type type, const void *values, int64_t position);
