/* The input's mappings that lie along its rows and columns, and its raw. */
#include "io/formats/anndata/carry.h"

enum {
    NO_SIDE = -1
};

typedef struct {
    const char *name;
    int sides[2]; /* that its elements' first two axes lie along */
} aligned_mapping;

static const aligned_mapping mappings[] = {
    {"layers", {CV_ROWS, CV_COLUMNS}},  {"obsm", {CV_ROWS, NO_SIDE}},
    {"varm", {CV_COLUMNS, NO_SIDE}},    {"obsp", {CV_ROWS, CV_ROWS}},
    {"varp", {CV_COLUMNS, CV_COLUMNS}},
};

static bool are_layers(const aligned_mapping *mapping) {
    return strcmp(mapping->name, "layers") == 0;
}

static bool is_null(cv_carry *carry, const char *path) {
    return cv_tree_attribute_is(&carry->hdf5, path, "encoding-type", "null");
}

/* Whether --matrices leaves out this full-size matrix. A note lists those that were not asked for
 * by another name. */
static bool is_unwanted(cv_carry *carry, const char *path, const char *what) {
    const cv_dataset *dataset = carry->out->dataset;
    if (dataset->matrices == CV_BOTH_MATRICES)
        return false;
    if (strcmp(path, carry->matrix) != 0 &&
        !(dataset->source.holds_counts && strcmp(what, "layers/counts") == 0))
        cv_add_to_note(&carry->unwanted, what, &carry->out->file.arena);
    return true;
}

/* Returns its key, or NULL if it was left out. `what` is its path within the AnnData object. */
static const char *copy_aligned(cv_carry *carry, const aligned_mapping *mapping, const char *from,
                                const char *what, const char *key) {
    cv_arena *arena = &carry->out->file.arena;
    const bool has_columns = mapping->sides[1] != NO_SIDE;
    const cv_subsets subsets = {carry->sides[mapping->sides[0]],
                                has_columns ? carry->sides[mapping->sides[1]] : NULL};
    if (!subsets.rows || (has_columns && !subsets.columns)) {
        cv_carry_lose(carry, what, "");
        return NULL;
    }
    const char *to = cv_arena_format(arena, "%s/%s", mapping->name, key);
    if (!has_columns && cv_tree_attribute_is(&carry->hdf5, from, "encoding-type", "dataframe") &&
        cv_has_known_encoding(&carry->hdf5, from))
        cv_copy_frame(&carry->elements, from, to, subsets.rows,
                      cv_arena_format(arena, "%s/_index", cv_frame_name(mapping->sides[0])));
    else
        cv_copy_element(&carry->elements, from, to, subsets);
    return cv_carry_end(carry, what, to) ? key : NULL;
}

/* Whether the output has no need of an element whose key is taken, since it was made from it. */
static bool is_superseded(cv_carry *carry, const char *from, const char *what) {
    const cv_source_file *source = &carry->out->dataset->source;
    return cv_anndata_has(&carry->out->file, what) &&
           (strcmp(from, carry->matrix) == 0 ||
            (source->holds_counts && strcmp(what, "layers/counts") == 0));
}

static void copy_member(cv_carry *carry, const aligned_mapping *mapping, const cv_members *members,
                        cv_member member) {
    cv_h5ad *out = carry->out;
    const char *what = cv_arena_format(&out->file.arena, "%s/%s", mapping->name, member.name);
    if ((are_layers(mapping) && is_unwanted(carry, member.path, what)) ||
        is_superseded(carry, member.path, what))
        return;
    /* Loadings belong with their scores. */
    const bool gives_way = strcmp(what, "varm/PCs") == 0 && out->has_own_pca;
    const char *key =
        cv_carry_key(carry, mapping->name, members, member.name, member.name, gives_way);
    if (copy_aligned(carry, mapping, member.path, what, key))
        cv_h5ad_rename(out, mapping->name, member.name, key);
}

