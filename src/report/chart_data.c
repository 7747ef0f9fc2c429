#include "report/chart_data.h"

#include <stdarg.h>
#include <stdlib.h>

#include "methods/stage/summary.h"
#include "report/assets.h"

enum {
    MAX_NAME = 100, /* bytes */
    DUMP_FLAGS = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(5),
};

void cv_add_warning(cv_chart_data *data, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    data->options->warn(text);
    json_array_append_new(json_object_get(data->root, "warnings"), cv_json_text(text));
}

const cv_array *cv_find_summary(const cv_chart_data *data, const cv_past_call *past,
                                cv_output_kind kind, int rank, int64_t rows) {
    const cv_contents *contents = data->contents;
    const cv_call *call = &past->call;
    const cv_output *output = call->stage ? cv_output_of_kind(call->stage, kind) : NULL;
    if (!output || cv_find_writer(&contents->history, call->group) != past)
        return NULL;
    const cv_array *array = cv_find_array(&contents->dataset.results, call->group, output->name);
    return array && array->data && !array->row_offsets && (array->rank == rank || rank < 0) &&
                   (rows < 0 || array->shape[0] == rows)
               ? array
               : NULL;
}

cv_row_sample cv_pick_drawn_rows(cv_contents *contents, int64_t wanted, const bool *also) {
    cv_row_sample sample = {cv_arena_alloc(&contents->arena, contents->rows, sizeof(int32_t)), 0};
    for (int32_t row = 0; sample.rows && row < contents->rows; row++)
        if (cv_is_sampled(row, wanted, contents->rows) || (also && also[row]))
            sample.rows[sample.count++] = row;
    return sample;
}

json_t *cv_json_name(const char *name) {
    char text[MAX_NAME + sizeof "…"];
    const size_t length = cv_whole_characters(name, MAX_NAME);
    snprintf(text, sizeof text, "%.*s%s", (int)length, name, name[length] ? "…" : "");
    return cv_json_text(text);
}

json_t *cv_json_entry_name(const cv_axis *axis, int64_t entry, int index_base) {
    const char *name = cv_axis_symbol(axis, entry);
    return name ? cv_json_name(name)
                : json_sprintf("%" PRId64, cv_axis_origin(axis, entry) + index_base);
}

json_t *cv_json_levels(const cv_annotation *column) {
    json_t *levels = json_array();
    cv_cell_buffer spare;
    for (int64_t i = 0; i < column->values.count; i++)
        json_array_append_new(levels, cv_json_name(cv_cell_text(&column->values, i, &spare)));
    return levels;
}

json_t *cv_json_counts(const int64_t *counts, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; counts && i < count; i++)
        json_array_append_new(list, json_integer(counts[i]));
    return list;
}

json_t *cv_json_column(const cv_array *array, int64_t column) {
    const int64_t width = array && array->rank == 2 ? array->shape[1] : 1;
    if (!array || !array->rank || column < 0 || column >= width)
        return json_null();
    json_t *list = json_array();
    for (int64_t row = 0; row < array->shape[0]; row++)
        json_array_append_new(list, cv_json_number(cv_number_in(array, row * width + column)));
    return list;
}

json_t *cv_json_bytes(const void *bytes, int64_t size) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = bytes ? open_memstream(&text, &length) : NULL;
    if (!stream)
        return NULL;
    cv_html_base64(stream, bytes, size);
    json_t *value = fclose(stream) ? NULL : json_stringn_nocheck(text, length);
    free(text);
    return value;
}

json_t *cv_json_codes(cv_contents *contents, const cv_annotation *column, cv_row_sample sample) {
    const int width = column->values.count > UINT8_MAX ? 2 : 1;
    uint8_t *bytes = cv_arena_alloc(&contents->arena, sample.count, width);
    for (int64_t at = 0; bytes && at < sample.count * width; at++)
        bytes[at] = (column->codes[sample.rows[at / width]] + 1) >> at % width * 8;
    return cv_json_bytes(bytes, sample.count * width);
}

