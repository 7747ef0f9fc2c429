#include "io/hdf5/filters.h"

#include <errno.h>
#include <limits.h>
#include <lzf.h>

bool cv_filters_recognise(hid_t creation, size_t element_size, cv_filters *filters) {
    *filters = (cv_filters){0};
    const int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        unsigned parameter = 0;
        size_t parameters = 1;
        H5Z_filter_t filter =
            H5Pget_filter2(creation, i, NULL, &parameters, &parameter, 0, NULL, NULL);
        if (filter == H5Z_FILTER_SHUFFLE && i == 0 && parameter == element_size)
            filters->shuffle = 1;
        else if (filter == H5Z_FILTER_DEFLATE && i == count - 1)
            filters->gzip = 1U << i;
        else if (filter == CV_FILTER_LZF && i == count - 1)
            filters->lzf = 1U << i;
        else
            return false;
    }
    unsigned edge_options = 0;
    return count >= 0 && H5Pget_chunk_opts(creation, &edge_options) >= 0 && edge_options == 0;
}

static inline void interleave(const char *restrict from, int64_t count, size_t size,
                              char *restrict to) {
    for (int64_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            to[i * size + byte] = from[byte * count + i];
}

void cv_unshuffle(const void *from, int64_t count, size_t element_size, void *to) {
    /* With a constant size the loop vectorises. */
    if (element_size == 4)
        interleave(from, count, 4, to);
    else if (element_size == 8)
        interleave(from, count, 8, to);
    else
        interleave(from, count, element_size, to);
}

/* The third parameter, the chunk's size, is only a hint: it is missing or low for strings. */
static size_t expand_lzf(unsigned flags, size_t parameter_count, const unsigned parameters[],
                         size_t size, size_t *capacity, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || size == 0)
        return 0;
    for (size_t room = cv_max((int64_t)size, parameter_count >= 3 ? parameters[2] : 0);
         room <= UINT_MAX; room *= 2) {
        void *expanded = H5allocate_memory(room, false);
        if (!expanded)
            break;
        size_t produced = lzf_decompress(*buffer, size, expanded, room);
        bool needs_room = !produced && errno == E2BIG;
        H5free_memory(produced ? *buffer : expanded);
        if (produced) {
            *buffer = expanded;
            *capacity = room;
        }
        if (!needs_room)
            return produced;
    }
    return 0;
}

void cv_hdf5_register_lzf(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = CV_FILTER_LZF,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = expand_lzf};
    H5Zregister(&lzf);
}
