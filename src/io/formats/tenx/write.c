/* Writes the counts as a folder of Cell Ranger 3, with the rows' annotations beside them. */
#include "base/alignment.h"
#include "base/counted.h"
#include "io/formats/format.h"

/* The items are the stored values, before zeros and other genes are left out. */
typedef struct {
    const int32_t *genes; /* each column's gene, or -1; NULL if they are equal */
    const cv_block *block;
    cv_item_list items;
    int64_t nonzeros;
    int64_t fractions;
    int64_t negatives;
} entry_list;

/* -1 for an entry that is left out. */
static int64_t gene_at(const entry_list *list, int64_t start, int64_t position) {
    const cv_matrix *counts = &list->block->matrix;
    return cv_value_at(counts, position) == 0
               ? -1
               : cv_index_at(list->genes, cv_column_at(counts, start, position));
}

static void count_entries(void *visitor, const cv_block *block, cv_error *error) {
    (void)error;
    entry_list *list = visitor;
    const cv_matrix *counts = &block->matrix;
    int64_t nonzeros = 0;
    int64_t fractions = 0;
    int64_t negatives = 0;
    list->block = block;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : nonzeros, fractions, negatives)
    for (int64_t cell = 0; cell < counts->rows; cell++) {
        const int64_t start = cv_row_start(counts, cell);
        for (int64_t position = start; position < cv_row_start(counts, cell + 1); position++) {
            if (gene_at(list, start, position) < 0)
                continue;
            const double value = cv_value_at(counts, position);
            nonzeros++;
            fractions += fabs(value) > 0x1p53 || value != (double)(int64_t)value;
            negatives += value < 0;
        }
    }
    list->nonzeros += nonzeros;
    list->fractions += fractions;
    list->negatives += negatives;
}

static void format_entries(const void *subject, int64_t first, int64_t end,
                           cv_text_buffer *buffer) {
    const entry_list *list = subject;
    const cv_matrix *counts = &list->block->matrix;
    int64_t cell = counts->row_offsets ? cv_row_holding(counts, first) : first / counts->columns;
    for (int64_t position = first; position < end; cell++) {
        const int64_t start = cv_row_start(counts, cell);
        for (; position < cv_min(end, cv_row_start(counts, cell + 1)); position++) {
            const int64_t gene = gene_at(list, start, position);
            if (gene < 0)
                continue;
            cv_put_integer(buffer, gene + 1);
            cv_put_byte(buffer, ' ');
            cv_put_integer(buffer, list->block->first_row + cell + 1);
            cv_put_byte(buffer, ' ');
            cv_put_element(buffer, counts->type, counts->values, position);
            cv_put_byte(buffer, '\n');
        }
    }
}

static void write_entries(void *visitor, const cv_block *block, cv_error *error) {
    entry_list *list = visitor;
    list->block = block;
    cv_add_items(&list->items, block->matrix.stored, format_entries, list, error);
}

typedef struct {
    const cv_dataset *dataset;
    cv_file_opener *open_file;
    void *folder;
    cv_arena arena;
} folder_writer;

/* Nothing is written through it after a failure. */
static cv_text_writer open_member(const folder_writer *out, const char *name) {
    cv_text_writer writer = {.gzip = strstr(name, ".gz"), .error = out->arena.error};
    if (!writer.error->status)
        out->open_file(out->folder, name, &writer.destination, writer.error);
    return writer;
}

static void warn(const folder_writer *out, const char *text) {
    if (out->dataset->warn && !out->arena.error->status)
        out->dataset->warn(out->dataset->listener, text);
}

static void write_matrix(folder_writer *out) {
    cv_error *error = out->arena.error;
    const cv_labelled_matrix *counts = cv_counts_of(out->dataset);
    const cv_axis *genes = &out->dataset->genes;
    const cv_matrix_part cells =
        cv_part_along(counts, &out->dataset->current.axes[0], &counts->axes[1], &out->arena);
    if (!cells.rows || !cv_align(&counts->axes[1], genes, &out->arena).complete)
        cv_fail(error, CV_BAD_INPUT,
                "--format 10x writes counts, and this chain ends without any for its rows and "
                "genes; write the folder before the stage that replaces them");
    entry_list list = {.genes = cv_align(genes, &counts->axes[1], &out->arena).places};
    if (cv_visit_blocks(&cells, count_entries, &list, error))
        return;
    if (list.fractions || list.negatives)
        warn(out, cv_arena_format(&out->arena,
                                  "--format 10x: %" PRId64 " of the %" PRId64 " nonzeros are %s, "
                                  "and readers will take them for counts; if the input was "
                                  "normalised already, name its counts with --dataset",
                                  list.fractions ? list.fractions : list.negatives, list.nonzeros,
                                  list.fractions ? "not whole numbers" : "negative"));
    list.items.writer = open_member(out, "matrix.mtx.gz");
    cv_write_string(&list.items.writer,
                    cv_arena_format(&out->arena,
                                    "%%%%MatrixMarket matrix coordinate %s general\n"
                                    "%" PRId64 " %" PRId64 " %" PRId64 "\n",
                                    list.fractions ? "real" : "integer", genes->count, cells.rows,
                                    list.nonzeros));
    cv_visit_blocks(&cells, write_entries, &list, error);
    cv_end_items(&list.items);
}

