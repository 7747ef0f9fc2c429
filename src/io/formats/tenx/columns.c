/* Which columns of a folder's tables hold the names, the symbols and the feature types. Headings
 * tell, where there are any. The other columns then become annotations. */
#include <stdio.h>
#include <strings.h>

#include "base/column_types.h"
#include "base/word_lists.h"
#include "io/formats/tenx/folder.h"
#include "io/text/utf8.h"

enum {
    NONE = -1,
    TYPE_COLUMN = 2, /* of 10x, where a multiome run follows it with a chromosome, start and end */
};

static const char *const id_headings[] = {
    "gene_id", "gene_ids",   "geneid",  "gene.id",    "gene id",         "feature_id",
    "id",      "featurekey", "ensembl", "ensembl_id", "ensembl_gene_id", NULL};
static const char *const symbol_headings[] = {"gene_name",
                                              "gene_names",
                                              "genename",
                                              "gene.name",
                                              "gene name",
                                              "gene_symbol",
                                              "gene_symbols",
                                              "genesymbol",
                                              "symbol",
                                              "hgnc_symbol",
                                              "gene_short_name",
                                              "feature_name",
                                              "featurename",
                                              "external_gene_name",
                                              "name",
                                              NULL};
static const char *const type_headings[] = {"feature_type", "feature_types", NULL};
static const char *const cell_headings[] = {"barcode", "barcodes", "cell_barcode", "bc_wells",
                                            "cell_id", "cell",     "cell_name",    NULL};

static int find_heading(const cv_name_table *table, const char *const *headings) {
    for (int column = 0; column < table->width; column++)
        if (cv_is_among(cv_heading_at(table, column), headings))
            return column;
    return NONE;
}

static void take_column(cv_name_table *table, int column, cv_names *to) {
    cv_names_free(to);
    if (column == NONE)
        return;
    *to = table->columns[column];
    table->columns[column] = (cv_names){0};
}

static void annotate(const cv_names *cells, const char *name, bool infers_type, cv_labels *labels,
                     cv_error *error) {
    if (!cells->count || !*name || error->status)
        return;
    const cv_annotation view = {(char *)name,
                                .values = {CV_CELLS_TEXT, cells->count, .texts = *cells}};
    cv_annotation column;
    if (!cv_gather_annotation(&view, NULL, cells->count, &column, error) && infers_type &&
        !cv_infer_type(&column, NULL, error))
        cv_categorize_if_repeated(&column, error);
    cv_add_annotation(labels, &column, error);
}

static void annotate_by_headings(const cv_source *folder, const cv_name_table *table,
                                 cv_labels *labels) {
    for (int column = 0; folder->options->wants_annotations && column < table->width; column++)
        annotate(&table->columns[column], cv_heading_at(table, column), true, labels,
                 folder->error);
}

/* The first column, unless it repeats as samples do, or is headed as something else. */
static int find_cell_names(const cv_name_table *table) {
    const bool repeats = !cv_is_mostly_distinct(&table->columns[0]);
    const int headed = find_heading(table, cell_headings);
    if (headed != NONE && cv_is_mostly_distinct(&table->columns[headed]) &&
        (repeats ||
         (*cv_heading_at(table, 0) && !cv_holds_mostly(&table->columns[0], cv_is_identifier))))
        return headed;
    return repeats ? (int)cv_max(cv_find_identifiers(table), 0) : 0;
}

void cv_label_cells(const cv_source *folder, cv_name_table *table, cv_input *input) {
    const int names = find_cell_names(table);
    if (names)
        cv_note(input, "the cells are named by column %d of their file", names + 1);
    take_column(table, names, &input->rows.names);
    annotate_by_headings(folder, table, &input->rows);
}

static bool holds_any(const cv_names *column, bool (*is_such)(const char *text)) {
    for (int64_t i = 0; i < column->count; i++)
        if (is_such(cv_name_at(column, i)))
            return true;
    return false;
}

static bool is_missing(const char *text) {
    return cv_is_among(text, (const char *[]){"", "NA", "NaN", "None", "-", ".", NULL});
}

static bool is_biotype(const char *text) {
    return strcasestr(text, "pseudogene") ||
           cv_is_among(text, (const char *[]){"protein_coding", "protein-coding", "protein coding",
                                              "lncRNA", "lincRNA", "ncRNA", "miRNA", "snRNA",
                                              "snoRNA", "rRNA", "tRNA", "antisense", NULL});
}

static bool is_place(const char *text) {
    return strncasecmp(text, "chr", 3) == 0 || !text[strspn(text, "0123456789.+-XYMT")];
}

static bool varies(const cv_names *column) {
    for (int64_t i = 1; i < column->count; i++)
        if (strcmp(cv_name_at(column, i), cv_name_at(column, 0)) != 0)
            return true;
    return false;
}

/* A third column of a few unknown words, such as RNA and ADT, may well be types. Taking it so
 * leaves the choice to the user, and mixes no antibodies with the genes. */
static int find_types(const cv_name_table *table, const char *wanted) {
    for (int column = TYPE_COLUMN; column < table->width; column++)
        if (holds_any(&table->columns[column], cv_is_10x_feature_type))
            return column;
    for (int column = 1; column >= 0 && table->width > 1; column--)
        if (cv_holds_mostly(&table->columns[column], cv_is_10x_feature_type))
            return column;
    const int column = table->headings.count ? find_heading(table, type_headings) : TYPE_COLUMN;
    if (column == NONE || column >= table->width ||
        cv_holds_only(&table->columns[column], is_missing))
        return NONE;
    const cv_names *cells = &table->columns[column];
    if (wanted && strcasecmp(wanted, "Gene Expression") != 0)
        return column;
    return varies(cells) && !holds_any(cells, is_biotype) && !cv_holds_mostly(cells, is_place) &&
                   !cv_holds_mostly(cells, is_missing) &&
                   (cells->count <= TYPE_COLUMN || !cv_is_mostly_distinct(cells))
               ? column
               : NONE;
}

