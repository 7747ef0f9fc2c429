/* The info command: how a file is understood. */
#include "cli/command_line.h"
#include "cli/output.h"
#include "engine/chain/inputs.h"
#include "methods/stage/frame.h"
#include "methods/stage/lineage.h"

enum {
    NAMES_SHOWN = 5
};

static json_t *list_names(const cv_names *names) {
    json_t *list = json_array();
    for (int64_t i = 0; i < names->count; i++)
        json_array_append_new(list, cv_json_text(names->text + names->offsets[i]));
    return list;
}

static json_t *first_entries(const cv_axis *axis, const cv_names *names) {
    json_t *list = json_array();
    for (int64_t i = 0; names->count && i < axis->count && i < NAMES_SHOWN; i++)
        json_array_append_new(list, cv_json_text(cv_name_at(names, cv_axis_index(axis, i))));
    return list;
}

static void put_first_names(json_t *info, const cv_dataset *dataset) {
    const cv_axis *axes = dataset->current.axes;
    const cv_labels none = {0};
    const cv_labels *rows = axes[0].labels ? axes[0].labels : &none;
    const cv_labels *columns = axes[1].labels ? axes[1].labels : &none;
    cv_json_put(info, "first_observations", first_entries(&axes[0], &rows->names));
    cv_json_put(info, "first_features", first_entries(&axes[1], &columns->names));
    cv_json_put(info, "first_symbols", first_entries(&axes[1], &columns->symbols));
}

static json_t *describe_frame(const cv_dataset *dataset, cv_side_of_matrix side, cv_arena *arena) {
    const cv_frame frame = cv_frame_of(dataset, side, arena);
    json_t *list = json_array();
    for (int i = 0; i < frame.count; i++)
        json_array_append_new(list,
                              json_pack("{s:o, s:s}", "name", cv_json_text(frame.columns[i].name),
                                        "type", cv_annotation_type(&frame.columns[i].source)));
    return list;
}

static json_t *list_keys(const cv_input *input, cv_arena *arena) {
    json_t *list = json_array();
    for (const char *const *key = cv_usable_keys(input, arena); key && *key; key++)
        json_array_append_new(list, cv_json_text(*key));
    return list;
}

static void put_values(json_t *info, const cv_input *input) {
    const cv_matrix *matrix = &input->matrix;
    const bool lacks = cv_lacks_matrix(input);
    bool is_single = matrix->type == CV_FLOAT32;
    int64_t nonzeros = 0;
    long double sum = 0;
    for (int64_t i = 0; i < matrix->stored; i++) {
        double value = cv_value_at(matrix, i);
        nonzeros += value != 0;
        sum += value;
    }
    cv_json_put(info, "nonzeros", lacks ? json_null() : json_integer(nonzeros));
    cv_json_put(info, "sum", lacks ? json_null() : cv_json_number((double)sum));
    cv_json_put(info, "storage",
                json_string(lacks                 ? "none"
                            : matrix->row_offsets ? "sparse"
                                                  : "dense"));
    cv_json_put(info, "type", lacks ? json_null() : json_string(is_single ? "float32" : "float64"));
}

static json_t *describe_contents(const cv_input *input, cv_arena *arena) {
    const cv_matrix *matrix = &input->matrix;
    const cv_axis columns = cv_columns_of(input);
    const cv_dataset alone = {.current.axes = {cv_rows_of(input), columns}, .genes = columns};
    const cv_dataset *dataset = input->stored ? input->stored : &alone;
    json_t *info = json_object();
    cv_json_put(info, "format", json_string(input->format));
    cv_json_put(info, "dataset", cv_json_text(input->dataset));
    cv_json_put(info, "observations", json_integer(matrix->rows));
    cv_json_put(info, "features", json_integer(matrix->columns));
    put_values(info, input);
    put_first_names(info, cv_lacks_matrix(input) ? dataset : &alone);
    cv_json_put(info, "other_datasets", list_names(&input->other_datasets));
    cv_json_put(info, "bytes", json_integer(input->bytes));
    cv_json_put(info, "checksum", cv_json_checksum(input->checksum));
    cv_json_put(info, "note", cv_json_text(input->note[0] ? input->note : NULL));
    if (*input->warning)
        cv_json_put(info, "warning", cv_json_text(input->warning));
    cv_json_put(info, "obs", describe_frame(dataset, CV_ROWS, arena));
    cv_json_put(info, "var", describe_frame(dataset, CV_COLUMNS, arena));
    cv_json_put(info, "use", list_keys(input, arena));
    return info;
}

static cv_status run_info(const command_line *line, cv_error *error) {
    cv_input input = {0};
    cv_arena arena = {.error = error};
    cv_read_options options = line->request->input;
    options.wants_annotations = true;
    const cv_named_file file = {.kind = CV_OPTION_MATRIX,
                                .options = &options,
                                .may_lack_matrix = !cv_has_reading_flags(&options)};
    if (cv_read_named_file(&file, &input, error) == CV_OK) {
        json_t *info = describe_contents(&input, &arena);
        if (!error->status)
            (line->json ? print_json : print_fields)(info);
        json_decref(info);
    }
    cv_arena_free(&arena);
    cv_input_free(&input);
    return error->status;
}

const cli_command info_command = {
    .name = "info",
    .operand = "INPUT",
    .summary = "show how a file is understood",
    .description = "Reads INPUT as a stage would and prints its format, its shape, its count of\n"
                   "nonzeros, their sum, the first names, the other matrices in the file, the\n"
                   "annotations with their types, the keys that --use takes, and a note of what\n"
                   "was left out or taken for granted.",
    .scope = FOR_INFO,
    .run = run_info,
};
