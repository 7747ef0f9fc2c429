/* Puts a table's layout together: the separator, the header, the column of names, the first row. */
#include "io/formats/csv/sample.h"

/* As in "# Source: GEO", which has as many words as some tables have columns. */
static bool is_property(const char *comment, char separator) {
    const size_t length = cv_find_line_end(comment) - comment;
    return memmem(comment, length, ": ", 2) &&
           (separator == ' ' || !memchr(comment, separator, length));
}

/* The last one above the row that states no property, or NULL. */
static const char *find_last_comment(const cv_sample *sample, const char *row) {
    const char separator = sample->layout->separator;
    const char *last = NULL;
    for (const char *at = sample->head->begin; at < row; at = cv_next_line(at))
        if (cv_is_comment(at, sample->head->end, separator) && !is_property(at, separator))
            last = at;
    return last;
}

/* NumPy's savetxt and many tools put the header in the last comment, some with blanks between the
 * names whatever the separator. Returns the header's separator, or 0 if it does not fit. */
static char find_commented_header(const cv_sample *sample, int first_row, cv_record *header) {
    const cv_csv_layout *layout = sample->layout;
    const char *comment = find_last_comment(sample, sample->records[first_row].begin);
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

/* Tables that were joined end to end repeat their header, which tells nothing about the rows. */
static void drop_repeated_headers(cv_sample *sample, const cv_record *header) {
    if (header->key_kind != CV_FIELD_NUMBER || header->kinds[CV_FIELD_TEXT])
        cv_keep_header_line(sample, header->begin);
    int kept = sample->first_row;
    for (int i = kept; i < sample->count; i++)
        if (!cv_repeats_header(sample->layout->header, sample->records[i].begin, sample->head->end))
            sample->records[kept++] = sample->records[i];
    sample->count = kept;
}

/* Numbers that the line of types calls a group are labels. */
static void take_stated_types(const cv_sample *sample, const char *line) {
    cv_cursor cursor = cv_cursor_in(sample, line);
    cv_field field;
    for (int64_t column = 0; column < sample->layout->width && cv_next_field(&cursor, &field);
         column++)
        sample->meanings[column] = column == 0 ? CV_MEANS_ID
                                   : cv_field_is_among(field, (const char *[]){"group", NULL})
                                       ? CV_MEANS_METADATA
                                       : sample->meanings[column];
    cv_note(sample->input, "skipped the line of types under the header");
}

static cv_status find_roles(cv_sample *sample, const cv_record *header) {
    if (cv_find_long_form(sample) || sample->layout->form != CV_WIDE)
        return sample->source->error->status;
    sample->period = cv_find_period(sample);
    if (cv_find_id_column(sample, header))
        return sample->source->error->status;
    cv_find_pasted_columns(sample);
    cv_find_annotations(sample);
    cv_find_long_keys(sample);
    return sample->source->error->status;
}

/* Sets `*rows` to where they start. */
static cv_status find_header_and_names(cv_sample *sample, const char **rows) {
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
    sample->first_row = start + (layout->has_header && !comment_separator);
    if (comment_separator) {
        header = commented;
        separator = comment_separator;
        layout->has_header = true;
        cv_note(sample->input, "the column names are taken from the last comment");
    }
    if (layout->has_header && !comment_separator)
        drop_repeated_headers(sample, &header);
    const cv_record *types = &sample->records[sample->first_row];
    const bool has_types = layout->has_header && sample->first_row < sample->count &&
                           cv_is_line_of_types(cv_cursor_in(sample, types->begin));
    sample->first_row += has_types;
    if (sample->first_row == sample->count)
        return cv_refuse(source, "has a header but no rows; check the step that wrote it");
    if (layout->has_header && (header.width > layout->width || header.width < layout->width - 1))
        return cv_refuse(source,
                         "its header has %" PRId64 " names but the rows have %" PRId64
                         " fields; give each column one",
                         header.width, layout->width);
    sample->is_short =
        layout->has_header && is_one_short(layout, &header, &sample->records[sample->first_row]);
    if (cv_begin_columns(sample, layout->has_header ? header.begin : NULL, separator))
        return source->error->status;
    if (has_types)
        take_stated_types(sample, types->begin);
    if (find_roles(sample, layout->has_header ? &header : NULL) || cv_settle_columns(sample))
        return source->error->status;
    if (start)
        cv_note(sample->input, "skipped %d line%s above the table ('%s')", start,
                start == 1 ? "" : "s", cv_excerpt_of_line(sample->records[0].begin).text);
    if (!layout->has_header && source->options->header == CV_HEADER_UNSTATED)
        cv_note(sample->input, "no header found, so the first line of numbers is a row");
    if (layout->has_header && !(comment_separator && start))
        *rows = has_types ? types->next : header.next;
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

static const char *find_plain_table(cv_sample *sample) {
    cv_csv_layout *layout = sample->layout;
    const char *rows = NULL;
    if (!layout->separator)
        layout->separator = cv_csv_find_separator(sample->head);
    cv_take_sample(sample);
    if (cv_refuse_bad_paste(sample))
        return NULL;
    if (layout->width == 0)
        cv_refuse(sample->source,
                  "is text without rows of numbers (it starts '%s'); give a table, such as "
                  "CSV or TSV, or Matrix Market with its banner",
                  sample->origin < sample->head->end ? cv_excerpt_of_line(sample->origin).text
                                                     : "");
    else if (!check_skipped(sample->source, layout) && !rejoin_decimals(sample))
        find_header_and_names(sample, &rows);
    return rows;
}

cv_status cv_csv_find_layout(const cv_source *source, cv_lines *head, cv_csv_layout *layout,
                             int64_t *lines, cv_input *input, cv_arena *arena) {
    static const char *(*const kinds[])(cv_sample *) = {cv_find_word_vectors, cv_find_lists,
                                                        find_plain_table};
    const cv_read_options *options = source->options;
    cv_lines table = *head;
    const char stated_separator = cv_take_stated_separator(&table);
    cv_sample sample = {source, input, &table, head->begin, layout, .arena = arena};
    const char *rows = NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !rows && !source->error->status; i++) {
        *layout = (cv_csv_layout){.separator = stated_separator,
                                  .decimal_mark = options->decimal_mark,
                                  .mark_is_certain = true,
                                  .skipped = options->skipped_columns,
                                  .hash_rows = options->id_column == 1,
                                  .long_keys = {-1, -1},
                                  .flag_prefix = options->flag_prefix};
        rows = kinds[i](&sample);
    }
    if (!rows)
        return source->error->status;
    *lines = cv_sample_line_number(&sample, rows) - 1;
    head->begin = rows;
    if (!layout->decimal_mark)
        cv_csv_find_decimal_mark(head, layout, input);
    return CV_OK;
}
