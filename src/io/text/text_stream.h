/* Text that is formatted and compressed in pieces on all threads, and written in order. */
#pragma once

#include "io/write.h"

/* One thread's piece. After a failed allocation it takes nothing more. */
typedef struct {
    char *bytes;
    size_t length;
    size_t room;
    bool failed;
} cv_text_piece;

typedef struct {
    cv_destination destination;
    bool gzip;
    cv_error *error; /* once it holds a failure, nothing more is written */
} cv_text_stream;

/* Appends the text of the items from `first` up to `end`. */
typedef void cv_item_formatter(const void *subject, int64_t first, int64_t end,
                               cv_text_piece *piece);

/* The bounds of the pieces, and so the compressed bytes, follow from `count` alone. */
void cv_stream_items(const cv_text_stream *stream, int64_t count, cv_item_formatter *format,
                     const void *subject);
void cv_stream_text(const cv_text_stream *stream, const char *text);

bool cv_enlarge_piece(cv_text_piece *piece, size_t more);

static inline bool cv_piece_has_room(cv_text_piece *piece, size_t more) {
    return piece->length + more <= piece->room || cv_enlarge_piece(piece, more);
}

static inline void cv_put_byte(cv_text_piece *piece, char byte) {
    if (cv_piece_has_room(piece, 1))
        piece->bytes[piece->length++] = byte;
}

void cv_put_text(cv_text_piece *piece, const char *text);
void cv_put_integer(cv_text_piece *piece, int64_t value);
void cv_put_element(cv_text_piece *piece, cv_type type, const void *values, int64_t position);