static bool may_be_symbols(const cv_name_table *table, int column) {
    const cv_names *cells = &table->columns[column];
    return column < table->width && cv_is_mostly_distinct(cells) &&
           !cv_holds_mostly(cells, is_place) && !holds_any(cells, is_biotype);
}

typedef struct {
    int ids;
    int symbols;
    int types;
} feature_columns;

/* scanpy's var has the symbols first, without a heading, and then gene_ids. */
static feature_columns by_headings(const cv_name_table *table, int types) {
    const int ids = (int)cv_max(find_heading(table, id_headings), types == 0);
    const int symbols = find_heading(table, symbol_headings);
    if (symbols != NONE && symbols != ids)
        return (feature_columns){ids, symbols, types};
    const int other = ids ? 0 : 1;
    return (feature_columns){ids, other != types && may_be_symbols(table, other) ? other : NONE,
                             types};
}

/* R's row names may stand first and repeat the ids or the symbols, and so may the symbols alone. */
static feature_columns by_position(const cv_name_table *table, int types) {
    const cv_names *columns = table->columns;
    if (types == 0) {
        const int ids = cv_find_identifiers(table) == 2 ? 2 : 1;
        return (feature_columns){ids, may_be_symbols(table, 3 - ids) ? 3 - ids : NONE, types};
    }
    const bool repeats_id = cv_are_mostly_equal(&columns[0], &columns[1]);
    if (types != TYPE_COLUMN && may_be_symbols(table, 2) &&
        (repeats_id ? cv_holds_mostly(&columns[0], cv_is_identifier)
                    : cv_are_mostly_equal(&columns[0], &columns[2]) &&
                          cv_holds_mostly(&columns[1], cv_is_identifier)))
        return (feature_columns){1, 2, types};
    if (cv_holds_mostly(&columns[1], cv_is_ensembl_id) && may_be_symbols(table, 0) &&
        !cv_holds_mostly(&columns[0], cv_is_identifier))
        return (feature_columns){1, 0, types};
    const bool has_symbols = table->width > 1 && types != 1 &&
                             !cv_holds_only(&columns[1], is_missing) &&
                             !cv_holds_mostly(&columns[1], is_biotype);
    return (feature_columns){0, has_symbols ? 1 : NONE, types};
}

/* A chromosome, a start and an end become one name, as in Cell Ranger's .h5. */
static void name_by_places(const cv_name_table *table, cv_labels *features, cv_error *error) {
    const cv_names *columns = table->columns;
    cv_name_list places = {0};
    for (int64_t i = 0; i < columns[0].count && !error->status; i++) {
        char name[512];
        snprintf(name, sizeof name, "%.400s:%.20s-%.20s", cv_name_at(&columns[0], i),
                 cv_name_at(&columns[1], i), cv_name_at(&columns[2], i));
        cv_append_name(&places, name, strlen(name), error);
    }
    cv_names_free(&features->names);
    features->names = places.names;
}

/* Without headings, only what is known to follow the symbols. */
static void annotate_by_position(const cv_name_table *table, int types, cv_labels *features,
                                 cv_error *error) {
    static const char *const places[] = {"chromosome", "start", "end"};
    const cv_names *ends = &table->columns[TYPE_COLUMN + 3];
    if (types == TYPE_COLUMN && ends->count && !ends->text[strspn(ends->text, "-0123456789")])
        for (int i = 0; i < 3; i++)
            annotate(&table->columns[TYPE_COLUMN + 1 + i], places[i], true, features, error);
    else if (holds_any(&table->columns[TYPE_COLUMN], is_biotype))
        annotate(&table->columns[TYPE_COLUMN], "biotype", true, features, error);
}

void cv_label_features(const cv_source *folder, const char *file, cv_name_table *table,
                       cv_names *types, cv_input *input) {
    cv_labels *features = &input->columns;
    if (cv_has_places(table, 0) || (table->width > 2 && strcasestr(file, ".bed"))) {
        name_by_places(table, features, folder->error);
        return;
    }
    const feature_columns found = (table->headings.count ? by_headings : by_position)(
        table, find_types(table, folder->options->feature_type));
    const cv_names *ids = &table->columns[found.ids];
    if (table->width > 1 && ids->count > 1 && !varies(ids))
        cv_refuse(folder, "%s has '%.40s' for every feature; put their ids in its first column",
                  file, cv_name_at(ids, 0));
    take_column(table, found.ids, &features->names);
    take_column(table, found.symbols, &features->symbols);
    take_column(table, found.types, types);
    for (int64_t i = 0; i < types->count; i++)
        cv_make_spaces_plain(types->text + types->offsets[i]);
    const cv_names *third = &table->columns[TYPE_COLUMN];
    if (found.types == NONE && !table->headings.count && third->count)
        cv_note(input, "%.60s: its third column ('%.30s') is not taken for feature types", file,
                cv_name_at(third, 0));
    if (!folder->options->wants_annotations)
        return;
    /* The types go by scanpy's name, so that an .h5ad tells antibodies from genes. */
    annotate(types, "feature_types", false, features, folder->error);
    if (table->headings.count)
        annotate_by_headings(folder, table, features);
    else
        annotate_by_position(table, found.types, features, folder->error);
}
