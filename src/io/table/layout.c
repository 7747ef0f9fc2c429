/* Puts a table's layout together: the separator, the header, the column of names, the first row. */
#include "io/table/sample.h"

enum {
    NOTABLE_COUNT = 3, /* rows that count up in the first column */
    UNLIKELY_COUNT = 8,
};

/* Returns the separator that Excel's first line "sep=;" states, or 0. */
static char take_stated_separator(cv_lines *head) {
    const char *at = head->begin + (*head->begin == '"');
    if (strncmp(at, "sep=", 4) != 0 || !at[4] || !strchr(",;\t| :", at[4]))
        return 0;
    head->begin = cv_next_line(at);
    return at[4];
}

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

/* `header` is NULL if there is none. */
static cv_status guess_id_column(const cv_sample *sample, const cv_record *header, bool is_short,
                                 int first_row) {
    cv_table_layout *layout = sample->layout;
    const cv_record *row = &sample->records[first_row];
    const cv_keys keys = cv_judge_keys(sample, first_row);
    const bool is_unnamed = header && (is_short || header->key_kind == CV_FIELD_EMPTY);
    const bool is_called_id = header && !is_short && cv_is_id_word(header->key);
    const bool is_plainly_names = keys.are_text || keys.are_quoted;
    if (keys.are_text && !is_unnamed && !is_called_id && cv_is_decorated_number(row->key))
        return refuse_first_column(sample, row,
                                   "holds numbers with signs or units, which need removing");
    /* One heading over "1,5" may be a decimal comma; over "1 500", a thousands mark. */
    const bool may_be_split =
        layout->width == 2 && strchr(", ", layout->separator) && !keys.count_up;
    if (is_short && !is_plainly_names && (!keys.are_whole || !keys.are_distinct || may_be_split))
        return cv_refuse(
            sample->source,
            "its header has one field fewer than its rows, which start with numbers "
            "('%s'); add %sid-column %" PRId64 " if those name the rows, or else quote "
            "numbers that hold the separator and name every column",
            cv_excerpt_of_line(row->begin).text, layout->flag_prefix, sample->key_column + 1);
    if (is_plainly_names || is_unnamed || (is_called_id && keys.are_whole))
        layout->id_column = sample->key_column;
    else if (keys.count_up && keys.rows >= UNLIKELY_COUNT)
        return refuse_first_column(sample, row, "counts up by one");
    else if (keys.ascend && keys.rows >= (keys.count_up ? NOTABLE_COUNT : UNLIKELY_COUNT))
        cv_note(sample->input,
                "the first column rises like an index, and is read as data (%sid-column %" PRId64
                " makes it names)",
                layout->flag_prefix, sample->key_column + 1);
    if (layout->id_column >= 0 && !is_plainly_names && (is_short || is_called_id))
        cv_note(sample->input, "the numbers in the first column are taken as row names");
    if (layout->id_column < 0 && header &&
        (layout->id_column = cv_find_text_column(sample, first_row)) >= 0)
        cv_note(sample->input, "column %" PRId64 " is taken as row names", layout->id_column + 1);
    return CV_OK;
}

static cv_status find_id_column(const cv_sample *sample, const cv_record *header, bool is_short,
                                int first_row) {
    cv_table_layout *layout = sample->layout;
    const int64_t stated = sample->source->options->id_column;
    if (stated > 0 && (stated <= layout->first || stated > layout->width))
        return cv_refuse(sample->source,
                         "%sid-column is %" PRId64 ", but the table has columns %" PRId64
                         " to %" PRId64 "; use one of those",
                         layout->flag_prefix, stated, layout->first + 1, layout->width);
    layout->id_column = stated > 0 ? stated - 1 : -1;
    if (stated == CV_ID_COLUMN_UNSTATED && layout->width - layout->first > 1 &&
        guess_id_column(sample, header, is_short, first_row))
        return sample->source->error->status;
    if (is_short && layout->id_column != layout->first)
        return cv_refuse(sample->source,
                         "its header has no field for the first column, as R writes row names; "
                         "name that column, or leave out %sid-column",
                         layout->flag_prefix);
    if (cv_table_columns(layout) < 1)
        return cv_refuse(sample->source, "has no column besides the names; leave out %sid-column",
                         layout->flag_prefix);
    return CV_OK;
}

static cv_status read_column_names(const cv_sample *sample, const cv_record *header, char separator,
                                   bool is_short) {
    const cv_table_layout *layout = sample->layout;
    cv_cursor cursor = {.at = header->begin, .end = sample->head->end, .separator = separator};
    cv_name_list list = {0};
    cv_error *error = sample->source->error;
    bool noted = sample->source->options->id_column != CV_ID_COLUMN_UNSTATED;
    for (int64_t column = 0; column < layout->width && !error->status; column++) {
        if (is_short && column == layout->id_column)
            continue;
        cv_field field;
        cv_next_field(&cursor, &field);
        if (column < layout->first || column == layout->id_column)
            continue;
        if (field.end - field.begin > CV_MAX_NAME)
            cv_refuse(sample->source,
                      "column %" PRId64 " has a name of %td bytes; shorten it to %d", column + 1,
                      field.end - field.begin, CV_MAX_NAME);
        if (!noted && (noted = cv_is_id_word(field)))
            cv_note(sample->input, "column '%s' is read as data", cv_excerpt_of_field(field).text);
        cv_append_field(&list, field, error);
    }
    sample->input->columns.names = list.names;
    return error->status;
}

