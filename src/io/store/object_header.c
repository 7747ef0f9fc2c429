/* The layouts are those of the HDF5 File Format Specification, "Version 1 Data Object Header
 * Prefix" and "The Attribute Message". Other damage is left to the library, which notices it. */
#include "io/store/object_header.h"

#include <stdlib.h>

enum {
    PREFIX = 16,
    PREFIX_SIZE_AT = 8,
    MESSAGE_HEADER = 8, /* type, size and flags */
    ATTRIBUTE = 0x0c,
    CONTINUATION = 0x10,
    IS_SHARED = 2, /* the message only points to one stored elsewhere */
    MAX_BLOCKS = 1024,
};

/* Its version and flags, the sizes of its name, type and shape, and then those three. */
static bool parts_fit(const char *message, int64_t size) {
    int64_t needed = 8;
    for (int part = 1; part <= 3 && needed <= size; part++)
        needed +=
            cv_round_up((int64_t)cv_little_endian(message + 2 * part, 2), message[0] == 1 ? 8 : 1);
    return needed <= size;
}

static bool is_sound_block(const cv_hdf5 *file, uint64_t address, uint64_t length,
                           int *blocks_left) {
    const cv_source *source = file->source;
    const uint64_t room = source->bytes - file->base;
    if ((*blocks_left)-- <= 0 || address > room || length > room - address)
        return true;
    const int64_t end = (int64_t)length;
    char *block = cv_host_alloc(end, 1, source->error);
    bool sound = block && !cv_source_read(source, file->base + (int64_t)address, end, block);
    for (int64_t at = MESSAGE_HEADER; sound && at <= end;) {
        const char *header = block + at - MESSAGE_HEADER;
        const uint64_t type = cv_little_endian(header, 2);
        const int64_t size = cv_min((int64_t)cv_little_endian(header + 2, 2), end - at);
        if (type == ATTRIBUTE && !(header[4] & IS_SHARED))
            sound = parts_fit(block + at, size);
        if (type == CONTINUATION && size >= (int64_t)(file->address_size + file->length_size))
            sound = is_sound_block(
                file, cv_little_endian(block + at, file->address_size),
                cv_little_endian(block + at + file->address_size, file->length_size), blocks_left);
        at += size + MESSAGE_HEADER;
    }
    free(block);
    return sound;
}

bool cv_hdf5_has_sound_attributes(const cv_hdf5 *file, const char *path) {
    hobj_ref_t address = 0; /* a reference to an object is the address of its header */
    char prefix[PREFIX];
    int blocks_left = MAX_BLOCKS;
    return H5Rcreate(&address, file->id, path, H5R_OBJECT, -1) < 0 ||
           cv_source_read(file->source, file->base + (int64_t)address, PREFIX, prefix) ||
           prefix[0] != 1 ||
           is_sound_block(file, address + PREFIX, cv_little_endian(prefix + PREFIX_SIZE_AT, 4),
                          &blocks_left);
}
