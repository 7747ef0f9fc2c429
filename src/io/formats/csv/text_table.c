#include "io/formats/csv/text_table.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/name_index.h"
#include "io/text/utf8.h"

typedef struct {
    const cv_source *source;
    cv_input *input;
    cv_lines text;
    cv_text_layout layout;
    cv_name_list headings;
    cv_name_list *columns;
    int64_t rows;
    int64_t line_room;
} reading;

static cv_status read_all_lines(const cv_source *source, cv_lines *all) {
    cv_stream stream;
    cv_text *text = NULL;
    cv_lines block = {0};
    bool more = !cv_stream_open(source, &stream) && !cv_refuse_unsupported(&stream) &&
                !cv_text_open(&stream, &text, &block);
    while (more && !cv_lines_append(all, block.begin, block.end, source->error))
        more = cv_text_next(text, &block, source->error) && !source->error->status;
    cv_text_close(text, &block);
    cv_stream_close(&stream);
    return source->error->status;
}

static bool is_utf8(const char *begin, const char *end) {
    json_t *text = memchr(begin, '\0', end - begin) ? NULL : json_stringn(begin, end - begin);
    json_decref(text);
    return text != NULL;
}

static cv_status check_encoding(const reading *read) {
    if (!read->text.begin || is_utf8(read->text.begin, read->text.end))
        return CV_OK;
    int64_t number = 1;
    for (const char *line = read->text.begin; line < read->text.end; number++) {
        if (!is_utf8(line, cv_find_line_end(line)))
            return cv_refuse(read->source,
                             "line %" PRId64 " ('%s') is not UTF-8 text; save the table as that "
                             "(in Excel, \"CSV UTF-8\")",
                             number, cv_excerpt_of_line(line).text);
        line = cv_next_line(line);
    }
    return cv_fail_allocating(read->source->error);
}

/* Drops the blanks and no-break spaces that come along when cells are pasted. */
static cv_field trimmed(cv_field field) {
    for (ptrdiff_t before = -1; before != field.end - field.begin;) {
        before = field.end - field.begin;
        if (before >= 1 && cv_is_blank(field.begin[0]))
            field.begin++;
        else if (before >= 1 && cv_is_blank(field.end[-1]))
            field.end--;
        else if (before >= 2 && memcmp(field.begin, "\xc2\xa0", 2) == 0)
            field.begin += 2;
        else if (before >= 2 && memcmp(field.end - 2, "\xc2\xa0", 2) == 0)
            field.end -= 2;
    }
    return field;
}

static cv_cursor cursor_at(const reading *read, const char *line) {
    return (cv_cursor){.at = line, .end = read->text.end, .separator = read->layout.separator};
}

static cv_status read_headings(reading *read) {
    cv_error *error = read->source->error;
    cv_cursor cursor = cursor_at(read, read->layout.header);
    if (read->layout.is_short)
        cv_append_name(&read->headings, "", 0, error);
    while (read->headings.names.count < read->layout.width && !error->status) {
        cv_field field;
        cv_next_field(&cursor, &field);
        cv_append_field(&read->headings, trimmed(field), error);
    }
    return error->status;
}

/* A short row's last cells are empty. Returns how many cells are filled. */
static int64_t read_cells(reading *read, cv_cursor *cursor, int64_t line) {
    const char *start = cursor->at;
    int64_t filled = 0;
    cv_field field;
    for (int64_t column = 0; cv_next_field(cursor, &field) || column < read->layout.width;
         column++) {
        if (!field.escape && field.end > field.begin && *field.begin == '"' &&
            !memchr(field.begin + 1, '"', field.end - field.begin - 1))
            cv_refuse(read->source, "line %" PRId64 " opens a quote that never closes; close it",
                      line);
        field = trimmed(field);
        filled += field.end > field.begin;
        if (column < read->layout.width)
            cv_append_field(&read->columns[column], field, read->source->error);
        else if (field.end > field.begin)
            cv_refuse(read->source,
                      "line %" PRId64 " ('%s') has more than the table's %" PRId64
                      " column%s; quote any cell that holds the separator, and give each column a "
                      "heading",
                      line, cv_excerpt_of_line(start).text, read->layout.width,
                      read->layout.width == 1 ? "" : "s");
    }
    return filled;
}

