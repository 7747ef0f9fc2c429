/* When the digits and the power of ten are both exact in a floating-point type, one multiplication
 * or division rounds correctly (Clinger, PLDI 1990). The rest goes to strtod. */
#include "io/text/number.h"

#include <float.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_EXACT_DIGITS = 19,
    MAX_DOUBLE_POWER = 22,
    MAX_EXTENDED_POWER = 27,
    MAX_LENGTH = 1200, /* room for every digit of any float64 */
};

static const long double powers_of_ten[MAX_EXTENDED_POWER + 1] = {
    1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
    1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
    1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L,
};

/* Appends a run of digits; the result wraps if there are too many. */
static inline const char *append_digits(const char *at, uint64_t *digits) {
    static const uint32_t shifts[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (int count = 8; count == 8; at += count) {
        uint64_t more;
        count = cv_parse_digits(at, &more);
        *digits = *digits * shifts[count] + more;
    }
    return at;
}

static bool scale_exactly(uint64_t digits, int64_t power, double *value) {
    const int64_t steps = llabs(power);
    if (digits <= UINT64_C(1) << DBL_MANT_DIG && steps <= MAX_DOUBLE_POWER) {
        double scale = (double)powers_of_ten[steps];
        *value = power < 0 ? (double)digits / scale : (double)digits * scale;
        return true;
    }
#if LDBL_MANT_DIG == 64
    /* x87 arithmetic takes the 17 digits that round-trip. Rounding twice is wrong only when the
     * first result lies exactly between two doubles. */
    if (steps <= MAX_EXTENDED_POWER) {
        long double scale = powers_of_ten[steps];
        long double wide = power < 0 ? (long double)digits / scale : (long double)digits * scale;
        uint64_t significand;
        memcpy(&significand, &wide, sizeof significand);
        *value = (double)wide;
        return (significand & 0x7ff) != 0x400;
    }
#endif
    return false;
}

static const char *parse_slowly(const char *begin, const char *end, double *value) {
    char copy[MAX_LENGTH + 1];
    if (end - begin > MAX_LENGTH)
        return NULL;
    memcpy(copy, begin, end - begin);
    copy[end - begin] = '\0';
    char *fortran_exponent = strpbrk(copy, "dD");
    if (fortran_exponent)
        *fortran_exponent = 'e';
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    *value = strtod(copy, NULL);
    return end;
}

static const char *parse_word(const char *begin, const char *at, double *value) {
    if (strncasecmp(at, "infinity", 8) == 0)
        return parse_slowly(begin, at + 8, value);
    if (strncasecmp(at, "inf", 3) == 0 || strncasecmp(at, "nan", 3) == 0)
        return parse_slowly(begin, at + 3, value);
    return NULL;
}

const char *cv_parse_with_mark(const char *at, char mark, double *value) {
    const char *const begin = at;
    at += *at == '-' || *at == '+';
    const char *const whole = at;
    uint64_t digits = 0;
    at = append_digits(at, &digits);
    int64_t count = at - whole;
    int64_t power = 0;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = append_digits(fraction, &digits);
        power = fraction - at;
        count -= power;
    }
    if (count == 0)
        return parse_word(begin, whole, value);
    if (count > MAX_EXACT_DIGITS)
        for (const char *zero = whole; *zero == '0' || *zero == mark; zero++)
            count -= *zero == '0';

    bool exact = count <= MAX_EXACT_DIGITS;
    if ((*at | ' ') == 'e' || (*at | ' ') == 'd') {
        const char *first = at + 1 + (at[1] == '-' || at[1] == '+');
        uint64_t exponent = 0;
        at = append_digits(first, &exponent);
        if (at == first)
            return NULL;
        exact = exact && at - first <= 4;
        if (exact)
            power += first[-1] == '-' ? -(int64_t)exponent : (int64_t)exponent;
    }
    if (!exact || !scale_exactly(digits, power, value))
        return parse_slowly(begin, at, value);
    if (*begin == '-')
        *value = -*value;
    return at;
}