json_t *cv_json_layouts(const cv_chart_data *data, cv_row_sample sample) {
    cv_arena *arena = &data->contents->arena;
    json_t *layouts = json_array();
    uint16_t *places = cv_arena_alloc(arena, 2 * sample.count, sizeof *places);
    for (int i = 0; places && i < data->layout_count; i++) {
        const cv_scatter_plot *plot = data->layouts[i];
        const cv_found_array *array = plot->embedding;
        for (int64_t at = 0; at < sample.count; at++) {
            places[2 * at] = htole16(plot->points[sample.rows[at]].x);
            places[2 * at + 1] = htole16(plot->points[sample.rows[at]].y);
        }
        const char *title = array->output->title ? array->output->title : "Embedding";
        if (strcmp(array->group, array->stage->name) != 0)
            title = cv_arena_format(arena, "%s (%s)", title, array->group);
        json_array_append_new(layouts,
                              json_pack("{s:o, s:o}", "name", cv_json_name(title), "places",
                                        cv_json_bytes(places, 4 * sample.count)));
    }
    return layouts;
}

typedef struct {
    FILE *page; /* NULL to count only */
    int64_t bytes;
} json_sink;

/* Without a '<', no name can end the element that holds the data, or open a comment in it. */
static int put_escaped(const char *text, size_t size, void *context) {
    static const char escape[] = "\\u003c";
    json_sink *sink = context;
    for (const char *end = text + size; text < end;) {
        const char *angle = memchr(text, '<', end - text);
        const size_t length = (angle ? angle : end) - text;
        if (sink->page) {
            fwrite(text, 1, length, sink->page);
            fputs(angle ? escape : "", sink->page);
        }
        sink->bytes += (int64_t)(length + (angle ? strlen(escape) : 0));
        text += length + (angle != NULL);
    }
    return 0;
}

static int64_t put_json(FILE *page, const json_t *value) {
    json_sink sink = {page, 0};
    json_dump_callback(value, put_escaped, &sink, DUMP_FLAGS);
    return sink.bytes;
}

static void cut_lists(cv_chart_data *data, int64_t room) {
    static const char *const lists[][2] = {{"annotations", "annotations that colour the layout"},
                                           {"expression", "genes that colour the layout"},
                                           {"makeUp", "annotations in the clusters' make-up"},
                                           {"checks", "checks of the samples"}};
    enum {
        LISTS = sizeof lists / sizeof *lists
    };
    int64_t bytes[LISTS];
    int dropped[LISTS] = {0};
    for (int i = 0; i < LISTS; i++)
        bytes[i] = put_json(NULL, json_object_get(data->root, lists[i][0]));
    for (int64_t excess = put_json(NULL, data->root) - room; excess > 0;) {
        int longest = 0;
        for (int i = 1; i < LISTS; i++)
            longest = bytes[i] > bytes[longest] ? i : longest;
        json_t *list = json_object_get(data->root, lists[longest][0]);
        const int64_t freed = put_json(NULL, json_array_get(list, json_array_size(list) - 1));
        if (json_array_remove(list, json_array_size(list) - 1))
            break;
        bytes[longest] -= freed;
        excess -= freed;
        dropped[longest]++;
    }
    for (int i = 0; i < LISTS; i++)
        if (dropped[i])
            cv_add_warning(data, "the page leaves out the last %d of the %s, to stay under 10 MB",
                           dropped[i], lists[i][1]);
}

void cv_write_chart_data(FILE *page, cv_chart_data *data, int64_t room) {
    cut_lists(data, room - (int64_t)sizeof CV_PAGE_SCRIPT);
    fputs("<script type=\"application/json\" id=\"data\">", page);
    put_json(page, data->root);
    fprintf(page, "</script>\n<script>\n%s</script>\n", CV_PAGE_SCRIPT);
}
