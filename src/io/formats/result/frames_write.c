/* Stores obs and var in AnnData's dataframe encoding. Texts have a fixed length, so that they are
 * one plain write and have checksums like any other dataset. */
#include <stdlib.h>

#include "base/name_index.h"
#include "io/formats/result/writer.h"
#include "io/tables/table.h"
#include "io/text/utf8.h"

enum {
    MAX_MEMBER_NAME = 255,
    LABEL_COLUMNS = 2, /* the ids and the symbols */
};

static const char index_member[] = "_index";

/* The first failure stays in the arena's error, after which these functions do nothing. */
typedef struct {
    cv_result_file *file;
    const char *path;
    cv_frame frame;
    hid_t boolean_type;
    cv_arena *arena;
    const char **members; /* the two that are reserved, and then the columns' */
    int member_count;
    cv_name_index taken;
    bool shows_list; /* the latest column does, so its categories are distinct numbers */
} frame_writer;

static bool stores(const frame_writer *out) {
    return !out->file->observe && !out->arena->error->status;
}

static void check(const frame_writer *out, bool succeeded, const char *path) {
    cv_store_check(&out->file->store, succeeded, path, out->arena->error);
}

static const char *join(const frame_writer *out, const char *group, const char *member) {
    return cv_arena_format(out->arena, "%s/%s", group, member);
}

static void put_attribute(const frame_writer *out, const char *path, const char *name,
                          const char *text) {
    if (stores(out))
        check(out, cv_store_text_attribute(&out->file->store, path, name, text), path);
}

static void put_encoding(const frame_writer *out, const char *path, const char *type,
                         const char *version) {
    if (stores(out))
        check(out, cv_store_encoding(&out->file->store, path, type, version), path);
}

static void put_numbers(const frame_writer *out, const char *path, hid_t type, int64_t count,
                        const void *numbers) {
    if (!out->arena->error->status)
        cv_result_put(out->file, &(cv_slab){path, type, 1, {count}, .data = numbers},
                      out->arena->error);
    put_encoding(out, path, "array", "0.2.0");
}

/* Adds underscores to texts[position] until the index takes it. */
static void make_unique(cv_name_index *index, const char **texts, int64_t position,
                        cv_arena *arena) {
    while (!arena->error->status && cv_index_name(index, position) != position)
        texts[position] = cv_arena_format(arena, "%s_", texts[position]);
}

/* Whether pandas needs other texts than these, which then go to `shown`. */
static bool mend_texts(const cv_names *names, const cv_axis *entries, bool must_differ,
                       cv_name_list *shown, cv_arena *arena) {
    const int64_t count = entries->count;
    bool differ = false;
#pragma omp parallel for reduction(|| : differ) if (count > CV_MIN_PARALLEL_NAMES)
    for (int64_t i = 0; i < count; i++)
        differ = differ || !cv_is_utf8(cv_name_at(names, cv_axis_index(entries, i)));
    if (!differ && !must_differ)
        return false;
    const char **texts = (const char **)cv_arena_alloc(arena, count, sizeof *texts);
    cv_name_index index = cv_new_name_index(texts, must_differ ? count : 0, arena);
    for (int64_t i = 0; i < count && !arena->error->status; i++) {
        const char *text = cv_name_at(names, cv_axis_index(entries, i));
        texts[i] = cv_as_utf8(text, arena);
        if (must_differ)
            make_unique(&index, texts, i, arena);
        differ |= texts[i] != text;
        cv_append_name(shown, texts[i], strlen(texts[i]), arena->error);
    }
    return differ;
}

/* Returns whether they had to be changed. */
static bool put_texts(const frame_writer *out, const char *path, const cv_names *names,
                      const cv_axis *entries, bool must_differ) {
    cv_error *error = out->arena->error;
    cv_name_list shown = {0};
    const bool differ = mend_texts(names, entries, must_differ, &shown, out->arena);
    if (!error->status)
        cv_result_put_texts(out->file, path, differ ? &shown.names : names,
                            differ ? &(cv_axis){.count = entries->count} : entries, error);
    put_encoding(out, path, "string-array", "0.2.0");
    cv_names_free(&shown.names);
    return differ;
}

