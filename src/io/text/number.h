/* Decimal numbers in text. The parsers are inline, because a reader calls them for every field.
 * Their text must end in a line end with CV_TEXT_PADDING after it. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Any decimal number, "inf" or "nan", correctly rounded. Returns its end, or NULL if there is
 * none. Fortran's D may stand for the exponent's E. The decimal mark is a point or a comma. */
const char *cv_parse_with_mark(const char *at, char mark, double *value);

/* A bit for each of the 32 bytes at `at` that is not a digit. */
static inline uint32_t cv_non_digits(const char *at) {
    uint32_t digits = 0;
#ifdef __SSE2__
    for (int i = 0; i < 32; i += 16) {
        /* The shift makes the digits the ten lowest signed bytes. */
        __m128i bytes = _mm_add_epi8(_mm_loadu_si128((const void *)(at + i)), _mm_set1_epi8(80));
        digits |= (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(bytes, _mm_set1_epi8(-118))) << i;
    }
#else
    for (int i = 0; i < 32; i++)
        digits |= (uint32_t)(at[i] >= '0' && at[i] <= '9') << i;
#endif
    return ~digits;
}

static inline uint64_t cv_load_eight(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* The value of 1 to 8 digits, by merging neighbours three times over. */
static inline uint64_t cv_digits_value(const char *at, unsigned count) {
    uint64_t word = cv_load_eight(at) << (64 - 8 * count);
    word = (word & UINT64_C(0x0f0f0f0f0f0f0f0f)) * (10 << 8 | 1) >> 8;
    word = (word & UINT64_C(0x00ff00ff00ff00ff)) * (100 << 16 | 1) >> 16;
    return (word & UINT64_C(0x0000ffff0000ffff)) * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* Takes up to eight digits, and returns how many there were. */
static inline int cv_parse_digits(const char *at, uint64_t *value) {
    uint64_t word = cv_load_eight(at) ^ UINT64_C(0x3030303030303030);
    /* The top bit of each byte above 9; a carry can spoil only the bytes after the first such. */
    uint64_t others = ((word + UINT64_C(0x7676767676767676)) | word) & UINT64_C(0x8080808080808080);
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    *value = count ? cv_digits_value(at, count) : 0;
    return count;
}

/* cv_parse_with_mark for a decimal point, quickest for a short run of digits before white space. */
static inline const char *cv_parse_number(const char *at, double *value) {
    uint64_t digits;
    int count = cv_parse_digits(at, &digits);
    if (count == 0 || (unsigned char)at[count] > ' ')
        return cv_parse_with_mark(at, '.', value);
    *value = (double)(int64_t)digits;
    return at + count;
}

enum {
    CV_NUMBER_ROOM = 32 /* bytes that either may touch, with room for a separator after them */
};

/* These two write no NUL, and return the end of what they wrote. */
char *cv_format_integer(char *at, int64_t value);

/* Writes few digits, from which a correctly rounding reader gets the same float64. */
char *cv_format_real(char *at, double value);
