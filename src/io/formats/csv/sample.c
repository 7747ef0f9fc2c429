#include "io/formats/csv/sample.h"

enum {
    FIRST_YEAR = 1800,
    LAST_YEAR = 2100,
};

static bool is_integer(cv_field field) {
    return field.begin + strspn(field.begin, "0123456789") >= field.end;
}

static void add_number(cv_record *record, cv_field field, double value, double before) {
    const double step = value - before;
    if (record->numbers == 0)
        record->start = value;
    if (record->numbers == 1)
        record->step = step;
    if (record->numbers > 0) {
        record->is_monotonic &= step * record->step > 0;
        record->is_even &= step != 0 && fabs(step - record->step) <= 1e-9 * fabs(step);
    }
    record->numbers++;
    record->integers += is_integer(field);
    record->padded += record->numbers > 1 && is_integer(field) && *field.begin == '0' &&
                      field.end - field.begin > 1;
    record->years += is_integer(field) && value >= FIRST_YEAR && value <= LAST_YEAR;
}

cv_record cv_summarize_record(const cv_sample *sample, const char *line, char separator) {
    const bool key_is_stated = sample->source->options->id_column > 0;
    cv_record record = {
        .begin = line, .key = {line, line, 0}, .is_even = true, .is_monotonic = true};
    cv_cursor cursor = {.at = line, .end = sample->head->end, .separator = separator};
    double before = 0;
    int64_t skipped_width = 0;
    for (cv_field field; cv_next_field(&cursor, &field); record.fields++) {
        if (cv_is_skipped_column(sample->layout, record.fields)) {
            skipped_width = record.fields + 1;
            continue;
        }
        double value = 0;
        const cv_field_kind kind = cv_classify_field(field, &value);
        const bool is_key = record.fields == sample->key_column;
        if (kind != CV_FIELD_EMPTY) {
            record.first = record.width ? record.first : record.fields;
            record.width = record.fields + 1;
        }
        if (kind == CV_FIELD_NUMBER && !(is_key && key_is_stated)) {
            add_number(&record, field, value, before);
            before = value;
        }
        if (is_key) {
            record.key = field;
            record.key_kind = kind;
            record.key_value = value;
            continue;
        }
        if (kind == CV_FIELD_TEXT) {
            record.text = field;
            record.text_column = record.fields;
        }
        record.kinds[kind]++;
        record.quoted_numbers += kind == CV_FIELD_NUMBER && cv_is_quoted_by_choice(field);
        record.quoted_values += kind == CV_FIELD_NUMBER && field.escape;
    }
    /* A column of remarks may be empty in some rows, which are no narrower for that. */
    if (record.width)
        record.width = cv_max(record.width, skipped_width);
    record.next = cursor.at;
    return record;
}

static void summarize_records(cv_sample *sample) {
    const cv_csv_layout *layout = sample->layout;
    const char *end = sample->head->end;
    sample->count = 0;
    for (const char *at = sample->head->begin; at < end && sample->count < CV_SAMPLE_SIZE;) {
        if (cv_is_geo_remark(at)) {
            at = cv_next_line(at);
            continue;
        }
        cv_record record = cv_summarize_record(sample, at, layout->separator);
        const bool is_named_row = layout->hash_rows && record.kinds[CV_FIELD_NUMBER] &&
                                  !record.kinds[CV_FIELD_TEXT] && at[1] != ' ';
        if (!is_named_row && cv_is_comment(at, end, layout->separator)) {
            at = cv_next_line(at);
            continue;
        }
        at = record.next;
        if (record.width == 0)
            continue;
        sample->records[sample->count++] = record;
    }
}

/* The commonest width of the records that hold numbers; of two, the wider, so that a short row is
 * the one at fault. */
static void find_extent(const cv_sample *sample) {
    cv_csv_layout *layout = sample->layout;
    int best = 0;
    layout->width = 0;
    for (int i = 0; i < sample->count; i++) {
        const int64_t width = sample->records[i].width;
        int alike = 0;
        for (int j = 0; j < sample->count; j++)
            alike += sample->records[j].width == width &&
                     (sample->records[j].numbers || sample->records[j].key_kind == CV_FIELD_NUMBER);
        if (alike > best || (alike && alike == best && width > layout->width)) {
            best = alike;
            layout->width = width;
        }
    }
    layout->first = layout->width;
    for (int i = 0; i < sample->count; i++)
        if (sample->records[i].width == layout->width)
            layout->first = cv_min(layout->first, sample->records[i].first);
}

void cv_take_sample(cv_sample *sample) {
    cv_csv_layout *layout = sample->layout;
    const int64_t stated = sample->source->options->id_column;
    sample->key_column = stated > 0 ? stated - 1 : cv_next_kept_column(layout, 0);
    summarize_records(sample);
    find_extent(sample);
    /* The heading of a single column may have blanks in it. */
    const bool is_single = layout->width == 1 && layout->separator == ' ';
    if (is_single)
        layout->separator = ',';
    if (stated <= 0)
        sample->key_column = layout->first;
    if (is_single || (stated <= 0 && layout->first))
        summarize_records(sample);
}

cv_field cv_cell_at(const cv_sample *sample, const char *line, int64_t column) {
    cv_cursor cursor = cv_cursor_in(sample, line);
    cv_field field;
    while (cv_next_field(&cursor, &field) && column > 0)
        column--;
    return field;
}

int64_t cv_sample_line_number(const cv_sample *sample, const char *at) {
    int64_t number = 1;
    for (const char *line = sample->origin; line < at; line = cv_next_line(line))
        number++;
    return number;
}

cv_keys cv_describe_keys(const cv_sample *sample, int from) {
    const cv_record *rows = sample->records + from;
    const bool any = from < sample->count;
    cv_keys keys = {sample->count - from, false, any, any, true, false, any, any};
    int texts = 0;
    int numbers = 0;
    for (int i = 0; i < keys.rows; i++) {
        const bool is_number = rows[i].key_kind == CV_FIELD_NUMBER;
        const bool is_whole = is_number && is_integer(rows[i].key);
        numbers += is_number;
        texts += rows[i].key_kind == CV_FIELD_TEXT;
        keys.are_text |= cv_is_tally(rows[i].key);
        keys.repeat |= i > 0 && cv_same_field(rows[i].key, rows[i - 1].key);
        keys.are_quoted &= cv_is_quoted_by_choice(rows[i].key) && !rows[i].quoted_values;
        keys.are_whole &= rows[i].key_kind == CV_FIELD_TEXT || is_whole;
        keys.ascend &= is_whole && (i == 0 || rows[i].key_value > rows[i - 1].key_value);
        keys.count_up &= is_whole && rows[i].key_value == rows[0].key_value + i;
        for (int j = 0; j < i && is_number; j++)
            keys.are_distinct &= rows[j].key_value != rows[i].key_value;
    }
    keys.are_text |= texts > numbers;
    return keys;
}

int64_t cv_find_text_column(const cv_sample *sample, int from) {
    const int64_t column = sample->records[from].text_column;
    for (int i = from; i < sample->count; i++) {
        const cv_record *row = &sample->records[i];
        if (row->kinds[CV_FIELD_TEXT] != 1 || row->text_column != column ||
            cv_is_decorated_number(row->text))
            return -1;
        for (const cv_record *other = sample->records + from; other < row; other++)
            if (cv_same_field(other->text, row->text))
                return -1;
    }
    return sample->count - from > 1 ? column : -1;
}
