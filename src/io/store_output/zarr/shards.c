/* The chunks of a Zarr array: Zstandard within Blosc, which shuffles, and then a checksum. An array
 * of several chunks is stored in shards, each a file of many chunks with an index at its end. */
#include <blosc.h>
#include <errno.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "io/atomic/destination.h"
#include "io/atomic/folder_tree.h"
#include "io/store/objects.h"
#include "io/store_output/zarr/zarr.h"

enum {
    SHARD_CHUNKS = 256, /* 1.6 billion numbers take 48 files */
    LEVEL = 1,
    BLOSC_BLOCK = 1 << 20, /* at this level its own choice is 32 KB */
};

typedef struct {
    cv_chunk_sink sink;
    const char *folder;
    char path[CV_TREE_MAX_PATH];
    int descriptor; /* of the open shard, or -1 */
    int64_t end;
    struct {
        uint64_t entries[SHARD_CHUNKS][2]; /* offset and size */
        uint32_t room_for_checksum;
    } index;
} shard_sink;

static int64_t chunks_in_shard(const cv_chunking *plan) {
    return cv_max(cv_min(SHARD_CHUNKS, plan->count), 1);
}

/* Appends the CRC-32C, and returns the new size. */
static int64_t add_checksum(char *bytes, int64_t size) {
    const uint32_t checksum = htole32(~crc32_iscsi((unsigned char *)bytes, (int)size, ~0U));
    memcpy(bytes + size, &checksum, sizeof checksum);
    return size + (int64_t)sizeof checksum;
}

// NOLINTNEXTLINE(readability-non-const-parameter): other sinks write to `work`
static int64_t compress(const cv_chunking *plan, const char *chunk, int64_t size, char *work,
                        char *packed) {
    (void)work;
    const int packed_size = blosc_compress_ctx(
        LEVEL, plan->shuffles, plan->shuffles ? plan->element_size : 1, size, chunk, packed,
        size + BLOSC_MAX_OVERHEAD, BLOSC_ZSTD_COMPNAME, BLOSC_BLOCK, 1);
    return packed_size > 0 ? add_checksum(packed, packed_size) : 0;
}

/* PATH/c/NUMBER/0/..., with a number for each axis. */
static const char *shard_key(const char *path, int rank, int64_t number, char key[PATH_MAX]) {
    int length = snprintf(key, PATH_MAX, "%s/c", path);
    for (int axis = 0; axis < rank && length < PATH_MAX; axis++)
        length += snprintf(key + length, PATH_MAX - length, "/%" PRId64, axis ? 0 : number);
    return key;
}

static int put_in_shard(shard_sink *shard, int64_t number, const char *packed, int64_t size) {
    const cv_chunking *plan = &shard->sink.plan;
    const int64_t most = chunks_in_shard(plan);
    const int64_t place = number % most;
    char key[PATH_MAX];
    if (place == 0) {
        shard->descriptor =
            cv_create_below(shard->folder, shard_key(shard->path, plan->rank, number / most, key));
        if (shard->descriptor < 0)
            return errno;
        shard->end = 0;
        memset(&shard->index, -1, sizeof shard->index); /* which marks a chunk as absent */
    }
    shard->index.entries[place][0] = htole64(shard->end);
    shard->index.entries[place][1] = htole64(size);
    int cause = cv_write_at(shard->descriptor, shard->end, size, packed);
    shard->end += size;
    if (cause || (place + 1 < most && number + 1 < plan->count))
        return cause;
    char *index = (char *)&shard->index;
    if (plan->count > 1)
        cause =
            cv_write_at(shard->descriptor, shard->end,
                        add_checksum(index, most * (int64_t)sizeof *shard->index.entries), index);
    cause = cv_close_written(shard->descriptor, cause);
    shard->descriptor = -1;
    return cause;
}

static bool put(cv_chunk_sink *sink, int64_t number, const char *packed, int64_t size) {
    return !(sink->file->write_error = put_in_shard((shard_sink *)sink, number, packed, size));
}

