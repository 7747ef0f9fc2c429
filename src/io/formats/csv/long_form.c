/* Recognises long tables by their headings: those with a line for each entry of the matrix. */
#include "io/formats/csv/sample.h"

enum {
    MOST_MOLECULE_COLUMNS = 8,
    MOST_LONG_COLUMNS = 12, /* of numbers; with more, a table is wide whatever its names do */
};

/* The first column with that meaning, or -1. */
static int64_t find_meant(const cv_sample *sample, unsigned meaning) {
    for (int64_t column = 0; column < sample->layout->width; column++)
        if (sample->meanings[column] & meaning)
            return column;
    return -1;
}

static bool holds_text(const cv_sample *sample, int64_t column) {
    return cv_is_text(cv_cell_at(sample, sample->records[sample->first_row].begin, column));
}

/* Whether the column is neither skipped nor the row numbers of R or pandas. */
static bool is_headed(const cv_sample *sample, int64_t column) {
    return sample->layout->roles[column] == CV_ROLE_DATA &&
           !(column == sample->layout->first && sample->meanings[column] & CV_MEANS_NOTHING);
}

/* Whether a quarter or more of the column's first cells are the same as an earlier one. */
static bool repeats(const cv_sample *sample, int64_t column) {
    const int rows = sample->count - sample->first_row;
    cv_field cells[CV_SAMPLE_SIZE];
    int repeated = 0;
    for (int i = 0; i < rows; i++) {
        cells[i] = cv_cell_at(sample, sample->records[sample->first_row + i].begin, column);
        int earlier = 0;
        while (!cv_same_field(cells[earlier], cells[i]))
            earlier++;
        repeated += earlier < i;
    }
    return 4 * repeated >= rows;
}

/* Numbers under "genes" or "protein" are measurements in a table with a line for each cell. They
 * are ids only under a heading such as "gene_id", or where the cells recur. */
static bool names_features(const cv_sample *sample, int64_t feature, int64_t key) {
    return holds_text(sample, feature) || repeats(sample, key) ||
           sample->meanings[feature] & (CV_MEANS_LABEL | CV_MEANS_OUTER_LABEL);
}

static void take_form(const cv_sample *sample, cv_table_form form, int64_t feature, int64_t key,
                      int64_t value) {
    cv_csv_layout *layout = sample->layout;
    memset(layout->roles, CV_ROLE_LEFT_OUT, layout->width);
    layout->form = form;
    layout->id_column = feature;
    layout->roles[feature] = CV_ROLE_NAME;
    layout->roles[key] = CV_ROLE_LABEL;
    layout->roles[value] = CV_ROLE_DATA;
}

/* Stereo-seq's GEM counts molecules by gene and spot, and may say which cell a spot is in. */
static bool find_molecules(const cv_sample *sample) {
    const int64_t gene = find_meant(sample, CV_MEANS_GENE);
    const int64_t x = find_meant(sample, CV_MEANS_X);
    const int64_t count = x + 2 < sample->layout->width && sample->meanings[x + 2] & CV_MEANS_VALUE
                              ? x + 2
                              : find_meant(sample, CV_MEANS_MOLECULES);
    if (gene < 0 || x < 0 || count < 0 || find_meant(sample, CV_MEANS_Y) != x + 1 ||
        sample->layout->width > MOST_MOLECULE_COLUMNS)
        return false;
    /* Under another heading than Stereo-seq's, x and y may place each gene in a plot. */
    if (!(sample->meanings[count] & CV_MEANS_MOLECULES) && !repeats(sample, gene) &&
        !(repeats(sample, x) && repeats(sample, x + 1)))
        return false;
    const int64_t cell = find_meant(sample, CV_MEANS_CELL);
    const int64_t symbol = find_meant(sample, CV_MEANS_SYMBOL);
    take_form(sample, CV_MOLECULES, gene, cell >= 0 ? cell : x, count);
    if (cell < 0)
        sample->layout->roles[x + 1] = CV_ROLE_LABEL;
    if (symbol > gene && !(sample->meanings[gene] & CV_MEANS_SYMBOL))
        sample->layout->roles[symbol] = CV_ROLE_LABEL;
    return true;
}

static bool repeats_a_pair(const cv_sample *sample, int64_t feature, int64_t key) {
    cv_field pairs[CV_SAMPLE_SIZE][2];
    for (int i = sample->first_row; i < sample->count; i++) {
        pairs[i][0] = cv_cell_at(sample, sample->records[i].begin, feature);
        pairs[i][1] = cv_cell_at(sample, sample->records[i].begin, key);
        for (int earlier = sample->first_row; earlier < i; earlier++)
            if (cv_same_field(pairs[earlier][0], pairs[i][0]) &&
                cv_same_field(pairs[earlier][1], pairs[i][1]))
                return true;
    }
    return false;
}

/* Columns of text may stand beside the three, unless they could be a second key or another value.
 * The observations must recur, or this is a table with a line for each. */
