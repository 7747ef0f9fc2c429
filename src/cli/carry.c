#include "cli/carry.h"

#include <string.h>

static bool has_group(const cv_carried *carried, const char *group) {
    size_t length = strlen(group);
    for (int i = 0; i < carried->array_count; i++) {
        const char *path = carried->arrays[i].path;
        if (strncmp(path, group, length) == 0 && path[length] == '/')
            return true;
    }
    return false;
}

static void shift_indices(cv_array *array, int shift) {
    int64_t length = cv_array_length(array);
    for (int64_t i = 0; i < length; i++) {
        if (array->type == CV_INT32)
            ((uint32_t *)array->data)[i] += (uint32_t)shift;
        else if (array->type == CV_INT64)
            ((uint64_t *)array->data)[i] += (uint64_t)shift;
    }
}

cv_status carry_forward(const cli_request *request, cv_input *input, result_writer *writer,
                        cv_error *error) {
    cv_carried *carried = input->carried;
    write_names(writer, "observations", &input->rows.names);
    write_names(writer, "features", carried ? &carried->features.names : &input->columns.names);
    if (!carried)
        return CV_OK;
    for (int i = 0; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        if (call->group && has_group(carried, call->group))
            return cv_fail(error, CV_USAGE, "%s already has /%s; give %s its own --name GROUP",
                           request->input.path, call->group, call->stage->name);
    }
    if (carried->pre_pca.rows > 0)
        write_matrix(writer, "pre_pca", &carried->pre_pca);
    for (int i = 0; i < carried->array_count; i++) {
        if (carried->arrays[i].is_index && carried->index_base != request->index_base)
            shift_indices(&carried->arrays[i], request->index_base - carried->index_base);
        write_array(writer, &carried->arrays[i], NULL);
    }
    return CV_OK;
}
