/* The keys are those of the Zarr specifications: version 2's "Arrays", and version 3's core and
 * its codecs. */
#include "io/store/zarr/array.h"

#include <stdlib.h>

#include "io/store/zarr/types.h"

static const double most_bytes = 0x1p50;

typedef struct {
    cv_zarr_array *array;
    cv_arena *arena;
    bool big_endian;
    bool has_text_codec;
} parser;

static void note_damage(parser *self, const char *key) {
    if (!self->array->problem)
        self->array->problem = cv_arena_format(
            self->arena, "has no valid '%s' in its metadata; write the store again", key);
}

static void note_unknown(parser *self, const char *what, const char *name, const char *remedy) {
    if (!self->array->problem)
        self->array->problem = cv_arena_format(
            self->arena, "has the %s '%.100s', which cudaverse cannot read; write it %s", what,
            name, remedy);
}

/* Version 3 gives an extension as its name, or as an object with a name and a configuration. */
static const char *name_of(const json_t *extension) {
    if (json_is_string(extension))
        return json_string_value(extension);
    return cv_text_at(extension, json_object_get(extension, "id") ? "id" : "name");
}

static const json_t *setting(const json_t *extension, const char *key) {
    const json_t *configuration = json_object_get(extension, "configuration");
    return json_object_get(configuration ? configuration : extension, key);
}

static bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

/* Reads a length for each axis, and returns their product. They are all 1 if any is wrong. */
static int64_t read_lengths(parser *self, const json_t *holder, const char *key, int64_t least,
                            int64_t *lengths) {
    const cv_zarr_array *array = self->array;
    const json_t *list = setting(holder, key);
    const size_t count = array->is_scalar ? 0 : array->rank;
    bool is_valid = json_is_array(list) && json_array_size(list) == count;
    double extent = 1;
    for (size_t i = 0; is_valid && i < count; i++) {
        const json_t *length = json_array_get(list, i);
        is_valid = json_is_integer(length) && json_integer_value(length) >= least;
        extent *= fmax(json_number_value(length), 1);
    }
    is_valid &= extent <= most_bytes;
    if (!is_valid)
        note_damage(self, key);
    int64_t product = 1;
    for (int i = 0; i < array->rank; i++)
        product *= lengths[i] = is_valid && count ? json_integer_value(json_array_get(list, i)) : 1;
    return product;
}

static void transpose(parser *self, const json_t *order) {
    cv_zarr_array *array = self->array;
    int before[CV_ZARR_MAX_RANK];
    unsigned seen = 0;
    memcpy(before, array->axis_order, sizeof before);
    for (int i = 0; i < array->rank; i++) {
        const json_int_t axis = is_text(order, "F") ? array->rank - 1 - i
                                                    : json_integer_value(json_array_get(order, i));
        if (axis < 0 || axis >= array->rank || seen >> axis & 1) {
            note_damage(self, "order");
            return;
        }
        seen |= 1U << axis;
        array->axis_order[i] = before[axis];
    }
}

static void add_codec(parser *self, const json_t *codec, cv_pipeline *pipeline) {
    static const struct {
        const char *name;
        H5Z_filter_t filter;
    } filters[] = {{"blosc", CV_FILTER_BLOSC},   {"zstd", CV_FILTER_ZSTD},
                   {"gzip", CV_FILTER_GZIP},     {"zlib", H5Z_FILTER_DEFLATE},
                   {"crc32c", CV_FILTER_CRC32C}, {"shuffle", H5Z_FILTER_SHUFFLE}};
    const char *name = name_of(codec);
    if (strncmp(name, "numcodecs.", strlen("numcodecs.")) == 0)
        name += strlen("numcodecs.");
    const bool is_of_values = pipeline == &self->array->pipeline && !pipeline->count;
    if (strcmp(name, "bytes") == 0 && !pipeline->count) {
        const bool big_endian = is_text(setting(codec, "endian"), "big");
        self->big_endian |= big_endian;
        if (is_of_values || !big_endian)
            return;
    } else if (strcmp(name, "vlen-utf8") == 0 && is_of_values) {
        self->has_text_codec = true;
        return;
    } else if (strcmp(name, "transpose") == 0 && is_of_values) {
        transpose(self, setting(codec, "order"));
        return;
    }
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++)
        if (strcmp(name, filters[i].name) == 0 &&
            cv_pipeline_add(pipeline, filters[i].filter,
                            (unsigned)json_integer_value(setting(codec, "elementsize"))))
            return;
    note_unknown(self, "codec", name, "with one of Blosc, Zstandard and gzip");
}