static void find_three_among_texts(const cv_sample *sample) {
    const cv_csv_layout *layout = sample->layout;
    const int64_t feature = find_meant(sample, CV_MEANS_FEATURE);
    const int64_t key = find_meant(sample, CV_MEANS_CELL | CV_MEANS_SAMPLE);
    const int64_t value = find_meant(sample, CV_MEANS_VALUE);
    if (feature < 0 || key < 0 || value < 0 || holds_text(sample, value) || !repeats(sample, key) ||
        !holds_text(sample, feature) || repeats_a_pair(sample, feature, key))
        return;
    int64_t extra = 0;
    for (int64_t column = layout->width - 1; column >= layout->first; column--) {
        if (column == feature || column == key || column == value || !is_headed(sample, column))
            continue;
        if (!holds_text(sample, column) ||
            sample->meanings[column] & (CV_MEANS_FEATURE | CV_MEANS_CELL | CV_MEANS_SAMPLE))
            return;
        extra = column;
    }
    take_form(sample, CV_LONG, feature, key, value);
    cv_note(sample->input, "left out the long table's other columns, such as '%s'",
            cv_excerpt_of_field(sample->headings[extra]).text);
}

cv_status cv_find_long_form(const cv_sample *sample) {
    const cv_csv_layout *layout = sample->layout;
    if (!sample->headings || sample->source->options->id_column != CV_ID_COLUMN_UNSTATED ||
        find_molecules(sample))
        return CV_OK;
    int64_t three[3] = {0};
    int count = 0;
    for (int64_t column = layout->first; column < layout->width; column++) {
        if (!is_headed(sample, column))
            continue;
        if (count == 3) {
            find_three_among_texts(sample);
            return CV_OK;
        }
        three[count++] = column;
    }
    if (count < 3)
        return CV_OK;
    const bool is_value = sample->meanings[three[2]] & CV_MEANS_VALUE;
    if (is_value && sample->meanings[three[0]] & CV_MEANS_ROW &&
        sample->meanings[three[1]] & CV_MEANS_COLUMN)
        return cv_refuse(sample->source,
                         "is a long table of rows, columns and values, which does not give the "
                         "matrix's shape; save it as Matrix Market, or add %sid-column none to "
                         "read three columns",
                         layout->flag_prefix);
    const int64_t feature = find_meant(sample, CV_MEANS_FEATURE);
    const int64_t key = find_meant(sample, CV_MEANS_CELL | CV_MEANS_SAMPLE);
    if (feature < 0 || key < 0 || !names_features(sample, feature, key))
        return CV_OK;
    const int64_t value = three[0] + three[1] + three[2] - feature - key;
    if (!holds_text(sample, value) && (sample->meanings[value] & CV_MEANS_VALUE ||
                                       (holds_text(sample, feature) && holds_text(sample, key))))
        take_form(sample, CV_LONG, feature, key, value);
    return CV_OK;
}

static int64_t find_key(const cv_sample *sample, unsigned meaning) {
    const int64_t column = find_meant(sample, meaning);
    const cv_column_role role = column < 0 ? CV_ROLE_DATA : sample->layout->roles[column];
    return role == CV_ROLE_NAME || role == CV_ROLE_TEXT || role == CV_ROLE_LABEL ? column : -1;
}

static bool starts_with_whole_number(const cv_sample *sample) {
    const cv_field cell = cv_cell_at(sample, sample->records[sample->first_row].begin, 1);
    return cell.begin + strspn(cell.begin, "0123456789") >= cell.end;
}

void cv_find_long_keys(const cv_sample *sample) {
    cv_csv_layout *layout = sample->layout;
    if (layout->columns > MOST_LONG_COLUMNS ||
        sample->source->options->id_column != CV_ID_COLUMN_UNSTATED)
        return;
    const int64_t feature = find_key(sample, CV_MEANS_FEATURE);
    int64_t key = find_key(sample, CV_MEANS_CELL);
    key = key < 0 ? find_key(sample, CV_MEANS_SAMPLE) : key;
    /* In a list of transcripts, their places stand in for the cells. */
    if (key < 0 && find_meant(sample, CV_MEANS_X) >= 0 && find_meant(sample, CV_MEANS_Y) >= 0 &&
        find_meant(sample, CV_MEANS_GENE) == feature)
        key = feature;
    if (feature >= 0 && key >= 0) {
        layout->long_keys[0] = feature;
        layout->long_keys[1] = key;
    } else if (layout->columns == 2 && layout->id_column == 0 && layout->width == 3 &&
               (!sample->headings || sample->meanings[2] & CV_MEANS_VALUE) &&
               !(sample->meanings[2] & CV_MEANS_X) && starts_with_whole_number(sample)) {
        layout->long_keys[0] = layout->long_keys[1] = 0; /* the other key is that number */
    } else if (layout->columns == 1) {
        /* Whatever their headings, the last two columns of names beside a single one of values. */
        for (int64_t column = 0; column < layout->width; column++) {
            if (layout->roles[column] == CV_ROLE_NAME || layout->roles[column] == CV_ROLE_TEXT) {
                layout->long_keys[0] = layout->long_keys[1];
                layout->long_keys[1] = column;
            }
        }
    }
}
