/* Writes AnnData's obs or var. */
#include "io/formats/anndata/anndata.h"
#include "io/store/objects.h"
#include "io/tables/table.h"

static const char index_key[] = "_index";

enum {
    NAME_COLUMNS = 3, /* that may join the frame's: ids, symbols and names that were not unique */
    MOST_IN_SMALL_ATTRIBUTE = 4000, /* names, at 16 bytes each in 64 KB */
};

typedef struct {
    cv_anndata *file;
    const cv_frame *frame;
    cv_written_frame written;
} frame_writer;

static void put_cells(cv_anndata *file, const char *path, const cv_cell_values *values,
                      bool unique) {
    if (values->kind != CV_CELLS_TEXT) {
        const bool is_boolean = values->kind == CV_CELLS_BOOLEAN;
        cv_anndata_array(file, path, is_boolean ? file->boolean_type : cv_hdf5_cell_type(values), 1,
                         &values->count, values->numbers);
        return;
    }
    const char **texts = (const char **)cv_arena_alloc(&file->arena, values->count, sizeof *texts);
    if (!texts)
        return;
    for (int64_t i = 0; i < values->count; i++)
        texts[i] = cv_name_at(&values->texts, i);
    if (unique)
        cv_anndata_make_unique(file, texts, values->count);
    else
        for (int64_t i = 0; i < values->count; i++)
            texts[i] = cv_anndata_readable(file, texts[i]);
    cv_anndata_array(file, path, file->store.text_type, 1, &values->count, (const void *)texts);
}

void cv_anndata_codes(cv_anndata *file, const char *path, const int32_t *codes, int64_t count,
                      bool ordered) {
    cv_anndata_group(file, path, "categorical");
    cv_anndata_check(
        file, cv_store_attribute(&file->store, path, "ordered", file->boolean_type, NULL, &ordered),
        path);
    /* For the R package, since older versions of rhdf5 cannot read a boolean attribute. */
    if (ordered)
        cv_anndata_check(
            file, cv_store_text_attribute(&file->store, path, "cudaverse-ordered", "true"), path);
    cv_anndata_array(file, cv_arena_format(&file->arena, "%s/codes", path), H5T_NATIVE_INT32, 1,
                     &count, codes);
}

static void put_categorical(cv_anndata *file, const char *path, const cv_annotation *column,
                            int64_t rows, bool may_repeat) {
    cv_anndata_codes(file, path, column->codes, rows, column->ordered);
    put_cells(file, cv_arena_format(&file->arena, "%s/categories", path), &column->values,
              may_repeat);
}

/* Text without gaps needs no mask, which older readers do not know, unless its type would change:
 * pandas 3 reads plain text as `str` from HDF5, as objects from Zarr, and never as `string`. */
static bool needs_mask(const cv_anndata *file, const cv_annotation *column, int64_t rows,
                       bool is_added) {
    return column->missing &&
           (column->values.kind != CV_CELLS_TEXT || memchr(column->missing, 1, rows) ||
            (column->gaps_are_nan ? file->store.destination.is_zarr : !is_added));
}

static void put_plain(cv_anndata *file, const char *path, const cv_annotation *column, int64_t rows,
                      bool is_added) {
    static const char *const encodings[] = {[CV_CELLS_TEXT] = "nullable-string-array",
                                            [CV_CELLS_BOOLEAN] = "nullable-boolean",
                                            [CV_CELLS_SIGNED] = "nullable-integer",
                                            [CV_CELLS_UNSIGNED] = "nullable-integer"};
    if (needs_mask(file, column, rows, is_added)) {
        cv_anndata_group(file, path, encodings[column->values.kind]);
        if (column->values.kind == CV_CELLS_TEXT && cv_anndata_ok(file))
            cv_anndata_check(file,
                             cv_store_text_attribute(&file->store, path, "na-value",
                                                     column->gaps_are_nan ? "NaN" : "NA"),
                             path);
        cv_anndata_array(file, cv_arena_format(&file->arena, "%s/mask", path), file->boolean_type,
                         1, &rows, column->missing);
        path = cv_arena_format(&file->arena, "%s/values", path);
    }
    cv_cell_values values = column->values;
    values.count = rows;
    put_cells(file, path, &values, false);
}

static const char *path_of(const frame_writer *writer, const char *key) {
    return cv_arena_format(&writer->file->arena, "%s/%s", writer->written.path, key);
}

static bool is_taken(const frame_writer *writer, const char *name) {
    return !cv_is_member_name(writer->file, name) || strcmp(name, index_key) == 0 ||
           cv_anndata_has(writer->file, path_of(writer, name));
}

/* A name that the store takes and no column has yet. A changed one also avoids those still to come.
 */
static const char *free_name(const frame_writer *writer, const char *wanted, const char *suffix) {
    cv_anndata *file = writer->file;
    const char *name = cv_anndata_member_name(file, wanted);
    while (cv_anndata_ok(file) &&
           (is_taken(writer, name) || (name != wanted && cv_find_column(writer->frame, name))))
        name = cv_arena_format(&file->arena, "%s%s", name, suffix);
    return name;
}

