/* Puts a table's layout together: the separator, the header, the column of names, the first row. */
#include "io/formats/csv/sample.h"

/* Whether a column looks like no measurement: an identifier or, next to the names, a second index
 * or the length that featureCounts adds. */
static bool looks_like_annotation(const cv_csv_layout *layout, int64_t column, cv_field heading) {
    return cv_is_id_word(heading) ||
           (layout->id_column >= 0 &&
            column == cv_next_kept_column(layout, layout->id_column + 1) &&
            cv_field_is_among(heading, (const char *[]){"", "Length", NULL}));
}

static cv_status read_column_names(const cv_sample *sample, const cv_record *header, char separator,
                                   bool is_short) {
    const cv_csv_layout *layout = sample->layout;
    cv_cursor cursor = {.at = header->begin, .end = sample->head->end, .separator = separator};
    cv_name_list list = {0};
    cv_error *error = sample->source->error;
    bool noted = sample->source->options->id_column != CV_ID_COLUMN_UNSTATED;
    for (int64_t column = 0; column < layout->width && !error->status; column++) {
        if (is_short && column == layout->id_column)
            continue;
        cv_field field;
        cv_next_field(&cursor, &field);
        const int named = sample->input->rows.annotation_count;
        if (named < layout->text_count && column == layout->text_columns[named])
            cv_add_text_column(sample, field);
        if (column < layout->first || column == layout->id_column ||
            cv_is_skipped_column(layout, column))
            continue;
        if (field.end - field.begin > CV_MAX_NAME)
            cv_refuse(sample->source,
                      "column %" PRId64 " has a name of %td bytes; shorten it to %d", column + 1,
                      field.end - field.begin, CV_MAX_NAME);
        if (!noted && (noted = looks_like_annotation(layout, column, field)))
            cv_note(sample->input,
                    "column '%s' is read as data (%sskip-columns %" PRId64 " leaves it out)",
                    cv_excerpt_of_field(field).text, layout->flag_prefix, column + 1);
        cv_append_field(&list, field, error);
    }
    sample->input->columns.names = list.names;
    return error->status;
}

/* NumPy's savetxt and many tools put the header in the last comment, some with blanks between the
 * names whatever the separator. Returns the header's separator, or 0 if it does not fit. */