static void put_values(const frame_writer *out, const char *path, const char *member,
                       const cv_annotation *column) {
    const cv_cell_values *values = &column->values;
    const cv_axis all = {.count = column->codes ? values->count : out->frame.axis.count};
    if (values->kind != CV_CELLS_TEXT)
        put_numbers(out, path,
                    values->kind == CV_CELLS_BOOLEAN ? out->boolean_type
                                                     : cv_hdf5_cell_type(values),
                    all.count, values->numbers);
    else if (put_texts(out, path, &values->texts, &all, column->codes && !out->shows_list) &&
             !out->arena->error->status)
        cv_result_put_texts(out->file, join(out, join(out, out->path, CV_EXACT_TEXTS), member),
                            &values->texts, &all, out->arena->error);
}

/* Most columns have few categories, and a byte for each code keeps the file small. */
static void put_codes(const frame_writer *out, const char *path, const cv_annotation *column) {
    const int64_t count = out->frame.axis.count;
    if (column->values.count > INT8_MAX) {
        put_numbers(out, path, H5T_NATIVE_INT32, count, column->codes);
        return;
    }
    int8_t *bytes = cv_host_alloc(count, sizeof *bytes, out->arena->error);
    for (int64_t i = 0; bytes && i < count; i++)
        bytes[i] = (int8_t)column->codes[i];
    put_numbers(out, path, H5T_NATIVE_INT8, count, bytes);
    free(bytes);
}

static void put_annotation(const frame_writer *out, const char *path, const char *member,
                           const cv_annotation *column) {
    static const char *const nullables[] = {[CV_CELLS_TEXT] = "nullable-string-array",
                                            [CV_CELLS_BOOLEAN] = "nullable-boolean",
                                            [CV_CELLS_SIGNED] = "nullable-integer",
                                            [CV_CELLS_UNSIGNED] = "nullable-integer"};
    if (column->codes) {
        put_values(out, join(out, path, "categories"), member, column);
        put_codes(out, join(out, path, "codes"), column);
        put_encoding(out, path, "categorical", "0.2.0");
        if (stores(out))
            check(out,
                  cv_store_attribute(&out->file->store, path, "ordered", out->boolean_type, NULL,
                                     &column->ordered),
                  path);
    } else if (column->missing) {
        put_values(out, join(out, path, "values"), member, column);
        put_numbers(out, join(out, path, "mask"), out->boolean_type, out->frame.axis.count,
                    column->missing);
        put_encoding(out, path, nullables[column->values.kind], "0.1.0");
        if (column->gaps_are_nan)
            put_attribute(out, path, "na-value", "NaN");
    } else {
        put_values(out, path, member, column);
    }
}

/* A name that HDF5 and Python take, and that the frame does not have yet. */
static const char *add_member(frame_writer *out, const char *name) {
    char *member = (char *)cv_arena_format(out->arena, "%.*s", MAX_MEMBER_NAME, name);
    for (char *slash = member; (slash = strchr(slash, '/'));)
        *slash = '_';
    const bool is_refused = !*member || strcmp(member, ".") == 0;
    const int position = out->member_count++;
    out->members[position] =
        is_refused ? cv_arena_format(out->arena, "%s_", member) : cv_as_utf8(member, out->arena);
    make_unique(&out->taken, out->members, position, out->arena);
    return out->members[position];
}

/* The arrays behind a result's column are compared already, and with tolerances. */
static void put_column(frame_writer *out, const cv_frame_column *column, const char *origin) {
    const char *member = add_member(out, column->name);
    if (column->result && out->file->observe)
        return;
    const char *path = join(out, out->path, member);
    const cv_annotation *source = &column->source;
    cv_arena scratch = {.error = out->arena->error};
    const cv_annotation *values = cv_column_view(&out->frame, column, &scratch);
    out->shows_list = column->result;
    if (values)
        put_annotation(out, path, member, values);
    cv_arena_free(&scratch);
    put_attribute(out, path, CV_COLUMN_ORIGIN, origin);
    /* An annotation that gave way to a list gets its name back if that list is dropped. */
    const char *name = source->name ? source->name : column->name;
    if (strcmp(member, name) != 0)
        put_attribute(out, path, CV_COLUMN_NAME, name);
}

