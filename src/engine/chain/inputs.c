#include "engine/chain/inputs.h"

#include "base/clock.h"
#include "engine/chain/residence.h"

cv_status cv_read_named_file(const cv_named_file *file, cv_input *contents, cv_error *error) {
    if (file->kind == CV_OPTION_ENTRIES)
        return cv_read_names(file->options->path, contents, error);
    if (file->kind == CV_OPTION_RESULT)
        return cv_read_model(file->options->path, contents, error);
    if (cv_read(file->options, contents, error) != CV_BAD_INPUT || !file->may_lack_matrix ||
        !cv_result_lacks_matrix(file->options->path, error))
        return error->status;
    *error = (cv_error){0};
    if (!cv_read_model(file->options->path, contents, error))
        contents->matrix = (cv_matrix){.rows = contents->stored->current.axes[0].count,
                                       .columns = contents->stored->current.axes[1].count};
    return error->status;
}

cv_status cv_read_inputs(cv_chain *chain, cv_error *error) {
    const cv_request *request = chain->request;
    /* Ranks leave INPUT in its file where they can, to read only their own rows. */
    request->files[0].options->most_bytes =
        request->team && request->team->size > 1 ? 1 : cv_host_allowance(request);
    for (int i = 0; i < request->file_count; i++) {
        const cv_named_file *file = &request->files[i];
        cv_input_record *input = &chain->inputs[i];
        const double start = cv_seconds();
        if (i == 0 && request->input_in_memory) {
            const cv_input *given = request->input_in_memory;
            input->contents = (cv_input){"memory", .matrix = given->matrix, .rows = given->rows,
                                         .columns = given->columns};
        } else if (cv_read_named_file(file, &input->contents, error)) {
            return error->status;
        }
        const double seconds = cv_seconds() - start;
        chain->read_seconds += seconds;
        input->rows = input->contents.matrix.rows;
        input->columns = input->contents.matrix.columns;
        if (file->call >= 0)
            chain->stages[file->call].call.values[file->option].file = &input->contents;
        CV_NOTIFY(&request->events, input_read, cv_input_name(file->options->path),
                  &input->contents, seconds);
    }
    return CV_OK;
}
