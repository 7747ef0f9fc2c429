/* The samples are read in two rounds. The first gets every label, but leaves each matrix in its
 * file where the format allows. The second copies the rows to their place, once the columns are
 * known. */
#include "io/samples/read.h"

#include <malloc.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/counted.h"
#include "io/formats/format.h"
#include "io/samples/column_labels.h"
#include "io/samples/side_by_side.h"
#include "io/source/checksum.h"
#include "methods/shared/matrix/matrix.h"

enum {
    NAMED_IN_NOTE = 5,
    JUDGED_ROWS = 8,
};

typedef struct {
    cv_sample_list *samples;
    cv_input_reader *read;
    int threads;
    _Atomic int64_t held;                   /* bytes of the matrices that are in memory */
    const cv_labels *_Atomic usual_columns; /* those of the sample that was read first */
} reading;

static cv_read_options options_for(const cv_sample_list *samples, const cv_sample_file *sample) {
    cv_read_options options = *samples->options;
    options.path = sample->path;
    options.samples = (cv_samples){0};
    options.most_bytes = 1;
    options.reopens_file = options.wants_annotations = true;
    return options;
}

/* Sets what a sample's first rows tell of its values. A fault in them is reported later. */
static void judge_values(cv_sample_file *sample) {
    cv_input *input = &sample->input;
    const int64_t count = cv_min(input->matrix.rows, JUDGED_ROWS);
    cv_matrix read = {0};
    cv_error ignored = {0};
    if (input->reader)
        input->reader->read(input->reader, 0, count, &read, &ignored);
    const cv_matrix *rows = input->reader ? &read : &input->matrix;
    const int64_t end = rows->values && !ignored.status ? cv_row_start(rows, count) : 0;
    double largest = 0;
    bool has_fractions = false;
    for (int64_t at = 0; at < end; at++) {
        const double value = cv_stored_at(rows, at);
        largest = fmax(largest, fabs(value));
        has_fractions |= value != trunc(value);
    }
    sample->looks_counted = largest > 0 && !has_fractions;
    sample->looks_normalised = has_fractions && largest < CV_LARGEST_LOGARITHM;
    cv_matrix_free(&read);
}

/* Hundreds of copies of one list of genes would take as much memory as small samples' values. */
static void share_columns(reading *round, cv_sample_file *sample) {
    cv_labels *own = &sample->input.columns;
    const cv_labels *usual = NULL;
    if (atomic_compare_exchange_strong(&round->usual_columns, &usual, own) ||
        !cv_same_labels(own, usual))
        return;
    cv_labels_free(own);
    *own = *usual;
    sample->shares_columns = true;
}

static void read_sample(void *context, int position, cv_error *error) {
    reading *round = context;
    cv_sample_file *sample = &round->samples->items[position];
    const cv_read_options options = options_for(round->samples, sample);
    const cv_matrix *matrix = &sample->input.matrix;
    cv_error failure = {0};
    if (sample->is_store) /* stores take turns, so the one whose turn it is can use every core */
        omp_set_num_threads(round->threads);
    if (!round->read(&options, &sample->input, &failure)) {
        const cv_dataset *result = sample->input.stored;
        sample->holds_scores = result && result->current_path && strchr(result->current_path, '/');
        /* Of a result, only the matrix and the annotations are stacked. */
        cv_input_free(&(cv_input){.stored = sample->input.stored});
        sample->input.stored = NULL;
        share_columns(round, sample);
        judge_values(sample);
    }
    if (matrix->values) {
        const size_t size = cv_type_size(matrix->type) + (matrix->row_offsets ? 4 : 0);
        const int64_t bytes = matrix->stored * (int64_t)size;
        const int64_t held = atomic_fetch_add(&round->held, bytes) + bytes;
        cv_check_room(&(cv_source){&options, .error = &failure}, "with the samples before it, it",
                      (double)held);
    }
    cv_fail_at_sample(round->samples, sample, &failure, error);
}

