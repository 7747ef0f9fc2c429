/* Files with a name on each line, and perhaps more about it after tabs, as 10x writes them. */
#include "io/text/text.h"

typedef struct {
    const cv_source *source;
    int count; /* of the fields that are kept */
    cv_name_list lists[CV_MAX_NAME_FIELDS];
    int64_t line;
} name_reading;

/* Blanks and the quotes of R's write.table are no part of a name. */
static cv_status add_field(name_reading *read, int field, const char *begin, const char *end) {
    while (begin < end && *begin == ' ')
        begin++;
    while (begin < end && end[-1] == ' ')
        end--;
    if (end - begin >= 2 && *begin == '"' && end[-1] == '"')
        begin++, end--;
    if (end - begin > CV_MAX_NAME)
        return cv_refuse(read->source,
                         "line %" PRId64 " has a name of %td bytes; give one name a line, of at "
                         "most %d bytes",
                         read->line, end - begin, CV_MAX_NAME);
    return cv_append_name(&read->lists[field], begin, end - begin, read->source->error);
}

static cv_status add_line(name_reading *read, const char *at, const char *end) {
    if (memchr(at, '\0', end - at))
        return cv_refuse(read->source,
                         "line %" PRId64 " is not UTF-8 text; save the names as that, one a line",
                         read->line);
    if (cv_skip_blanks(at) == end)
        return CV_OK;
    const bool is_first = read->lists[0].names.count == 0;
    int field = 0;
    for (; field < read->count && at <= end; field++) {
        const char *stop = at + strcspn(at, "\t\r\n");
        if (add_field(read, field, at, stop))
            return read->source->error->status;
        at = stop + 1;
    }
    if (is_first)
        read->count = field;
    if (field < cv_min(read->count, CV_REQUIRED_NAME_FIELDS))
        return cv_refuse(read->source,
                         "line %" PRId64 " has fewer fields than the first (%d, not %d); give "
                         "every line the same, with tabs between them",
                         read->line, field, read->count);
    for (; field < read->count; field++)
        add_field(read, field, end, end);
    return read->source->error->status;
}

cv_status cv_read_name_fields(const cv_source *source, int count, cv_names *fields) {
    cv_error *error = source->error;
    name_reading read = {.source = source, .count = count};
    cv_stream stream;
    cv_text *text = NULL;
    cv_lines lines = {0};
    bool more = !cv_stream_open(source, &stream) && !cv_text_open(&stream, &text, &lines);
    for (; more; more = !error->status && cv_text_next(text, &lines, error)) {
        for (const char *at = lines.begin; at < lines.end && !error->status;) {
            const char *end = cv_find_line_end(at);
            read.line++;
            add_line(&read, at, end);
            at = cv_skip_line_end(end);
        }
    }
    cv_text_close(text, &lines);
    cv_stream_close(&stream);
    for (int field = 0; field < count; field++)
        fields[field] = read.lists[field].names;
    if (fields[0].count == 0)
        cv_refuse(source, "holds no names; give one on each line");
    return error->status;
}
