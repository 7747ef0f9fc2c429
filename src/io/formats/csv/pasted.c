/* Tables that `paste` or cbind put side by side, each with its own column of names. */
#include <strings.h>

#include "io/formats/csv/sample.h"

enum {
    UNLIKELY_EQUAL = 4 /* rows in which columns of numbers are rarely equal by chance */
};

/* R and pandas tell repeated headings apart as in "id.1", or "id...1" and "id...3". */
static bool share_stem(cv_field first, cv_field other) {
    while (first.end > first.begin && strchr("0123456789._", first.end[-1]))
        first.end--;
    return other.end - other.begin >= first.end - first.begin &&
           strncasecmp(first.begin, other.begin, first.end - first.begin) == 0;
}

static bool repeats_key(const cv_sample *sample, const cv_record *row, int64_t period,
                        bool any_text) {
    const cv_csv_layout *layout = sample->layout;
    cv_cursor cursor = cv_cursor_in(sample, row->begin);
    cv_field field;
    for (int64_t column = 0; column < layout->width && cv_next_field(&cursor, &field); column++)
        if (column > layout->first && (column - layout->first) % period == 0 &&
            !(any_text ? cv_is_text(field) : cv_same_field(field, row->key)))
            return false;
    return true;
}

/* In any order, since tables that do not line up are those to be found. */
static bool mostly_holds_keys(const cv_sample *sample, int64_t column) {
    int found = 0;
    for (int i = sample->first_row; i < sample->count; i++) {
        const cv_field cell = cv_cell_at(sample, sample->records[i].begin, column);
        int other = sample->first_row;
        while (other < sample->count && !cv_same_field(cell, sample->records[other].key))
            other++;
        found += other < sample->count;
    }
    return 2 * found > sample->count - sample->first_row;
}

int64_t cv_find_period(const cv_sample *sample) {
    const cv_csv_layout *layout = sample->layout;
    const cv_record *row = &sample->records[sample->first_row];
    const int rows = sample->count - sample->first_row;
    if (sample->key_column != layout->first || rows < 2)
        return 0;
    const bool has_text = row->key_kind == CV_FIELD_TEXT;
    cv_cursor cursor = cv_cursor_in(sample, row->begin);
    int64_t second = 0;
    for (cv_field field; cv_next_field(&cursor, &field); second++)
        if (second > layout->first + 1 &&
            (has_text ? cv_is_text(field) : cv_same_field(field, row->key)))
            break;
    const int64_t period = second - layout->first;
    if (second >= layout->width || period < 2 || (layout->width - layout->first) % period ||
        (sample->headings &&
         !share_stem(sample->headings[layout->first], sample->headings[second])))
        return 0;
    if (has_text)
        return repeats_key(sample, row, period, true) && mostly_holds_keys(sample, second) ? period
                                                                                           : 0;
    for (; row < sample->records + sample->count; row++)
        if (!repeats_key(sample, row, period, false))
            return 0;
    const cv_keys keys = cv_describe_keys(sample, sample->first_row);
    const bool are_ids = keys.are_whole ? keys.are_distinct : cv_find_id_mark(sample);
    return are_ids && rows >= UNLIKELY_EQUAL ? period : 0;
}

/* Whether the line has several parts between tabs, which all start with one name and a comma. */
static bool repeats_name_behind_tabs(const char *line) {
    const size_t length = strcspn(line, ",\t\r\n") + 1;
    int64_t parts = 0;
    for (const char *at = line; line[length - 1] == ','; at++, parts++) {
        if (strncmp(at, line, length) != 0)
            return false;
        at += strcspn(at, "\t\r\n");
        if (*at != '\t')
            return parts > 0;
    }
    return false;
}

/* Whether the first two lines that LF ends both have a CR and then a separator inside. */
static bool has_returns_inside(const cv_lines *head) {
    const char *line = head->begin;
    for (int i = 0; i < 2; i++) {
        const char *end = memchr(line, '\n', head->end - line);
        const char *inner = end ? memchr(line, '\r', end - line) : NULL;
        if (!inner || !strchr("\t,; ", inner[1]))
            return false;
        line = end + 1;
    }
    return true;
}

cv_status cv_refuse_bad_paste(const cv_sample *sample) {
    const cv_record *top = sample->records;
    if (has_returns_inside(sample->head))
        return cv_refuse(sample->source,
                         "has carriage returns inside its lines, as 'paste' leaves them of files "
                         "from Windows; remove them with tr -d '\\r'");
    if (sample->count < 2 || strchr("0123456789-", *top->begin) ||
        !repeats_name_behind_tabs(top->begin) || !repeats_name_behind_tabs(top[1].begin))
        return CV_OK;
    return cv_refuse(sample->source,
                     "line %" PRId64 " ('%s') joins tables of commas with tabs; join them with "
                     "'paste -d,'",
                     cv_sample_line_number(sample, top->begin),
                     cv_excerpt_of_line(top->begin).text);
}

void cv_find_pasted_columns(const cv_sample *sample) {
    cv_csv_layout *layout = sample->layout;
    const int64_t id = layout->id_column;
    if (id != sample->key_column)
        return;
    const cv_record *row = &sample->records[sample->first_row];
    const bool has_heading = sample->headings && !(sample->meanings[id] & CV_MEANS_NOTHING);
    const unsigned no_data = CV_MEANS_START | CV_MEANS_END | CV_MEANS_PLACE | CV_MEANS_LENGTH |
                             CV_MEANS_SYMBOL | CV_MEANS_LABEL;
    cv_cursor cursor = cv_cursor_in(sample, row->begin);
    int64_t repeats = 0;
    int64_t start = id; /* of the table that the column is part of */
    bool has_data = false;
    cv_field field;
    for (int64_t column = 0; column < layout->width && cv_next_field(&cursor, &field); column++) {
        if (column <= id || layout->roles[column] != CV_ROLE_DATA)
            continue;
        const bool is_repeat = (sample->period && (column - id) % sample->period == 0) ||
                               (has_heading && cv_is_text(field) == cv_is_text(row->key) &&
                                cv_same_field(sample->headings[column], sample->headings[id]));
        if (is_repeat && has_data) {
            layout->roles[column] = CV_ROLE_SAME_NAME;
            start = column;
            repeats++;
        } else if (repeats && has_heading &&
                   (sample->meanings[column] & no_data || cv_is_text(field)) &&
                   cv_same_field(sample->headings[column], sample->headings[column - start + id])) {
            layout->roles[column] = CV_ROLE_LEFT_OUT; /* the first table's tells the same */
        }
        has_data = true;
    }
    if (repeats)
        cv_note(sample->input, "left out %" PRId64 " repeat%s of the column of names", repeats,
                repeats == 1 ? "" : "s");
}
