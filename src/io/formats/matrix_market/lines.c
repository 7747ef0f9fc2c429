/* The lines of entries in a Matrix Market file. */
#include <stdio.h>

#include "io/formats/matrix_market/matrix_market.h"
#include "io/text/number.h"

/* R's writeMM puts this, with either sign, for NA and Inf. */
static const double r_missing = 1e308;

const char *cv_mtx_parse_fields(const char *at, int count, double *fields) {
    for (int i = 0; i < count; i++) {
        at = cv_parse_number(cv_skip_blanks(at), &fields[i]);
        if (!at || !(cv_is_blank(*at) || cv_is_line_end(*at)))
            return NULL;
    }
    at = cv_skip_blanks(at);
    return cv_is_line_end(*at) ? at : NULL;
}

static inline bool is_usable(double value) {
    return fabs(value) < r_missing || (fabs(value) > r_missing && isfinite(value));
}

typedef struct {
    uint64_t row; /* from 0 */
    uint64_t column;
    double value;
} entry;

static inline const char *parse_last_value(const char *at, double *value) {
    double parsed = 0;
    at = cv_parse_number(at, &parsed);
    *value = parsed;
    return at && cv_is_line_end(*at) && is_usable(parsed) ? at : NULL;
}

/* The line that nearly every writer gives: fields one blank apart, indices of up to eight digits.
 * One mask locates all its fields, so that no field waits for the one before. Returns the line's
 * end, or NULL to have parse_any_entry decide. */
static inline const char *parse_plain_entry(const cv_mtx_header *header, const char *line,
                                            entry *to) {
    if (header->is_array)
        return parse_last_value(line, &to->value);
    uint64_t stops = cv_non_digits(line) | UINT64_C(7) << 32;
    const unsigned row_end = __builtin_ctzll(stops);
    const unsigned column_end = __builtin_ctzll(stops &= stops - 1);
    const unsigned value_end = __builtin_ctzll(stops & (stops - 1));
    const unsigned column_digits = column_end - row_end - 1;
    const unsigned value_digits = value_end - column_end - 1;
    if (((row_end - 1) | (column_digits - 1)) >= 8 || !cv_is_blank(line[row_end]))
        return NULL;
    to->row = cv_digits_value(line, row_end) - 1;
    to->column = cv_digits_value(line + row_end + 1, column_digits) - 1;
    if (to->row >= (uint64_t)header->rows || to->column >= (uint64_t)header->columns)
        return NULL;
    if (header->is_pattern)
        return cv_is_line_end(line[column_end]) ? line + column_end : NULL;
    if (!cv_is_blank(line[column_end]))
        return NULL;
    if (value_digits - 1 >= 8 || !cv_is_line_end(line[value_end]))
        return parse_last_value(line + column_end + 1, &to->value);
    to->value = (double)(int64_t)cv_digits_value(line + column_end + 1, value_digits);
    return line + value_end;
}

/* Returns the line's end, or NULL with the reason in the block's problem. */
static const char *parse_any_entry(const cv_mtx_header *header, const char *line, entry *to,
                                   cv_mtx_block *block) {
    double fields[3] = {1, 1, 1};
    const char *end = header->is_array
                          ? cv_mtx_parse_fields(line, 1, &fields[2])
                          : cv_mtx_parse_fields(line, header->is_pattern ? 2 : 3, fields);
    if (!end) {
        snprintf(block->problem, sizeof block->problem,
                 "is '%s'; it must hold %s, in plain numbers with blanks between them",
                 cv_excerpt_of_line(line).text,
                 header->is_array     ? "one value"
                 : header->is_pattern ? "a row and a column"
                                      : "a row, a column and a value");
        return NULL;
    }
    const int64_t limits[2] = {header->rows, header->columns};
    for (int axis = 0; axis < 2; axis++) {
        if (!cv_is_whole(fields[axis], 1, limits[axis])) {
            snprintf(block->problem, sizeof block->problem,
                     "has %s %.15g, but the size line allows 1 to %" PRId64 "; correct one of them",
                     axis ? "column" : "row", fields[axis], limits[axis]);
            return NULL;
        }
    }
    if (!is_usable(fields[2])) {
        snprintf(block->problem, sizeof block->problem,
                 "is '%s', %s; remove or replace such values", cv_excerpt_of_line(line).text,
                 isfinite(fields[2]) ? "which is how R's writeMM stores NA and Inf"
                 : isnan(fields[2])  ? "whose value is NaN"
                                     : "whose value is infinite");
        return NULL;
    }
    *to = (entry){(uint64_t)fields[0] - 1, (uint64_t)fields[1] - 1, fields[2]};
    return end;
}

void cv_mtx_parse_block(const cv_mtx_header *shared_header, const cv_lines *lines,
                        cv_mtx_block *block) {
    /* Local copies, which the stores below cannot alias. */
    const cv_mtx_header header = *shared_header;
    const cv_triplets out = block->triplets;
    const char *const block_end = lines->end;
    int64_t stored = 0;
    int64_t entries = 0;
    int64_t line_count = 0;
    for (const char *at = lines->begin; at < block_end;) {
        line_count++;
        entry next = {.value = 1};
        const char *end = parse_plain_entry(&header, at, &next);
        if (!end) {
            at = cv_skip_blanks(at);
            if (*at == '%' || cv_is_line_end(*at)) {
                at = cv_next_line(at);
                continue;
            }
            entry general = {0}; /* so that `next` can stay in registers */
            end = parse_any_entry(shared_header, at, &general, block);
            if (!end)
                break;
            next = general;
        }
        at = cv_skip_line_end(end);
        entries++;
        out.rows[stored] = (int32_t)next.row;
        out.columns[stored] = (int32_t)next.column;
        out.values[stored++] = next.value;
        if (!header.symmetry || header.is_array)
            continue;
        if (next.row != next.column) {
            out.rows[stored] = (int32_t)next.column;
            out.columns[stored] = (int32_t)next.row;
            out.values[stored++] = header.symmetry * next.value;
        } else if (header.symmetry == CV_MTX_SKEW && next.value != 0) {
            snprintf(block->problem, sizeof block->problem,
                     "puts %g on the diagonal of a skew-symmetric matrix; remove it or correct "
                     "the banner",
                     next.value);
            break;
        }
    }
    block->stored = stored;
    block->entries = entries;
    block->lines = line_count;
}
