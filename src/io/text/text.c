/* Each thread fetches its own blocks of a plain file. Gzip and pipes are serial, so they set the
 * pace: a thread of their own does nothing else, and keeps a ring of blocks filled. */
#include "io/text/text.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef CV_TEXT_BLOCK /* fuzzing makes it small, so that small inputs span blocks */
#define CV_TEXT_BLOCK (1 << 20)
#endif

enum {
    BLOCK = CV_TEXT_BLOCK,
    OVERLAP = BLOCK / 1024 + 4, /* read past a plain block, hoping to find its last line's end */
    RING = 8,
};

struct cv_text {
    cv_stream *stream;
    cv_lines partial_line; /* the unfinished last line of the previous block */
    int64_t partial_length;
    cv_error failure; /* of the stream's last block */
    pthread_t filler;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t has_block;
    pthread_cond_t has_space;
    cv_lines ring[RING];
    int64_t filled;
    int64_t taken;
    bool exhausted; /* nothing follows the blocks that are filled */
    bool wants_filler;
    bool has_filler;
};

/* Makes room for `size` bytes, a line end and the padding, keeping what is there. */
static cv_status reserve(cv_lines *lines, int64_t size, cv_error *error) {
    return cv_grow(&lines->buffer, &lines->capacity, size + 1 + CV_TEXT_PADDING, 1, error);
}

static cv_status refuse_long_line(const cv_source *source) {
    return cv_refuse(source, "has a line of over %d MB; save the matrix with shorter lines",
                     CV_MAX_LINE >> 20);
}

static void set_block(cv_lines *lines, int64_t begin, int64_t end) {
    if (end > begin && !cv_is_line_end(lines->buffer[end - 1]))
        lines->buffer[end++] = '\n';
    memset(lines->buffer + end, 0, CV_TEXT_PADDING);
    lines->begin = lines->buffer + begin;
    lines->end = lines->buffer + end;
}

cv_status cv_lines_append(cv_lines *lines, const char *begin, const char *end, cv_error *error) {
    const int64_t kept = lines->end - lines->begin;
    const int64_t start = kept ? lines->begin - lines->buffer : 0;
    if (reserve(lines, start + kept + (end - begin), error))
        return CV_NO_MEMORY;
    memcpy(lines->buffer + start + kept, begin, end - begin);
    set_block(lines, start, start + kept + (end - begin));
    return CV_OK;
}

/* The start of the line after byte `at`; `size` when that is not known to lie inside. */
static int64_t next_line(const char *bytes, int64_t at, int64_t size) {
    for (; at + 1 < size; at++)
        if (cv_is_line_end(bytes[at]))
            return cv_skip_line_end(bytes + at) - bytes;
    return size;
}

/* Blocks are cut at the first line start after each multiple of BLOCK, which both neighbours can
 * find alone. */
static void read_block(const cv_source *source, cv_lines *lines) {
    const int64_t offset = lines->sequence * BLOCK;
    for (int64_t size = 0, overlap = OVERLAP; overlap < INT64_C(2) * CV_MAX_LINE; overlap *= 2) {
        const int64_t had = size;
        size = cv_min(BLOCK + cv_min(overlap, CV_MAX_LINE), source->bytes - offset);
        if (reserve(lines, size, source->error) ||
            cv_source_read(source, offset + had, size - had, lines->buffer + had))
            return;
        int64_t begin = offset ? next_line(lines->buffer, 0, size) : 0;
        int64_t end = next_line(lines->buffer, cv_max(BLOCK, had - 2), size);
        if (begin > BLOCK + 2) /* the whole block is inside another's line */
            return;
        if (end < size || offset + size == source->bytes) {
            set_block(lines, begin, end);
            return;
        }
    }
    refuse_long_line(source);
}

/* The end of the last whole line. A final CR does not count, since its LF may follow. */
static int64_t last_line_end(const char *bytes, int64_t size) {
    int64_t end = size - (bytes[size - 1] == '\r');
    while (end > 0 && !cv_is_line_end(bytes[end - 1]))
        end--;
    return end;
}

/* Reads the stream's next block of whole lines. Returns whether more follows. */
static bool fill_block(cv_text *text, cv_lines *lines) {
    cv_source source = text->stream->source;
    cv_error *error = source.error = &text->failure;
    lines->begin = lines->end = "";
    int64_t filled = text->partial_length;
    int64_t wanted = cv_max(BLOCK, 2 * filled);
    if (reserve(lines, wanted, error))
        return false;
    if (filled)
        memcpy(lines->buffer, text->partial_line.buffer, filled);
    for (;; wanted *= 2) {
        if (reserve(lines, wanted, error))
            return false;
        filled += cv_stream_read(text->stream, lines->buffer + filled, wanted - filled, error);
        if (error->status)
            return false;
        const int64_t end = filled < wanted ? filled : last_line_end(lines->buffer, filled);
        text->partial_length = filled - end;
        if (text->partial_length >= CV_MAX_LINE && refuse_long_line(&source))
            return false;
        if (end == 0 && filled == wanted)
            continue;
        if (reserve(&text->partial_line, text->partial_length, error))
            return false;
        memcpy(text->partial_line.buffer, lines->buffer + end, text->partial_length);
        set_block(lines, 0, end);
        return filled == wanted;
    }
}

