/* Copies some rows of an awkward array. Its attribute `form` is a tree of nodes, each with flat
 * buffers called FORM_KEY-PART. A node's entries decide which of its content's remain. */
#include <stdlib.h>

#include "base/json.h"
#include "io/formats/anndata/elements.h"

typedef struct {
    cv_element_copier *copier;
    const char *from;
    const char *to;
} awkward_copy;

/* The nodes with an item for each entry in each buffer. */
static const struct {
    const char *class;
    const char *parts[2];
    bool has_entries_of_content; /* or else it points into any content, which stays whole */
} plain_nodes[] = {
    {"NumpyArray", {"data"}, false},
    {"EmptyArray", {NULL}, false},
    {"RecordArray", {NULL}, true},
    {"UnmaskedArray", {NULL}, true},
    {"ByteMaskedArray", {"mask"}, true},
    {"IndexedArray", {"index"}, false},
    {"IndexedOptionArray", {"index"}, false},
    {"UnionArray", {"tags", "index"}, false},
    {"ListArray", {"starts", "stops"}, false},
};

static void copy_node(const awkward_copy *job, const json_t *node, const cv_subset *entries);

static const char *buffer_path(const awkward_copy *job, const char *group, const json_t *node,
                               const char *part) {
    return cv_arena_format(&job->copier->arena, "%s/%s-%s", group, cv_text_at(node, "form_key"),
                           part);
}

static void refuse_form(const awkward_copy *job) {
    cv_refuse(job->copier->copier.from->source,
              "%s is an awkward array in a form from which rows cannot be selected", job->from);
}

static void copy_contents(const awkward_copy *job, const json_t *node, const cv_subset *entries) {
    json_t *contents = json_object_get(node, "contents");
    if (json_object_get(node, "content"))
        copy_node(job, json_object_get(node, "content"), entries);
    for (size_t i = 0; i < json_array_size(contents); i++)
        copy_node(job, json_array_get(contents, i), entries);
}

/* The items of the kept lists. List i starts at offsets[i], or else at i * size. */
static cv_subset items_of_lists(const awkward_copy *job, const cv_subset *lists,
                                const int64_t *offsets, int64_t size) {
    cv_arena *arena = &job->copier->arena;
    const int64_t stored = offsets ? offsets[lists->stored] : lists->stored * size;
    if (stored > INT32_MAX)
        refuse_form(job);
    int32_t *places = cv_arena_alloc(arena, stored, sizeof *places);
    int64_t count = 0;
    for (int64_t i = 0; places && i < lists->count; i++) {
        const int64_t list = cv_index_at(lists->places, i);
        const int64_t end = offsets ? offsets[list + 1] : (list + 1) * size;
        for (int64_t item = offsets ? offsets[list] : list * size; item < end; item++)
            places[count++] = (int32_t)item;
    }
    return cv_subset_at(places, count, stored, arena);
}

static void copy_lists(const awkward_copy *job, json_t *node, const cv_subset *lists) {
    cv_element_copier *self = job->copier;
    const char *path = buffer_path(job, job->from, node, "offsets");
    cv_bounds bounds = {.high = INT32_MAX};
    int64_t count = 0;
    int64_t *offsets = cv_tree_read_numbers(self->copier.from, path, CV_INT64, &bounds, &count);
    bool is_sound = count == lists->stored + 1 && bounds.position < 0;
    for (int64_t i = 0; is_sound && i < lists->stored; i++)
        is_sound = offsets[i] <= offsets[i + 1];
    if (!is_sound)
        refuse_form(job);
    int64_t *kept = cv_arena_alloc(&self->arena, lists->count + 1, sizeof *kept);
    if (kept) {
        for (int64_t i = 0; i < lists->count; i++) {
            const int64_t *offset = offsets + cv_index_at(lists->places, i);
            kept[i + 1] = kept[i] + offset[1] - offset[0];
        }
        json_object_set_new(node, "offsets", json_string("i64"));
        cv_anndata_array(self->file, buffer_path(job, job->to, node, "offsets"), H5T_NATIVE_INT64,
                         1, &(int64_t){lists->count + 1}, kept);
        const cv_subset items = items_of_lists(job, lists, offsets, 0);
        copy_contents(job, node, &items);
    }
    free(offsets);
}

