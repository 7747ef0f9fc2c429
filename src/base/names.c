#include "base/names.h"

#include <stdlib.h>

cv_status cv_grow(void *block_address, int64_t *room, int64_t count, size_t size, cv_error *error) {
    if (count <= *room)
        return CV_OK;
    void *block;
    memcpy(&block, block_address, sizeof block);
    const int64_t wanted = count + count / 2;
    block = reallocarray(block, wanted, size);
    if (!block) {
        cv_fail(error, CV_NO_MEMORY,
                "cannot allocate %.3g GB of host memory; use a machine or a job with more",
                (double)wanted * (double)size / 1e9);
        return CV_NO_MEMORY;
    }
    memcpy(block_address, &block, sizeof block);
    *room = wanted;
    return CV_OK;
}

cv_status cv_append_name(cv_name_list *list, const char *text, size_t length, cv_error *error) {
    cv_names *names = &list->names;
    const int64_t start = list->text_used;
    if (cv_grow(&names->offsets, &list->offsets_room, names->count + 1, sizeof(int64_t), error) ||
        cv_grow(&names->text, &list->text_room, start + (int64_t)length + 1, 1, error))
        return CV_NO_MEMORY;
    memcpy(names->text + start, text, length);
    names->text[start + length] = '\0';
    names->offsets[names->count++] = start;
    list->text_used += (int64_t)length + 1;
    return CV_OK;
}

void cv_keep_names(cv_names *names, const int32_t *places) {
    int64_t kept = 0;
    for (int64_t i = 0; i < names->count; i++)
        if (places[i] >= 0)
            names->offsets[kept++] = names->offsets[i];
    names->count = kept;
}
