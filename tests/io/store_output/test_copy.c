/* Copies of datasets and sparse groups, in bands of every size, against direct loops. */
#include "support/io/hdf5_fixtures.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/store_output/copy.h"

enum {
    ROWS = 23,
    COLUMNS = 9
};

static const char copy_path[] = "copy.h5";
static const int32_t ascending[] = {1, 2, 3, 8};
static const int32_t shuffled[] = {8, 0, 1, 5, 2, 7};

typedef struct {
    cv_error error;
    cv_arena arena;
    cv_read_options options;
    cv_source source;
    cv_tree input;
    cv_output_store store;
    cv_copier copier;
} files;

static void open_files(files *both, int64_t band_bytes) {
    *both = (files){.arena.error = &both->error,
                    .options = INPUT(),
                    .copier = {&both->input, &both->store, band_bytes}};
    assert_false(cv_source_open(&both->options, &both->source, &both->error));
    assert_false(cv_tree_open(&both->source, &both->input));
    const int descriptor = open(copy_path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_true(cv_store_start((cv_destination){descriptor, .name = copy_path}, &both->store));
}

static void close_files(files *both) {
    assert_true(cv_store_close(&both->store));
    close(both->store.hdf5.descriptor);
    cv_tree_close(&both->input);
    cv_source_close(&both->source);
    cv_arena_free(&both->arena);
    unlink(copy_path);
}

static void read_back(const files *both, const char *path, hid_t type, void *values) {
    hid_t dataset = H5Dopen2(both->store.hdf5.id, path, H5P_DEFAULT);
    assert_true(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(dataset);
}

/* Row 2 is empty. */
static double value_at(int64_t row, int64_t column) {
    const int64_t place = row * COLUMNS + column;
    return row == 2 || scramble(place) % 3 == 0 ? 0 : (double)place + 1;
}

static void write_input(hid_t type, hid_t index_type, storage how) {
    double values[ROWS * COLUMNS];
    char texts[ROWS][8];
    const char *names[ROWS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i] = value_at(i / COLUMNS, i % COLUMNS);
    for (int i = 0; i < ROWS; i++) {
        snprintf(texts[i], sizeof texts[i], "%d", i);
        names[i] = texts[i];
    }
    hid_t file = create_input(0);
    put_numbers(file, "dense", type, ROWS, COLUMNS, values, how);
    put_compressed_rows(file, "sparse", ROWS, COLUMNS, values, type, index_type, how);
    put_strings(file, "names", ROWS, names, (storage){0});
    close_input(file);
}

static cv_subset subset_number(int number, int64_t stored, cv_arena *arena) {
    int32_t *reversed = cv_arena_alloc(arena, stored, sizeof *reversed);
    for (int64_t i = 0; i < stored; i++)
        reversed[i] = (int32_t)(stored - 1 - i);
    if (number == 1)
        return cv_subset_at(ascending, LENGTH(ascending), stored, arena);
    if (number == 2)
        return cv_subset_at(shuffled, LENGTH(shuffled), stored, arena);
    return number ? cv_subset_at(reversed, stored, stored, arena) : cv_whole_axis(stored);
}

static void check_copies(files *both, const cv_subset *rows, const cv_subset *columns) {
    cv_copy_dataset(&both->copier, "dense", "dense", (cv_subsets){rows, columns});
    cv_copy_dataset(&both->copier, "names", "names", (cv_subsets){rows, NULL});
    cv_copy_sparse(&both->copier, "sparse", "sparse", (cv_subsets){rows, columns});
    assert_string_equal(both->error.message, "");
    double dense[ROWS * COLUMNS];
    double values[ROWS * COLUMNS];
    int indices[ROWS * COLUMNS];
    int offsets[ROWS + 1];
    char *names[ROWS];
    read_back(both, "dense", H5T_NATIVE_DOUBLE, dense);
    read_back(both, "sparse/data", H5T_NATIVE_DOUBLE, values);
    read_back(both, "sparse/indices", H5T_NATIVE_INT, indices);
    read_back(both, "sparse/indptr", H5T_NATIVE_INT, offsets);
    read_back(both, "names", both->store.text_type, (void *)names);
    int stored = 0;
    for (int row = 0; row < rows->count; row++) {
        assert_int_equal(strtol(names[row], NULL, 10), cv_index_at(rows->places, row));
        H5free_memory(names[row]);
        assert_int_equal(offsets[row], stored);
        for (int column = 0; column < columns->count; column++) {
            const double wanted =
                value_at(cv_index_at(rows->places, row), cv_index_at(columns->places, column));
            assert_true(dense[row * columns->count + column] == wanted);
            if (wanted == 0)
                continue;
            assert_int_equal(indices[stored], column);
            assert_true(values[stored++] == wanted);
        }
    }
    assert_int_equal(offsets[rows->count], stored);
}

static void any_band_size_gives_the_selection(void **state) {
    (void)state;
    const storage chunked = {.chunk = {5, 4}, .shuffle = true, .gzip = true};
    const struct {
        hid_t type;
        hid_t index_type;
        storage how;
    } forms[] = {{H5T_IEEE_F32LE, H5T_STD_I32LE, {.gzip = false}},
                 {H5T_STD_U8LE, H5T_STD_I64LE, chunked},
                 {H5T_IEEE_F64BE, H5T_STD_U16BE, chunked},
                 {H5T_STD_I16LE, H5T_STD_I32LE, {.compact = true}}};
    static const int64_t band_sizes[] = {1, 150, 1 << 20};
    for (size_t form = 0; form < LENGTH(forms); form++) {
        write_input(forms[form].type, forms[form].index_type, forms[form].how);
        for (int i = 0; i < 16 * (int)LENGTH(band_sizes); i++) {
            files both;
            open_files(&both, band_sizes[i / 16]);
            const cv_subset rows = subset_number(i % 4, ROWS, &both.arena);
            const cv_subset columns = subset_number(i / 4 % 4, COLUMNS, &both.arena);
            check_copies(&both, &rows, &columns);
            close_files(&both);
        }
    }
}

static void what_does_not_fit_its_axes_is_refused(void **state) {
    (void)state;
    static const char *const fragments[] = {"dense has 23 entries along an axis of 24",
                                            "sparse is damaged", "sparse/indices is damaged"};
    write_input(H5T_IEEE_F32LE, H5T_STD_I32LE, (storage){0});
    for (int i = 0; i < 3; i++) {
        files both;
        open_files(&both, 100);
        const cv_subset rows = subset_number(2, i < 2 ? ROWS + 1 : ROWS, &both.arena);
        const cv_subset columns = subset_number(3, i < 2 ? COLUMNS : 3, &both.arena);
        (i ? cv_copy_sparse : cv_copy_dataset)(&both.copier, i ? "sparse" : "dense", "copy",
                                               (cv_subsets){&rows, &columns});
        assert_failed(&both.error, fragments[i]);
        close_files(&both);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_band_size_gives_the_selection),
        cmocka_unit_test(what_does_not_fit_its_axes_is_refused),
    };
    return RUN_TESTS(tests);
}
