/* The layouts are those of the HDF5 File Format Specification, "Global Heap". */
#include "io/store_output/heap.h"

#include <errno.h>
#include <stdlib.h>

#include "io/store/heap.h"
#include "io/store_output/writer.h"

enum {
    LEAST_COLLECTION_BYTES = 4096,
    COLLECTION_TEXTS = 2048, /* a reader loads a whole collection to get one */
    BATCH_COLLECTIONS = 128,
    LONGEST_TEXT = 4096,
};

typedef struct __attribute__((packed)) {
    uint32_t length;
    uint64_t collection;
    uint32_t object;
} reference;

bool cv_heap_takes_texts(hid_t type, const void *elements, int64_t count) {
    const char *const *texts = (const char *const *)elements;
    if (count < COLLECTION_TEXTS || H5Tis_variable_str(type) <= 0)
        return false;
    bool takes = true;
    for (int64_t i = 0; i < count && takes; i++)
        takes = texts[i] && strnlen(texts[i], LONGEST_TEXT) < LONGEST_TEXT;
    return takes;
}

static void put_header(char *to, uint64_t start, int64_t size) {
    const uint64_t words[2] = {htole64(start), htole64(size)};
    memcpy(to, words, sizeof words);
}

/* It ends with object 0, the free space. */
static int64_t collection_bytes(const char *const *texts, int64_t count) {
    int64_t bytes = 2 * (int64_t)CV_HEAP_HEADER;
    for (int64_t i = 0; i < count; i++)
        bytes += CV_HEAP_HEADER + cv_round_up((int64_t)strlen(texts[i]), 8);
    return cv_max(bytes, LEAST_COLLECTION_BYTES);
}

static void fill_collection(char *bytes, int64_t size, uint64_t address, const char *const *texts,
                            int64_t count, reference *references) {
    memset(bytes, 0, size);
    put_header(bytes, cv_little_endian("GCOL\1", 5), size);
    int64_t at = CV_HEAP_HEADER;
    for (int64_t i = 0; i < count; i++) {
        const int64_t length = (int64_t)strlen(texts[i]);
        put_header(bytes + at, i + 1, length);
        memcpy(bytes + at + CV_HEAP_HEADER, texts[i], length);
        references[i] = (reference){htole32(length), htole64(address), htole32(i + 1)};
        at += CV_HEAP_HEADER + cv_round_up(length, 8);
    }
    put_header(bytes + at, 0, size - at);
}

/* The library sets room aside only for a dataset. This one has no name, and stays for good. */
static hid_t reserve(const cv_tree *file, hsize_t size) {
    hid_t space = H5Screate_simple(1, &size, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t room = H5Pset_obj_track_times(creation, false) < 0 ||
                         H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) < 0
                     ? H5I_INVALID_HID
                     : H5Dcreate_anon(file->id, H5T_NATIVE_UINT8, space, creation, H5P_DEFAULT);
    cv_hdf5_release(creation);
    cv_hdf5_release(space);
    if (room >= 0 && H5Oincr_refcount(room) >= 0)
        return room;
    cv_hdf5_release(room);
    return H5I_INVALID_HID;
}

static bool write_collections(cv_tree *file, const char *const *texts, int64_t count,
                              reference *references) {
    const int64_t collections = cv_divide_up(count, COLLECTION_TEXTS);
    int64_t starts[BATCH_COLLECTIONS + 1] = {0};
    for (int64_t i = 0, first = 0; i < collections; i++, first += COLLECTION_TEXTS)
        starts[i + 1] =
            starts[i] + collection_bytes(texts + first, cv_min(COLLECTION_TEXTS, count - first));
    char *bytes = cv_host_alloc(starts[collections], 1, &(cv_error){0});
    if (!bytes) {
        file->write_error = ENOMEM;
        return false;
    }
    hid_t room = reserve(file, starts[collections]);
    const haddr_t address = H5Dget_offset(room);
#pragma omp parallel for
    for (int64_t i = 0; i < collections; i++) {
        const int64_t first = i * COLLECTION_TEXTS;
        fill_collection(bytes + starts[i], starts[i + 1] - starts[i], address + starts[i],
                        texts + first, cv_min(COLLECTION_TEXTS, count - first), references + first);
    }
    const bool is_written = address != HADDR_UNDEF && H5Dwrite(room, H5T_NATIVE_UINT8, H5S_ALL,
                                                               H5S_ALL, H5P_DEFAULT, bytes) >= 0;
    free(bytes);
    return H5Dclose(room) >= 0 && is_written;
}

bool cv_heap_write_texts(cv_tree *file, hid_t dataset, int64_t first, int64_t count,
                         const char *const *texts) {
    const int64_t most = cv_min(count, (int64_t)BATCH_COLLECTIONS * COLLECTION_TEXTS);
    reference *references = malloc(most * sizeof *references);
    if (!references)
        file->write_error = ENOMEM;
    hid_t type = cv_heap_reference_type(sizeof *references);
    bool is_written = references;
    for (int64_t done = 0; done < count && is_written; done += most) {
        const int64_t rows = cv_min(most, count - done);
        is_written = write_collections(file, texts + done, rows, references) &&
                     cv_hdf5_write_rows(dataset, type, first + done, rows, references);
    }
    cv_hdf5_release(type);
    free(references);
    return is_written;
}