/* NumPy's savetxt and many tools put the header in the last comment, some with blanks between the
 * names whatever the separator. Returns the header's separator, or 0 if the comment does not fit.
 */
static char find_commented_header(const cv_sample *sample, int first_row, cv_record *header) {
    const cv_table_layout *layout = sample->layout;
    const char *comment = sample->records[first_row].comment;
    if (!comment || sample->source->options->header == CV_HEADER_NO)
        return 0;
    const char *names = cv_skip_blanks(comment);
    names += strspn(names, "#");
    const bool may_be_short = cv_judge_keys(sample, first_row).are_text;
    const char separators[] = {layout->separator, ' '};
    for (int i = 0; i < 2; i++) {
        *header = cv_summarize_record(sample, names, separators[i]);
        if (header->width && !header->numbers && header->next == cv_next_line(comment) &&
            (header->width == layout->width ||
             (may_be_short && header->width == layout->width - 1)))
            return separators[i];
    }
    return 0;
}

/* With separators at the ends of the rows, a short header has as many. */
static bool is_one_short(const cv_table_layout *layout, const cv_record *header,
                         const cv_record *row) {
    return header->width == layout->width - 1 &&
           (header->fields == header->width || header->fields < row->fields);
}

/* Returns where the rows start, or NULL after a failure. */
static const char *arrange(const cv_sample *sample) {
    cv_table_layout *layout = sample->layout;
    const cv_source *source = sample->source;
    int start = 0;
    if (cv_find_header(sample, &start))
        return NULL;
    cv_record header = sample->records[start];
    char separator = layout->separator;
    cv_record commented;
    char comment_separator = 0;
    /* With --header yes too, a comment that fits comes before a line of numbers. */
    if (!layout->has_header || (source->options->header == CV_HEADER_YES && header.numbers))
        comment_separator = find_commented_header(sample, start, &commented);
    const int first_row = start + (layout->has_header && !comment_separator);
    if (comment_separator) {
        header = commented;
        separator = comment_separator;
        layout->has_header = true;
        cv_note(sample->input, "the column names are taken from the last comment");
    }
    if (first_row == sample->count) {
        cv_refuse(source, "has a header but no rows; check the step that wrote it");
        return NULL;
    }
    if (layout->has_header && (header.width > layout->width || header.width < layout->width - 1)) {
        cv_refuse(source,
                  "its header has %" PRId64 " names but the rows have %" PRId64
                  " fields; give each column one",
                  header.width, layout->width);
        return NULL;
    }
    const bool is_short =
        layout->has_header && is_one_short(layout, &header, &sample->records[first_row]);
    if (find_id_column(sample, layout->has_header ? &header : NULL, is_short, first_row) ||
        (layout->has_header && read_column_names(sample, &header, separator, is_short)))
        return NULL;
    if (start)
        cv_note(sample->input, "skipped %d line%s above the table ('%s')", start,
                start == 1 ? "" : "s", cv_excerpt_of_line(sample->records[0].begin).text);
    if (!layout->has_header && source->options->header == CV_HEADER_UNSTATED)
        cv_note(sample->input, "no header found, so the first line of numbers is a row");
    if (layout->has_header)
        return header.next;
    return start ? sample->records[start - 1].next : sample->head->begin;
}

cv_status cv_table_find_layout(const cv_source *source, cv_lines *head, cv_table_layout *layout,
                               int64_t *lines, cv_input *input) {
    const cv_read_options *options = source->options;
    cv_lines table = *head;
    *layout = (cv_table_layout){.separator = take_stated_separator(&table),
                                .hash_rows = options->id_column == 1,
                                .flag_prefix = options->flag_prefix};
    if (!layout->separator)
        layout->separator = cv_table_find_separator(&table);
    cv_sample sample = {
        .source = source, .input = input, .head = &table, .origin = head->begin, .layout = layout};
    cv_take_sample(&sample);
    if (layout->width == 0)
        return cv_refuse(source,
                         "is text without rows of numbers (it starts '%s'); give a table, such as "
                         "CSV or TSV, or Matrix Market with its banner",
                         head->begin < head->end ? cv_excerpt_of_line(head->begin).text : "");
    const char *rows = arrange(&sample);
    if (!rows)
        return source->error->status;
    *lines = cv_sample_line_number(&sample, rows) - 1;
    head->begin = rows;
    layout->decimal_mark = options->decimal_mark;
    layout->mark_is_certain = true;
    if (!options->decimal_mark)
        cv_table_find_decimal_mark(head, layout, input);
    return CV_OK;
}
