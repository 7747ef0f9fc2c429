/* The separator and the header of a table of text. No numbers give them away, so they follow from
 * how many fields the first records have. */
#include "io/formats/csv/text_table.h"

enum {
    JUDGED_RECORDS = 100
};

/* In order of preference, for a tie. */
static const char separators[] = {'\t', ';', ',', '|', ' '};

typedef struct {
    const char *begin;
    const char *next;
    int64_t fields;
    int64_t width;  /* up to the last field that is not empty */
    int64_t filled; /* fields that are not empty */
    bool is_quoted; /* its first field */
    bool is_torn;   /* the separator cuts through quotes, or leaves several in one field */
} record;

typedef struct {
    char separator;
    int count;
    record records[JUDGED_RECORDS];
    int64_t fields; /* the commonest number; of two, the larger */
    int alike;      /* records with that many */
    int64_t widest; /* the greatest width among those */
} split;

static record split_record(const char *line, const char *end, char separator) {
    record found = {.begin = line};
    cv_cursor cursor = {.at = line, .end = end, .separator = separator};
    for (cv_field field; cv_next_field(&cursor, &field);) {
        found.is_quoted |= found.fields++ == 0 && field.escape;
        if (field.end > field.begin) {
            found.is_torn |= !field.escape && *field.begin == '"';
            found.filled++;
            found.width = found.fields;
        }
    }
    found.next = cursor.at;
    return found;
}

/* A header may start with '#' too, as in "#barcode", but has no blank after it. */
static bool is_comment(const char *line) {
    return line[0] == '#' && (cv_is_blank(line[1]) || cv_is_line_end(line[1]) || line[1] == '#');
}

static void split_text(const cv_lines *text, char separator, split *made) {
    *made = (split){.separator = separator};
    for (const char *at = text->begin; at < text->end && made->count < JUDGED_RECORDS;) {
        const record next = split_record(at, text->end, separator);
        if (next.filled && !is_comment(at))
            made->records[made->count++] = next;
        at = is_comment(at) ? cv_next_line(at) : next.next;
    }
    for (int i = 0; i < made->count; i++) {
        const int64_t fields = made->records[i].fields;
        int alike = 0;
        int64_t widest = 0;
        for (const record *other = made->records; other < made->records + made->count; other++) {
            alike += other->fields == fields;
            widest = other->fields == fields ? cv_max(widest, other->width) : widest;
        }
        if (alike > made->alike || (alike == made->alike && fields > made->fields)) {
            made->fields = fields;
            made->alike = alike;
            made->widest = widest;
        }
    }
}

/* How many records speak for the separator. Blanks also occur inside cells, so they count only if
 * they split every record alike, and a lone heading above those is in R's quotes. */
static int support_for(const split *tried) {
    if (tried->fields < 2)
        return 0;
    int alike = tried->alike;
    for (int i = 0; i < tried->count; i++)
        alike -= tried->records[i].is_torn && alike > 1;
    if (tried->separator != ' ')
        return alike;
    const record *top = tried->records;
    const bool fits = top->fields == tried->fields ||
                      (top->fields == tried->fields - 1 && (top->fields > 1 || top->is_quoted));
    return fits && alike >= tried->count - (top->fields != tried->fields) ? alike : 0;
}

static char find_separator(const cv_lines *text) {
    char best = ',';
    int most = 0;
    for (size_t i = 0; i < sizeof separators; i++) {
        split tried;
        split_text(text, separators[i], &tried);
        /* A tab is hardly ever part of a cell, whereas every cell of a column may hold a comma. */
        const int support = support_for(&tried) * (tried.separator == '\t' ? 2 : 1);
        if (support > most) {
            most = support;
            best = tried.separator;
        }
    }
    return best;
}

/* A title fills one cell, the first. Above two columns, that is also how R writes a header. */
static bool is_title(const split *table, int position) {
    const record *line = &table->records[position];
    if (position + 1 == table->count || table->widest < 2)
        return false;
    const bool is_set_apart = line[1].begin != line->next;
    if (line->width > 1) /* a title may hold the separator */
        return line->width < table->widest - 1 && line[1].width > line->width &&
               (is_set_apart || line->fields < table->fields);
    if (line->fields > 1 || table->widest > 2)
        return true;
    const bool has_blank = memchr(line->begin, ' ', line->next - line->begin);
    return is_set_apart || line[1].width == 1 || (has_blank && !line->is_quoted);
}

bool cv_find_text_layout(cv_lines text, cv_text_layout *layout) {
    *layout = (cv_text_layout){.separator = cv_take_stated_separator(&text)};
    if (!layout->separator)
        layout->separator = find_separator(&text);
    split table;
    split_text(&text, layout->separator, &table);
    if (table.count == 0)
        return false;
    int start = 0;
    while (is_title(&table, start))
        start++;
    const record *header = &table.records[start];
    layout->title = start ? table.records[0].begin : NULL;
    layout->header = header->begin + (*header->begin == '#');
    layout->rows = header->next;
    layout->is_short = header->fields == table.fields - 1 && table.widest == table.fields &&
                       table.alike >= table.count - start - 1;
    layout->width = header->fields + layout->is_short;
    return true;
}
