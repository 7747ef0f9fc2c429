/* Writing a table of scores spends most of its time here, and the C library has no call for the
 * shortest digits.
 * The search in the rounding interval is that of Ryu (Adams, 2018), with exact products in place
 * of its tables. */
#include <stdio.h>
#include <stdlib.h>

#include "base/scalars.h"
#include "io/text/number.h"

__extension__ typedef unsigned __int128 wide;

/* Writes the digits so that they end at `end`, and returns their start. */
static char *digits_before(char *end, uint64_t value) {
    for (; value >= 100; value /= 100) {
        unsigned pair = value % 100;
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + value % 10);
    if (value >= 10)
        *--end = (char)('0' + value / 10);
    return end;
}

char *cv_format_integer(char *at, int64_t value) {
    char buffer[CV_NUMBER_ROOM];
    char *end = buffer + sizeof buffer;
    char *start = digits_before(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0)
        *at++ = '-';
    return mempcpy(at, start, end - start);
}

static wide power_of_five(int exponent) {
    wide power = 1;
    for (uint64_t square = 5; exponent; exponent /= 2, square *= square)
        if (exponent & 1)
            power *= square;
    return power;
}

/* For a fraction from 2^-49 to 2^52, where the products fit 128 bits: the shortest `digits` for
 * which digits / 10^places rounds to it, and of those the nearest. */
static uint64_t shortest_digits(double value, int *places) {
    const uint64_t leading_bit = UINT64_C(1) << 52;
    const uint64_t mantissa = (cv_bits(value) & (leading_bit - 1)) | leading_bit;
    const int exponent = (int)(cv_bits(value) >> 52) - 1023;
    /* 78913 / 2^18 is log10(2). With 17 digits or more, the interval holds a whole number. */
    *places = 16 - (exponent * 78913 >> 18);
    const int shift = 54 - exponent - *places;
    const wide quarter = power_of_five(*places); /* of the gap to the next float64 */
    const wide middle = 4 * mantissa * quarter;
    uint64_t low = (uint64_t)((middle - (mantissa == leading_bit ? 1 : 2) * quarter) >> shift) + 1;
    uint64_t high = (uint64_t)((middle + 2 * quarter - 1) >> shift);
    uint64_t doubled = (uint64_t)(middle >> (shift - 1));
    for (; (low + 9) / 10 <= high / 10; --*places) {
        low = (low + 9) / 10;
        high /= 10;
        doubled /= 10;
    }
    return cv_min(cv_max((doubled + 1) / 2, low), high);
}

static char *format_fraction(char *at, double value) {
    int places = 0;
    char buffer[CV_NUMBER_ROOM];
    char *end = buffer + sizeof buffer;
    const char *start = digits_before(end, shortest_digits(value, &places));
    const int whole = (int)(end - start) - places; /* digits before the point */
    if (whole > 0) {
        at = mempcpy(at, start, whole);
        *at++ = '.';
        return mempcpy(at, start + whole, places);
    }
    if (whole > -4)
        return mempcpy(mempcpy(at, "0.000", 2 - whole), start, end - start);
    *at++ = *start++;
    if (start < end)
        *at++ = '.';
    at = mempcpy(mempcpy(at, start, end - start), "e-0", whole > -9 ? 3 : 2);
    return cv_format_integer(at, 1 - whole);
}

static char *format_extreme(char *at, double value) {
    int length = 0;
    for (int digits = 15; digits <= 17; digits++) {
        length = snprintf(at, CV_NUMBER_ROOM - 1, "%.*g", digits, value);
        if (strtod(at, NULL) == value)
            break;
    }
    return at + length;
}

char *cv_format_real(char *at, double value) {
    if (isnan(value))
        return mempcpy(at, "NaN", 3);
    if (signbit(value))
        *at++ = '-';
    value = fabs(value);
    if (isinf(value))
        return mempcpy(at, "Inf", 3);
    if (value <= 0x1p53 && value == (double)(int64_t)value)
        return cv_format_integer(at, (int64_t)value);
    return value >= 0x1p-49 && value < 0x1p52 ? format_fraction(at, value)
                                              : format_extreme(at, value);
}
