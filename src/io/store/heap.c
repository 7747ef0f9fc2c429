/* The layouts are those of the HDF5 File Format Specification, "Global Heap". */
#include "io/store/heap.h"

#include <stdlib.h>

enum {
    SIZE_AT = 8, /* in both headers; an object's starts with its number */
    MAX_OBJECTS = 1 << 16,
    MIN_PARALLEL_NAMES = 1 << 14,
};

typedef struct {
    int64_t bytes;
    uint64_t collection;
    uint32_t object;
} reference;

/* Consecutive sequences in one collection. */
typedef struct {
    uint64_t collection;
    int64_t first;
    int64_t count;
} run;

typedef struct {
    const cv_tree *file;
    const char *references;
    size_t item_size;
    cv_names *sequences;
    int64_t objects; /* above the number of any that is wanted; an attribute needs only a few */
} request;

/* One thread's current collection. */
typedef struct {
    cv_source source;
    uint64_t address;
    char *bytes;
    int64_t size;
    uint32_t *starts; /* of each object's header; stale for objects that it lacks */
} collection;

size_t cv_heap_reference_size(const cv_tree *file) {
    return 2 * sizeof(uint32_t) + file->address_size;
}

/* A conversion that leaves the stored bytes as they are. */
static herr_t keep_references(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride,
                              size_t background_stride, void *buffer, void *background,
                              hid_t transfer) {
    (void)count, (void)stride, (void)background_stride, (void)buffer, (void)background,
        (void)transfer;
    return state->command != H5T_CONV_INIT || H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
}

hid_t cv_heap_reference_type(size_t size) {
    static bool registered;
    hid_t type = H5Tcreate(H5T_OPAQUE, size);
    if (!registered) {
        hid_t variable = H5Tvlen_create(H5T_NATIVE_CHAR);
        registered =
            H5Tregister(H5T_PERS_SOFT, "references", variable, type, keep_references) >= 0 &&
            H5Tregister(H5T_PERS_SOFT, "references", type, variable, keep_references) >= 0;
        cv_hdf5_release(variable);
    }
    return type;
}

static inline reference reference_at(const request *job, int64_t index) {
    const size_t address_size = job->file->address_size;
    const char *bytes = job->references + index * cv_heap_reference_size(job->file);
    return (reference){.bytes = (int64_t)(cv_little_endian(bytes, 4) * job->item_size),
                       .collection = cv_little_endian(bytes + 4, address_size),
                       .object = cv_little_endian(bytes + 4 + address_size, 4)};
}

static bool load_collection(const request *job, uint64_t address, collection *heap) {
    const cv_tree *file = job->file;
    char header[CV_HEAP_HEADER];
    if (address > (uint64_t)heap->source.bytes ||
        cv_source_read(&heap->source, file->base + (int64_t)address, CV_HEAP_HEADER, header) ||
        memcmp(header, "GCOL\1", 5) != 0)
        return false;
    const uint64_t size = cv_little_endian(header + SIZE_AT, file->length_size);
    if (size > (uint64_t)cv_min(heap->source.bytes, UINT32_MAX))
        return false;
    free(heap->bytes);
    heap->address = address;
    heap->size = (int64_t)size;
    heap->bytes = cv_host_alloc(heap->size, 1, heap->source.error);
    if (!heap->bytes ||
        cv_source_read(&heap->source, file->base + (int64_t)address, heap->size, heap->bytes))
        return false;
    for (int64_t at = CV_HEAP_HEADER; at + CV_HEAP_HEADER <= heap->size;) {
        const uint64_t object = cv_little_endian(heap->bytes + at, 2);
        const uint64_t length = cv_little_endian(heap->bytes + at + SIZE_AT, file->length_size);
        if (object == 0 || length > size) /* 0 is the free space at the end */
            break;
        if (object < (uint64_t)job->objects)
            heap->starts[object] = (uint32_t)at;
        at += CV_HEAP_HEADER + cv_round_up((int64_t)length, 8);
    }
    return true;
}

