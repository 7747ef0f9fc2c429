/* The decimal parser gives the bits that strtod gives. */
#include "support/io/fixtures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/text/number.h"

static ptrdiff_t parse(const char *text, double *value) {
    char line[256] = {0};
    snprintf(line, sizeof line, "%s\n", text);
    const char *end = cv_parse_number(line, value);
    return end ? end - line : -1;
}

static void assert_like_strtod(const char *text) {
    double value = 0;
    double expected = strtod(text, NULL);
    assert_int_equal(parse(text, &value), strlen(text));
    if (value != expected || signbit(value) != signbit(expected))
        fail_msg("%s gave %a, not %a", text, value, expected);
}

static void hard_cases_round_correctly(void **state) {
    (void)state;
    char cases[] = "0 -0 +7 12. .5 00000000000000000000001 12345678 123456789 1e22 1e23 1E-27 1e28 "
                   "9007199254740993 9007199254740992.5 18446744073709551615 18446744073709551617 "
                   "1.7976931348623157e308 1e309 4.9e-324 2.4703282292062327e-324 1e-999 "
                   "2.2250738585072011e-308 1e+05 1e0000000000000000000001 1e18446744073709551617 "
                   "0.000000000000000000001234 1.00000000000000011102230246251565404236316680908203"
                   "126 -inf Infinity";
    for (char *text = strtok(cases, " "); text; text = strtok(NULL, " "))
        assert_like_strtod(text);
}

static void random_numbers_round_correctly(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 300000; i++) {
        char text[128];
        double value = ldexp((double)scramble(i), (int)(scramble(~i) % 160) - 140);
        snprintf(text, sizeof text, i % 2 ? "%.*g" : "-%.*f", (int)(i / 2 % 21), value);
        assert_like_strtod(text);
        /* Nineteen digits next to a tie between two doubles, where rounding twice goes wrong. */
        snprintf(text, sizeof text, "%.18Le", ((long double)value + nextafter(value, 0)) / 2);
        assert_like_strtod(text);
    }
}

static void other_spellings_and_non_numbers(void **state) {
    (void)state;
    double value = 0;
    assert_int_equal(parse("1.5D+02", &value), 7);
    assert_true(value == 150);
    assert_int_equal(parse("1d-300", &value), 6);
    assert_true(value == 1e-300);
    assert_int_equal(parse("NaN", &value), 3);
    assert_true(isnan(value));
    assert_int_equal(parse("1,5", &value), 1);
    assert_int_equal(parse("0x10", &value), 1);
    const char *const refused[] = {"", "-", ".", "e5", "1e", "1e+", "NA", "--1"};
    for (size_t i = 0; i < LENGTH(refused); i++)
        assert_int_equal(parse(refused[i], &value), -1);
}

static void only_digits_count_as_digits(void **state) {
    (void)state;
    for (int byte = 0; byte < 256; byte++) {
        char text[32];
        memset(text, '5', sizeof text);
        text[3] = text[31] = (char)byte;
        bool is_digit = byte >= '0' && byte <= '9';
        uint64_t value = 0;
        assert_int_equal(cv_non_digits(text), is_digit ? 0 : 0x80000008);
        assert_int_equal(cv_parse_digits(text, &value), is_digit ? 8 : 3);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_cases_round_correctly),
        cmocka_unit_test(random_numbers_round_correctly),
        cmocka_unit_test(other_spellings_and_non_numbers),
        cmocka_unit_test(only_digits_count_as_digits),
    };
    return RUN_TESTS(tests);
}
