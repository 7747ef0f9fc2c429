/* Makes categories from a column's values. */
#include <stdlib.h>
#include <xxhash.h>

#include "base/annotation.h"
#include "base/name_index.h"
#include "base/scalars.h"

static size_t digit_run(const char *text) {
    return strspn(text, "0123456789");
}

/* Texts that differ only in leading zeros go in the order of their bytes. */
int cv_compare_naturally(const char *a, const char *b) {
    const int by_bytes = strcmp(a, b);
    while (*a && *b) {
        if (!digit_run(a) || !digit_run(b)) {
            if (*a != *b)
                break;
            a++, b++;
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        const size_t length = digit_run(a);
        if (length != digit_run(b))
            return length < digit_run(b) ? -1 : 1;
        const int order = strncmp(a, b, length);
        if (order)
            return order;
        a += length, b += length;
    }
    return *a != *b ? (unsigned char)*a - (unsigned char)*b : by_bytes;
}

static int compare_entries(const void *left, const void *right, void *cells) {
    const cv_cell_values *values = cells;
    const int32_t a = *(const int32_t *)left;
    const int32_t b = *(const int32_t *)right;
    if (values->kind == CV_CELLS_TEXT)
        return cv_compare_naturally(cv_name_at(&values->texts, a), cv_name_at(&values->texts, b));
    return (cv_cell_number(values, a) > cv_cell_number(values, b)) -
           (cv_cell_number(values, a) < cv_cell_number(values, b));
}

/* Sets `firsts` to an earlier entry with the same text, so that only distinct ones are sorted. */
static void find_equal_texts(const cv_annotation *column, int64_t count, int32_t *firsts,
                             cv_arena *arena) {
    const char **texts = (const char **)cv_arena_alloc(arena, count, sizeof *texts);
    cv_name_index index = cv_new_name_index(texts, count, arena);
    for (int64_t i = 0; i < count && !arena->error->status; i++) {
        texts[i] = cv_name_at(&column->values.texts, i);
        if (firsts[i] >= 0)
            firsts[i] = (int32_t)cv_index_name(&index, i);
    }
}

/* The same for numbers, by their bytes. */
static void find_equal_numbers(const cv_cell_values *values, int64_t count, int32_t *firsts,
                               cv_arena *arena) {
    const int bits = ilogb((double)count + 1) + 2;
    const uint64_t last = (UINT64_C(1) << bits) - 1;
    int32_t *slots = cv_arena_alloc(arena, (int64_t)last + 1, sizeof *slots); /* entry + 1 */
    const char *numbers = values->numbers;
    const size_t size = values->size;
    for (int64_t i = 0; slots && i < count; i++) {
        if (firsts[i] < 0)
            continue;
        uint64_t slot = XXH3_64bits(numbers + i * size, size) & last;
        while (slots[slot] &&
               memcmp(numbers + (slots[slot] - 1) * size, numbers + i * size, size) != 0)
            slot = (slot + 1) & last;
        if (!slots[slot])
            slots[slot] = (int32_t)i + 1;
        firsts[i] = slots[slot] - 1;
    }
}

/* Fills `codes`, and `order` with one entry for each category. Returns the number of those. */
static int64_t find_categories(const cv_annotation *column, int64_t count, int32_t *codes,
                               int32_t *order, cv_arena *arena) {
    int32_t *firsts = cv_arena_alloc(arena, count, sizeof *firsts);
    if (!firsts)
        return 0;
    for (int64_t i = 0; i < count; i++)
        firsts[i] = cv_is_missing(column, i) ? -1 : (int32_t)i;
    if (column->values.kind == CV_CELLS_TEXT)
        find_equal_texts(column, count, firsts, arena);
    else
        find_equal_numbers(&column->values, count, firsts, arena);
    int64_t candidates = 0;
    for (int64_t i = 0; i < count; i++)
        if (firsts[i] == i)
            order[candidates++] = (int32_t)i;
    void *values = (void *)&column->values;
    qsort_r(order, candidates, sizeof *order, compare_entries, values);
    int64_t categories = 0;
    for (int64_t i = 0; i < candidates; i++) {
        const int32_t entry = order[i];
        if (categories == 0 || compare_entries(&order[categories - 1], &entry, values) != 0)
            order[categories++] = entry;
        codes[entry] = (int32_t)categories - 1;
    }
    for (int64_t i = 0; i < count; i++)
        codes[i] = firsts[i] < 0 ? -1 : codes[firsts[i]];
    return categories;
}

cv_status cv_make_categorical(cv_annotation *column, int64_t count, cv_error *error) {
    if (column->codes || error->status)
        return error->status;
    cv_arena arena = {.error = error};
    int32_t *order = cv_arena_alloc(&arena, count, sizeof *order);
    int32_t *codes = cv_host_zeroed(count + 1, sizeof *codes, error);
    cv_annotation made = {0};
    if (order && codes) {
        const int64_t categories = find_categories(column, count, codes, order, &arena);
        cv_gather_annotation(&(cv_annotation){column->name, .values = column->values}, order,
                             categories, &made, error);
    }
    made.codes = codes;
    cv_annotation_free(error->status ? &made : column);
    if (!error->status)
        *column = made;
    cv_arena_free(&arena);
    return error->status;
}
