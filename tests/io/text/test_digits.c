/* Short digits, against the C library's printf and strtod. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/scalars.h"
#include "io/text/number.h"
#include "support/io/fixtures.h"

static const char *real_text(double value) {
    static char text[CV_NUMBER_ROOM];
    *cv_format_real(text, value) = '\0';
    return text;
}

static void familiar_numbers_look_familiar(void **state) {
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0, "0"},
        {-0.0, "-0"},
        {0.1, "0.1"},
        {0.1 + 0.2, "0.30000000000000004"},
        {-1234.5, "-1234.5"},
        {1e6, "1000000"},
        {0.0001, "0.0001"},
        {0.00001234, "1.234e-05"},
        {1e-9, "1e-09"},
        {1e-10, "1e-10"},
        {1e300, "1e+300"},
        {0x1p53, "9007199254740992"},
        {0x1p52 - 0.5, "4503599627370495.5"},
        {(double)0.1F, "0.10000000149011612"},
        {-DBL_MAX, "-1.7976931348623157e+308"},
        {-INFINITY, "-Inf"},
        {NAN, "NaN"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(real_text(cases[i].value), cases[i].text);
    char text[CV_NUMBER_ROOM];
    *cv_format_integer(text, INT64_MIN) = '\0';
    assert_string_equal(text, "-9223372036854775808");
}

static void check_digits(double value) {
    const char *text = real_text(value);
    if (cv_bits(strtod(text, NULL)) != cv_bits(value))
        fail_msg("%a became %s", value, text);
    if (value == trunc(value) || fabs(value) < 0x1p-49)
        return;
    int digits = 0;
    for (const char *at = text + strspn(text, "-0."); *at && *at != 'e'; at++)
        digits += *at != '.';
    char shorter[512];
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
    if (digits > 1 && strtod(shorter, NULL) == value)
        fail_msg("%s is shorter than %s", shorter, text);
}

static void random_numbers_read_back_from_the_fewest_digits(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 100000; i++) {
        const double any = cv_from_bits(cv_random(1, i));
        const double moderate = ldexp(cv_uniform(2, i) - 0.5, (int)(i % 120) - 56);
        if (isfinite(any))
            check_digits(any);
        check_digits(moderate);
        check_digits((float)moderate);
        check_digits((double)(cv_random(3, i) % 100000) / pow(10, (double)(i % 20)));
    }
}

/* The gap below a power of two is half the gap above it. */
static void powers_and_their_neighbours_read_back(void **state) {
    (void)state;
    for (int exponent = -1074; exponent < 1024; exponent++) {
        const double powers[] = {ldexp(1, exponent), pow(10, exponent % 300)};
        for (size_t i = 0; i < LENGTH(powers); i++) {
            check_digits(powers[i]);
            check_digits(nextafter(powers[i], 0));
            check_digits(nextafter(powers[i], INFINITY));
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(familiar_numbers_look_familiar),
        cmocka_unit_test(random_numbers_read_back_from_the_fewest_digits),
        cmocka_unit_test(powers_and_their_neighbours_read_back),
    };
    return RUN_TESTS(tests);
}
