/* Which column of a table names its rows. Ids read as data would outweigh every measurement. */
#include "io/formats/csv/sample.h"

enum {
    NOTABLE_COUNT = 3, /* rows that count up in the first column */
    UNLIKELY_COUNT = 8,
};

static cv_status refuse_first_column(const cv_sample *sample, const cv_record *row,
                                     const char *doubt) {
    const char *prefix = sample->layout->flag_prefix;
    const int64_t number = sample->key_column + 1;
    return cv_refuse(sample->source,
                     "column %" PRId64 " ('%s' in line %" PRId64 ") %s; add %sid-column %" PRId64
                     " if it names the rows, or %sid-column none if it is data",
                     number, cv_excerpt_of_field(row->key).text,
                     cv_sample_line_number(sample, row->begin), doubt, prefix, number, prefix);
}

static bool is_digits(cv_field cell) {
    return cell.begin < cell.end && cell.begin + strspn(cell.begin, "0123456789") >= cell.end;
}

static bool holds_distinct(const cv_sample *sample, int64_t column, bool (*is_such)(cv_field)) {
    cv_field cells[CV_SAMPLE_SIZE];
    for (int i = sample->first_row; i < sample->count; i++) {
        cells[i] = cv_cell_at(sample, sample->records[i].begin, column);
        if (!is_such(cells[i]))
            return false;
        for (int earlier = sample->first_row; earlier < i; earlier++)
            if (cv_same_field(cells[earlier], cells[i]))
                return false;
    }
    return sample->count - sample->first_row > 1;
}

/* A later column that is headed as ids, or -1. Numbers must stand last and have no other labels
 * beside them: cell_ID starts again in each fov. */
static int64_t find_headed_ids(const cv_sample *sample) {
    const unsigned labels = CV_MEANS_LABEL | CV_MEANS_OUTER_LABEL;
    const int64_t last = sample->layout->width - 1;
    bool has_labels = false;
    for (int64_t column = sample->key_column; column <= last; column++) {
        const unsigned meaning = sample->meanings[column];
        if (column > sample->key_column && meaning & CV_MEANS_ID && meaning & labels &&
            (holds_distinct(sample, column, cv_is_text) ||
             (column == last && !has_labels && holds_distinct(sample, column, is_digits))))
            return column;
        has_labels |= (meaning & labels) != 0;
    }
    return -1;
}

static cv_status guess_id_column(const cv_sample *sample, const cv_record *header) {
    cv_csv_layout *layout = sample->layout;
    const int first_row = sample->first_row;
    const bool is_short = sample->is_short;
    const cv_record *row = &sample->records[first_row];
    const cv_keys keys = cv_describe_keys(sample, first_row);
    const bool is_unnamed = header && (is_short || header->key_kind == CV_FIELD_EMPTY);
    const unsigned meaning = sample->meanings[sample->key_column];
    /* readr heads a column "...1" that had no heading when it was read. */
    const bool is_called_id = meaning & CV_MEANS_ID || sample->period ||
                              (meaning & CV_MEANS_NOTHING && !is_unnamed && keys.are_distinct);
    const bool is_called_label =
        meaning & (CV_MEANS_LABEL | CV_MEANS_OUTER_LABEL | CV_MEANS_METADATA);
    const bool is_plainly_names = keys.are_text || keys.are_quoted;
    if (keys.are_text && !is_unnamed && !is_called_id && cv_is_decorated_number(row->key))
        return refuse_first_column(sample, row,
                                   "holds numbers with signs or units, which need removing");
    /* One heading over "1,5" may be a decimal comma; over "1 500", a thousands mark. */
    const bool may_be_split =
        layout->width == 2 && strchr(", ", layout->separator) && !keys.count_up;
    if (is_short && !is_plainly_names && (!keys.are_whole || !keys.are_distinct || may_be_split))
        return cv_refuse(sample->source,
                         "its header has one field fewer than its rows, which start with numbers "
                         "('%s'); add %sid-column %" PRId64 " if those name the rows, or %sdecimal "
                         "comma for one column of decimal commas, or else name every column",
                         cv_excerpt_of_line(row->begin).text, layout->flag_prefix,
                         sample->key_column + 1, layout->flag_prefix);
    if (!is_plainly_names && !keys.are_whole)
        layout->id_mark = cv_find_id_mark(sample);
    if (is_plainly_names || is_unnamed || (is_called_id && keys.are_whole) || layout->id_mark)
        layout->id_column = sample->key_column;
    else if (!is_called_label && keys.count_up && keys.rows >= UNLIKELY_COUNT)
        return refuse_first_column(sample, row, "counts up by one");
    else if (!is_called_label && keys.ascend &&
             keys.rows >= (keys.count_up ? NOTABLE_COUNT : UNLIKELY_COUNT))
        cv_note(sample->input,
                "the first column rises like an index, and is read as data (%sid-column %" PRId64
                " makes it names)",
                layout->flag_prefix, sample->key_column + 1);
    if (layout->id_column >= 0 && !is_plainly_names && (is_short || is_called_id))
        cv_note(sample->input, "the numbers in the first column are taken as row names");
    if (layout->id_column >= 0 || !header)
        return CV_OK;
    const int64_t text_column = cv_find_text_column(sample, first_row);
    layout->id_column = text_column >= 0 ? text_column : find_headed_ids(sample);
    if (layout->id_column >= 0)
        cv_note(sample->input, "column %" PRId64 " is taken as row names", layout->id_column + 1);
    return CV_OK;
}

cv_status cv_find_id_column(const cv_sample *sample, const cv_record *header) {
    cv_csv_layout *layout = sample->layout;
    const int64_t stated = sample->source->options->id_column;
    if (stated > 0 && (stated <= layout->first || stated > layout->width))
        return cv_refuse(sample->source,
                         "%sid-column is %" PRId64 ", but the table has columns %" PRId64
                         " to %" PRId64 "; use one of those",
                         layout->flag_prefix, stated, layout->first + 1, layout->width);
    layout->id_column = stated > 0 ? stated - 1 : -1;
    const int64_t kept = cv_count_data_columns(layout);
    if (stated == CV_ID_COLUMN_UNSTATED && kept > 1 && guess_id_column(sample, header))
        return sample->source->error->status;
    if (sample->is_short && layout->id_column != layout->first)
        return cv_refuse(sample->source,
                         "its header has no field for the first column, as R writes row names; "
                         "name that column, or leave out %sid-column",
                         layout->flag_prefix);
    if (kept <= (layout->id_column >= 0))
        return cv_refuse(sample->source, "has no column besides the names; leave out %sid-column",
                         layout->flag_prefix);
    if (layout->id_column >= 0)
        layout->roles[layout->id_column] = CV_ROLE_NAME;
    return CV_OK;
}
