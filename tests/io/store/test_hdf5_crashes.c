/* HDF5 trusts parts of a file, and crashes on some damage to them. The program must then end as it
 * does on any bad input: with one line that names the file, and exit status 1. */
#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "support/cli/fixtures.h"
#include "support/cli/harness.h"

static void overwrite_byte(const char *path, const char *pattern, int offset, int byte) {
    enum {
        ROOM = 1 << 16
    };
    char *bytes = scratch_memory(ROOM);
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    const char *place = memmem(bytes, fread(bytes, 1, ROOM, file), pattern, strlen(pattern));
    assert_non_null(place);
    assert_int_equal(fseek(file, place - bytes + offset, SEEK_SET), 0);
    fputc(byte, file);
    fclose(file);
}

/* The 16-bit sizes of an attribute's name and type start 6 and 4 bytes before the name. HDF5 1.10
 * reads that far beyond the object's header, and then fails or crashes. */
static void an_attribute_that_overruns_its_header_is_an_error(void **state) {
    (void)state;
    for (int offset = -5; offset <= -3; offset += 2) {
        remove("x.h5");
        write_dense("x.h5", "x", planted_counts(6, 3), 6, 3);
        hid_t file = H5Fopen("x.h5", H5F_ACC_RDWR, H5P_DEFAULT);
        hid_t scalar = H5Screate(H5S_SCALAR);
        H5Aclose(H5Acreate_by_name(file, "x", "remark", H5T_NATIVE_INT, scalar, H5P_DEFAULT,
                                   H5P_DEFAULT, H5P_DEFAULT));
        H5Sclose(scalar);
        H5Fclose(file);
        run("info x.h5");
        overwrite_byte("x.h5", "remark", offset, 0xf0);
        assert_refused(1, "convert x.h5 -o r.h5", "damaged");
    }
}

/* With a wrong size for its shape, HDF5 1.10 looks for the attribute's value further on. Where it
 * finds zeros there, that is an empty text, and the names must not be dropped for it. */
static void an_empty_index_attribute_is_an_error(void **state) {
    (void)state;
    write_anndata("x.h5ad", planted_counts(6, 3), 6, 3);
    hid_t file = H5Fopen("x.h5ad", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t obs = H5Gopen2(file, "obs", H5P_DEFAULT);
    hid_t attribute = H5Aopen(obs, "_index", H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    assert_true(H5Awrite(attribute, type, (const char *[]){NULL}) >= 0);
    H5Tclose(type);
    H5Aclose(attribute);
    H5Gclose(obs);
    H5Fclose(file);
    assert_refused(1, "convert x.h5ad -o r.h5", "'_index' of /obs is damaged");
}

/* Which damage crashes the library depends on its version, so faults.c does it here, as the
 * dataset number `at` is opened. With 0 it only counts them. */
static outcome run_crashing(const char *arguments, long at) {
    const char *settings =
        text_of("FAULT_IN=hdf5 FAULT_AT=%ld FAULT_SIGNAL=%d FAULT_LOG=../calls", at, SIGSEGV);
    return shell(with_faults(settings, arguments));
}

static void a_crash_names_the_file_wherever_one_is_read(void **state) {
    (void)state;
    write_counts();
    run("pca counts.mtx --components 3 --device cpu -o r.h5");
    run("convert r.h5 --device cpu -o scores.tsv");
    const char *const commands[] = {
        "info r.h5",
        "convert r.h5 --device cpu --quiet -o out.h5",
        "predict counts.mtx --model r.h5 --device cpu --quiet -o out.h5",
        "knn scores.tsv --reference r.h5 --device cpu --quiet -o out.h5",
        "verify r.h5 --quiet",
        "provenance r.h5",
        "report r.h5 -o out.html",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct stat calls;
        assert_int_equal(run_crashing(commands[i], 0).status, 0);
        assert_int_equal(stat("../calls", &calls), 0);
        shell("rm -f out.*");
        const char *files = list_files();
        for (int third = 0; third <= 3; third++) {
            const outcome ended = run_crashing(commands[i], 1 + (calls.st_size - 1) * third / 3);
            assert_int_equal(ended.status, 1);
            assert_contains(ended.err, "cudaverse: error: r.h5: reading it crashed");
            assert_string_equal(strchr(ended.err, '\n'), "\n");
            assert_string_equal(list_files(), files);
        }
    }
}

/* The input is open meanwhile, for the elements that are taken along. This one has none. */
static void a_crash_in_writing_is_not_blamed_on_the_input(void **state) {
    (void)state;
    write_anndata("x.h5ad", planted_counts(6, 3), 6, 3);
    const char *command = "pca x.h5ad --components 2 --device cpu --threads 1 --quiet -o r.h5ad";
    assert_int_equal(shell(with_faults("FAULT_IN=disk FAULT_LOG=../calls", command)).status, 0);
    struct stat calls;
    assert_int_equal(stat("../calls", &calls), 0);
    for (long at = 1; at <= calls.st_size; at += 3) {
        const char *settings = text_of("FAULT_IN=disk FAULT_AT=%ld FAULT_SIGNAL=%d", at, SIGSEGV);
        const outcome ended = shell(with_faults(settings, command));
        assert_null(strstr(ended.err, "reading it crashed"));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(an_attribute_that_overruns_its_header_is_an_error),
        TEST(an_empty_index_attribute_is_an_error),
        TEST(a_crash_names_the_file_wherever_one_is_read),
        TEST(a_crash_in_writing_is_not_blamed_on_the_input),
    };
    return RUN_TESTS(tests);
}
