/* A text file, plain or gzip, handed out to threads in numbered blocks of whole lines. */
#ifndef CUDAVERSE_IO_TEXT_H
#define CUDAVERSE_IO_TEXT_H

#include "io/source.h"

/* Bytes that may be loaded past a block's end. */
enum {
    CV_TEXT_PADDING = 32
};

/* One thread's current block. Start it zeroed, and free `buffer` at the end. */
typedef struct {
    char *buffer;
    int64_t capacity;
    const char *begin; /* may equal `end`; otherwise the last line has its line end */
    const char *end;
    int64_t sequence;
} cv_lines;

typedef struct cv_text cv_text;

/* Close it even after a failure. */
cv_status cv_text_open(const cv_source *source, cv_text **opened);
void cv_text_close(cv_text *text);

/* No text in this file can be longer. */
int64_t cv_text_max_bytes(const cv_text *text);

/* Takes the next block, or returns false at the end. A block that fails is empty, and the failure
 * is in `error`. Any thread may call it. */
bool cv_text_next(cv_text *text, cv_lines *lines, cv_error *error);

static inline bool cv_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static inline const char *cv_find_line_end(const char *at) {
    while (!cv_is_line_end(*at))
        at++;
    return at;
}

static inline const char *cv_skip_byte_order_mark(const char *at) {
    return strncmp(at, "\xef\xbb\xbf", 3) == 0 ? at + 3 : at;
}

/* Steps over the LF, CRLF or CR at `at`. */
static inline const char *cv_skip_line_end(const char *at) {
    if (__builtin_expect(at[0] == '\n', 1))
        return at + 1;
    return at + 1 + (at[1] == '\n');
}

#endif