static void add_codecs(parser *self, const json_t *codecs, cv_pipeline *pipeline) {
    for (size_t i = 0; i < json_array_size(codecs); i++)
        add_codec(self, json_array_get(codecs, i), pipeline);
}

static void read_separator(parser *self, const json_t *holder, const char *key, char usual) {
    const json_t *separator = setting(holder, key);
    self->array->separator = usual;
    if (is_text(separator, ".") || is_text(separator, "/"))
        self->array->separator = *json_string_value(separator);
    else if (separator && !json_is_null(separator))
        note_damage(self, key);
}

static void read_version_2(parser *self, const json_t *metadata) {
    cv_zarr_array *array = self->array;
    const json_t *order = json_object_get(metadata, "order");
    const json_t *compressor = json_object_get(metadata, "compressor");
    array->chunk_elements = read_lengths(self, metadata, "chunks", 1, array->chunk_shape);
    read_separator(self, metadata, "dimension_separator", '.');
    if (!is_text(order, "C"))
        transpose(self, order);
    add_codecs(self, json_object_get(metadata, "filters"), &array->pipeline);
    if (!json_is_null(compressor))
        add_codec(self, compressor, &array->pipeline);
}

/* The chunks of the grid are the shards, and what this file calls chunks lies inside those. */
static void read_sharding(parser *self, const json_t *codec) {
    cv_zarr_array *array = self->array;
    memcpy(array->file_chunks, array->chunk_shape, sizeof array->file_chunks);
    const int64_t shard_elements = array->chunk_elements;
    array->chunk_elements = read_lengths(self, codec, "chunk_shape", 1, array->chunk_shape);
    for (int i = 0; i < array->rank; i++) {
        if (array->file_chunks[i] % array->chunk_shape[i])
            note_damage(self, "chunk_shape");
        array->file_chunks[i] /= array->chunk_shape[i];
    }
    array->is_sharded = true;
    array->index_is_first = is_text(setting(codec, "index_location"), "start");
    array->index_pipeline.chunk_bytes = shard_elements / array->chunk_elements * 16;
    add_codecs(self, setting(codec, "codecs"), &array->pipeline);
    add_codecs(self, setting(codec, "index_codecs"), &array->index_pipeline);
}

/* A key that the core lacks may change what the chunks mean, unless it says that it does not. */
static void check_keys(parser *self, const json_t *metadata, const char *remedy) {
    static const char *const known[] = {
        "zarr_format",        "node_type",  "shape",  "data_type",  "chunk_grid",
        "chunk_key_encoding", "fill_value", "codecs", "attributes", "storage_transformers",
        "dimension_names"};
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)metadata, key, value) {
        bool is_harmless = json_is_false(json_object_get(value, "must_understand"));
        for (size_t i = 0; i < sizeof known / sizeof *known; i++)
            is_harmless |= strcmp(key, known[i]) == 0;
        if (!is_harmless)
            note_unknown(self, "extension", key, remedy);
    }
}

