/* Each node has its own documents, and the root may hold a consolidated copy of them all. That can
 * be out of date, so it only stands in for a document that is missing, and shows a lost node. */
#include "io/store/zarr/metadata.h"

#include <unistd.h>

#include "base/array.h"

typedef struct {
    const cv_source *source;
    cv_arena arena;
    bool is_version_3;
    json_t *nodes;
} gathering;

static const char *path_of(gathering *self, const char *name) {
    return cv_arena_format(&self->arena, "%s/%s", self->source->options->path, name);
}

static bool has_file(gathering *self, const char *name) {
    return access(path_of(self, name), F_OK) == 0;
}

static json_t *load(gathering *self, const char *name) {
    json_error_t problem = {.text = "it is no object"};
    json_t *document = json_load_file(path_of(self, name), JSON_ALLOW_NUL, &problem);
    if (!json_is_object(document))
        cv_refuse(self->source,
                  "%s cannot be read as JSON (%s); copy the store again, or remove an attribute "
                  "that is NaN or beyond 64 bits",
                  name, document ? "it is no object" : problem.text);
    return document ? cv_json_in(&self->arena, document) : NULL;
}

/* `name` is the path of the document's file. */
static void add_document(gathering *self, const char *name, json_t *document) {
    const char *leaf = cv_leaf_name(name);
    const char *path =
        cv_arena_format(&self->arena, "%.*s", leaf == name ? 0 : (int)(leaf - name - 1), name);
    if (self->arena.error->status)
        return;
    if (!json_object_get(self->nodes, path))
        json_object_set_new_nocheck(self->nodes, path, json_object());
    json_t *node = json_object_get(self->nodes, path);
    if (strcmp(leaf, ".zattrs") == 0 ? json_object_set(node, "attributes", document)
                                     : json_object_update(node, document))
        cv_refuse(self->source, "the metadata of /%s is damaged; write the store again", path);
    if (strcmp(leaf, ".zarray") == 0 || strcmp(leaf, ".zgroup") == 0)
        cv_json_put(node, "node_type", json_string(leaf + strlen(".z")));
}

static bool is_document(const gathering *self, const char *name) {
    const char *leaf = cv_leaf_name(name);
    if (self->is_version_3)
        return strcmp(leaf, "zarr.json") == 0;
    return strcmp(leaf, ".zarray") == 0 || strcmp(leaf, ".zgroup") == 0 ||
           strcmp(leaf, ".zattrs") == 0;
}

/* Version 2 lists the documents by their files, and version 3 by their nodes. */
static void add_consolidated(gathering *self, const json_t *loaded) {
    const json_t *copy = json_object_get(json_object_get(self->nodes, ""), "consolidated_metadata");
    if (!self->is_version_3)
        copy = has_file(self, ".zmetadata") ? load(self, ".zmetadata") : NULL;
    const char *key = NULL;
    json_t *document = NULL;
    json_object_foreach(json_object_get(copy, "metadata"), key, document) {
        const char *name =
            self->is_version_3 ? cv_arena_format(&self->arena, "%s/zarr.json", key) : key;
        if (json_object_get(loaded, name) || !is_document(self, name))
            continue;
        const char *folder =
            cv_arena_format(&self->arena, "%.*s", (int)(cv_leaf_name(name) - name), name);
        if (strstr(cv_arena_format(&self->arena, "/%s", folder), "/../") || !has_file(self, folder))
            cv_refuse(self->source,
                      "its consolidated metadata lists %s, which is missing; copy or download the "
                      "store again, or run zarr.consolidate_metadata on it",
                      folder);
        add_document(self, name, document);
    }
}

static void check_nodes(const gathering *self) {
    const char *path = NULL;
    const json_t *node = NULL;
    json_object_foreach(self->nodes, path, node) {
        const char *kind = cv_text_at(node, "node_type");
        if (cv_number_at(node, "zarr_format") != 2 + self->is_version_3 ||
            (strcmp(kind, "group") != 0 && strcmp(kind, "array") != 0))
            cv_refuse(self->source,
                      "/%s has no metadata of a group or an array in Zarr's version %d; copy or "
                      "download the store again, with its hidden files",
                      path, 2 + self->is_version_3);
    }
}

json_t *cv_zarr_read_metadata(const cv_source *source) {
    gathering self = {source, {.error = source->error}, .nodes = json_object()};
    json_t *loaded = cv_json_in(&self.arena, json_object());
    self.is_version_3 = has_file(&self, "zarr.json");
    for (int64_t i = 0; i < source->files.count && !source->error->status; i++) {
        const char *name = cv_name_at(&source->files, i);
        if (!is_document(&self, name))
            continue;
        add_document(&self, name, load(&self, name));
        json_object_set_new_nocheck(loaded, name, json_true());
    }
    if (!source->error->status)
        add_consolidated(&self, loaded);
    check_nodes(&self);
    cv_arena_free(&self.arena);
    if (!source->error->status)
        return self.nodes;
    json_decref(self.nodes);
    return NULL;
}
