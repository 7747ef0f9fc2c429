#include "io/store/zarr/conversion.h"

#include <stdlib.h>

/* The same field of every element, on either side. */
typedef struct {
    hid_t from_type;
    const char *from;
    size_t from_stride;
    hid_t to_type;
    char *to;
    size_t to_stride;
    int64_t count;
    cv_error *error;
} conversion;

/* No character takes more bytes than before. */
static void put_utf8(const char *utf32, size_t size, char *text) {
    for (size_t at = 0; at < size; at += 4) {
        uint32_t code = cv_little_endian(utf32 + at, 4);
        if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            code = 0xfffd;
        const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *text++ = (char)((trailing ? 0xff80 >> trailing : 0) | code >> 6 * trailing);
        for (int i = trailing - 1; i >= 0; i--)
            *text++ = (char)(0x80 | (code >> 6 * i & 0x3f));
    }
    *text = '\0';
}

static bool convert_texts(const conversion *job) {
    if (H5Tget_class(job->from_type) != H5T_STRING || H5Tget_cset(job->from_type) != H5T_CSET_UTF8)
        return false;
    const size_t size = H5Tget_size(job->from_type);
    for (int64_t i = 0; i < job->count; i++) {
        char *text = malloc(size + 1);
        if (!text)
            return !cv_fail_allocating(job->error);
        put_utf8(job->from + i * job->from_stride, size, text);
        memcpy(job->to + i * job->to_stride, (void *)&text, sizeof text);
    }
    return true;
}

/* The library converts in place, and only values that lie side by side. */
static bool convert_values(const conversion *job) {
    const size_t from_size = H5Tget_size(job->from_type);
    const size_t to_size = H5Tget_size(job->to_type);
    char *values = cv_host_alloc(job->count, from_size > to_size ? from_size : to_size, job->error);
    for (int64_t i = 0; values && i < job->count; i++)
        memcpy(values + i * from_size, job->from + i * job->from_stride, from_size);
    const bool is_converted = values && H5Tconvert(job->from_type, job->to_type, job->count, values,
                                                   NULL, H5P_DEFAULT) >= 0;
    for (int64_t i = 0; is_converted && i < job->count; i++)
        memcpy(job->to + i * job->to_stride, values + i * to_size, to_size);
    free(values);
    return is_converted;
}

static bool convert(const conversion *job);

static bool convert_member(conversion job, int member) {
    char *name = H5Tget_member_name(job.to_type, member);
    const int stored = H5Tget_member_index(job.from_type, name);
    H5free_memory(name);
    if (stored < 0)
        return false;
    job.from += H5Tget_member_offset(job.from_type, stored);
    job.to += H5Tget_member_offset(job.to_type, member);
    job.from_type = H5Tget_member_type(job.from_type, stored);
    job.to_type = H5Tget_member_type(job.to_type, member);
    const bool is_converted = convert(&job);
    cv_hdf5_release(job.from_type);
    cv_hdf5_release(job.to_type);
    return is_converted;
}

static bool convert(const conversion *job) {
    if (H5Tget_class(job->to_type) != H5T_COMPOUND)
        return H5Tis_variable_str(job->to_type) > 0 ? convert_texts(job) : convert_values(job);
    for (int i = 0; i < H5Tget_nmembers(job->to_type); i++)
        if (!convert_member(*job, i))
            return false;
    return true;
}

bool cv_zarr_convert(hid_t stored_type, const char *stored, int64_t count, hid_t type,
                     char *elements, cv_error *error) {
    return convert(&(conversion){stored_type, stored, H5Tget_size(stored_type), type, elements,
                                 H5Tget_size(type), count, error});
}