static void put_label_column(frame_writer *out, const char *name, const cv_names *names) {
    if (names->count && !cv_find_column(&out->frame, name))
        put_column(out,
                   &(cv_frame_column){.name = name,
                                      .source.values = {CV_CELLS_TEXT, .texts = *names},
                                      .places = out->frame.axis.subset},
                   CV_FROM_LABELS);
}

/* Unnamed rows may number hundreds of millions, so they get integers and not a text each. */
static void put_row_numbers(const frame_writer *out, const char *path) {
    const cv_axis *axis = &out->frame.axis;
    int32_t *numbers = cv_list_origins(axis, out->file->index_base, out->arena->error);
    put_numbers(out, path, H5T_NATIVE_INT32, axis->count, numbers);
    free(numbers);
}

static void put_index(const frame_writer *out) {
    const cv_axis *axis = &out->frame.axis;
    const char *path = join(out, out->path, index_member);
    if (cv_axis_name(axis, 0)) {
        put_texts(out, path, &axis->labels->names, axis, false);
        return;
    }
    if (axis->labels) {
        put_row_numbers(out, path);
        return;
    }
    cv_name_list numbers = {0};
    for (int64_t i = 0; i < axis->count && !out->arena->error->status; i++) {
        cv_label_buffer spare;
        const char *label = cv_entry_label(axis, i, out->file->index_base, false, &spare);
        cv_append_name(&numbers, label, strlen(label), out->arena->error);
    }
    if (!out->arena->error->status)
        put_texts(out, path, &numbers.names, &(cv_axis){.count = axis->count}, false);
    cv_names_free(&numbers.names);
}

static void put_frame(frame_writer *out) {
    const cv_output_store *store = &out->file->store;
    const cv_frame *frame = &out->frame;
    const int most = 2 + LABEL_COLUMNS + frame->count;
    out->members = (const char **)cv_arena_alloc(out->arena, most, sizeof *out->members);
    out->taken = cv_new_name_index(out->members, most, out->arena);
    if (out->arena->error->status)
        return;
    add_member(out, index_member);
    add_member(out, CV_EXACT_TEXTS);
    const int reserved = out->member_count;
    if (stores(out))
        check(out, cv_store_group_for_large_attributes(store, out->path), out->path);
    put_index(out);
    if (frame->axis.labels) {
        put_label_column(out, "gene_ids", &frame->axis.labels->ids);
        put_label_column(out, "gene_symbols", &frame->axis.labels->symbols);
    }
    for (const cv_frame_column *column = frame->columns; column < frame->columns + frame->count;
         column++)
        put_column(out, column,
                   column->result     ? CV_FROM_RESULT
                   : column->is_added ? CV_FROM_STAGE
                                      : CV_FROM_FIRST_INPUT);
    put_encoding(out, out->path, CV_FRAME_ENCODING, "0.2.0");
    put_attribute(out, out->path, index_member, index_member);
    if (stores(out))
        check(out,
              cv_store_attribute(store, out->path, CV_COLUMN_ORDER, store->text_type,
                                 &(int64_t){out->member_count - reserved},
                                 (const void *)(out->members + reserved)),
              out->path);
}

cv_status cv_result_store_frames(cv_result_file *file, const cv_dataset *dataset, cv_error *error) {
    cv_arena arena = {.error = error};
    hid_t boolean_type = cv_hdf5_boolean_type();
    cv_store_check(&file->store, boolean_type >= 0, "its annotations", error);
    for (cv_side_of_matrix side = CV_ROWS; side <= CV_COLUMNS && !error->status; side++) {
        frame_writer out = {file, cv_frame_table_name(&dataset->results, side),
                            cv_frame_of(dataset, side, &arena), boolean_type, .arena = &arena};
        const cv_axis *axis = &out.frame.axis;
        if (axis->count && (cv_axis_name(axis, 0) || out.frame.annotation_count))
            put_frame(&out);
    }
    cv_hdf5_release(boolean_type);
    cv_arena_free(&arena);
    return error->status;
}
