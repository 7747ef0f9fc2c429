/* Writes AnnData's obs or var: the columns of the run's results, and those that the input had. */
#include "io/formats/anndata/anndata.h"
#include "io/store/objects.h"
#include "io/tables/table.h"

static const char index_key[] = "_index";

static void put_texts(cv_anndata *file, const char *path, const cv_names *names,
                      const int32_t *places, int64_t count, bool unique) {
    const char **texts = (const char **)cv_arena_alloc(&file->arena, count, sizeof *texts);
    if (!texts)
        return;
    for (int64_t row = 0; row < count; row++) {
        const int64_t place = cv_index_at(places, row);
        texts[row] = place < 0 ? "" : cv_anndata_readable(file, cv_name_at(names, place));
    }
    if (unique)
        cv_anndata_make_unique(file, texts, count);
    cv_anndata_array(file, path, file->store.text_type, 1, &count, (const void *)texts);
}

/* Where `missing` is set, a real number becomes NaN. */
static void put_numbers(cv_anndata *file, const char *path, const cv_cell_values *values,
                        const int32_t *places, int64_t count, const uint8_t *missing) {
    const size_t size = values->size;
    char *numbers = cv_arena_alloc(&file->arena, count, size);
    for (int64_t row = 0; numbers && row < count; row++) {
        if (missing && missing[row] && values->kind == CV_CELLS_REAL)
            cv_store(numbers, size == sizeof(float) ? CV_FLOAT32 : CV_FLOAT64, row, NAN);
        else if (cv_index_at(places, row) >= 0)
            memcpy(numbers + row * size, (char *)values->numbers + cv_index_at(places, row) * size,
                   size);
    }
    const bool is_boolean = values->kind == CV_CELLS_BOOLEAN;
    cv_anndata_array(file, path, is_boolean ? file->boolean_type : cv_hdf5_cell_type(values), 1,
                     &count, numbers);
}

/* As in anndata, a selection drops the categories that it leaves empty, at which scanpy's tests
 * between groups would stop. */
static void put_categorical(const cv_data_frame *frame, const char *path,
                            const cv_annotation *column, const int32_t *places) {
    cv_anndata *file = frame->file;
    const int64_t rows = frame->axis.count;
    int32_t *codes = cv_arena_alloc(&file->arena, rows, sizeof *codes);
    int32_t *new_codes = cv_arena_alloc(&file->arena, column->values.count, sizeof *new_codes);
    int32_t *kept = cv_arena_alloc(&file->arena, column->values.count, sizeof *kept);
    if (!codes || !new_codes || !kept)
        return;
    for (int64_t row = 0; row < rows; row++) {
        codes[row] = cv_index_at(places, row) < 0 ? -1 : column->codes[cv_index_at(places, row)];
        if (codes[row] >= 0)
            new_codes[codes[row]] = 1;
    }
    int32_t count = 0;
    for (int32_t code = 0; code < column->values.count; code++)
        if (new_codes[code] || !places) {
            kept[count] = code;
            new_codes[code] = count++;
        }
    for (int64_t row = 0; row < rows; row++)
        codes[row] = codes[row] < 0 ? -1 : new_codes[codes[row]];

    cv_anndata_group(file, path, "categorical");
    cv_anndata_check(file,
                     cv_store_attribute(&file->store, path, "ordered", file->boolean_type, NULL,
                                        &column->ordered),
                     path);
    cv_anndata_array(file, cv_arena_format(&file->arena, "%s/codes", path), H5T_NATIVE_INT32, 1,
                     &rows, codes);
    const char *categories = cv_arena_format(&file->arena, "%s/categories", path);
    if (column->values.kind == CV_CELLS_TEXT)
        put_texts(file, categories, &column->values.texts, kept, count, true);
    else
        put_numbers(file, categories, &column->values, kept, count, NULL);
}

static void put_column(const cv_data_frame *frame, const char *name, const cv_annotation *column,
                       const int32_t *places) {
    static const char *const encodings[] = {[CV_CELLS_TEXT] = "nullable-string-array",
                                            [CV_CELLS_BOOLEAN] = "nullable-boolean",
                                            [CV_CELLS_SIGNED] = "nullable-integer",
                                            [CV_CELLS_UNSIGNED] = "nullable-integer",
                                            [CV_CELLS_REAL] = NULL};
    cv_anndata *file = frame->file;
    const char *path = cv_arena_format(&file->arena, "%s/%s", frame->path, name);
    if (column->codes) {
        put_categorical(frame, path, column, places);
        return;
    }
    const int64_t rows = frame->axis.count;
    uint8_t *mask = cv_arena_alloc(&file->arena, rows, sizeof *mask);
    /* pandas 3 stores all text with a mask, and reads text without one as its plain kind. */
    bool nullable = column->missing && column->values.kind != CV_CELLS_TEXT;
    for (int64_t row = 0; mask && row < rows; row++) {
        const int64_t place = cv_index_at(places, row);
        mask[row] = place < 0 || (column->missing && column->missing[place]);
        nullable |= mask[row];
    }
    if (nullable && encodings[column->values.kind]) {
        cv_anndata_group(file, path, encodings[column->values.kind]);
        cv_anndata_array(file, cv_arena_format(&file->arena, "%s/mask", path), file->boolean_type,
                         1, &rows, mask);
        path = cv_arena_format(&file->arena, "%s/values", path);
    }
    if (column->values.kind == CV_CELLS_TEXT)
        put_texts(file, path, &column->values.texts, places, rows, false);
    else
        put_numbers(file, path, &column->values, places, rows, mask);
}

