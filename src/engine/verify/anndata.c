#include "engine/verify/anndata.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/formats/anndata/h5ad.h"
#include "io/read.h"
#include "io/source/assemble.h"

static void close_stored(void *object) {
    cv_stored_anndata *stored = object;
    cv_mark_reading(stored->options.path);
    cv_tree_close(&stored->file);
    cv_source_close(&stored->source);
    json_decref(stored->found);
}

cv_stored_anndata *cv_open_stored_anndata(const char *path, cv_arena *arena) {
    if (!cv_is_regular_file(path) && !cv_is_zarr(path))
        return NULL;
    cv_stored_anndata *stored = cv_arena_object(arena, sizeof *stored, close_stored);
    if (!stored)
        return NULL;
    stored->options = (cv_read_options){.path = path, .flag_prefix = "--"};
    stored->found = cv_new_checksums();
    const bool is_open =
        !cv_source_open(&stored->options, &stored->source, arena->error) &&
        cv_open_if_h5ad(&stored->source, &stored->file) &&
        !cv_read_record(&stored->file, arena, &stored->record) &&
        !cv_tree_add_checksums(&stored->file, "/", stored->record.checksums, stored->found);
    cv_drop_own_checksums(stored->found);
    cv_mark_reading(NULL);
    return is_open ? stored : NULL;
}

/* Where the last matrix is the expression less some genes, the file holds just the expression. */
static void keep_last_columns(const cv_stored_anndata *stored, cv_matrix *matrix, cv_error *error) {
    cv_dataset dataset = {.arena.error = error};
    cv_record record = stored->record;
    record.arena = &dataset.arena;
    cv_mark_reading(stored->options.path);
    cv_reopen(&record, cv_no_results, &dataset);
    cv_mark_reading(NULL);
    const cv_axis *columns = &dataset.current.axes[1];
    const cv_alignment kept = cv_align(columns, &dataset.genes, &dataset.arena);
    int32_t ascending = 0;
    for (int64_t i = 0; kept.places && i < dataset.genes.count; i++)
        ascending += kept.places[i] == ascending;
    if (kept.places && ascending == columns->count && matrix->columns == dataset.genes.count)
        cv_keep_columns(matrix, kept.places, columns->count, error);
    else if (!kept.related || kept.places)
        cv_matrix_free(matrix);
    cv_dataset_free(&dataset);
}

cv_status cv_read_last_matrix(const cv_stored_anndata *stored, cv_matrix *matrix, cv_error *error) {
    const cv_record *record = &stored->record;
    const char *name = cv_text_at(record->contents, "current_matrix");
    const char *own = cv_place_of(record, name);
    const char *place =
        own || strcmp(name, "matrix") != 0 ? own : cv_place_of(record, "expression");
    cv_input input = {0};
    if (place && !cv_read(&(cv_read_options){.path = stored->options.path,
                                             .dataset = place,
                                             .orientation = CV_ORIENTATION_AS_STORED,
                                             .skips_checksum = true,
                                             .flag_prefix = "--"},
                          &input, error)) {
        *matrix = input.matrix;
        input.matrix = (cv_matrix){0};
        if (!own)
            keep_last_columns(stored, matrix, error);
    }
    cv_input_free(&input);
    return error->status;
}

/* Its name is removed at once, so that nothing is left whatever ends the process. */
static cv_destination create_temporary(cv_arena *arena) {
    const char *given = getenv("TMPDIR");
    const char *folder = given && *given ? given : "/tmp";
    char *path = (char *)cv_arena_format(arena, "%s/cudaverse-XXXXXX", folder);
    const int descriptor = arena->error->status ? -1 : mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        cv_fail(arena->error, CV_BAD_INPUT,
                "no temporary file can be made in %s (%s); set TMPDIR to a folder that takes one",
                folder, strerror(errno));
    else
        unlink(path);
    return (cv_destination){
        descriptor, .name = cv_arena_format(arena, "a temporary file in %s (TMPDIR)", folder)};
}

static bool holds_matrix(const json_t *contents, const char *name, const char *path) {
    return cv_is_in_group(path, cv_text_at(json_object_get(contents, "matrices"), name)) &&
           *path != '/';
}

static int find_layer(const json_t *contents, const char *path) {
    if (holds_matrix(contents, "expression", path))
        return CV_EXPRESSION;
    return holds_matrix(contents, "counts", path) ? CV_COUNTS : -1;
}

