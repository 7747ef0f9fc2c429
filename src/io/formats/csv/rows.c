/* The rows of a table whose layout is known. */
#include <stdarg.h>
#include <stdio.h>

#include "io/formats/csv/csv.h"
#include "io/text/number.h"

typedef struct {
    const cv_csv_layout *layout;
    cv_csv_block *block;
    const char *begin;
    cv_cursor cursor;
    cv_field name;
    cv_field *texts;  /* one for each column of text */
    int text_count;   /* so far */
    bool lacks_value; /* it failed on NA or the like */
} row_parser;

__attribute__((format(printf, 2, 3))) static bool fail(row_parser *row, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row->block->problem, sizeof row->block->problem, format, arguments);
    va_end(arguments);
    return false;
}

/* Whether the record has no numbers, and several words or the header's first. */
static bool is_like_header(const row_parser *row) {
    const cv_field header = row->layout->header;
    cv_cursor cursor = {row->begin, row->cursor.end, .separator = row->layout->separator};
    int64_t words = 0;
    for (cv_field field; cv_next_field(&cursor, &field);) {
        double value = 0;
        const cv_field_kind kind = cv_classify_field(field, &value);
        if (kind == CV_FIELD_NUMBER)
            return false;
        words += kind == CV_FIELD_TEXT && !cv_is_decorated_number(field);
    }
    const char *corner_end =
        header.begin ? memchr(header.begin, cursor.separator, header.end - header.begin) : NULL;
    return words > row->layout->text_count + (row->layout->id_column >= 0) + 1 ||
           (corner_end && strncmp(row->begin, header.begin, corner_end + 1 - header.begin) == 0);
}

static bool refuse_value(row_parser *row, int64_t column, cv_field field) {
    const cv_csv_layout *layout = row->layout;
    const cv_excerpt shown = cv_excerpt_of_field(field);
    double value = 0;
    switch (cv_classify_field(field, &value)) {
    case CV_FIELD_EMPTY:
        return fail(row, ", column %" PRId64 " is empty; fill it in, or remove its row or column",
                    column + 1);
    case CV_FIELD_MISSING:
        row->lacks_value = true;
        return fail(row, ", column %" PRId64 " is '%s', %s; remove or replace such values",
                    column + 1, shown.text, isinf(value) ? "which is infinite" : "a missing value");
    case CV_FIELD_NUMBER:
        if (layout->mark_is_certain)
            return fail(row,
                        ", column %" PRId64 " is '%s', but the table's decimal mark is the %s; "
                        "write all numbers alike",
                        column + 1, shown.text, layout->decimal_mark == '.' ? "point" : "comma");
        return fail(row,
                    ", column %" PRId64 " is '%s', whose mark may be decimal or stand between "
                    "thousands; add %sdecimal point or %sdecimal comma",
                    column + 1, shown.text, layout->flag_prefix, layout->flag_prefix);
    default:
        if (is_like_header(row))
            return fail(row,
                        ", column %" PRId64 " is '%s', in what looks like a second header; delete "
                        "the line if it only describes the columns, or give each table to 'merge' "
                        "as a file of its own",
                        column + 1, shown.text);
        if (layout->id_column >= 0)
            return fail(row,
                        ", column %" PRId64 " is '%s', not a number; correct it, or leave the "
                        "column out with %sskip-columns %" PRId64,
                        column + 1, shown.text, layout->flag_prefix, column + 1);
        return fail(row,
                    ", column %" PRId64
                    " is '%s', not a number; correct it, or add %sid-column %" PRId64
                    " if that column names the rows, or else %sskip-columns %" PRId64,
                    column + 1, shown.text, layout->flag_prefix, column + 1, layout->flag_prefix,
                    column + 1);
    }
}

static bool refuse_width(row_parser *row, int64_t fields) {
    const cv_csv_layout *layout = row->layout;
    return fail(row, " has %" PRId64 " field%s where the table has %" PRId64 "; %s", fields,
                fields == 1 ? "" : "s", layout->width,
                fields < layout->width ? "complete the row, or start it with # if it is a remark"
                                       : "quote any name or number that holds the separator");
}

