#include "io/store/types.h"

enum {
    MAX_NUMBER_SIZE = 16,
};

/* The library trusts a type's bit positions, and would read outside a damaged one's bytes. */
static bool has_sound_bits(hid_t type) {
    const size_t bits = 8 * H5Tget_size(type);
    size_t sign = 0;
    size_t exponent[2] = {0, 1};
    size_t mantissa[2] = {0, 1};
    if (H5Tget_class(type) == H5T_FLOAT)
        H5Tget_fields(type, &sign, exponent, exponent + 1, mantissa, mantissa + 1);
    return H5Tget_size(type) <= MAX_NUMBER_SIZE && H5Tget_precision(type) > 0 &&
           H5Tget_offset(type) + H5Tget_precision(type) <= bits && sign < bits && exponent[1] > 0 &&
           exponent[1] < 32 && exponent[0] + exponent[1] <= bits && mantissa[1] > 0 &&
           mantissa[0] + mantissa[1] <= bits;
}

/* h5py and hdf5r store booleans as an enumeration; any other holds categories, not numbers. */
bool cv_hdf5_is_number(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    return (class == H5T_INTEGER || class == H5T_FLOAT ||
            (class == H5T_ENUM && H5Tget_member_index(type, "TRUE") >= 0)) &&
           has_sound_bits(type);
}

bool cv_hdf5_is_half(hid_t type) {
    return H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == 2 && H5Tget_ebias(type) == 15;
}

hid_t cv_hdf5_boolean_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    if (H5Tenum_insert(type, "FALSE", &(int8_t){0}) >= 0 &&
        H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0)
        return type;
    cv_hdf5_release(type);
    return H5I_INVALID_HID;
}

hid_t cv_hdf5_text_type(size_t size, H5T_cset_t characters) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, characters);
    H5Tset_strpad(type, size == H5T_VARIABLE ? H5T_STR_NULLTERM : H5T_STR_NULLPAD);
    return type;
}
