/* The info command: how a file is understood. */
#include "cli/command_line.h"
#include "cli/output.h"

enum {
    NAMES_SHOWN = 5
};

static json_t *first_names(const cv_names *names, int64_t most) {
    json_t *list = json_array();
    for (int64_t i = 0; i < names->count && i < most; i++)
        json_array_append_new(list, cv_json_text(names->text + names->offsets[i]));
    return list;
}

static json_t *describe_contents(const cv_input *input) {
    const cv_matrix *matrix = &input->matrix;
    bool is_single = matrix->type == CV_FLOAT32;
    int64_t nonzeros = 0;
    long double sum = 0;
    for (int64_t i = 0; i < matrix->stored; i++) {
        double value = cv_value_at(matrix, i);
        nonzeros += value != 0;
        sum += value;
    }
    json_t *info = json_object();
    cv_json_put(info, "format", json_string(input->format));
    cv_json_put(info, "dataset", cv_json_text(input->dataset));
    cv_json_put(info, "observations", json_integer(matrix->rows));
    cv_json_put(info, "features", json_integer(matrix->columns));
    cv_json_put(info, "nonzeros", json_integer(nonzeros));
    cv_json_put(info, "sum", cv_json_number((double)sum));
    cv_json_put(info, "storage", json_string(matrix->row_offsets ? "sparse" : "dense"));
    cv_json_put(info, "type", json_string(is_single ? "float32" : "float64"));
    cv_json_put(info, "first_observations", first_names(&input->rows.names, NAMES_SHOWN));
    cv_json_put(info, "first_features", first_names(&input->columns.names, NAMES_SHOWN));
    cv_json_put(info, "first_symbols", first_names(&input->columns.symbols, NAMES_SHOWN));
    cv_json_put(info, "other_datasets", first_names(&input->other_datasets, INT64_MAX));
    cv_json_put(info, "bytes", json_integer(input->bytes));
    cv_json_put(info, "checksum", cv_json_checksum(input->checksum));
    cv_json_put(info, "note", cv_json_text(input->note[0] ? input->note : NULL));
    return info;
}

static cv_status run_info(const command_line *line, cv_error *error) {
    cv_input input = {0};
    if (cv_read(&line->request->input, &input, error) == CV_OK) {
        json_t *info = describe_contents(&input);
        (line->json ? print_json : print_fields)(info);
        json_decref(info);
    }
    cv_input_free(&input);
    return error->status;
}

const cli_command info_command = {
    .name = "info",
    .operand = "INPUT",
    .summary = "show how a file is understood",
    .description = "Reads INPUT as a stage would and prints its format, its shape, its count of\n"
                   "nonzeros, their sum, the first names, the other matrices in the file, and\n"
                   "a note of what was left out or taken for granted.",
    .scope = FOR_INFO,
    .run = run_info,
};
