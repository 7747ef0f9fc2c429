#include "io/text/text.h"

#include <isa-l/igzip_lib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = 1 << 20,
    OVERLAP = 1 << 10, /* read past a plain block, in the hope of finding its last line's end */
    MAX_LINE = 1 << 28,
    GZIP_INPUT = 1 << 20,
    GZIP_MAX_HEADER = 1 << 17,
    GZIP_MAX_RATIO = 1032,
};

struct cv_text {
    cv_source source;
    pthread_mutex_t lock; /* guards all that follows */
    int64_t next_sequence;
    bool finished;

    uint8_t *compressed; /* NULL for plain text */
    int64_t compressed_end;
    struct inflate_state inflater;
    cv_lines carry; /* the unfinished last line of the block before */
    int64_t carried;
};

static bool starts_gzip(const uint8_t *bytes, int64_t size) {
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

/* Makes room for `size` bytes and the padding, keeping the first `kept`. */
static cv_status reserve(const cv_source *source, cv_lines *lines, int64_t size, int64_t kept) {
    if (size > MAX_LINE)
        return cv_refuse(source, "has a line of over %d MB; check that it is a text matrix",
                         MAX_LINE >> 21);
    if (lines->buffer && size <= lines->capacity)
        return CV_OK;
    char *buffer = cv_host_alloc(size + 1 + CV_TEXT_PADDING, 1, source->error);
    if (!buffer)
        return CV_NO_MEMORY;
    if (lines->buffer)
        memcpy(buffer, lines->buffer, kept);
    free(lines->buffer);
    lines->buffer = buffer;
    lines->capacity = size;
    return CV_OK;
}

static void set_block(cv_lines *lines, int64_t begin, int64_t end) {
    if (end > begin && !cv_is_line_end(lines->buffer[end - 1]))
        lines->buffer[end++] = '\n';
    memset(lines->buffer + end, 0, CV_TEXT_PADDING);
    lines->begin = lines->buffer + begin;
    lines->end = lines->buffer + end;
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
    for (int64_t wanted = BLOCK + OVERLAP;; wanted *= 2) {
        int64_t size = cv_min(wanted, source->bytes - offset);
        if (reserve(source, lines, size, 0) || cv_source_read(source, offset, size, lines->buffer))
            return;
        int64_t begin = offset ? next_line(lines->buffer, 0, size) : 0;
        int64_t end = next_line(lines->buffer, BLOCK, size);
        if (begin > BLOCK + 2) /* the whole block is inside another's line */
            return;
        if (end < size || offset + size == source->bytes) {
            set_block(lines, begin, end);
            return;
        }
    }
}

static cv_status refill(cv_text *text, const cv_source *source) {
    int64_t offset = text->compressed_end - text->inflater.avail_in;
    int64_t size = cv_min(GZIP_INPUT, source->bytes - offset);
    text->inflater.next_in = text->compressed;
    text->inflater.avail_in = (uint32_t)size;
    text->compressed_end = offset + size;
    return cv_source_read(source, offset, size, text->compressed);
}

/* Members may follow one another, as bgzip and `cat` leave them. */
static cv_status start_member(cv_text *text, const cv_source *source) {
    struct inflate_state *inflater = &text->inflater;
    /* ISA-L cannot resume inside a header. */
    if (inflater->avail_in < GZIP_MAX_HEADER && text->compressed_end < source->bytes &&
        refill(text, source))
        return source->error->status;
    text->finished = !starts_gzip(inflater->next_in, inflater->avail_in);
    isal_inflate_reset(inflater);
    inflater->crc_flag = ISAL_GZIP;
    return CV_OK;
}

/* Inflates until the buffer is full or the text ends. */
static cv_status inflate_into(cv_text *text, const cv_source *source, cv_lines *lines,
                              int64_t *filled) {
    struct inflate_state *inflater = &text->inflater;
    while (*filled < lines->capacity && !text->finished) {
        if (inflater->avail_in == 0 && refill(text, source))
            return source->error->status;
        inflater->next_out = (uint8_t *)lines->buffer + *filled;
        inflater->avail_out = (uint32_t)(lines->capacity - *filled);
        if (isal_inflate(inflater) != ISAL_DECOMP_OK)
            return cv_refuse(source,
                             "its gzip data is damaged before byte %" PRId64
                             "; copy or download it again",
                             text->compressed_end - inflater->avail_in);
        *filled = lines->capacity - inflater->avail_out;
        if (inflater->block_state == ISAL_BLOCK_FINISH) {
            if (start_member(text, source))
                return source->error->status;
        } else if (inflater->avail_out && text->compressed_end == source->bytes) {
            return cv_refuse(
                source, "its gzip data is cut short at byte %" PRId64 "; copy or download it again",
                source->bytes);
        }
    }
    return CV_OK;
}

/* The end of the last whole line. A final CR does not count, since its LF may follow. */
static int64_t last_line_end(const char *bytes, int64_t size) {
    int64_t end = size - (bytes[size - 1] == '\r');
    while (end > 0 && !cv_is_line_end(bytes[end - 1]))
        end--;
    return end;
}

static cv_status inflate_block(cv_text *text, const cv_source *source, cv_lines *lines) {
    int64_t filled = text->carried;
    if (reserve(source, lines, cv_max(BLOCK, 2 * filled), 0))
        return source->error->status;
    if (filled)
        memcpy(lines->buffer, text->carry.buffer, filled);
    int64_t end = 0;
    for (;;) {
        if (inflate_into(text, source, lines, &filled))
            return source->error->status;
        end = text->finished ? filled : last_line_end(lines->buffer, filled);
        if (end || text->finished)
            break;
        if (reserve(source, lines, 2 * filled, filled))
            return source->error->status;
    }
    text->carried = filled - end;
    if (reserve(source, &text->carry, text->carried, 0))
        return source->error->status;
    memcpy(text->carry.buffer, lines->buffer + end, text->carried);
    set_block(lines, 0, end);
    return CV_OK;
}

bool cv_text_next(cv_text *text, cv_lines *lines, cv_error *error) {
    cv_source source = text->source;
    source.error = error;
    lines->begin = lines->end = "";

    pthread_mutex_lock(&text->lock);
    bool taken = !text->finished;
    if (taken) {
        lines->sequence = text->next_sequence++;
        if (text->compressed ? inflate_block(text, &source, lines) != CV_OK
                             : text->next_sequence * BLOCK >= source.bytes)
            text->finished = true;
    }
    pthread_mutex_unlock(&text->lock);

    if (taken && !text->compressed)
        read_block(&source, lines);
    return taken;
}

cv_status cv_text_open(const cv_source *source, cv_text **opened) {
    cv_text *text = *opened = cv_host_alloc(1, sizeof *text, source->error);
    if (!text)
        return CV_NO_MEMORY;
    *text = (cv_text){.source = *source, .lock = PTHREAD_MUTEX_INITIALIZER};
    uint8_t magic[2] = {0};
    if (cv_source_read(source, 0, cv_min(sizeof magic, source->bytes), magic))
        return source->error->status;
    if (!starts_gzip(magic, source->bytes))
        return CV_OK;
    text->compressed = cv_host_alloc(GZIP_INPUT, 1, source->error);
    isal_inflate_init(&text->inflater);
    return text->compressed ? start_member(text, source) : CV_NO_MEMORY;
}

void cv_text_close(cv_text *text) {
    if (!text)
        return;
    free(text->compressed);
    free(text->carry.buffer);
    free(text);
}

int64_t cv_text_max_bytes(const cv_text *text) {
    return text->source.bytes * (text->compressed ? GZIP_MAX_RATIO : 1);
}