static bool copy_sequence(const request *job, collection *heap, int64_t index) {
    const reference wanted = reference_at(job, index);
    char *text = job->sequences->text + job->sequences->offsets[index];
    text[wanted.bytes] = '\0';
    if (wanted.bytes == 0)
        return true;
    if ((!heap->bytes || wanted.collection != heap->address) &&
        !load_collection(job, wanted.collection, heap))
        return false;
    const int64_t start = wanted.object < job->objects ? heap->starts[wanted.object] : 0;
    if (start == 0 || start + CV_HEAP_HEADER + wanted.bytes > heap->size)
        return false;
    const char *header = heap->bytes + start;
    memcpy(text, header + CV_HEAP_HEADER, wanted.bytes);
    return cv_little_endian(header, 2) == wanted.object &&
           cv_little_endian(header + SIZE_AT, job->file->length_size) == (uint64_t)wanted.bytes;
}

static int compare_runs(const void *left, const void *right) {
    uint64_t a = ((const run *)left)->collection;
    uint64_t b = ((const run *)right)->collection;
    return (a > b) - (a < b);
}

static bool copy_runs(const request *job, const run *runs, int64_t run_count) {
    bool intact = true;
#pragma omp parallel reduction(&& : intact) if (job->sequences->count > MIN_PARALLEL_NAMES)
    {
        cv_error failure = {0};
        collection heap = {.source = cv_source_with_error(*job->file->source, &failure),
                           .starts = cv_host_zeroed(job->objects, sizeof(uint32_t), &failure)};
        intact = heap.starts != NULL;
#pragma omp for schedule(dynamic, run_count / 256 + 1) nowait
        for (int64_t r = 0; r < run_count; r++)
            for (int64_t i = runs[r].first; intact && i < runs[r].first + runs[r].count; i++)
                intact = copy_sequence(job, &heap, i);
        free(heap.bytes);
        free(heap.starts);
        if (failure.status == CV_NO_MEMORY)
            cv_merge_error(job->file->source->error, &failure);
    }
    return intact;
}

bool cv_heap_fetch(const cv_tree *file, const void *references, int64_t count, size_t item_size,
                   cv_names *sequences) {
    cv_error *error = file->source->error;
    request job = {file, references, item_size, sequences, .objects = 1};
    *sequences =
        (cv_names){.count = count, .offsets = cv_host_alloc(count + 1, sizeof(int64_t), error)};
    run *runs = sequences->offsets ? cv_host_alloc(count, sizeof *runs, error) : NULL;
    if (!runs)
        return false;
    int64_t run_count = 0;
    int64_t size = 0;
    for (int64_t i = 0; i < count && size - i <= file->source->bytes; i++) {
        const reference next = reference_at(&job, i);
        sequences->offsets[i] = size;
        size += next.bytes + 1;
        job.objects = cv_min(cv_max(job.objects, (int64_t)next.object + 1), MAX_OBJECTS);
        if (i == 0 || next.collection != runs[run_count - 1].collection)
            runs[run_count++] = (run){.collection = next.collection, .first = i};
        runs[run_count - 1].count++;
        if (i == count - 1 && size - count <= file->source->bytes)
            sequences->text = cv_host_alloc(size, 1, error);
    }
    sequences->offsets[count] = size;
    qsort(runs, run_count, sizeof *runs, compare_runs);
    const bool intact = count == 0 || (sequences->text && copy_runs(&job, runs, run_count));
    free(runs);
    return intact;
}

cv_status cv_take_texts(char **texts, int64_t count, cv_names *names, cv_error *error) {
    cv_name_list list = {0};
    for (int64_t i = 0; i < count; i++) {
        if (!error->status)
            cv_append_name(&list, texts[i] ? texts[i] : "", texts[i] ? strlen(texts[i]) : 0, error);
        free(texts[i]);
    }
    free((void *)texts);
    *names = list.names;
    return error->status;
}
