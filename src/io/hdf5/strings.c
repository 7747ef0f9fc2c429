/* Variable-length strings lie in collections of the file's global heap, and the dataset holds a
 * reference to each. The library fetches them one by one, which for a million names takes longer
 * than the matrix; so we read each collection once, and leave anything unexpected to the library.
 * The layouts are those of the HDF5 File Format Specification, "Global Heap". */
#include "io/hdf5/values.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5/raw.h"

enum {
    HEADER = 16, /* bytes before a collection's objects, and before each object's data */
    MAX_OBJECTS = 1 << 16,
    MIN_PARALLEL_NAMES = 1 << 14,
};

/* Little-endian, like the headers below. */
typedef struct __attribute__((packed)) {
    uint32_t length;
    uint64_t collection;
    uint32_t object;
} reference;

typedef struct {
    char signature[5]; /* with the version */
    char reserved[3];
    uint64_t size;
} collection_header;

typedef struct {
    uint16_t object; /* 0 for the free space at the end */
    char unused[6];
    uint64_t size;
} object_header;

/* Consecutive names in one collection. */
typedef struct {
    uint64_t collection;
    int64_t first;
    int64_t count;
} run;

/* One thread's current collection. */
typedef struct {
    cv_source source;
    uint64_t address;
    char *bytes;
    int64_t size;
    uint32_t *starts; /* of each object's header; stale for objects that it lacks */
} collection;

static bool load_collection(const cv_hdf5 *file, uint64_t address, collection *heap) {
    collection_header header;
    if (address > (uint64_t)heap->source.bytes ||
        cv_source_read(&heap->source, file->base + (int64_t)address, HEADER, &header) ||
        memcmp(header.signature, "GCOL\1", sizeof header.signature) != 0 ||
        le64toh(header.size) > (uint64_t)cv_min(heap->source.bytes, UINT32_MAX))
        return false;
    free(heap->bytes);
    heap->address = address;
    heap->size = (int64_t)le64toh(header.size);
    heap->bytes = cv_host_alloc(heap->size, 1, heap->source.error);
    if (!heap->bytes ||
        cv_source_read(&heap->source, file->base + (int64_t)address, heap->size, heap->bytes))
        return false;
    for (int64_t at = HEADER; at + HEADER <= heap->size;) {
        object_header object;
        memcpy(&object, heap->bytes + at, HEADER);
        if (object.object == 0 || le64toh(object.size) > (uint64_t)heap->size)
            break;
        heap->starts[le16toh(object.object)] = (uint32_t)at;
        at += HEADER + ((int64_t)le64toh(object.size) + 7) / 8 * 8;
    }
    return true;
}

static bool copy_string(const collection *heap, reference name, char *text) {
    const uint32_t length = le32toh(name.length);
    const uint32_t wanted = le32toh(name.object);
    const int64_t start = wanted < MAX_OBJECTS ? heap->starts[wanted] : 0;
    text[length] = '\0';
    if (length == 0)
        return true;
    if (start == 0 || start + HEADER + length > heap->size)
        return false;
    object_header object;
    memcpy(&object, heap->bytes + start, HEADER);
    memcpy(text, heap->bytes + start + HEADER, length);
    return le16toh(object.object) == wanted && le64toh(object.size) == length;
}

static int compare_runs(const void *left, const void *right) {
    uint64_t a = ((const run *)left)->collection;
    uint64_t b = ((const run *)right)->collection;
    return (a > b) - (a < b);
}

static bool copy_runs(const cv_hdf5 *file, const reference *references, const run *runs,
                      int64_t run_count, const cv_names *names) {
    bool intact = true;
#pragma omp parallel reduction(&& : intact) if (names->count > MIN_PARALLEL_NAMES)
    {
        cv_error ignored = {0};
        collection heap = {.source = *file->source,
                           .starts = calloc(MAX_OBJECTS, sizeof(uint32_t))};
        heap.source.error = &ignored;
        intact = heap.starts != NULL;
#pragma omp for schedule(dynamic, run_count / 256 + 1) nowait
        for (int64_t r = 0; r < run_count; r++) {
            if (intact && runs[r].collection != heap.address)
                intact = load_collection(file, runs[r].collection, &heap);
            for (int64_t i = runs[r].first; intact && i < runs[r].first + runs[r].count; i++)
                intact = copy_string(&heap, references[i], names->text + names->offsets[i]);
        }
        free(heap.bytes);
        free(heap.starts);
    }
    return intact;
}