/* Nearly every value is a bare number right before the separator or the line's end. */
static inline bool parse_plain_value(cv_cursor *cursor, char decimal_mark, double *value) {
    const char *at = cursor->at;
    uint64_t digits = 0;
    const int count = cv_parse_digits(at, &digits);
    if (count && at[count] == cursor->separator) {
        *value = (double)(int64_t)digits;
        cursor->at = at + count + 1;
        return true;
    }
    at = decimal_mark == cursor->separator ? NULL : cv_parse_with_mark(at, decimal_mark, value);
    if (!at || !isfinite(*value) || (*at != cursor->separator && !cv_is_line_end(*at)))
        return false;
    cursor->done = *at != cursor->separator;
    cursor->at = cursor->done ? cv_skip_line_end(at) : at + 1;
    return true;
}

static bool parse_any_value(row_parser *row, int64_t column, double *value) {
    cv_field field;
    if (!cv_next_field(&row->cursor, &field))
        return refuse_width(row, column);
    const cv_number_style style = cv_field_number(field, row->layout->decimal_mark, value);
    if (!style || !isfinite(*value) ||
        (style == CV_GROUPED_NUMBER && !row->layout->mark_is_certain))
        return refuse_value(row, column, field);
    row->block->grouped |= style != CV_PLAIN_NUMBER;
    return true;
}

static bool parse_values(row_parser *row, int64_t from, int64_t to, double *values) {
    const char decimal_mark = row->layout->decimal_mark;
    cv_cursor cursor = row->cursor; /* a copy that can stay in registers */
    for (int64_t column = from; column < to; column++, values++) {
        if (!cursor.done && parse_plain_value(&cursor, decimal_mark, values))
            continue;
        row->cursor = cursor;
        if (!parse_any_value(row, column, values))
            return false;
        cursor = row->cursor;
    }
    row->cursor = cursor;
    return true;
}

static bool check_text(row_parser *row, cv_field field) {
    const ptrdiff_t length = field.end - field.begin;
    if (length > CV_MAX_NAME)
        return fail(row, " has a name of %td bytes; shorten it to %d", length, CV_MAX_NAME);
    return !memchr(field.begin, '\0', length) ||
           fail(row, " has a NUL byte in its name; copy the file again, or save it as UTF-8");
}

static bool parse_list(row_parser *row, int64_t column, cv_field cell, double *values) {
    const char *odd = NULL;
    const int64_t wanted = row->layout->columns;
    const int64_t count = cv_parse_list(cell, values, wanted, &odd);
    if (count < 0)
        return fail(row, ", column %" PRId64 " has '%s' where its list needs a number; %s",
                    column + 1, cv_excerpt_of(odd, cell.end).text,
                    strncmp(odd, "...", 3) == 0
                        ? "NumPy shortened it, so save the vectors again with tolist() or as .npy"
                        : "correct it, or remove the row");
    return count == wanted ||
           fail(row,
                ", column %" PRId64 " lists %" PRId64 " numbers where the first row lists %" PRId64
                "; complete the list, or remove the row",
                column + 1, count, wanted);
}

static bool parse_word(row_parser *row) {
    const char *begin = row->cursor.at;
    const char *end = cv_find_word_end(begin, row->layout->separator);
    if (cv_is_line_end(*end))
        return refuse_width(row, 1);
    /* pandas quotes a name for the blanks in it. */
    const bool is_quoted = *begin == '"' && memchr(begin, ' ', end - begin) && end[-1] == '"';
    row->name = (cv_field){begin + is_quoted, end - is_quoted, 0};
    row->cursor.at = end + 1;
    return check_text(row, row->name);
}

/* Any cell but one of data. */
static bool parse_cell(row_parser *row, cv_column_role role, int64_t column, double *values) {
    if (role == CV_ROLE_WORD)
        return parse_word(row);
    cv_field field;
    if (!cv_next_field(&row->cursor, &field))
        return refuse_width(row, column);
    switch (role) {
    case CV_ROLE_NAME:
        return check_text(row, row->name = field);
    case CV_ROLE_TEXT:
    case CV_ROLE_LABEL:
        return check_text(row, row->texts[row->text_count++] = field);
    case CV_ROLE_LIST:
        return parse_list(row, column, field, values);
    case CV_ROLE_SAME_NAME:
        return cv_same_field(field, row->name) ||
               fail(row,
                    ", column %" PRId64 " is '%s' in the row of '%s', so the tables that stand "
                    "side by side do not line up; join them by name instead",
                    column + 1, cv_excerpt_of_field(field).text,
                    cv_excerpt_of_field(row->name).text);
    default:
        return true;
    }
}

