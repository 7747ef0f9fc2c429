#include "io/store/zarr/types.h"

#include <ctype.h>
#include <stdlib.h>

#include "io/store/types.h"

enum {
    MAX_ELEMENT_BYTES = 1 << 28
};

static hid_t real_type(size_t size) {
    hid_t type = H5Tcopy(size == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
    if (size == 2) {
        H5Tset_fields(type, 15, 10, 5, 0, 10);
        H5Tset_size(type, 2);
        H5Tset_ebias(type, 15);
    }
    return type;
}

static hid_t integer_type(bool is_signed, size_t size) {
    const hid_t types[] = {H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
    hid_t type = H5Tcopy(types[__builtin_ctzl(size)]);
    H5Tset_sign(type, is_signed ? H5T_SGN_2 : H5T_SGN_NONE);
    return type;
}

/* Takes over `member`, and releases the record too if it cannot be added. */
static hid_t with_member(hid_t record, const char *name, hid_t member) {
    const size_t offset = H5Tget_nmembers(record) > 0 ? H5Tget_size(record) : 0;
    const size_t size = offset + H5Tget_size(member);
    const bool is_added = name && member >= 0 && size <= MAX_ELEMENT_BYTES &&
                          H5Tset_size(record, size) >= 0 &&
                          H5Tinsert(record, name, offset, member) >= 0;
    cv_hdf5_release(member);
    if (!is_added)
        cv_hdf5_release(record);
    return is_added ? record : H5I_INVALID_HID;
}

/* By NumPy's letter for the kind. Complex numbers and booleans are as h5py stores them. */
static hid_t plain_type(char kind, int64_t size, bool big_endian) {
    const bool is_wide = size == 2 || size == 4 || size == 8;
    if (size < 1 || size > MAX_ELEMENT_BYTES)
        return H5I_INVALID_HID;
    if (kind == 'b' && size == 1)
        return cv_hdf5_boolean_type();
    if (kind == 'S' || (kind == 'U' && !big_endian && size % 4 == 0))
        return cv_hdf5_text_type(size, kind == 'U' ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    if (kind == 'c') {
        hid_t pair = H5Tcreate(H5T_COMPOUND, 1);
        pair = with_member(pair, "r", plain_type('f', size / 2, big_endian));
        return with_member(pair, "i", plain_type('f', size / 2, big_endian));
    }
    hid_t type = H5I_INVALID_HID;
    if (kind == 'f' && is_wide)
        type = real_type(size);
    else if ((kind == 'i' || kind == 'u') && (is_wide || size == 1))
        type = integer_type(kind == 'i', size);
    if (type >= 0 && big_endian && size > 1)
        H5Tset_order(type, H5T_ORDER_BE);
    return type;
}

/* Version 2 has NumPy's names, such as "<f4", and version 3 its own, such as "float32". */
static hid_t named_type(const char *name, bool big_endian) {
    static const char *const stems[] = {"int", "uint", "float", "complex"};
    if (strcmp(name, "|O") == 0 || strcmp(name, "string") == 0)
        return cv_hdf5_text_type(H5T_VARIABLE, H5T_CSET_UTF8);
    if (strcmp(name, "bool") == 0)
        return cv_hdf5_boolean_type();
    if (strspn(name, "<>|") == 1 && isalpha((unsigned char)name[1]))
        return plain_type(name[1], (int32_t)strtol(name + 2, NULL, 10) * (name[1] == 'U' ? 4L : 1L),
                          *name == '>');
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strncmp(name, stems[i], strlen(stems[i])) == 0) {
            const int64_t bits = strtol(name + strlen(stems[i]), NULL, 10);
            return plain_type(*name, bits % 8 ? 0 : bits / 8, big_endian);
        }
    return H5I_INVALID_HID;
}

/* Takes over `item`. In version 2 a field may be an array. */
static hid_t with_shape(hid_t item, const json_t *shape) {
    hsize_t lengths[H5S_MAX_RANK];
    const size_t rank = json_array_size(shape);
    if (!rank)
        return item;
    double bytes = (double)H5Tget_size(item);
    for (size_t i = 0; i < rank && i < H5S_MAX_RANK; i++)
        bytes *= (double)(lengths[i] = json_integer_value(json_array_get(shape, i)));
    hid_t array = bytes <= MAX_ELEMENT_BYTES && cv_hdf5_is_number(item)
                      ? H5Tarray_create2(item, rank, lengths)
                      : H5I_INVALID_HID;
    cv_hdf5_release(item);
    return array;
}

/* Each field is a list of its name, type and any shape, or an object with the first two. */
static hid_t record_type(const json_t *fields, bool big_endian) {
    hid_t record = json_array_size(fields) ? H5Tcreate(H5T_COMPOUND, 1) : H5I_INVALID_HID;
    for (size_t i = 0; record >= 0 && i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const bool is_list = json_is_array(field);
        const json_t *name = is_list ? json_array_get(field, 0) : json_object_get(field, "name");
        hid_t member = cv_zarr_type(
            is_list ? json_array_get(field, 1) : json_object_get(field, "data_type"), big_endian);
        const bool has_fixed_size = H5Tis_variable_str(member) <= 0;
        record = with_member(record, has_fixed_size ? json_string_value(name) : NULL,
                             with_shape(member, json_array_get(field, 2)));
    }
    return record;
}

hid_t cv_zarr_type(const json_t *data_type, bool big_endian) {
    if (json_is_string(data_type))
        return named_type(json_string_value(data_type), big_endian);
    if (json_is_array(data_type))
        return record_type(data_type, big_endian);
    const char *name = cv_text_at(data_type, "name");
    const json_t *settings = json_object_get(data_type, "configuration");
    const int64_t size = json_integer_value(json_object_get(settings, "length_bytes"));
    if (strcmp(name, "fixed_length_utf32") == 0)
        return plain_type('U', size, big_endian);
    if (strcmp(name, "null_terminated_bytes") == 0)
        return plain_type('S', size, big_endian);
    if (strcmp(name, "struct") == 0 || strcmp(name, "structured") == 0)
        return record_type(json_object_get(settings, "fields"), big_endian);
    return named_type(name, big_endian);
}

static bool is_utf32(hid_t type) {
    return H5Tget_class(type) == H5T_STRING && H5Tget_cset(type) == H5T_CSET_UTF8;
}

hid_t cv_zarr_outline_type(hid_t stored) {
    if (is_utf32(stored))
        return cv_hdf5_text_type(H5T_VARIABLE, H5T_CSET_UTF8);
    if (H5Tget_class(stored) != H5T_COMPOUND)
        return H5Tcopy(stored);
    hid_t record = H5Tcreate(H5T_COMPOUND, 1);
    for (int i = 0; i < H5Tget_nmembers(stored); i++) {
        hid_t member = H5Tget_member_type(stored, i);
        char *name = H5Tget_member_name(stored, i);
        record = with_member(record, name, cv_zarr_outline_type(member));
        H5free_memory(name);
        cv_hdf5_release(member);
    }
    return record;
}

static bool decode_base64(const char *text, size_t size, char *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t length = strspn(text, digits);
    if (length * 6 / 8 > size)
        return false;
    uint32_t bits = 0;
    for (size_t i = 0; i < length; i++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, text[i]) - digits);
        if (i % 4)
            *bytes++ = (char)(bits >> (6 - 2 * (i % 4)));
    }
    return true;
}