/* So that a folder that lacks a file fails before any sample is parsed. */
static cv_status check_folders(const reading *round, cv_error *error) {
    for (int i = 0; i < round->samples->count && !error->status; i++) {
        const cv_sample_file *sample = &round->samples->items[i];
        cv_read_options options = options_for(round->samples, sample);
        options.skips_matrix = options.skips_checksum = true;
        cv_input header = {0};
        cv_error failure = {0};
        if (sample->is_folder)
            round->read(&options, &header, &failure);
        cv_input_free(&header);
        cv_fail_at_sample(round->samples, sample, &failure, error);
    }
    return error->status;
}

static cv_status read_all(reading *round, cv_error *error) {
    cv_sample_list *samples = round->samples;
    int64_t *weights = cv_arena_alloc(&samples->arena, samples->count, sizeof *weights);
    for (int i = 0; weights && i < samples->count; i++)
        weights[i] = samples->items[i].bytes;
    if (!weights || cv_run_side_by_side(samples->count, weights, read_sample, round, error))
        return error->status;
    for (int i = 0; i < samples->count; i++)
        samples->rows += samples->items[i].input.matrix.rows;
    return cv_check_shape(&(cv_source){samples->options, .error = error}, "the stack of samples",
                          samples->rows, 1);
}

static void describe_parts(const cv_sample_list *samples, cv_input *stack, cv_error *error) {
    const cv_input *first = &samples->items[0].input;
    stack->bytes = samples->sheet.bytes;
    stack->checksum = samples->sheet.checksum;
    memcpy(stack->names_files, first->names_files, sizeof stack->names_files);
    stack->parts = cv_host_alloc(samples->count, sizeof *stack->parts, error);
    stack->log_base = first->log_base;
    bool has_one_dataset = first->dataset;
    for (int i = 0; i < samples->count && !error->status; i++) {
        const cv_sample_file *sample = &samples->items[i];
        const cv_input *input = &sample->input;
        stack->parts[stack->part_count++] =
            (cv_input_part){.path = cv_copy_text(sample->path, error),
                            .sample = cv_copy_text(sample->name, error),
                            .format = input->format,
                            .rows = input->matrix.rows,
                            .columns = input->matrix.columns,
                            .bytes = input->bytes,
                            .checksum = input->checksum,
                            .holds_scores = sample->holds_scores,
                            .looks_counted = sample->looks_counted,
                            .looks_normalised = sample->looks_normalised};
        cv_add_checksum(stack, input->bytes, input->checksum);
        stack->log_base = input->log_base == stack->log_base ? stack->log_base : 0;
        has_one_dataset =
            has_one_dataset && input->dataset && strcmp(input->dataset, first->dataset) == 0;
    }
    if (has_one_dataset)
        stack->dataset = cv_copy_text(first->dataset, error);
    if (samples->options->skips_checksum)
        stack->checksum = 0;
}

static void keep_common_matrices(const cv_sample_list *samples, cv_input *stack, cv_error *error) {
    const cv_names *offered = &samples->items[0].input.other_datasets;
    cv_name_list common = {0};
    for (int64_t i = 0; i < offered->count; i++) {
        const char *path = cv_name_at(offered, i);
        bool all_have = true;
        for (int other = 1; other < samples->count && all_have; other++)
            all_have = cv_has_name(&samples->items[other].input.other_datasets, path);
        if (all_have)
            cv_append_name(&common, path, strlen(path), error);
    }
    stack->other_datasets = common.names;
}