static void free_sink(cv_chunk_sink *sink) {
    if (((shard_sink *)sink)->descriptor >= 0)
        close(((shard_sink *)sink)->descriptor);
    free(sink);
}

cv_chunk_sink *cv_zarr_sink(cv_tree *outline, const char *folder, const char *path,
                            const cv_chunking *plan) {
    shard_sink *made = malloc(sizeof *made);
    if (!made) {
        outline->write_error = ENOMEM;
        return NULL;
    }
    *made = (shard_sink){{*plan, 0, compress, put, free_sink, outline}, folder, .descriptor = -1};
    snprintf(made->path, sizeof made->path, "%s", path);
    return &made->sink;
}

static json_t *shape_of(int rank, const hsize_t *shape, int64_t first_times) {
    json_t *list = json_array();
    for (int axis = 0; axis < rank; axis++)
        if (json_array_append_new(list,
                                  json_integer((int64_t)shape[axis] * (axis ? 1 : first_times)))) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static json_t *plain_bytes(void) {
    return json_pack("{s:s, s:{s:s}}", "name", "bytes", "configuration", "endian", "little");
}

json_t *cv_zarr_describe_array(const cv_chunking *plan, json_t *data_type, json_t *fill) {
    const char *name = json_string_value(data_type);
    const bool is_text = name && strcmp(name, "string") == 0;
    json_t *codecs = json_pack(
        "[o, {s:s, s:{s:s, s:i, s:s, s:i, s:i}}, {s:s}]",
        is_text ? json_pack("{s:s, s:{}}", "name", "vlen-utf8", "configuration") : plain_bytes(),
        "name", "blosc", "configuration", "cname", BLOSC_ZSTD_COMPNAME, "clevel", LEVEL, "shuffle",
        plan->shuffles ? "shuffle" : "noshuffle", "typesize",
        plan->shuffles ? (int)plan->element_size : 1, "blocksize", BLOSC_BLOCK, "name", "crc32c");
    if (plan->count > 1)
        codecs = json_pack(
            "[{s:s, s:{s:o, s:o, s:[o, {s:s}], s:s}}]", "name", "sharding_indexed", "configuration",
            "chunk_shape", shape_of(plan->rank, plan->chunk_shape, 1), "codecs", codecs,
            "index_codecs", plain_bytes(), "name", "crc32c", "index_location", "end");
    return json_pack(
        "{s:i, s:s, s:o, s:o, s:{s:s, s:{s:o}}, s:{s:s, s:{s:s}}, s:o, s:o}", "zarr_format", 3,
        "node_type", "array", "shape", shape_of(plan->rank, plan->shape, 1), "data_type", data_type,
        "chunk_grid", "name", "regular", "configuration", "chunk_shape",
        shape_of(plan->rank, plan->chunk_shape, chunks_in_shard(plan)), "chunk_key_encoding",
        "name", "default", "configuration", "separator", "/", "fill_value", fill, "codecs", codecs);
}

/* Hard links would be cheaper, but a program that rewrote one array would change the other. */
bool cv_zarr_copy_chunks(cv_tree *outline, const char *folder, const char *path,
                         const char *target) {
    hid_t dataset = H5Dopen2(outline->id, target, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    hid_t space = H5Dget_space(dataset);
    const bool is_open = type >= 0 && space >= 0;
    if (is_open && H5Dget_storage_size(dataset) == 0) {
        const cv_chunking plan = cv_plan_chunks(type, space);
        char from[PATH_MAX];
        char to[PATH_MAX];
        for (int64_t i = 0; i * chunks_in_shard(&plan) < plan.count && !outline->write_error; i++)
            outline->write_error = cv_copy_below(folder, shard_key(target, plan.rank, i, from),
                                                 shard_key(path, plan.rank, i, to));
    }
    cv_hdf5_release(space);
    cv_hdf5_release(type);
    cv_hdf5_release(dataset);
    return is_open && !outline->write_error;
}