static void put_column(frame_writer *writer, const cv_frame_column *column, const char *suffix) {
    cv_anndata *file = writer->file;
    const int64_t rows = writer->frame->axis.count;
    cv_arena scratch = {.error = file->error};
    const cv_annotation *values = cv_column_view(writer->frame, column, &scratch);
    if (values && cv_anndata_ok(file)) {
        const char *name = free_name(writer, column->name, suffix);
        writer->written.keys[writer->written.count++] = name;
        if (values->codes) /* a result's categories are distinct numbers */
            put_categorical(file, path_of(writer, name), values, rows, !column->result);
        else
            put_plain(file, path_of(writer, name), values, rows, column->is_added);
    }
    cv_arena_free(&scratch);
}

/* Adds names as a column of text, unless an annotation is called that. */
static void add_names(frame_writer *writer, const char *name, const cv_names *names) {
    const cv_frame_column *holder = cv_find_column(writer->frame, name);
    if (names->count && (!holder || holder->result))
        put_column(writer,
                   &(cv_frame_column){name,
                                      {.values = {CV_CELLS_TEXT, .texts = *names}},
                                      .places = writer->frame->axis.subset},
                   "_");
}

cv_frame_index cv_anndata_index(cv_anndata *file, const cv_axis *axis, bool by_symbol,
                                int index_base) {
    static const cv_labels none;
    const cv_labels *labels = axis->labels ? axis->labels : &none;
    const cv_names *names = labels->symbols.count && by_symbol ? &labels->symbols : &labels->names;
    const char **texts = (const char **)cv_arena_alloc(&file->arena, axis->count, sizeof *texts);
    char *made = cv_arena_alloc(&file->arena, names->count ? 0 : axis->count,
                                strlen(axis->word) + sizeof "2147483647");
    if (!texts || !made)
        return (cv_frame_index){0};
    for (int64_t row = 0; row < axis->count; row++) {
        cv_label_buffer spare;
        texts[row] = names->count ? cv_name_at(names, cv_axis_index(axis, row)) : made;
        if (!names->count)
            made = stpcpy(made, cv_entry_label(axis, row, index_base, false, &spare)) + 1;
    }
    return (cv_frame_index){texts, cv_anndata_make_unique(file, texts, axis->count) ? names : NULL};
}

static void put_index(frame_writer *writer, bool by_symbol, int index_base) {
    cv_anndata *file = writer->file;
    const cv_axis *axis = &writer->frame->axis;
    const cv_frame_index index = cv_anndata_index(file, axis, by_symbol, index_base);
    writer->written.had_repeats = index.with_repeats;
    if (index.with_repeats)
        add_names(writer, "original_name", index.with_repeats);
    cv_anndata_array(file, path_of(writer, index_key), file->store.text_type, 1, &axis->count,
                     (const void *)index.texts);
}

cv_written_frame cv_anndata_data_frame(cv_anndata *file, const char *path, const cv_frame *frame,
                                       bool by_symbol, int index_base, int64_t other_columns) {
    const int most = frame->count + NAME_COLUMNS;
    frame_writer writer = {
        file,
        frame,
        {path, index_key,
         .keys = (const char **)cv_arena_alloc(&file->arena, most, sizeof(char *))}};
    if (most + other_columns > MOST_IN_SMALL_ATTRIBUTE && cv_anndata_ok(file))
        cv_anndata_check(file,
                         cv_store_group_for_large_attributes(&file->store, path) &&
                             cv_store_encoding(&file->store, path, "dataframe", "0.2.0"),
                         path);
    cv_anndata_group(file, path, "dataframe");
    for (int i = 0; i < frame->count; i++)
        put_column(&writer, &frame->columns[i], frame->columns[i].result ? "_" : "_input");

    const cv_labels *labels = frame->axis.labels ? frame->axis.labels : &(cv_labels){0};
    const bool has_symbols = labels->symbols.count;
    if (by_symbol || !frame->annotation_count) /* an .h5ad's own columns hold them already */
        add_names(&writer, "gene_ids",
                  labels->ids.count || !(has_symbols && by_symbol) ? &labels->ids : &labels->names);
    if (!by_symbol && !frame->annotation_count)
        add_names(&writer, "gene_symbols", &labels->symbols);
    put_index(&writer, by_symbol, index_base);
    return writer.written;
}

void cv_anndata_column_order(cv_anndata *file, const char *path, const char *index,
                             const char *const *keys, int64_t count) {
    if (cv_anndata_ok(file))
        cv_anndata_check(file,
                         cv_store_text_attribute(&file->store, path, index_key, index) &&
                             cv_store_attribute(&file->store, path, "column-order",
                                                file->store.text_type, &count, (const void *)keys),
                         path);
}
