/* The keys that the results get in an AnnData file. */
#include "io/formats/anndata/h5ad.h"

const char *cv_h5ad_group(cv_h5ad *out, const cv_array *array) {
    return cv_arena_format(&out->file.arena, "%.*s", cv_group_length(array->path), array->path);
}

const char *cv_h5ad_expand(cv_h5ad *out, const cv_array *array, const char *key) {
    const char *group = cv_h5ad_group(out, array);
    const char *star = key ? strchr(key, '*') : NULL;
    if (star)
        return cv_arena_format(&out->file.arena, "%.*s%s%s", (int)(star - key), key, group,
                               star + 1);
    const cv_stage *stage = cv_stage_of_group(&out->history, group);
    return stage && strcmp(stage->name, group) == 0 ? key : NULL;
}

const char *cv_h5ad_own_key(cv_h5ad *out, const cv_array *array) {
    return array->output ? cv_h5ad_expand(out, array, array->output->anndata_key) : NULL;
}

const char *cv_h5ad_key(cv_h5ad *out, const cv_array *array) {
    /* These keys are for the graph or the mask that the array becomes, not for its indices. */
    const bool is_converted =
        cv_is_kind(array, CV_NEIGHBOURS) || cv_is_kind(array, CV_KEPT_COLUMNS);
    const char *key = is_converted ? NULL : cv_h5ad_own_key(out, array);
    return key ? key
               : cv_arena_format(&out->file.arena, "%s_%s", cv_h5ad_group(out, array),
                                 cv_leaf_name(array->path));
}

const char *cv_h5ad_free_path(cv_h5ad *out, const char *parent, const char *key) {
    const char *path = cv_arena_format(&out->file.arena, "%s/%s", parent, key);
    while (cv_anndata_has(&out->file, path))
        path = cv_arena_format(&out->file.arena, "%s_", path);
    return path;
}

const char *cv_h5ad_uns(cv_h5ad *out, const char *name) {
    const char *path = cv_arena_format(&out->file.arena, "uns/%s", name);
    cv_anndata_group(&out->file, path, "dict");
    return path;
}