static cv_status read_rows(reading *read) {
    cv_error *error = read->source->error;
    int32_t **lines = &read->input->rows.origins;
    const cv_field header = {read->layout.header, cv_find_line_end(read->layout.header), 0};
    int64_t line = 1;
    int64_t comments = 0;
    const char *comment = NULL;
    for (const char *at = read->text.begin; at < read->layout.rows; at = cv_next_line(at))
        line++;
    for (const char *at = read->layout.rows; at < read->text.end && !error->status; line++) {
        if (*at == '#' || cv_repeats_header(header, at, read->text.end) ||
            cv_is_line_of_types(cursor_at(read, at))) {
            comment = *at == '#' && comments++ == 0 ? at : comment;
            at = cv_next_line(at);
            continue;
        }
        cv_cursor cursor = cursor_at(read, at);
        if (read_cells(read, &cursor, line) &&
            !cv_grow(lines, &read->line_room, read->rows + 1, sizeof **lines, error))
            (*lines)[read->rows++] = (int32_t)(line - 1);
        for (int64_t column = 0; column < read->layout.width; column++)
            read->columns[column].names.count = read->rows;
        line += cursor.breaks;
        at = cursor.at;
    }
    if (comments)
        cv_note(read->input,
                "left out %" PRId64
                " line%s with # in front, such as '%s' (a cell in quotes may start with #)",
                comments, comments == 1 ? "" : "s", cv_excerpt_of_line(comment).text);
    if (read->rows == 0)
        cv_refuse(read->source, "has no rows under its header ('%s'); check the step that wrote it",
                  cv_excerpt_of_line(read->layout.header).text);
    return error->status;
}

static bool is_empty(const cv_names *cells) {
    for (int64_t row = 0; row < cells->count; row++)
        if (*cv_name_at(cells, row))
            return false;
    return true;
}

/* "T cell" with a no-break space would be a second group that looks like the first. Without such a
 * twin the cell stays as it is, since it may have to match a path or a row's name. */
static void join_lookalikes(cv_names *cells, cv_error *error) {
    int64_t row = 0;
    while (row < cells->count && !strstr(cv_name_at(cells, row), "\xc2\xa0"))
        row++;
    if (row == cells->count)
        return;
    cv_arena arena = {.error = error};
    const char **texts = (const char **)cv_arena_alloc(&arena, cells->count, sizeof *texts);
    cv_name_index index = cv_new_name_index(texts, cells->count, &arena);
    for (int64_t i = 0; i < cells->count && !error->status; i++) {
        texts[i] = cv_name_at(cells, i);
        if (!strstr(texts[i], "\xc2\xa0"))
            cv_index_name(&index, i);
    }
    for (; row < cells->count && !error->status; row++) {
        char *plain = strstr(texts[row], "\xc2\xa0") ? cv_copy_text(texts[row], error) : NULL;
        if (plain)
            cv_make_spaces_plain(plain);
        if (plain && cv_find_name(&index, plain) >= 0)
            cv_make_spaces_plain(cells->text + cells->offsets[row]);
        free(plain);
    }
    cv_arena_free(&arena);
}

static void take_columns(reading *read) {
    cv_error *error = read->source->error;
    cv_labels *table = &read->input->rows;
    table->annotations = cv_host_alloc(read->layout.width, sizeof *table->annotations, error);
    for (int64_t column = 0; column < read->layout.width && !error->status; column++) {
        cv_names *cells = &read->columns[column].names;
        const char *name = cv_name_at(&read->headings.names, column);
        if (!*name && is_empty(cells))
            continue;
        if (!*name && table->annotation_count > 0)
            cv_refuse(read->source,
                      "column %" PRId64
                      " has no heading in '%s'; give each column one, all in one line",
                      column + 1, cv_excerpt_of_line(read->layout.header).text);
        for (int i = 0; i < table->annotation_count; i++)
            if (strcmp(table->annotations[i].name, name) == 0)
                cv_refuse(read->source,
                          "has two columns called '%.200s'; give each its own heading, in a first "
                          "line if there is none",
                          name);
        join_lookalikes(cells, error);
        table->annotations[table->annotation_count++] = (cv_annotation){
            cv_copy_text(name, error), .values = {CV_CELLS_TEXT, read->rows, .texts = *cells}};
        *cells = (cv_names){0};
    }
}

void cv_read_text_table(const cv_source *source, void *input) {
    reading read = {.source = source, .input = input};
    const cv_text_layout *layout = &read.layout;
    if (!read_all_lines(source, &read.text) && !check_encoding(&read) &&
        !cv_find_text_layout(read.text, &read.layout))
        cv_refuse(source, "holds no table; give a CSV or TSV whose first line names the columns");
    if (!source->error->status)
        read.columns = cv_host_zeroed(layout->width, sizeof *read.columns, source->error);
    if (read.columns && !read_headings(&read) && !read_rows(&read))
        take_columns(&read);
    if (layout->title)
        cv_note(input, "skipped what stands above the header ('%s')",
                cv_excerpt_of_line(layout->title).text);
    read.input->format = cv_is_blank(layout->separator) ? "tsv" : "csv";
    for (int64_t column = 0; read.columns && column < layout->width; column++)
        cv_names_free(&read.columns[column].names);
    free(read.columns);
    cv_names_free(&read.headings.names);
    free(read.text.buffer);
}
