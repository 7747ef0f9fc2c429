/* Decimal numbers in text. Inline, because a reader calls these for every field. The text must
 * end in a line end with CV_TEXT_PADDING after it. */
#ifndef CUDAVERSE_IO_NUMBER_H
#define CUDAVERSE_IO_NUMBER_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Any decimal number, "inf" or "nan", correctly rounded. Returns its end, or NULL if there is
 * none. Fortran's D may stand for the exponent's E. */
const char *cv_parse_decimal(const char *at, double *value);

/* Up to eight digits without a branch on their count. Returns how many there were. */
static inline int cv_parse_digits(const char *at, uint64_t *value) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word = le64toh(word) ^ UINT64_C(0x3030303030303030);
    /* The top bit of each byte above 9; a carry can spoil only the bytes after the first such. */
    uint64_t others = ((word + UINT64_C(0x7676767676767676)) | word) & UINT64_C(0x8080808080808080);
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    word = count ? word << (64 - 8 * count) : 0;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *value = (word * 10000 + (word >> 32)) & UINT64_C(0xffffffff);
    return count;
}

/* cv_parse_decimal, quickest for a short run of digits before white space. */
static inline const char *cv_parse_number(const char *at, double *value) {
    uint64_t digits;
    int count = cv_parse_digits(at, &digits);
    if (count == 0 || (unsigned char)at[count] > ' ')
        return cv_parse_decimal(at, value);
    *value = (double)(int64_t)digits;
    return at + count;
}

#endif