enum {
    FEATURE_FIELDS = 3 /* id, symbol and type */
};

/* These files have no quotes or escapes that all their readers know. */
typedef struct {
    cv_name_list fields[FEATURE_FIELDS];
    int count;
    const char *unwritable; /* the bytes that become underscores */
    int64_t changed;
} name_file;

static void add_field(name_file *file, int field, const char *name, cv_error *error) {
    const cv_names *names = &file->fields[field].names;
    if (cv_append_name(&file->fields[field], *name ? name : "_", *name ? strlen(name) : 1, error))
        return;
    char *copy = names->text + names->offsets[names->count - 1];
    file->changed += !*name || strpbrk(copy, file->unwritable);
    while ((copy = strpbrk(copy, file->unwritable)))
        *copy = '_';
}

static void format_lines(const void *subject, int64_t first, int64_t end, cv_text_buffer *buffer) {
    const name_file *file = subject;
    for (int64_t line = first; line < end; line++)
        for (int field = 0; field < file->count; field++) {
            cv_put_text(buffer, cv_name_at(&file->fields[field].names, line));
            cv_put_byte(buffer, field + 1 < file->count ? '\t' : '\n');
        }
}

static void write_names(folder_writer *out, const char *name, const name_file *file) {
    if (file->changed)
        warn(out, cv_arena_format(&out->arena,
                                  "%s has '_' in %s, for a tab, a line end, a quote%s or an empty "
                                  "name, which its readers would not take",
                                  name, cv_counted(file->changed, "name").text,
                                  strchr(file->unwritable, ',') ? ", a comma" : ""));
    const cv_text_writer writer = open_member(out, name);
    cv_write_items(&writer, file->fields[0].names.count, format_lines, file);
}

static void write_features(folder_writer *out) {
    cv_error *error = out->arena.error;
    const cv_frame var = cv_frame_of(out->dataset, CV_COLUMNS, &out->arena);
    const cv_frame_column *column = cv_find_column(&var, "feature_types");
    const cv_annotation *types = column ? cv_column_values(&var, column, &out->arena) : NULL;
    name_file file = {.count = FEATURE_FIELDS, .unwritable = "\t\r\n\""};
    for (int64_t i = 0; i < var.axis.count && !error->status; i++) {
        cv_label_buffer number;
        cv_cell_buffer spare;
        const char *label = cv_entry_label(&var.axis, i, out->dataset->index_base, true, &number);
        const char *id = cv_axis_id(&var.axis, i);
        const char *symbol = cv_axis_symbol(&var.axis, i);
        const char *type = types ? cv_annotation_text(types, i, &spare) : NULL;
        add_field(&file, 0, id && *id ? id : label, error);
        add_field(&file, 1, symbol && *symbol ? symbol : label, error);
        add_field(&file, 2, type && *type ? type : "Gene Expression", error);
    }
    write_names(out, "features.tsv.gz", &file);
    for (int field = 0; field < FEATURE_FIELDS; field++)
        cv_names_free(&file.fields[field].names);
}

/* obs.tsv gets the same names as the barcodes, since Seurat joins the two by name. */
static void write_cells(folder_writer *out) {
    cv_error *error = out->arena.error;
    cv_output_table obs = cv_frame_table(out->dataset, CV_ROWS, &out->arena);
    /* scanpy splits barcodes at commas. */
    name_file file = {.count = 1, .unwritable = "\t\r\n\","};
    for (int64_t i = 0; i < obs.axes[0].count && !error->status; i++) {
        cv_label_buffer number;
        add_field(&file, 0, cv_entry_label(obs.axes, i, obs.index_base, true, &number), error);
    }
    write_names(out, "barcodes.tsv.gz", &file);
    const cv_labels barcodes = {.names = file.fields[0].names};
    obs.axes[0] = cv_file_axis(obs.frame.axis.word, obs.frame.axis.count, &barcodes);
    const cv_text_writer writer = open_member(out, "obs.tsv");
    if (!error->status)
        cv_tsv_format.write_table(&obs, &writer);
    cv_names_free(&file.fields[0].names);
}

static cv_status write_folder(const cv_dataset *dataset, cv_file_opener *open_file, void *folder,
                              cv_error *error) {
    folder_writer out = {dataset, open_file, folder, .arena.error = error};
    write_matrix(&out);
    write_features(&out);
    write_cells(&out);
    cv_arena_free(&out.arena);
    return error->status;
}

/* cv_10x_folder_format reads these folders. */
const cv_format cv_10x_output_format = {
    .folder_format = "10x", .holds = CV_COUNTS_FOLDER, .write_folder = write_folder};
