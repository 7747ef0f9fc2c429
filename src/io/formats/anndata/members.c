#include "io/formats/anndata/members.h"

#include <fnmatch.h>

static const struct {
    const char *pattern;
    const char *tables[2];
} axes[] = {
    {"X", {"obs", "var"}},         {"layers/*", {"obs", "var"}},
    {"raw/X", {"obs", "raw/var"}}, {"raw/varm/*", {"raw/var", NULL}},
    {"raw.X", {"obs", "raw.var"}}, {"raw.varm/*", {"raw.var", NULL}},
    {"obsm/*", {"obs", NULL}},     {"varm/*", {"var", NULL}},
    {"obsp/*", {"obs", "obs"}},    {"varp/*", {"var", "var"}},
};

int cv_anndata_root_length(const char *matrix) {
    static const char modalities[] = "/mod/";
    const size_t skipped = sizeof modalities - 1;
    const char *end = strncmp(matrix, modalities, skipped) ? NULL : strchr(matrix + skipped, '/');
    return end ? (int)(end - matrix) : 0;
}

const char *cv_table_along(const char *matrix, int side) {
    const char *within = matrix + cv_anndata_root_length(matrix) + 1;
    for (size_t i = 0; i < sizeof axes / sizeof *axes; i++)
        if (fnmatch(axes[i].pattern, within, FNM_PATHNAME) == 0)
            return axes[i].tables[side];
    return NULL;
}

static bool is_encoded_as(const cv_tree *file, const char *path, const char *type,
                          const char *version) {
    return cv_tree_attribute_is(file, path, "encoding-version", version) &&
           cv_tree_attribute_is(file, path, "encoding-type", type);
}

bool cv_is_numbered_frame(const cv_tree *file, const char *path) {
    return is_encoded_as(file, path, "dataframe", "0.3.0");
}

/* Frees the names. With a `prefix`, the members are called PREFIX_0, PREFIX_1 and so on. */
static cv_members list_members(const char *path, cv_names *names, const char *prefix,
                               cv_arena *arena) {
    cv_members members = {cv_arena_alloc(arena, names->count, sizeof(cv_member)), names->count,
                          .is_numbered = prefix};
    for (int64_t i = 0; members.items && i < names->count; i++) {
        const char *name = cv_arena_format(arena, "%s", cv_name_at(names, i));
        members.items[i] =
            (cv_member){name, prefix ? cv_arena_format(arena, "%s/%s_%" PRId64, path, prefix, i)
                                     : cv_arena_format(arena, "%s/%s", path, name)};
    }
    cv_names_free(names);
    return arena->error->status ? (cv_members){0} : members;
}

static cv_members list_numbered(cv_tree *file, const char *path, const char *attribute,
                                const char *list, const char *prefix, cv_arena *arena) {
    cv_names names = {0};
    if (!cv_tree_texts_attribute(file, path, attribute, &names))
        cv_tree_read_names(file, cv_arena_format(arena, "%s/%s", path, list), -1, &names);
    return list_members(path, &names, prefix, arena);
}

cv_members cv_mapping_members(cv_tree *file, const char *path, cv_arena *arena) {
    if (is_encoded_as(file, path, "dict", "0.2.0"))
        return list_numbered(file, path, "dict:keys", "keys", "item", arena);
    cv_names names = {0};
    cv_tree_members(file, *path ? path : "/", &names);
    return list_members(path, &names, NULL, arena);
}

static cv_members take_index(cv_members members, int64_t place) {
    if (place < 0 || place >= members.count)
        return members;
    members.index = members.items[place];
    members.index.name = *members.index.name ? members.index.name : NULL;
    memmove(members.items + place, members.items + place + 1,
            (--members.count - place) * sizeof *members.items);
    return members;
}

cv_members cv_frame_members(cv_tree *file, const char *path, cv_arena *arena) {
    if (cv_tree_is_dataset(file, path))
        return take_index(cv_mapping_members(file, path, arena), 0);
    if (cv_is_numbered_frame(file, path)) {
        int64_t place = -1;
        cv_tree_integer_attribute(file, path, "df:index", 1, &place);
        return take_index(list_numbered(file, path, "df:columns", "columns", "column", arena),
                          place);
    }
    char index[CV_TREE_MAX_PATH] = "_index";
    cv_names names = {0};
    cv_tree_text_attribute(file, path, "_index", index);
    cv_tree_texts_attribute(file, path, "column-order", &names);
    cv_members members = list_members(path, &names, NULL, arena);
    if (*index && cv_tree_has_member(file, path, index))
        members.index =
            (cv_member){strcmp(index, "_index") ? cv_arena_format(arena, "%s", index) : NULL,
                        cv_arena_format(arena, "%s/%s", path, index)};
    return members;
}

const char *cv_member_path(const cv_members *members, const char *name) {
    for (int64_t i = 0; i < members->count; i++)
        if (strcmp(members->items[i].name, name) == 0)
            return members->items[i].path;
    return NULL;
}

int64_t cv_vector_length(const cv_tree *file, const char *path) {
    const char *part = cv_tree_has_member(file, path, "codes") ? "codes" : "values";
    const cv_tree_dataset vector =
        cv_tree_describe(file, path, cv_tree_is_group(file, path) ? part : NULL);
    return vector.rank > 0 ? vector.shape[0] : -1;
}
