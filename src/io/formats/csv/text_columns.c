/* The columns of text in a table of numbers, which become annotations of its rows. */
#include <stdio.h>
#include <stdlib.h>

#include "base/column_types.h"
#include "io/formats/csv/sample.h"

enum {
    NAMED_IN_NOTE = 4,
    LONGEST_UNIT = 12,
    TEXTS_PER_NUMBER = 10, /* in a column of labels, such as symbols that became dates' numbers */
};

/* Of a column's cells in the first records. */
typedef struct {
    uint8_t texts;
    uint8_t numbers; /* with those like 5% or $12, which are measurements that need mending */
} tally;

static void count_cells(const cv_sample *sample, const cv_record *record, tally *tallies) {
    const cv_csv_layout *layout = sample->layout;
    cv_cursor cursor = {record->begin, sample->head->end, .separator = layout->separator};
    cv_field field;
    for (int64_t column = 0; column < layout->width && cv_next_field(&cursor, &field); column++) {
        double value = 0;
        const cv_field_kind kind = cv_classify_field(field, &value);
        const bool is_text = kind == CV_FIELD_TEXT && !cv_is_decorated_number(field);
        tallies[column].texts += is_text;
        tallies[column].numbers += kind >= CV_FIELD_NUMBER && !is_text;
    }
}

/* featureCounts puts where each gene lies before its counts, partly as plain numbers. */
static void count_gene_places(const cv_sample *sample, const cv_record *header, tally *tallies) {
    static const char *const headings[] = {"Geneid", "Chr", "Start", "End", "Strand", "Length"};
    const int count = sizeof headings / sizeof *headings;
    const int strand = 4;
    cv_csv_layout *layout = sample->layout;
    cv_cursor cursor = {header->begin, sample->head->end, .separator = layout->separator};
    cv_field field;
    for (int i = 0; i < count; i++)
        if (!cv_next_field(&cursor, &field) ||
            !cv_field_is_among(field, (const char *[]){headings[i], NULL}))
            return;
    if (cv_is_skipped_column(layout, strand))
        return;
    layout->gene_places_end = cv_min(count, layout->width);
    for (int i = 1; i < layout->gene_places_end; i++)
        tallies[i] = (tally){.texts = 1};
}

/* False if that would take one range too many. */
static bool skip_column(cv_column_ranges *skipped, int64_t column) {
    int at = 0;
    while (at < skipped->count && skipped->ranges[at].end < column)
        at++;
    if (at < skipped->count && skipped->ranges[at].end == column) {
        skipped->ranges[at].end++;
        return true;
    }
    if (skipped->count == CV_MAX_COLUMN_RANGES)
        return false;
    memmove(skipped->ranges + at + 1, skipped->ranges + at,
            (skipped->count++ - at) * sizeof *skipped->ranges);
    skipped->ranges[at].begin = column;
    skipped->ranges[at].end = column + 1;
    return true;
}

static bool has_other_text(const cv_sample *sample, int first_row) {
    const bool key_is_data = sample->layout->id_column != sample->key_column;
    for (const cv_record *row = sample->records + first_row; row < sample->records + sample->count;
         row++)
        if (row->kinds[CV_FIELD_TEXT] || (key_is_data && row->key_kind == CV_FIELD_TEXT))
            return true;
    return false;
}

/* A few words among numbers are mistakes, and so may be a word in a table's only row. Such columns
 * stay data, and the row's parser refuses them. */
void cv_find_text_columns(const cv_sample *sample, const cv_record *header, int first_row) {
    cv_csv_layout *layout = sample->layout;
    if (sample->count - first_row < 2 || !has_other_text(sample, first_row))
        return;
    tally *tallies = cv_host_zeroed(layout->width, sizeof *tallies, sample->source->error);
    if (!tallies)
        return;
    for (int i = first_row; i < sample->count; i++)
        count_cells(sample, &sample->records[i], tallies);
    if (header)
        count_gene_places(sample, header, tallies);
    for (int64_t column = layout->first; column < layout->width; column++)
        if (tallies[column].texts > tallies[column].numbers && column != layout->id_column &&
            !cv_is_skipped_column(layout, column) && layout->text_count < CV_MAX_TEXT_COLUMNS &&
            cv_csv_columns(layout) > 1 && skip_column(&layout->skipped, column))
            layout->text_columns[layout->text_count++] = column;
    free(tallies);
    if (layout->text_count)
        sample->input->rows.annotations =
            cv_host_alloc(layout->text_count, sizeof(cv_annotation), sample->source->error);
}