static bool parse_row(row_parser *row, double *values) {
    const cv_csv_layout *layout = row->layout;
    cv_field field;
    for (int64_t column = 0; column < layout->first; column++)
        if (cv_next_field(&row->cursor, &field) && field.end > field.begin &&
            !cv_is_skipped_column(layout, column))
            return fail(row,
                        ", column %" PRId64 " is '%s', though that column starts empty; fill the "
                        "column in, or remove it",
                        column + 1, cv_excerpt_of_field(field).text);
    int64_t from = layout->first;
    for (const cv_column_run *run = layout->runs; from < layout->width; from = run++->end) {
        const bool is_data = run->role == CV_ROLE_DATA;
        if (is_data && !parse_values(row, from, run->end, values))
            return false;
        values += is_data ? run->end - from : 0;
        for (int64_t column = from; !is_data && column < run->end; column++)
            if (!parse_cell(row, run->role, column, values))
                return false;
    }
    int64_t fields = layout->width;
    for (int64_t column = fields; cv_next_field(&row->cursor, &field); column++)
        if (field.end > field.begin)
            fields = column + 1;
    return fields == layout->width || refuse_width(row, fields);
}

/* Returns the next line if this one holds no data, and else NULL. A lone "" is how pandas writes
 * the missing value of a single column. */
static const char *skip_empty(const char *at, char separator, cv_csv_block *block) {
    if (cv_is_geo_remark(at))
        return cv_next_line(at);
    const char *const line = at;
    int64_t separators = 0;
    for (; !cv_is_line_end(*at); at++) {
        if (at[0] == '"' && at[1] == '"')
            at++;
        else if (*at == separator && separator != ' ')
            separators++;
        else if (!cv_is_blank(*at))
            return NULL;
    }
    if (!separators && memchr(line, '"', at - line))
        return NULL;
    block->empty_rows += separators > 0;
    return cv_skip_line_end(at);
}

static cv_status keep_texts(const row_parser *row, cv_error *error) {
    const cv_field name = row->name;
    if (cv_holds_words(row->layout))
        cv_append_name(&row->block->names, name.begin, name.end - name.begin, error);
    else if (row->layout->id_mark)
        cv_append_id(&row->block->names, name, row->layout->id_mark, error);
    else if (row->layout->id_column >= 0)
        cv_append_field(&row->block->names, name, error);
    for (int i = 0; i < row->text_count && !error->status; i++)
        cv_append_field(&row->block->texts, row->texts[i], error);
    return error->status;
}

void cv_csv_parse_block(const cv_csv_layout *layout, const cv_lines *lines, cv_csv_block *block,
                        cv_error *error) {
    cv_field texts[CV_MAX_TEXT_COLUMNS];
    for (const char *at = lines->begin; at < lines->end; block->lines++) {
        const bool is_header = cv_repeats_header(layout->header, at, lines->end);
        const char *next = is_header ? cv_next_line(at) : skip_empty(at, layout->separator, block);
        block->headers += is_header;
        if (next) {
            at = next;
            continue;
        }
        row_parser row = {.layout = layout,
                          .block = block,
                          .begin = at,
                          .name = {at, at, 0},
                          .texts = texts,
                          .cursor = {.at = at, .end = lines->end, .separator = layout->separator}};
        const bool is_comment = cv_is_comment(at, lines->end, layout->separator);
        const bool is_row = parse_row(&row, block->values + block->rows * layout->columns);
        /* The GDC leaves the tallies' cells empty under its normalised counts. */
        const bool is_tally = !is_row && cv_is_tally(row.name);
        if (is_tally || (is_comment && !is_row && !(row.lacks_value && layout->hash_rows))) {
            block->tallies += is_tally;
            block->problem[0] = '\0';
            at = cv_next_line(at);
            continue;
        }
        if (is_comment && !layout->hash_rows)
            fail(&row,
                 " starts with # but is a whole row; delete it, or add %sid-column 1 if '%s' is "
                 "its name",
                 layout->flag_prefix, cv_excerpt_of_field(row.name).text);
        if (row.cursor.open) {
            block->problem[0] = '\0';
            block->rest = at;
        }
        if (block->rest || block->problem[0] || keep_texts(&row, error))
            return;
        block->rows++;
        block->lines += row.cursor.breaks;
        at = row.cursor.at;
    }
}