static void copy_bit_mask(const awkward_copy *job, const json_t *node, const cv_subset *entries) {
    cv_element_copier *self = job->copier;
    const int flip = json_is_true(json_object_get(node, "lsb_order")) ? 0 : 7;
    int64_t count = 0;
    int32_t *bytes = cv_tree_read_numbers(
        self->copier.from, buffer_path(job, job->from, node, "mask"), CV_INT32, NULL, &count);
    if (count * 8 < entries->stored)
        refuse_form(job);
    count = cv_divide_up(entries->count, 8);
    uint8_t *kept = cv_arena_alloc(&self->arena, count, 1);
    for (int64_t i = 0; kept && i < entries->count; i++) {
        const int64_t place = cv_index_at(entries->places, i);
        kept[i / 8] |= (bytes[place / 8] >> (place % 8 ^ flip) & 1) << (i % 8 ^ flip);
    }
    if (kept)
        cv_anndata_array(self->file, buffer_path(job, job->to, node, "mask"), H5T_NATIVE_UINT8, 1,
                         &count, kept);
    free(bytes);
    copy_contents(job, node, entries);
}

static void copy_plain_node(const awkward_copy *job, const json_t *node, const cv_subset *entries) {
    for (size_t i = 0; i < sizeof plain_nodes / sizeof *plain_nodes; i++) {
        if (strcmp(cv_text_at(node, "class"), plain_nodes[i].class) != 0)
            continue;
        const char *const *parts = plain_nodes[i].parts;
        for (int part = 0; part < 2 && parts[part]; part++)
            cv_copy_element(job->copier, buffer_path(job, job->from, node, parts[part]),
                            buffer_path(job, job->to, node, parts[part]),
                            (cv_subsets){entries, NULL});
        if (plain_nodes[i].has_entries_of_content)
            copy_contents(job, node, entries);
        return;
    }
    refuse_form(job);
}

static void copy_node(const awkward_copy *job, const json_t *node, const cv_subset *entries) {
    const char *class = cv_text_at(node, "class");
    const int64_t size = json_integer_value(json_object_get(node, "size"));
    if (!cv_copy_ok(job->copier))
        return;
    if (strcmp(class, "ListOffsetArray") == 0) {
        copy_lists(job, (json_t *)node, entries);
    } else if (strcmp(class, "BitMaskedArray") == 0) {
        copy_bit_mask(job, node, entries);
    } else if (strcmp(class, "RegularArray") == 0 && size >= 0 && size <= INT32_MAX) {
        const cv_subset items = items_of_lists(job, entries, NULL, size);
        copy_contents(job, node, &items);
    } else {
        copy_plain_node(job, node, entries);
    }
}

void cv_copy_awkward_rows(cv_element_copier *self, const char *from, const char *to,
                          const cv_subset *rows) {
    cv_tree *input = self->copier.from;
    const cv_output_store *store = &self->file->store;
    const awkward_copy job = {self, from, to};
    cv_names text = {0};
    int64_t length = -1;
    cv_tree_integer_attribute(input, from, "length", 1, &length);
    json_t *form = cv_tree_texts_attribute(input, from, "form", &text)
                       ? json_loads(cv_name_at(&text, 0), 0, NULL)
                       : NULL;
    cv_names_free(&text);
    cv_fits_subset(&self->copier, from, length, rows);
    cv_start_copied_group(self, to, NULL, NULL);
    copy_node(&job, form, rows);

    /* The buffers that stay whole. */
    const cv_members buffers = cv_mapping_members(input, from, &self->arena);
    for (int64_t i = 0; i < buffers.count; i++) {
        const char *copy = cv_path_below(self, to, buffers.items[i].name);
        if (!cv_anndata_has(self->file, copy))
            cv_copy_element(self, buffers.items[i].path, copy, (cv_subsets){0});
    }
    char *new_form = json_dumps(form, 0);
    cv_check_copied(
        &self->copier,
        new_form && cv_store_text_attribute(store, to, "form", new_form) &&
            cv_store_attribute(store, to, "length", H5T_NATIVE_INT64, NULL, &rows->count),
        from);
    cv_copy_attributes(&self->copier, from, to);
    free(new_form);
    json_decref(form);
}