void cv_data_frame_begin(cv_anndata *file, const char *path, const cv_axis *axis, int most_columns,
                         cv_data_frame *frame) {
    const int name_columns = 3; /* that cv_data_frame_finish may add */
    const int inputs = axis->labels ? axis->labels->annotation_count : 0;
    *frame = (cv_data_frame){file, path, *axis, .column_count = inputs, .input_count = inputs};
    frame->columns = (const char **)cv_arena_alloc(
        &file->arena, inputs + most_columns + name_columns, sizeof *frame->columns);
    cv_anndata_group(file, path, "dataframe");
}

static bool is_taken(const cv_data_frame *frame, const char *name) {
    for (int i = 0; i < frame->column_count; i++)
        if (frame->columns[i] && strcmp(frame->columns[i], name) == 0)
            return true;
    return !*name || strcmp(name, ".") == 0 || strcmp(name, index_key) == 0;
}

static bool input_has(const cv_data_frame *frame, const char *name) {
    for (int i = 0; i < frame->input_count; i++)
        if (strcmp(frame->axis.labels->annotations[i].name, name) == 0)
            return true;
    return false;
}

/* A name that HDF5 takes and no column has yet. A changed one also avoids the input's. */
static const char *free_name(const cv_data_frame *frame, const char *wanted, const char *suffix) {
    cv_anndata *file = frame->file;
    const char *name = cv_anndata_readable(file, wanted);
    for (const char *slash; (slash = strchr(name, '/'));)
        name = cv_arena_format(&file->arena, "%.*s_%s", (int)(slash - name), name, slash + 1);
    while (cv_anndata_ok(file) &&
           (is_taken(frame, name) || (name != wanted && input_has(frame, name))))
        name = cv_arena_format(&file->arena, "%s%s", name, suffix);
    return name;
}

void cv_data_frame_add(cv_data_frame *frame, const char *name, const cv_annotation *column,
                       const int32_t *places) {
    if (!cv_anndata_ok(frame->file))
        return;
    name = free_name(frame, name, "_");
    frame->columns[frame->column_count++] = name;
    put_column(frame, name, column, places);
}

/* Adds names as a column of text, unless the input has a column called that. */
static void add_names(cv_data_frame *frame, const char *name, const cv_names *names) {
    if (names->count && !input_has(frame, name))
        cv_data_frame_add(frame, name, &(cv_annotation){.values = {CV_CELLS_TEXT, .texts = *names}},
                          frame->axis.subset);
}

static void put_index(cv_data_frame *frame, const cv_names *names, int index_base) {
    cv_anndata *file = frame->file;
    const cv_axis *axis = &frame->axis;
    const char **texts = (const char **)cv_arena_alloc(&file->arena, axis->count, sizeof *texts);
    char *made = cv_arena_alloc(&file->arena, names->count ? 0 : axis->count,
                                strlen(axis->word) + sizeof "2147483647");
    if (!texts || !made)
        return;
    for (int64_t row = 0; row < axis->count; row++) {
        cv_label_buffer spare;
        texts[row] = names->count ? cv_name_at(names, cv_axis_index(axis, row)) : made;
        if (!names->count)
            made = stpcpy(made, cv_entry_label(axis, row, index_base, false, &spare)) + 1;
    }
    if (cv_anndata_make_unique(file, texts, axis->count))
        add_names(frame, "original_name", names);
    cv_anndata_array(file, cv_arena_format(&file->arena, "%s/%s", frame->path, index_key),
                     file->store.text_type, 1, &axis->count, (const void *)texts);
}

void cv_data_frame_finish(cv_data_frame *frame, bool by_symbol, int index_base) {
    cv_anndata *file = frame->file;
    const cv_labels *labels = frame->axis.labels ? frame->axis.labels : &(cv_labels){0};
    const bool has_symbols = labels->symbols.count;
    if (by_symbol || !frame->input_count) /* an .h5ad's own columns hold them already */
        add_names(frame, "gene_ids",
                  labels->ids.count || !(has_symbols && by_symbol) ? &labels->ids : &labels->names);
    if (!by_symbol && !frame->input_count)
        add_names(frame, "gene_symbols", &labels->symbols);
    put_index(frame, has_symbols && by_symbol ? &labels->symbols : &labels->names, index_base);

    for (int i = 0; i < labels->annotation_count && cv_anndata_ok(file); i++) {
        frame->columns[i] = free_name(frame, labels->annotations[i].name, "_input");
        put_column(frame, frame->columns[i], &labels->annotations[i], frame->axis.subset);
    }
    if (cv_anndata_ok(file))
        cv_anndata_check(
            file,
            cv_store_text_attribute(&file->store, frame->path, index_key, index_key) &&
                cv_store_attribute(&file->store, frame->path, "column-order", file->store.text_type,
                                   &(int64_t){frame->column_count}, (const void *)frame->columns),
            frame->path);
}
