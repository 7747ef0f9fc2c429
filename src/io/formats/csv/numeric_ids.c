/* Whole-number ids that were written as measurements are: 15951.0, 1.5951E+04, 15,951 or 15.951. */
#include <stdio.h>

#include "io/formats/csv/sample.h"

static bool parse_id(cv_field cell, char decimal_mark, double *id) {
    return cv_field_number(cell, decimal_mark, id) && *id >= 0 && *id < 0x1p53 && *id == floor(*id);
}

/* Whether the keys are distinct whole numbers with that decimal mark. */
static bool are_ids(const cv_sample *sample, char decimal_mark) {
    double ids[CV_SAMPLE_SIZE];
    int count = 0;
    for (int i = sample->first_row; i < sample->count; i++) {
        if (sample->records[i].key_kind == CV_FIELD_TEXT) /* such as a total */
            continue;
        if (!parse_id(sample->records[i].key, decimal_mark, &ids[count]))
            return false;
        for (int earlier = 0; earlier < count; earlier++)
            if (ids[earlier] == ids[count])
                return false;
        count++;
    }
    return count > 1;
}

static bool has_mark(cv_field cell, char mark) {
    return memchr(cell.begin, mark, cell.end - cell.begin);
}

static int count_keys_with(const cv_sample *sample, char mark) {
    int count = 0;
    for (int i = sample->first_row; i < sample->count; i++)
        count += sample->records[i].key_kind == CV_FIELD_NUMBER &&
                 has_mark(sample->records[i].key, mark);
    return count;
}

/* Whether a number beside the keys has the mark as its decimal one: for certain, or perhaps. */
static bool is_decimal_elsewhere(const cv_sample *sample, char mark, bool for_certain) {
    for (int i = sample->first_row; i < sample->count; i++) {
        cv_cursor cursor = cv_cursor_in(sample, sample->records[i].begin);
        double value = 0;
        for (cv_field cell; cv_next_field(&cursor, &cell);)
            if (has_mark(cell, mark) && !cv_same_field(cell, sample->records[i].key) &&
                cv_field_number(cell, mark, &value) &&
                !(for_certain && cv_field_number(cell, mark == '.' ? ',' : '.', &value)))
                return true;
    }
    return false;
}

/* 1.333 under "index" is a measurement, and so it is under "ID" beside others like it. */
static bool marks_thousands(const cv_sample *sample, char mark) {
    const unsigned meaning = sample->meanings[sample->key_column];
    return meaning & (CV_MEANS_LABEL | CV_MEANS_OUTER_LABEL) &&
           !is_decimal_elsewhere(sample, mark, meaning & CV_MEANS_LABEL);
}

char cv_find_id_mark(const cv_sample *sample) {
    const char stated = sample->source->options->decimal_mark;
    if (!(sample->meanings[sample->key_column] & CV_MEANS_ID))
        return 0;
    if (stated)
        return (char)(are_ids(sample, stated) ? stated : 0);
    const int points = count_keys_with(sample, '.');
    const int marked = points ? points : count_keys_with(sample, ',');
    const char mark = points ? '.' : ',';
    const char other = points ? ',' : '.';
    const bool is_decimal = are_ids(sample, mark);
    if (!marked || !are_ids(sample, other))
        return (char)(is_decimal ? mark : 0);
    /* Whatever writes 1 as 1.000 does the same to 998. */
    if (is_decimal && marked == sample->count - sample->first_row)
        return CV_IDS_AS_WRITTEN;
    return (char)(marks_thousands(sample, mark) ? other : 0);
}

cv_status cv_append_id(cv_name_list *list, cv_field cell, char decimal_mark, cv_error *error) {
    double id = 0;
    if (decimal_mark == CV_IDS_AS_WRITTEN || !parse_id(cell, decimal_mark, &id))
        return cv_append_field(list, cell, error);
    char digits[32];
    return cv_append_name(list, digits, snprintf(digits, sizeof digits, "%.0f", id), error);
}