static void read_version_3(parser *self, const json_t *metadata) {
    static const char remedy[] = "again with anndata";
    cv_zarr_array *array = self->array;
    const json_t *grid = json_object_get(metadata, "chunk_grid");
    const json_t *keys = json_object_get(metadata, "chunk_key_encoding");
    const json_t *codecs = json_object_get(metadata, "codecs");
    const json_t *transformer =
        json_array_get(json_object_get(metadata, "storage_transformers"), 0);
    check_keys(self, metadata, remedy);
    if (transformer)
        note_unknown(self, "storage transformer", name_of(transformer), remedy);
    if (strcmp(name_of(grid), "regular") != 0)
        note_unknown(self, "chunk grid", name_of(grid), remedy);
    array->chunk_elements = read_lengths(self, grid, "chunk_shape", 1, array->chunk_shape);
    array->keys_start_with_c = strcmp(name_of(keys), "default") == 0;
    if (!array->keys_start_with_c && strcmp(name_of(keys), "v2") != 0)
        note_unknown(self, "chunk key encoding", name_of(keys), remedy);
    read_separator(self, keys, "separator", array->keys_start_with_c ? '/' : '.');
    if (json_array_size(codecs) == 0)
        note_damage(self, "codecs");
    else if (json_array_size(codecs) == 1 &&
             strcmp(name_of(json_array_get(codecs, 0)), "sharding_indexed") == 0)
        read_sharding(self, json_array_get(codecs, 0));
    else
        add_codecs(self, codecs, &array->pipeline);
}

static void read_type(parser *self, const json_t *data_type, const json_t *fill) {
    cv_zarr_array *array = self->array;
    array->type = cv_zarr_type(data_type, self->big_endian);
    array->holds_texts = H5Tis_variable_str(array->type) > 0;
    if (array->type < 0 || array->holds_texts != self->has_text_codec) {
        char *name = cv_json_plain((json_t *)data_type);
        note_unknown(self, "data type", name ? name : "", "as numbers or text");
        free(name);
        cv_hdf5_release(array->type);
        array->type = H5Tcreate(H5T_OPAQUE, 1);
    }
    array->element_bytes = (int64_t)H5Tget_size(array->type);
    if ((double)array->chunk_elements * (double)array->element_bytes > most_bytes)
        note_damage(self, "chunk_shape");
    if (array->problem)
        return;
    if (array->holds_texts) {
        array->fill = json_is_string(fill)
                          ? cv_arena_format(self->arena, "%s", json_string_value(fill))
                          : NULL;
        return;
    }
    array->pipeline.chunk_bytes = array->chunk_elements * array->element_bytes;
    char *element = cv_arena_alloc(self->arena, array->element_bytes, 1);
    /* anndata gives its scalars no fill value in version 2, and yet leaves out a zero. */
    const bool is_filled = element && (cv_zarr_fill_value(array->type, fill, element) ||
                                       (array->is_scalar && json_is_null(fill)));
    array->fill = is_filled ? element : NULL;
}

static void release_array(void *array) {
    cv_hdf5_release(((cv_zarr_array *)array)->type);
}

cv_zarr_array *cv_zarr_parse_array(const char *path, const json_t *metadata, cv_arena *arena) {
    cv_zarr_array *array = cv_arena_object(arena, sizeof *array, release_array);
    if (!array)
        return NULL;
    parser self = {.array = array, .arena = arena};
    const size_t rank = json_array_size(json_object_get(metadata, "shape"));
    array->path = path;
    array->has_every_chunk = json_is_true(
        json_object_get(json_object_get(metadata, "attributes"), CV_ZARR_HAS_EVERY_CHUNK));
    array->is_scalar = rank == 0;
    array->rank = rank == 0 || rank > CV_ZARR_MAX_RANK ? 1 : (int)rank;
    if (rank > CV_ZARR_MAX_RANK)
        array->problem =
            cv_arena_format(arena, "has %zu axes; save it with at most %d", rank, CV_ZARR_MAX_RANK);
    for (int i = 0; i < array->rank; i++) {
        array->axis_order[i] = i;
        array->file_chunks[i] = 1;
    }
    read_lengths(&self, metadata, "shape", 0, array->shape);
    const bool is_version_2 = cv_number_at(metadata, "zarr_format") == 2;
    (is_version_2 ? read_version_2 : read_version_3)(&self, metadata);
    read_type(&self, json_object_get(metadata, is_version_2 ? "dtype" : "data_type"),
              json_object_get(metadata, "fill_value"));
    return arena->error->status ? NULL : array;
}