/* Text is "NaN", "Infinity", "-Infinity", or a real number's bits in hexadecimal. */
static bool fill_number(hid_t type, const json_t *value, char *element) {
    const char *text = json_string_value(value);
    union {
        int64_t integer;
        uint64_t bits;
        double real;
    } number = {.integer = json_is_true(value) ? 1 : json_integer_value(value)};
    char *end = NULL;
    hid_t from = H5T_NATIVE_INT64;
    hid_t to = H5Tget_class(type) == H5T_ENUM ? H5T_NATIVE_INT8 : type;
    if (text && strncmp(text, "0x", 2) == 0) {
        number.bits = strtoull(text, &end, 16);
        from = H5T_NATIVE_UINT64;
        to = integer_type(false, H5Tget_size(type));
        H5Tset_order(to, H5Tget_order(type));
    } else if (text || json_is_real(value)) {
        number.real = text ? strtod(text, &end) : json_real_value(value);
        from = H5T_NATIVE_DOUBLE;
    }
    const bool is_number = text ? *text && !*end : json_is_number(value) || json_is_boolean(value);
    const bool is_converted = H5Tconvert(from, to, 1, &number, NULL, H5P_DEFAULT) >= 0;
    memcpy(element, &number, H5Tget_size(type));
    if (from == H5T_NATIVE_UINT64)
        cv_hdf5_release(to);
    return is_number && is_converted;
}

static bool fill_members(hid_t type, const json_t *value, char *element) {
    bool is_filled = true;
    for (int i = 0; is_filled && i < H5Tget_nmembers(type); i++) {
        hid_t member = H5Tget_member_type(type, i);
        char *name = H5Tget_member_name(type, i);
        is_filled = cv_zarr_fill_value(
            member, json_is_array(value) ? json_array_get(value, i) : json_object_get(value, name),
            element + H5Tget_member_offset(type, i));
        H5free_memory(name);
        cv_hdf5_release(member);
    }
    return is_filled;
}

bool cv_zarr_fill_value(hid_t type, const json_t *value, char *element) {
    const H5T_class_t class = H5Tget_class(type);
    const char *text = json_string_value(value);
    if (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM)
        return fill_number(type, value, element);
    if (!text)
        return class == H5T_COMPOUND && fill_members(type, value, element);
    if (!is_utf32(type))
        return decode_base64(text, H5Tget_size(type), element);
    const size_t room = H5Tget_size(type) / 4;
    for (size_t i = 0; i < room && *text && isascii(*text); i++)
        element[4 * i] = *text++;
    return !*text;
}