/* The dataset's counts are read from that layer if every sample has it, so it is not left out. */
static void note_unstacked(cv_sample_list *samples, cv_input *stack) {
    static const char counts[] = "/layers/counts";
    cv_name_list left = {0};
    bool any_anndata = false;
    for (int i = 0; i < samples->count; i++) {
        const cv_input *input = &samples->items[i].input;
        any_anndata |= cv_is_anndata(input->format);
        for (int64_t k = 0; samples->items[i].is_store && k < input->other_datasets.count; k++) {
            const char *path = cv_name_at(&input->other_datasets, k);
            if (left.names.count <= NAMED_IN_NOTE && strncmp(path, "/uns/", strlen("/uns/")) != 0 &&
                !cv_has_name(&left.names, path) &&
                !(strcmp(path, counts) == 0 && cv_has_name(&stack->other_datasets, counts)))
                cv_append_name(&left, path, strlen(path), samples->arena.error);
        }
    }
    const char *list = any_anndata ? ", any uns" : "";
    for (int64_t i = 0; i < left.names.count; i++)
        list = cv_arena_format(&samples->arena, "%s, %.32s", list,
                               i < NAMED_IN_NOTE ? cv_name_at(&left.names, i) + 1 : "...");
    if (*list)
        cv_note(stack, "not stacked: %s", list + 2);
    cv_names_free(&left.names);
}

/* Samples of one study mostly have the same note, which is then given once. */
static void pass_notes_on(const cv_sample_list *samples, cv_input *stack) {
    for (int i = 0; i < samples->count; i++) {
        const char *note = samples->items[i].input.note;
        if (*samples->items[i].input.warning && !*stack->warning)
            snprintf(stack->warning, sizeof stack->warning, "%.40s: %.210s", samples->items[i].name,
                     samples->items[i].input.warning);
        int alike = 0;
        for (int other = 0; *note && other < samples->count && alike >= 0; other++)
            if (strcmp(samples->items[other].input.note, note) == 0)
                alike = other < i ? -1 : alike + 1;
        if (alike == 1)
            cv_note(stack, "%.40s: %s", samples->items[i].name, note);
        else if (alike > 1)
            cv_note(stack, "%.40s and %s: %s", samples->items[i].name,
                    cv_counted(alike - 1, "other").text, note);
    }
}

static void stack_samples(cv_sample_list *samples, cv_input *stack, cv_error *error) {
    if (*samples->sheet.note)
        cv_note(stack, "%s", samples->sheet.note);
    if (cv_join_columns(samples, stack) || cv_label_rows(samples, stack))
        return;
    describe_parts(samples, stack, error);
    keep_common_matrices(samples, stack, error);
    note_unstacked(samples, stack);
    pass_notes_on(samples, stack);
    cv_free_sample_labels(samples);
    malloc_trim(0);
    if (samples->options->skips_matrix)
        stack->matrix = (cv_matrix){.rows = samples->rows, .columns = samples->columns};
    else if (!error->status)
        cv_stack_matrices(samples, stack);
}

static bool are_all_stores(const cv_sample_list *samples) {
    for (int i = 0; i < samples->count; i++)
        if (!samples->items[i].is_store)
            return false;
    return true;
}

cv_status cv_read_samples(const cv_read_options *options, cv_input_reader *read, cv_input *input,
                          cv_error *error) {
    cv_sample_list samples = {options, .arena.error = error};
    reading round = {&samples, read, .threads = omp_get_max_threads()};
    input->format = "samples";
    if (!cv_list_samples(&samples) && !cv_check_samples(&samples) &&
        !check_folders(&round, error) && (!options->skips_matrix || are_all_stores(&samples)) &&
        !read_all(&round, error))
        stack_samples(&samples, input, error);
    cv_sample_list_free(&samples);
    return error->status;
}

cv_names cv_sample_paths(const cv_read_options *options) {
    cv_error ignored = {0}; /* reading the samples will report it */
    cv_sample_list samples = {options, .arena.error = &ignored};
    cv_name_list paths = {0};
    if (options->samples.count > 0 || (options->samples.sheet && cv_is_regular_file(options->path)))
        cv_list_samples(&samples);
    for (int i = 0; i < samples.count && !ignored.status; i++)
        cv_append_name(&paths, samples.items[i].path, strlen(samples.items[i].path), &ignored);
    cv_sample_list_free(&samples);
    return paths.names;
}