static bool resolve_references(const cv_hdf5 *file, const reference *references, cv_names *names) {
    cv_error *error = file->source->error;
    run *runs = cv_host_alloc(names->count, sizeof *runs, error);
    int64_t run_count = 0;
    int64_t size = 0;
    for (int64_t i = 0; runs && i < names->count; i++) {
        names->offsets[i] = size;
        size += (int64_t)le32toh(references[i].length) + 1;
        if (i == 0 || references[i].collection != references[i - 1].collection)
            runs[run_count++] = (run){.collection = le64toh(references[i].collection), .first = i};
        runs[run_count - 1].count++;
    }
    if (runs && size - names->count <= file->source->bytes)
        names->text = cv_host_alloc(size, 1, error);
    bool intact = runs && names->text;
    if (intact) {
        qsort(runs, run_count, sizeof *runs, compare_runs);
        intact = copy_runs(file, references, runs, run_count, names);
    }
    free(runs);
    return intact;
}

static bool read_from_heap(const cv_dataset *dataset, cv_names *names) {
    const cv_hdf5 *file = dataset->file;
    size_t address_size = 0;
    size_t length_size = 0;
    hid_t creation = H5Fget_create_plist(file->id);
    H5Pget_sizes(creation, &address_size, &length_size);
    cv_hdf5_release(creation);
    if (address_size != 8 || length_size != 8)
        return false;
    reference *references = cv_host_alloc(names->count, sizeof *references, file->source->error);
    cv_raw_sink sink = {.element_size = sizeof *references, .copy = references};
    bool intact = references && cv_dataset_read_raw(dataset, &sink) &&
                  !file->source->error->status && resolve_references(file, references, names);
    free(references);
    return intact;
}

static void read_variable(const cv_dataset *dataset, cv_names *names) {
    cv_error *error = dataset->file->source->error;
    if (read_from_heap(dataset, names) || error->status)
        return;
    char **strings = cv_host_alloc(names->count, sizeof *strings, error);
    if (!strings)
        return;
    memset((void *)strings, 0, names->count * sizeof *strings);
    if (!cv_dataset_read(dataset, dataset->type, (void *)strings)) {
        int64_t size = 0;
        for (int64_t i = 0; i < names->count; i++) {
            names->offsets[i] = size;
            size += (strings[i] ? (int64_t)strlen(strings[i]) : 0) + 1;
        }
        free(names->text);
        names->text = cv_host_alloc(size, 1, error);
        for (int64_t i = 0; i < names->count; i++) {
            if (names->text)
                stpcpy(names->text + names->offsets[i], strings[i] ? strings[i] : "");
            H5free_memory(strings[i]);
        }
    }
    free((void *)strings);
}

static void read_fixed(const cv_dataset *dataset, cv_names *names) {
    const int64_t stride = (int64_t)H5Tget_size(dataset->type) + 1;
    names->text = cv_host_alloc(names->count, stride, dataset->file->source->error);
    if (!names->text)
        return;
    for (int64_t i = 0; i < names->count; i++)
        names->offsets[i] = i * stride;
    hid_t terminated = cv_hdf5_terminated_type(dataset->type, stride);
    cv_dataset_read(dataset, terminated, names->text);
    cv_hdf5_release(terminated);
}

cv_status cv_dataset_read_strings(const cv_dataset *dataset, cv_names *names) {
    const cv_source *source = dataset->file->source;
    if (H5Tget_class(dataset->type) != H5T_STRING)
        return cv_refuse(source, "%s does not hold text; write the file again", dataset->path);
    *names = (cv_names){.count = dataset->count,
                        .offsets = cv_host_alloc(dataset->count, sizeof(int64_t), source->error)};
    if (!names->offsets)
        return CV_NO_MEMORY;
    if (H5Tis_variable_str(dataset->type) > 0)
        read_variable(dataset, names);
    else
        read_fixed(dataset, names);
    return source->error->status;
}
