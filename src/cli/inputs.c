/* Reads the files that a command line names. */
#include <inttypes.h>

#include "base/clock.h"
#include "cli/calls.h"
#include "cli/chain.h"
#include "cli/messages.h"
#include "cli/residence.h"

cv_status read_named_file(const named_file *file, cv_input *contents, cv_error *error) {
    if (file->kind == CV_OPTION_ENTRIES)
        return cv_read_names(file->options->path, contents, error);
    if (file->kind == CV_OPTION_RESULT)
        return cv_read_model(file->options->path, contents, error);
    if (cv_read(file->options, contents, error) != CV_BAD_INPUT || !file->may_lack_matrix ||
        !cv_result_lacks_matrix(file->options->path, error))
        return error->status;
    *error = (cv_error){0};
    if (!cv_read_model(file->options->path, contents, error))
        contents->matrix = (cv_matrix){.rows = contents->carried->matrix_axes[0].count,
                                       .columns = contents->carried->matrix_axes[1].count};
    return error->status;
}

static void announce(const input_record *input, double seconds) {
    const cv_input *contents = &input->contents;
    const char *path = display_name(input->file->options->path);
    char storage[64] = "dense";
    if (contents->matrix.row_offsets || (contents->reader && contents->reader->row_offsets))
        snprintf(storage, sizeof storage, "%" PRId64 " stored values", contents->matrix.stored);
    if (lacks_matrix(contents))
        snprintf(storage, sizeof storage, "results without their matrix");
    if (input->rows > 0)
        print_note("%s%s%s: %" PRId64 " observations x %" PRId64 " features, %s, read in %.3f s",
                   path, contents->dataset ? " " : "", contents->dataset ? contents->dataset : "",
                   input->rows, input->columns, storage, seconds);
    if (contents->reader)
        print_note("%s: stays on disk, and is read by blocks of rows", path);
    if (*contents->note)
        print_note("%s: %s", path, contents->note);
}

cv_status read_inputs(chain_record *record, cv_error *error) {
    const cli_request *request = record->request;
    for (int i = 0; i < request->file_count; i++) {
        const named_file *file = &request->files[i];
        input_record *input = &record->inputs[record->input_count++];
        input->file = file;
        const double start = cv_seconds();
        /* Ranks leave INPUT in its file where they can, to read only their own rows. */
        if (file->call < 0)
            file->options->most_bytes =
                request->team && request->team->size > 1 ? 1 : host_allowance(request);
        if (read_named_file(file, &input->contents, error))
            return error->status;
        const double seconds = cv_seconds() - start;
        record->read_seconds += seconds;
        input->rows = input->contents.matrix.rows;
        input->columns = input->contents.matrix.columns;
        if (file->call >= 0)
            record->stages[file->call].values[file->option].file = &input->contents;
        announce(input, seconds);
    }
    return CV_OK;
}
