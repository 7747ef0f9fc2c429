/* Files that are damaged, claim too much, or lie where they cannot be locked or written. */
#include "support/io/hdf5_fixtures.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const storage plain = {0};
static const double six[] = {1, 2, 3, 4, 5, 100};

static void damaged_files_are_refused(void **state) {
    (void)state;
    hid_t file = create_input(0);
    create_dataset(file, "unwritten", H5T_IEEE_F64LE, 1000000000, 1000000,
                   (storage){.chunk = {9, 9}});
    hid_t boastful = create_dataset(file, "boastful", H5T_IEEE_F64LE, 1000000, 1000000,
                                    (storage){.chunk = {2, 3}});
    H5Dwrite_chunk(boastful, H5P_DEFAULT, 0, (hsize_t[]){0, 0}, sizeof six, six);
    hid_t garbled =
        create_dataset(file, "garbled", H5T_IEEE_F64LE, 2, 3, (storage){{2, 3}, .gzip = true});
    H5Dwrite_chunk(garbled, H5P_DEFAULT, 0, (hsize_t[]){0, 0}, sizeof six, six);
    close_input(file);
    assert_refused(INPUT(.dataset = "unwritten"),
                   "declares 1000000000000000 values but holds none");
    assert_refused(INPUT(.dataset = "boastful"), "more than its 48 bytes can hold");
    assert_refused(INPUT(.dataset = "garbled"), "/garbled is damaged in the chunk at byte");

    size_t size = 0;
    char *bytes = read_file(input_path, &size);
    for (size_t kept = size - 1; kept >= 100; kept /= 2) {
        write_file(input_path, bytes, kept);
        assert_refused(INPUT(), "is cut short");
    }
    bytes[8] = 99; /* the superblock's version */
    write_file(input_path, bytes, size);
    assert_refused(INPUT(), "is a damaged HDF5 file");
    free(bytes);
}

/* Overwrites bytes at `offset` from the first place where `pattern` stands. */
static void damage(const void *pattern, size_t length, int offset, const char *replacement) {
    size_t size = 0;
    char *bytes = read_file(input_path, &size);
    char *place = memmem(bytes, size, pattern, length);
    assert_non_null(place);
    for (size_t i = 0; replacement[i]; i++)
        place[offset + i] = replacement[i];
    write_file(input_path, bytes, size);
    free(bytes);
}

static void write_six(storage how) {
    hid_t file = create_input(0);
    put_numbers(file, "x", H5T_IEEE_F64LE, 2, 3, six, how);
    close_input(file);
}

static void checksums_are_verified(void **state) {
    (void)state;
    write_six((storage){.chunk = {2, 3}, .fletcher32 = true});
    damage(six, sizeof six, 0, "\1");
    assert_refused(INPUT(), "/x is damaged in the chunk at byte");
}

/* The library would take the chunk for one that was never written, and make up zeros. The node's
 * 24 bytes of header and the key's size and mask come before the chunk's row. */
static void a_chunk_lost_from_the_index_is_noticed(void **state) {
    (void)state;
    write_six((storage){.chunk = {1, 3}});
    damage("TREE\1", 5, 32, "\1");
    assert_refused(INPUT(), "/x is damaged");
}