static char find_commented_header(const cv_sample *sample, int first_row, cv_record *header) {
    const cv_csv_layout *layout = sample->layout;
    const char *comment = sample->records[first_row].comment;
    if (!comment || sample->source->options->header == CV_HEADER_NO)
        return 0;
    const char *names = cv_skip_blanks(comment);
    names += strspn(names, "#");
    const bool may_be_short = cv_describe_keys(sample, first_row).are_text;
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

/* Whether the header lacks its first field. If the rows end in separators, so does the header. */
static bool is_one_short(const cv_csv_layout *layout, const cv_record *header,
                         const cv_record *row) {
    return header->width == layout->width - 1 &&
           (header->fields == header->width || header->fields < row->fields);
}

/* Sets `*rows` to where they start. */
static cv_status find_header_and_names(const cv_sample *sample, const char **rows) {
    cv_csv_layout *layout = sample->layout;
    const cv_source *source = sample->source;
    int start = 0;
    if (cv_find_header(sample, &start))
        return source->error->status;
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
    if (first_row == sample->count)
        return cv_refuse(source, "has a header but no rows; check the step that wrote it");
    if (layout->has_header && (header.width > layout->width || header.width < layout->width - 1))
        return cv_refuse(source,
                         "its header has %" PRId64 " names but the rows have %" PRId64
                         " fields; give each column one",
                         header.width, layout->width);
    const bool is_short =
        layout->has_header && is_one_short(layout, &header, &sample->records[first_row]);
    if (cv_find_id_column(sample, layout->has_header ? &header : NULL, is_short, first_row))
        return source->error->status;
    cv_find_text_columns(sample, layout->has_header ? &header : NULL, first_row);
    if (layout->has_header)
        read_column_names(sample, &header, separator, is_short);
    for (int i = 0; !layout->has_header && i < layout->text_count; i++)
        cv_add_text_column(sample, (cv_field){0});
    if (source->error->status)
        return source->error->status;
    if (start)
        cv_note(sample->input, "skipped %d line%s above the table ('%s')", start,
                start == 1 ? "" : "s", cv_excerpt_of_line(sample->records[0].begin).text);
    if (!layout->has_header && source->options->header == CV_HEADER_UNSTATED)
        cv_note(sample->input, "no header found, so the first line of numbers is a row");
    if (layout->has_header)
        *rows = header.next;
    else
        *rows = start ? sample->records[start - 1].next : sample->head->begin;
    return CV_OK;
}

/* A single column of decimal commas has no separator to give it away, only digits like 3,05. */
static cv_status rejoin_decimals(cv_sample *sample) {
    cv_csv_layout *layout = sample->layout;
    const char stated = sample->source->options->decimal_mark;
    const cv_record *padded = NULL;
    if (layout->separator != ',' || layout->width != 2 || stated == '.')
        return CV_OK;
    for (const cv_record *row = sample->records; row < sample->records + sample->count; row++) {
        if (row->width == 2 && (row->numbers < 2 || row->integers == 0 || row->quoted_values))
            return CV_OK;
        padded = row->padded && !padded ? row : padded;
    }
    if (stated) {
        layout->separator = ';';
        cv_take_sample(sample);
    } else if (padded) {
        return cv_refuse(sample->source,
                         "line %" PRId64
                         " ('%s') may be one number or two; add %sdecimal comma or %sdecimal point",
                         cv_sample_line_number(sample, padded->begin),
                         cv_excerpt_of_line(padded->begin).text, layout->flag_prefix,
                         layout->flag_prefix);
    }
    return CV_OK;
}

static cv_status check_skipped(const cv_source *source, const cv_csv_layout *layout) {
    const cv_column_ranges *skipped = &layout->skipped;
    const int64_t last = skipped->count ? skipped->ranges[skipped->count - 1].end : 0;
    const int64_t id_column = source->options->id_column;
    if (last > layout->width)
        return cv_refuse(source,
                         "%sskip-columns reaches %" PRId64 ", but the table ends at column %" PRId64
                         "; count from 1",
                         layout->flag_prefix, last, layout->width);
    if (id_column > 0 && cv_is_skipped_column(layout, id_column - 1))
        return cv_refuse(source,
                         "%sid-column %" PRId64 " is among %sskip-columns; drop it from one",
                         layout->flag_prefix, id_column, layout->flag_prefix);
    return CV_OK;
}

cv_status cv_csv_find_layout(const cv_source *source, cv_lines *head, cv_csv_layout *layout,
                             int64_t *lines, cv_input *input) {
    const cv_read_options *options = source->options;
    cv_lines table = *head;
    *layout = (cv_csv_layout){.separator = cv_take_stated_separator(&table),
                              .skipped = options->skipped_columns,
                              .hash_rows = options->id_column == 1,
                              .flag_prefix = options->flag_prefix};
    if (!layout->separator)
        layout->separator = cv_csv_find_separator(&table);
    cv_sample sample = {
        .source = source, .input = input, .head = &table, .origin = head->begin, .layout = layout};
    cv_take_sample(&sample);
    if (layout->width == 0)
        return cv_refuse(source,
                         "is text without rows of numbers (it starts '%s'); give a table, such as "
                         "CSV or TSV, or Matrix Market with its banner",
                         head->begin < head->end ? cv_excerpt_of_line(head->begin).text : "");
    const char *rows = NULL;
    if (check_skipped(source, layout) || rejoin_decimals(&sample) ||
        find_header_and_names(&sample, &rows))
        return source->error->status;
    *lines = cv_sample_line_number(&sample, rows) - 1;
    head->begin = rows;
    layout->decimal_mark = options->decimal_mark;
    layout->mark_is_certain = true;
    if (!options->decimal_mark)
        cv_csv_find_decimal_mark(head, layout, input);
    return CV_OK;
}