/* X becomes a layer if the output's is made from another matrix. */
static void copy_x(cv_carry *carry, const aligned_mapping *layers, const cv_members *members) {
    const char *x = cv_carry_path(carry, "X");
    if (strcmp(x, carry->matrix) == 0 || !cv_tree_exists(&carry->hdf5, x) || is_null(carry, x) ||
        is_unwanted(carry, x, "X"))
        return;
    const char *key = cv_carry_key(carry, layers->name, members, "", "X", true);
    if (copy_aligned(carry, layers, x, "X", key))
        cv_h5ad_rename(carry->out, "", "X",
                       cv_arena_format(&carry->out->file.arena, "%s/%s", layers->name, key));
}

static void copy_mapping(cv_carry *carry, const aligned_mapping *mapping) {
    static const char *const graphs[] = {"connectivities", "distances"};
    const cv_members members =
        cv_mapping_members(&carry->hdf5, cv_carry_path(carry, mapping->name), &carry->arena);
    cv_carry_end(carry, mapping->name, NULL);
    for (int64_t i = 0; i < members.count; i++)
        copy_member(carry, mapping, &members, members.items[i]);
    if (are_layers(mapping))
        copy_x(carry, mapping, &members);
    for (int i = 0; i < 2 && strcmp(mapping->name, "obsp") == 0; i++) {
        const cv_member old = {graphs[i], cv_old_graph_path(carry, graphs[i])};
        if (old.path)
            copy_member(carry, mapping, &members, old);
    }
}

/* It keeps all its genes. Before anndata 0.7 its parts were raw.X, raw.var and raw.varm. */
static void copy_raw(cv_carry *carry) {
    cv_element_copier *elements = &carry->elements;
    const bool is_old = cv_tree_exists(&carry->hdf5, cv_carry_path(carry, "raw.X"));
    if (!is_old && !cv_tree_is_group(&carry->hdf5, cv_carry_path(carry, "raw")))
        return;
    if (is_unwanted(carry, cv_carry_path(carry, "raw"), "raw"))
        return;
    if (!carry->sides[CV_ROWS]) {
        cv_carry_lose(carry, "raw", "");
        return;
    }
    cv_start_copied_group(elements, "raw", "raw", "0.1.0");
    cv_copy_element(elements, cv_carry_path(carry, is_old ? "raw.X" : "raw/X"), "raw/X",
                    (cv_subsets){carry->sides[CV_ROWS], NULL});
    cv_copy_frame(elements, cv_carry_path(carry, is_old ? "raw.var" : "raw/var"), "raw/var", NULL,
                  NULL);
    cv_copy_mapping(elements, cv_carry_path(carry, is_old ? "raw.varm" : "raw/varm"), "raw/varm");
    cv_carry_end(carry, "raw", "raw");
}

/* anndata refuses a file with any other member. */
static void note_unknown_members(cv_carry *carry) {
    static const char known[] = "/X/obs/var/layers/obsm/varm/obsp/varp/uns"
                                "/raw/raw.X/raw.var/raw.varm/raw.cat/";
    cv_arena *arena = &carry->out->file.arena;
    const cv_members members = cv_mapping_members(&carry->hdf5, carry->root, &carry->arena);
    cv_note_list unknown = {0};
    for (int64_t i = 0; i < members.count; i++)
        if (!strstr(known, cv_arena_format(arena, "/%s/", members.items[i].name)))
            cv_add_to_note(&unknown, members.items[i].path, arena);
    if (*carry->root)
        cv_add_to_note(&unknown, cv_arena_format(arena, "all outside %s", carry->root), arena);
    if (unknown.count)
        cv_h5ad_note(carry->out, "left out what is no part of the AnnData object: %s",
                     cv_note_text(&unknown, arena));
    cv_carry_end(carry, "its other members", NULL);
}

void cv_carry_elements(cv_carry *carry) {
    if (!cv_carry_resume(carry))
        return;
    for (size_t i = 0; i < sizeof mappings / sizeof *mappings; i++)
        copy_mapping(carry, &mappings[i]);
    copy_raw(carry);
    if (carry->unwanted.count)
        cv_h5ad_note(carry->out, "left out the input's other matrices, because of --matrices: %s",
                     cv_note_text(&carry->unwanted, &carry->out->file.arena));
    cv_carry_uns(carry);
    note_unknown_members(carry);
    cv_carry_pause();
}