/* A reference starts with the length, which is made 4 GB. */
static void strings_cannot_claim_more_than_the_file(void **state) {
    (void)state;
    char odd[0x123 + 1] = {0};
    memset(odd, 'n', sizeof odd - 1);
    const storage layouts[] = {plain, {.compact = true}};
    for (size_t i = 0; i <= LENGTH(layouts); i++) {
        const bool in_attribute = i == LENGTH(layouts);
        hid_t file = create_input(0);
        put_numbers(file, "X", H5T_IEEE_F64LE, 1, 6, six, plain);
        put_group(file, "var");
        put_texts_attribute(put_group(file, "obs"), "_index", 1, TEXTS(in_attribute ? odd : "id"));
        if (!in_attribute)
            put_strings(file, "obs/id", 1, TEXTS(odd), layouts[i]);
        close_input(file);
        size_t size = 0;
        char *bytes = read_file(input_path, &size);
        const uint64_t address = (char *)memmem(bytes, size, "GCOL", 4) - bytes;
        free(bytes);
        char reference[12] = {0x23, 0x01};
        for (int byte = 0; byte < 8; byte++)
            reference[4 + byte] = (char)(address >> 8 * byte);
        damage(reference, sizeof reference, 3, "\xff");
        assert_refused(INPUT(),
                       in_attribute ? "'_index' of /obs is damaged" : "/obs/id is damaged");
    }
}

/* A few bytes describe this matrix, but the offsets of its rows take 16 GB. */
static void more_than_the_memory_is_refused_before_allocating(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its shadow memory does not fit under any limit */
#endif
    hid_t file = create_input(0);
    hid_t group = put_compressed_rows(file, "X", 2, 3, six, H5T_IEEE_F32LE, H5T_STD_I32LE, plain);
    put_text_attribute(group, "encoding-type", "csc_matrix");
    put_integer_attribute(group, "shape", 2, (int64_t[]){2000000000, 2});
    close_input(file);
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)8 << 30, before.rlim_max}), 0);
    cv_input input;
    cv_error error = {0};
    cv_read(&INPUT(), &input, &error);
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(error.status, CV_NO_MEMORY);
    assert_non_null(strstr(error.message, "/X"));
}

static void the_library_prints_nothing(void **state) {
    (void)state;
    write_six((storage){.chunk = {1, 3}});
    damage("SNOD", 4, 0, "none");
    H5Eset_auto2(H5E_DEFAULT, (H5E_auto2_t)H5Eprint2, NULL);
    const int terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    const int log = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dup2(log, STDERR_FILENO);
    cv_input input;
    cv_error error = {0};
    cv_read(&INPUT(), &input, &error);
    dup2(terminal, STDERR_FILENO);
    assert_failed(&error, "is damaged");
    assert_int_equal(lseek(log, 0, SEEK_END), 0);
    close(log);
    close(terminal);
}

/* The version of the layout message stands 10 bytes before the size of contiguous values. */
static void a_matrix_in_a_newer_form_is_not_passed_over(void **state) {
    (void)state;
    hid_t file = create_input(0);
    put_numbers(file, "new", H5T_IEEE_F64LE, 17, 19, (double[17 * 19]){0}, plain);
    put_numbers(file, "old", H5T_IEEE_F64LE, 2, 3, six, plain);
    close_input(file);
    damage((char[8]){17 * 19 * 8 % 256, 17 * 19 * 8 / 256}, 8, -10, "\77");
    assert_refused(INPUT(), "/new is damaged, or in a form too new");
    assert_refused(INPUT(.dataset = "new"), "/new is damaged, or in a form too new");
    assert_reads_as(INPUT(.dataset = "old"), 2, 3, six);
}

static void a_locked_read_only_file_is_read(void **state) {
    (void)state;
    write_six(plain);
    assert_int_equal(chmod(input_path, 0400), 0);
    int holder = open(input_path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(holder, LOCK_EX), 0);
    assert_reads_as(INPUT(), 2, 3, six);
    close(holder);
    unlink(input_path);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_in_a_newer_form_is_not_passed_over),
        cmocka_unit_test(damaged_files_are_refused),
        cmocka_unit_test(checksums_are_verified),
        cmocka_unit_test(a_chunk_lost_from_the_index_is_noticed),
        cmocka_unit_test(strings_cannot_claim_more_than_the_file),
        cmocka_unit_test(more_than_the_memory_is_refused_before_allocating),
        cmocka_unit_test(the_library_prints_nothing),
        cmocka_unit_test(a_locked_read_only_file_is_read),
    };
    return RUN_TESTS(tests);
}