cv_status cv_add_text_column(const cv_sample *sample, cv_field heading) {
    cv_labels *rows = &sample->input->rows;
    cv_error *error = sample->source->error;
    char numbered[32];
    snprintf(numbered, sizeof numbered, "column_%" PRId64,
             sample->layout->text_columns[rows->annotation_count] + 1);
    cv_name_list list = {0};
    if (heading.end > heading.begin)
        cv_append_field(&list, heading, error);
    const char *name = list.names.count ? cv_name_at(&list.names, 0) : numbered;
    for (int i = 0; i < rows->annotation_count && !error->status; i++)
        name = strcmp(rows->annotations[i].name, name) == 0 ? numbered : name;
    if (!error->status)
        rows->annotations[rows->annotation_count++] =
            (cv_annotation){.name = cv_copy_text(name, error)};
    cv_names_free(&list.names);
    return error->status;
}

static void note_columns(cv_input *input) {
    const int count = input->rows.annotation_count;
    char list[NAMED_IN_NOTE * 32] = "";
    for (int i = 0, used = 0; i < cv_min(count, NAMED_IN_NOTE); i++)
        used += snprintf(list + used, sizeof list - used, "%s'%.24s'", i ? ", " : "",
                         input->rows.annotations[i].name);
    cv_note(input, "%s%s %s", list, count > NAMED_IN_NOTE ? " and more" : "",
            count == 1 ? "is read as an annotation, not as data"
                       : "are read as annotations, not as data");
}

/* Whether the text is like 5 mg, 1.5kg or 2±0.3. A whole number with letters right behind it, such
 * as 24h or 10x, is a label in a column whose values repeat. */
static bool has_unit(const char *text, bool repeats) {
    static const char plus_minus[] = "\xc2\xb1";
    static const char digits[] = "0123456789";
    text += *text == '-' || *text == '+';
    const char *whole_end = text + strspn(text, digits);
    const size_t fraction =
        *whole_end == '.' || *whole_end == ',' ? strspn(whole_end + 1, digits) : 0;
    const char *unit = whole_end + (fraction ? 1 + fraction : 0);
    unit += *unit == ' ';
    if (whole_end == text || (unit == whole_end && repeats))
        return false;
    return strncmp(unit, plus_minus, strlen(plus_minus)) == 0 || strncmp(unit, "x10", 3) == 0 ||
           (strlen(unit) <= LONGEST_UNIT && !strpbrk(unit, " 0123456789"));
}

static bool is_measurement(const char *text, bool repeats) {
    const cv_field field = {text, text + strlen(text), 0};
    return strpbrk(text, "0123456789") &&
           (cv_is_decorated_number(field) || has_unit(text, repeats));
}

/* The first records cannot show that a column holds no measurements. It does if it has more than a
 * few, or if they stand among repeats of one word, such as n.d. */
static void refuse_measurements(const cv_source *source, const cv_annotation *column, int64_t rows,
                                int64_t number) {
    int64_t present = 0;
    for (int64_t row = 0; row < rows; row++)
        present += !cv_is_missing(column, row);
    const bool repeats = column->codes && 2 * column->values.count <= present;
    const char *measurement = NULL;
    const char *word = NULL;
    int64_t measurements = 0;
    int64_t words = 0;
    bool has_one_word = true;
    for (int64_t row = 0; row < rows; row++) {
        cv_cell_buffer spare;
        const char *text = cv_annotation_text(column, row, &spare);
        if (text && is_measurement(text, repeats)) {
            measurement = measurements++ ? measurement : text;
        } else if (text) {
            word = words++ ? word : text;
            has_one_word &= strcmp(word, text) == 0;
        }
    }
    if (measurement && (has_one_word || measurements * TEXTS_PER_NUMBER > words))
        cv_refuse(source,
                  "column %" PRId64 " mixes numbers and text, as in '%.60s'%s%.60s%s; make it "
                  "plain numbers, or leave it out with %sskip-columns %" PRId64,
                  number, measurement, word ? " and '" : "", word ? word : "", word ? "'" : "",
                  source->options->flag_prefix, number);
}

cv_status cv_csv_fill_annotations(const cv_source *source, const cv_csv_layout *layout,
                                  const cv_names *cells, cv_input *input) {
    cv_error *error = source->error;
    const int count = input->rows.annotation_count;
    for (int i = 0; i < count && !error->status; i++) {
        cv_name_list list = {0};
        for (int64_t row = 0; row < input->matrix.rows && !error->status; row++) {
            const char *cell = cv_name_at(cells, row * count + i);
            cv_append_name(&list, cell, strlen(cell), error);
        }
        cv_annotation *column = &input->rows.annotations[i];
        column->values = (cv_cell_values){CV_CELLS_TEXT, list.names.count, .texts = list.names};
        if (!error->status && !cv_infer_type(column, NULL, error) &&
            !cv_categorize_if_repeated(column, error) && column->values.kind == CV_CELLS_TEXT &&
            layout->text_columns[i] >= layout->gene_places_end)
            refuse_measurements(source, column, input->matrix.rows, layout->text_columns[i] + 1);
    }
    if (count && !error->status)
        note_columns(input);
    return error->status;
}
