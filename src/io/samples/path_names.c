/* Sample names from paths: data/s1/outs/matrix.h5 and data/s10/outs/matrix.h5 give s1 and s10. */
#include <ctype.h>
#include <stdlib.h>

#include "io/samples/list.h"

enum {
    WHOLE_PATH = -1,
    LONGEST_ENDING = 5,
};

typedef struct {
    const char *begin;
    const char *end;
} span;

static bool is_mark(char byte) {
    return strchr("/_-. ", byte) != NULL;
}

static span without_ending(span path) {
    if (path.end - path.begin > 3 && memcmp(path.end - 3, ".gz", 3) == 0)
        path.end -= 3;
    const char *dot = path.end - 1;
    while (dot > path.begin && !is_mark(*dot))
        dot--;
    if (dot > path.begin && *dot == '.' && dot[-1] != '/' && isalpha((unsigned char)dot[1]) &&
        path.end - dot <= LONGEST_ENDING)
        path.end = dot;
    return path;
}

/* The file or folder that lies `height` steps above the path's last; empty above its first. */
static span part_of(const char *text, int height, bool keeps_ending) {
    span part = {text, text + strlen(text)};
    while (part.end - part.begin > 1 && part.end[-1] == '/')
        part.end--;
    part = keeps_ending ? part : without_ending(part);
    for (; height >= 0; height--) {
        const char *slash = memrchr(text, '/', part.end - text);
        part.begin = slash ? slash + 1 : text;
        if (height > 0)
            part.end = slash ? slash : text;
    }
    return part;
}

static int compare_spans(const void *left, const void *right) {
    const span *a = left;
    const span *b = right;
    const int order = memcmp(a->begin, b->begin, cv_min(a->end - a->begin, b->end - b->begin));
    return order ? order : (int)((a->end - a->begin) - (b->end - b->begin));
}

/* Fills `parts` and as many more behind them, and tells whether they all differ. */
static bool take_parts(const cv_sample_list *samples, int height, bool keeps_ending, span *parts) {
    span *sorted = parts + samples->count;
    for (int i = 0; i < samples->count; i++)
        sorted[i] = parts[i] = part_of(samples->items[i].typed_path, height, keeps_ending);
    qsort(sorted, samples->count, sizeof *sorted, compare_spans);
    for (int i = 1; i < samples->count; i++)
        if (compare_spans(&sorted[i - 1], &sorted[i]) == 0)
            return false;
    return sorted->end > sorted->begin;
}

/* The length of the whole words that all parts start with, or end with, short of a whole part. */
static ptrdiff_t shared_words(const span *parts, int count, bool at_end) {
    ptrdiff_t shared = 0;
    for (ptrdiff_t at = 0;; at++) {
        char byte = 0;
        for (int i = 0; i < count; i++) {
            if (at + 1 >= parts[i].end - parts[i].begin)
                return shared;
            const char *own = at_end ? parts[i].end - 1 - at : parts[i].begin + at;
            if (i > 0 && *own != byte)
                return shared;
            byte = *own;
        }
        shared = is_mark(byte) ? at + 1 : shared;
    }
}

static void find_distinct_parts(const cv_sample_list *samples, span *parts) {
    int depth = 1;
    for (const char *at = samples->items[0].typed_path; *at; at++)
        depth += *at == '/';
    for (int keeps_ending = 0; keeps_ending < 2; keeps_ending++)
        for (int height = 0; height <= depth; height++)
            if (take_parts(samples, height < depth ? height : WHOLE_PATH, keeps_ending, parts))
                return;
}

void cv_name_by_paths(cv_sample_list *samples) {
    const int count = samples->count;
    span *parts = cv_arena_alloc(&samples->arena, INT64_C(2) * count, sizeof *parts);
    if (!parts)
        return;
    find_distinct_parts(samples, parts);
    for (int at_end = 0; at_end < 2 && count > 1; at_end++) {
        const ptrdiff_t shared = shared_words(parts, count, at_end);
        for (int i = 0; i < count; i++) {
            parts[i].begin += at_end ? 0 : shared;
            parts[i].end -= at_end ? shared : 0;
        }
    }
    for (int i = 0; i < count; i++) {
        const ptrdiff_t length = parts[i].end - parts[i].begin;
        char *name = cv_arena_alloc(&samples->arena, length + 1, 1);
        for (ptrdiff_t at = 0; name && at < length; at++)
            name[at] = (char)(parts[i].begin[at] == '/' ? '_' : parts[i].begin[at]);
        samples->items[i].name = name;
    }
}
