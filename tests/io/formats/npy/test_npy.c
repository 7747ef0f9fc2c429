#include "support/io/text_fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTES(text) (text), sizeof(text) - 1

static void write_npy(int version, const char *type, const char *order, const char *shape,
                      const char *bytes, size_t size) {
    char header[200];
    const int length =
        snprintf(header, sizeof header, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }  \n",
                 type, order, shape);
    FILE *file = fopen(input_path, "wb");
    assert_non_null(file);
    fprintf(file, "\x93NUMPY%c%c%c%c", version, 0, length, 0);
    if (version > 1)
        fwrite("\0", 1, 2, file);
    fputs(header, file);
    fwrite(bytes, 1, size, file);
    assert_int_equal(fclose(file), 0);
}

static void every_type_is_read(void **state) {
    (void)state;
    const struct {
        const char *type;
        const char *bytes;
        size_t size;
        double values[2];
    } cases[] = {
        {"'|b1'", BYTES("\1\0"), {1, 0}},
        {"'|i1'", BYTES("\x80\2"), {-128, 2}},
        {"'|u1'", BYTES("\x80\2"), {128, 2}},
        {"'<i2'", BYTES("\xfe\xff\0\1"), {-2, 256}},
        {"'>u2'", BYTES("\xff\xfe\0\1"), {65534, 1}},
        {"'>i4'", BYTES("\x80\0\0\0\0\0\0\3"), {-0x1p31, 3}},
        {"'<u4'", BYTES("\0\0\0\x80\3\0\0\0"), {0x1p31, 3}},
        {"'<i8'", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\1\0\0\0"), {-1, 0x1p32}},
        {"'>u8'", BYTES("\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\0\7"), {0x1p63, 7}},
        {"'<f2'", BYTES("\xff\x7b\1\x80"), {65504, -0x1p-24}},
        {"'>f2'", BYTES("\x3e\0\4\0"), {1.5, 0x1p-14}},
        {"'>f4'", BYTES("\x3f\xc0\0\0\xc0\0\0\0"), {1.5, -2}},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        write_npy(1 + (int)i % 3, cases[i].type, "False", "(2,)", cases[i].bytes, cases[i].size);
        cv_input input = must_read(INPUT());
        assert_string_equal(input.format, "npy");
        assert_int_equal(input.matrix.type, cases[i].type[2] == 'f' ? CV_FLOAT32 : CV_FLOAT64);
        assert_matrix(&input.matrix, 2, 1, cases[i].values);
        cv_input_free(&input);
    }
}

static void order_and_orientation_combine(void **state) {
    (void)state;
    const cv_read_options turned = INPUT(.orientation = CV_ORIENTATION_TRANSPOSED);
    write_npy(1, "'|u1'", "False", "(2L, 3L)", BYTES("\1\2\3\4\5\6"));
    assert_reads_as(INPUT(), 2, 3, (double[]){1, 2, 3, 4, 5, 6});
    assert_reads_as(turned, 3, 2, (double[]){1, 4, 2, 5, 3, 6});
    write_npy(1, "'|u1'", "True", "(2, 3)", BYTES("\1\2\3\4\5\6"));
    assert_reads_as(INPUT(), 2, 3, (double[]){1, 3, 5, 2, 4, 6});
    assert_reads_as(turned, 3, 2, (double[]){1, 2, 3, 4, 5, 6});
}

static void faults_are_named(void **state) {
    (void)state;
    const char *const cases[][4] = {
        {"'|O'", "False", "(2,)", "Python objects"},
        {"'<c8'", "False", "(2,)", "complex"},
        {"'<U3'", "False", "(2,)", "holds text"},
        {"[('a', '<f4'), ('shape', '<i4')]", "False", "(2,)", "structured"},
        {"'<i3'", "False", "(2,)", "no valid descr"},
        {"'|u1'", "1", "(4,)", "no valid fortran_order"},
        {"'|u1'", "False", "(2, 1, 2)", "3-dimensional"},
        {"'|u1'", "False", "()", "0-dimensional"},
        {"'|u1'", "False", "(-4,)", "no valid shape"},
        {"'|u1'", "False", "(0, 4)", "is 0 x 4"},
        {"'|u1'", "False", "(3,)", "holds more"},
        {"'<f8'", "False", "(2000000000, 2000000000)", "holds fewer"},
        {"'<f2'", "False", "(1, 2)", "row 1, column 2 is NaN"},
        {"'<f2'", "True", "(2, 1)", "row 2, column 1 is NaN"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        write_npy(1, cases[i][0], cases[i][1], cases[i][2], BYTES("\0\0\1\x7c"));
        assert_refused(INPUT(), cases[i][3]);
        size_t size = 0;
        char *bytes = read_file(input_path, &size);
        write_gzip_file(input_path, bytes, size, size);
        assert_refused(INPUT(), cases[i][3]);
        write_file(input_path, bytes, 20);
        assert_refused(INPUT(), "cut short");
        free(bytes);
    }
    write_npy(4, "'|u1'", "False", "(1,)", BYTES("\1"));
    assert_refused(INPUT(), "version 4");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(order_and_orientation_combine),
        cmocka_unit_test(faults_are_named),
    };
    return RUN_TESTS(tests);
}