/* Of the two results in a search, the neighbours are its "indices". */
static const char *find_contents(const json_t *contents, const char *path) {
    const json_t *results = json_object_get(contents, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *entry = json_array_get(results, i);
        const bool is_search =
            cv_is_in_group(path, "obsp") && !json_is_true(json_object_get(entry, "is_sparse"));
        if (cv_is_in_group(path, cv_text_at(entry, "at")) &&
            (!is_search || json_is_true(json_object_get(entry, "is_index")) ==
                               (strcmp(cv_leaf_name(path), "indices") == 0)))
            return cv_text_at(entry, "path");
    }
    if (holds_matrix(contents, "matrix", path))
        return "matrix";
    return holds_matrix(contents, "pre_pca", path) ? "pre_pca" : "";
}

/* The result that an element was worked out from, as connectivities are from a search, or NULL. */
static const char *find_source(const json_t *contents, const char *path) {
    const char *place = NULL;
    const json_t *source = NULL;
    json_object_foreach(json_object_get(contents, "derived"), place, source) {
        if (cv_is_in_group(path, place))
            return json_string_value(source);
    }
    return NULL;
}

static bool is_identical(const cv_comparison *comparison) {
    return comparison->fits && !comparison->different;
}

static bool has_identical_group(const cv_compared *list, int64_t count, const char *result) {
    for (int64_t i = 0; i < count; i++)
        if (!is_identical(&list[i].comparison) &&
            strncmp(list[i].holds, result, cv_group_length(result) + 1) == 0)
            return false;
    return true;
}

/* What is derived from results has their verdict, unless they are identical: then it must be too.
 */
static void settle_derived(const json_t *contents, cv_compared *list, int64_t count,
                           cv_arena *arena) {
    for (int64_t i = 0; i < count; i++) {
        const char *source = find_source(contents, list[i].comparison.path);
        if (source && !has_identical_group(list, count, source))
            list[i].comparison = (cv_comparison){list[i].comparison.path, .fits = true};
    }
    for (int64_t i = 0; i < count; i++) {
        const char *source = find_source(contents, list[i].comparison.path);
        if (source)
            list[i].holds = cv_arena_format(arena, "%s", source);
    }
}

static cv_compared *compare_files(cv_stored_anndata *stored, const cv_record *fresh,
                                  int64_t *count) {
    cv_arena *arena = stored->record.arena;
    json_t *layouts = json_object_get(fresh->checksums, "layouts");
    cv_compared *list = cv_arena_alloc(arena, (int64_t)json_object_size(layouts), sizeof *list);
    const char *path = NULL;
    const json_t *layout = NULL;
    json_object_foreach(layouts, path, layout) {
        if (!list || arena->error->status)
            break;
        cv_compared *element = &list[(*count)++];
        element->holds = cv_arena_format(arena, "%s", find_contents(fresh->contents, path));
        element->layer = *element->holds ? -1 : find_layer(fresh->contents, path);
        element->comparison = (cv_comparison){
            (char *)cv_arena_format(arena, "%s", path),
            .fits = cv_same_checksum(fresh->checksums, stored->found, "layouts", path)};
        if (element->comparison.fits && cv_checksum_at(fresh->checksums, "datasets", path) &&
            !cv_same_checksum(fresh->checksums, stored->found, "datasets", path))
            cv_compare_datasets(&stored->file, fresh->file, &element->comparison);
    }
    settle_derived(fresh->contents, list, *count, arena);
    return list;
}

cv_compared *cv_compare_anndata(cv_stored_anndata *stored, const cv_dataset *fresh,
                                int64_t *count) {
    cv_arena arena = {.error = stored->record.arena->error};
    cv_error *error = arena.error;
    cv_destination temporary = create_temporary(&arena);
    temporary.is_zarr = stored->source.is_zarr;
    cv_source source = {.options = &(cv_read_options){.path = temporary.name},
                        .descriptor = temporary.descriptor,
                        .error = error};
    cv_tree file = {0};
    cv_record record;
    cv_compared *list = NULL;
    *count = 0;
    if (!error->status && !cv_write_h5ad_changes(fresh, stored->found, temporary, error) &&
        (source.bytes = lseek(temporary.descriptor, 0, SEEK_END)) >= 0 &&
        !cv_tree_open(&source, &file) && !cv_read_record(&file, &arena, &record)) {
        cv_mark_reading(stored->options.path);
        list = compare_files(stored, &record, count);
    }
    cv_tree_close(&file);
    if (temporary.descriptor >= 0)
        close(temporary.descriptor);
    cv_arena_free(&arena);
    return list;
}