static void *keep_filling(void *argument) {
    cv_text *text = argument;
    pthread_mutex_lock(&text->lock);
    while (!text->exhausted) {
        if (text->filled - text->taken == RING) {
            pthread_cond_wait(&text->has_space, &text->lock);
            continue;
        }
        cv_lines *slot = &text->ring[text->filled % RING];
        pthread_mutex_unlock(&text->lock);
        const bool more = fill_block(text, slot);
        pthread_mutex_lock(&text->lock);
        text->filled++;
        text->exhausted |= !more;
        pthread_cond_signal(&text->has_block);
    }
    pthread_cond_broadcast(&text->has_block);
    pthread_mutex_unlock(&text->lock);
    return NULL;
}

/* Takes the next block from the ring, and puts the caller's old buffer there for reuse. */
static bool take_from_stream(cv_text *text, cv_lines *lines, cv_error *error) {
    if (text->wants_filler && text->taken && !text->exhausted) {
        text->wants_filler = false;
        text->has_filler = pthread_create(&text->filler, NULL, keep_filling, text) == 0;
    }
    if (!text->has_filler && !text->exhausted)
        text->exhausted = !fill_block(text, &text->ring[text->filled++ % RING]);
    while (text->taken == text->filled && !text->exhausted)
        pthread_cond_wait(&text->has_block, &text->lock);
    if (text->taken == text->filled)
        return false;
    const cv_lines block = text->ring[text->taken % RING];
    text->ring[text->taken % RING] = *lines;
    *lines = block;
    lines->sequence = text->taken++;
    pthread_cond_signal(&text->has_space);
    if (text->exhausted && text->taken == text->filled)
        cv_merge_error(error, &text->failure);
    return true;
}

bool cv_text_next(cv_text *text, cv_lines *lines, cv_error *error) {
    const bool seekable = cv_stream_is_seekable(text->stream);
    const cv_source source = cv_source_with_error(text->stream->source, error);
    lines->begin = lines->end = "";

    pthread_mutex_lock(&text->lock);
    const bool taken = seekable ? !text->exhausted : take_from_stream(text, lines, error);
    if (taken && seekable) {
        lines->sequence = text->taken++;
        text->exhausted = ++text->filled * BLOCK >= source.bytes;
    }
    pthread_mutex_unlock(&text->lock);

    if (taken && seekable)
        read_block(&source, lines);
    return taken;
}

cv_status cv_text_open(cv_stream *stream, cv_text **opened, cv_lines *first) {
    cv_error *error = stream->source.error;
    cv_text *text = *opened = cv_host_alloc(1, sizeof *text, error);
    if (!text)
        return CV_NO_MEMORY;
    *text = (cv_text){.stream = stream,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .has_block = PTHREAD_COND_INITIALIZER,
                      .has_space = PTHREAD_COND_INITIALIZER,
                      .wants_filler = omp_get_max_threads() > 1};
    cv_text_next(text, first, error);
    while (strncmp(first->begin, "\xef\xbb\xbf", 3) == 0)
        first->begin += 3;
    return error->status;
}

void cv_text_close(cv_text *text, cv_lines *first) {
    free(first->buffer);
    if (!text)
        return;
    if (text->has_filler) {
        pthread_mutex_lock(&text->lock);
        text->exhausted = true;
        pthread_cond_signal(&text->has_space);
        pthread_mutex_unlock(&text->lock);
        pthread_join(text->filler, NULL);
    }
    for (int slot = 0; slot < RING; slot++)
        free(text->ring[slot].buffer);
    free(text->partial_line.buffer);
    free(text);
}

bool cv_text_is_finished(cv_text *text) {
    pthread_mutex_lock(&text->lock);
    const bool finished = text->exhausted && text->taken == text->filled;
    pthread_mutex_unlock(&text->lock);
    return finished;
}

cv_excerpt cv_excerpt_of(const char *begin, const char *end) {
    cv_excerpt excerpt = {""};
    const int longest = sizeof excerpt.text - sizeof "\\xff...";
    int length = 0;
    for (; length < longest && begin < end && !cv_is_line_end(*begin); begin++) {
        unsigned char byte = cv_is_blank(*begin) ? ' ' : *begin;
        length += snprintf(excerpt.text + length, sizeof "\\xff",
                           byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    if (begin < end)
        memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}
