/* The grammar of Matrix Market: the banner, the size line and the lines of entries. */
#include "io/text/matrix_market.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "io/text/number.h"

enum {
    QUOTED = 60, /* characters of a line that a message shows */
};

/* R's writeMM puts this, with either sign, for NA and Inf. */
static const double r_missing = 1e308;

static const char banner[] = "MatrixMarket";

static inline bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline const char *skip_blanks(const char *at) {
    while (is_blank(*at))
        at++;
    return at;
}

/* The start of a line, with invisible bytes such as a no-break space spelled out. */
static const char *quote(const char *line, char text[QUOTED + 1]) {
    text[0] = '\0';
    for (int length = 0; length < QUOTED && !cv_is_line_end(*line); line++) {
        unsigned char byte = is_blank(*line) ? ' ' : *line;
        length += snprintf(text + length, QUOTED + 1 - length,
                           byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    return text;
}

/* Returns the line's end if it holds exactly `count` numbers, and otherwise NULL. */
static const char *parse_fields(const char *at, int count, double *fields) {
    for (int i = 0; i < count; i++) {
        at = cv_parse_number(skip_blanks(at), &fields[i]);
        if (!at || !(is_blank(*at) || cv_is_line_end(*at)))
            return NULL;
    }
    at = skip_blanks(at);
    return cv_is_line_end(*at) ? at : NULL;
}

static bool is_whole(double number, int64_t low, int64_t high) {
    return number >= (double)low && number <= (double)high && (double)(int64_t)number == number;
}

/* Finds the banner behind a byte-order mark and blank lines, which it counts. */
static const char *find_banner(const cv_lines *first, int64_t *blank_lines) {
    const char *at = cv_skip_byte_order_mark(first->begin);
    for (at = skip_blanks(at); at < first->end && cv_is_line_end(*at); ++*blank_lines)
        at = skip_blanks(cv_skip_line_end(at));
    if (*at != '%')
        return NULL;
    at = skip_blanks(at + strspn(at, "%"));
    return strncasecmp(at, banner, strlen(banner)) == 0 ? at + strlen(banner) : NULL;
}

bool cv_is_matrix_market(const cv_lines *first) {
    int64_t blank_lines = 0;
    return find_banner(first, &blank_lines) != NULL;
}

/* Steps over the next word if it is `word`. */
static bool take_word(const char **at, const char *word) {
    const char *start = skip_blanks(*at);
    size_t length = strlen(word);
    if (strncasecmp(start, word, length) != 0 || (unsigned char)start[length] > ' ')
        return false;
    *at = start + length;
    return true;
}

static cv_status parse_banner(const cv_source *source, const char *words, cv_mtx_header *header) {
    const char *at = words;
    bool known = take_word(&at, "matrix");
    header->is_array = take_word(&at, "array");
    known = known && (header->is_array || take_word(&at, "coordinate"));
    if (take_word(&at, "complex"))
        return cv_refuse(source, "holds complex numbers; save their real parts or their moduli");
    header->is_pattern = !header->is_array && take_word(&at, "pattern");
    known = known && (header->is_pattern || take_word(&at, "real") || take_word(&at, "double") ||
                      take_word(&at, "integer") || take_word(&at, "unsigned-integer"));
    if (take_word(&at, "symmetric") || take_word(&at, "hermitian"))
        header->symmetry = CV_MTX_SYMMETRIC;
    else if (take_word(&at, "skew-symmetric"))
        header->symmetry = CV_MTX_SKEW;
    else
        known = known && take_word(&at, "general");
    char text[QUOTED + 1];
    if (!known)
        return cv_refuse(source,
                         "its banner says '%s'; it must say 'matrix', then coordinate or array, "
                         "then real, integer or (for coordinate) pattern, then general, symmetric "
                         "or skew-symmetric",
                         quote(skip_blanks(words), text));
    return CV_OK;
}

static cv_status parse_size(const cv_source *source, const char *line, cv_mtx_header *header) {
    double sizes[3] = {0};
    bool valid = parse_fields(line, header->is_array ? 2 : 3, sizes) != NULL;
    for (int i = 0; i < 3; i++)
        valid = valid && is_whole(sizes[i], 0, INT64_C(1) << 61);
    char text[QUOTED + 1];
    if (!valid)
        return cv_refuse(source, "line %" PRId64 " is '%s'; it must give the numbers of %s",
                         header->lines, quote(line, text),
                         header->is_array ? "rows and columns" : "rows, columns and entries");
    const int64_t rows = header->rows = (int64_t)sizes[0];
    const int64_t columns = header->columns = (int64_t)sizes[1];
    if (cv_check_shape(source, "the matrix", rows, columns))
        return source->error->status;
    if (header->symmetry && rows != columns)
        return cv_refuse(source,
                         "its banner declares a symmetry but the matrix is %" PRId64 " x %" PRId64
                         "; correct the size line or write 'general'",
                         rows, columns);
    if (!header->is_array)
        header->entries = (int64_t)sizes[2];
    else
        header->entries = header->symmetry ? rows * (rows + header->symmetry) / 2 : rows * columns;
    return CV_OK;
}

cv_status cv_mtx_parse_header(const cv_source *source, cv_text *text, cv_lines *lines,
                              cv_mtx_header *header) {
    *header = (cv_mtx_header){.lines = 1};
    const char *words = find_banner(lines, &header->lines);
    if (!words || parse_banner(source, words, header))
        return cv_refuse(source, "has no banner; start it with '%%%%%s'", banner);
    lines->begin = cv_skip_line_end(cv_find_line_end(words));
    do {
        while (lines->begin < lines->end) {
            const char *line = skip_blanks(lines->begin);
            lines->begin = cv_skip_line_end(cv_find_line_end(line));
            header->lines++;
            if (*line != '%' && !cv_is_line_end(*line))
                return parse_size(source, line, header);
        }
    } while (cv_text_next(text, lines, source->error) && !source->error->status);
    return cv_refuse(source, "ends before its size line; copy or download it again");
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
static inline const char *parse_tidy_entry(const cv_mtx_header *header, const char *line,
                                           entry *to) {
    if (header->is_array)
        return parse_last_value(line, &to->value);
    uint64_t stops = cv_non_digits(line) | UINT64_C(7) << 32;
    const unsigned row_end = __builtin_ctzll(stops);
    const unsigned column_end = __builtin_ctzll(stops &= stops - 1);
    const unsigned value_end = __builtin_ctzll(stops & (stops - 1));
    const unsigned column_digits = column_end - row_end - 1;
    const unsigned value_digits = value_end - column_end - 1;
    if (((row_end - 1) | (column_digits - 1)) >= 8 || !is_blank(line[row_end]))
        return NULL;
    to->row = cv_digits_value(line, row_end) - 1;
    to->column = cv_digits_value(line + row_end + 1, column_digits) - 1;
    if (to->row >= (uint64_t)header->rows || to->column >= (uint64_t)header->columns)
        return NULL;
    if (header->is_pattern)
        return cv_is_line_end(line[column_end]) ? line + column_end : NULL;
    if (!is_blank(line[column_end]))
        return NULL;
    if (value_digits - 1 >= 8 || !cv_is_line_end(line[value_end]))
        return parse_last_value(line + column_end + 1, &to->value);
    to->value = (double)(int64_t)cv_digits_value(line + column_end + 1, value_digits);
    return line + value_end;
}

/* Returns the line's end, or NULL with the reason in the block's fault. */
static const char *parse_any_entry(const cv_mtx_header *header, const char *line, entry *to,
                                   cv_mtx_block *block) {
    char text[QUOTED + 1];
    double fields[3] = {1, 1, 1};
    const char *end = header->is_array ? parse_fields(line, 1, &fields[2])
                                       : parse_fields(line, header->is_pattern ? 2 : 3, fields);
    if (!end) {
        snprintf(block->fault, sizeof block->fault,
                 "is '%s'; it must hold %s, in plain numbers with blanks between them",
                 quote(line, text),
                 header->is_array     ? "one value"
                 : header->is_pattern ? "a row and a column"
                                      : "a row, a column and a value");
        return NULL;
    }
    const int64_t limits[2] = {header->rows, header->columns};
    for (int axis = 0; axis < 2; axis++) {
        if (!is_whole(fields[axis], 1, limits[axis])) {
            snprintf(block->fault, sizeof block->fault,
                     "has %s %.15g, but the size line allows 1 to %" PRId64 "; correct one of them",
                     axis ? "column" : "row", fields[axis], limits[axis]);
            return NULL;
        }
    }
    if (!is_usable(fields[2])) {
        snprintf(block->fault, sizeof block->fault, "is '%s', %s; remove or replace such values",
                 quote(line, text),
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
        const char *end = parse_tidy_entry(&header, at, &next);
        if (!end) {
            at = skip_blanks(at);
            if (*at == '%' || cv_is_line_end(*at)) {
                at = cv_skip_line_end(cv_find_line_end(at));
                continue;
            }
            entry untidy = {0}; /* so that `next` can stay in registers */
            end = parse_any_entry(shared_header, at, &untidy, block);
            if (!end)
                break;
            next = untidy;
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
            snprintf(block->fault, sizeof block->fault,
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
