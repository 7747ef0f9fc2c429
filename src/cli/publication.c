#include "cli/publication.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/outputs.h"
#include "cli/process.h"

static bool is_folder(const staged_output *output) {
    return output->named->form == FORM_FOLDER;
}

static bool is_file(const staged_output *output) {
    return !is_folder(output) && output->named->form != FORM_STDOUT;
}

cv_status stage_outputs(const cli_request *request, publication *staged, cv_error *error) {
    *staged = (publication){0};
    staged->outputs = allocate_zeroed(request->outputs.count * sizeof *staged->outputs);
    while (staged->count < request->outputs.count && !error->status) {
        staged_output *output = &staged->outputs[staged->count];
        output->named = &request->outputs.items[staged->count++];
        if (is_folder(output))
            cv_folder_create(output->named->path, &output->folder, error);
        else if (is_file(output))
            cv_staged_create(output->named->path, &output->file, error);
    }
    if (request->provenance_path && !error->status)
        cv_staged_create(request->provenance_path, &staged->provenance, error);
    return error->status;
}

static cv_status write_text(cv_destination destination, const char *text, cv_error *error) {
    const int cause = cv_write_at(destination.descriptor, 0, (int64_t)strlen(text), text);
    return cause ? cv_fail_writing(destination.name, cause, error) : CV_OK;
}

cv_status complete_outputs(publication *staged, const char *provenance, cv_error *error) {
    for (int i = 0; i < staged->count && !error->status; i++) {
        staged_output *output = &staged->outputs[i];
        cv_destination inside;
        if (is_file(output))
            cv_staged_sync(&output->file, error);
        else if (is_folder(output) &&
                 !cv_folder_add(&output->folder, CV_FOLDER_PROVENANCE, &inside, error) &&
                 !write_text(inside, provenance, error))
            cv_folder_sync(&output->folder, error);
    }
    const cv_staged_file *file = &staged->provenance;
    if (file->is_open && !error->status &&
        !write_text((cv_destination){file->descriptor, file->path}, provenance, error))
        cv_staged_sync(file, error);
    return error->status;
}

static cv_status remove_file(const char *path, cv_error *error) {
    if (unlink(path) == 0)
        cv_sync_name(path);
    else if (errno != ENOENT && errno != EISDIR && errno != ENAMETOOLONG)
        return cv_fail_writing(path, errno, error);
    return error->status;
}

cv_status withdraw_provenance(const publication *staged, cv_error *error) {
    return *staged->provenance.path ? remove_file(staged->provenance.path, error) : CV_OK;
}

/* An earlier run may have had this output first, or named the target of this link. */
static void withdraw_beside(const publication *staged, const char *output, cv_error *error) {
    char *path = provenance_beside(output);
    char *target = realpath(path, NULL);
    /* A link to where the new provenance goes is the user's, and will be right again. */
    if (!target || strcmp(target, staged->provenance.path) != 0)
        remove_file(path, error);
    free(target);
    free(path);
}

/* Whatever can still fail comes before the first change to a name that the user knows. */
static cv_status publish_in_order(publication *staged, cv_error *error) {
    staged_output *end = staged->outputs + staged->count;
    for (staged_output *output = staged->outputs; output < end && !error->status; output++) {
        if (is_file(output))
            cv_staged_finish(&output->file, error);
        else if (is_folder(output))
            cv_folder_check(&output->folder, error);
    }
    const bool has_provenance = staged->provenance.is_open;
    if (has_provenance && !error->status)
        cv_staged_finish(&staged->provenance, error);
    for (staged_output *output = staged->outputs; output < end && !error->status; output++) {
        if (is_file(output)) {
            withdraw_beside(staged, output->named->path, error);
            withdraw_beside(staged, output->file.path, error);
        }
    }
    if (error->status || withdraw_provenance(staged, error))
        return error->status;
    for (staged_output *output = staged->outputs; output < end && !error->status; output++) {
        if (is_file(output))
            cv_staged_publish(&output->file, error);
        else if (is_folder(output))
            cv_folder_publish(&output->folder, error);
    }
    if (has_provenance && !error->status)
        cv_staged_publish(&staged->provenance, error);
    return error->status;
}

/* A signal that can wait does, so that it finds all outputs old or all of them new. */
cv_status publish_outputs(publication *staged, cv_error *error) {
    cv_hold_exit();
    publish_in_order(staged, error);
    cv_allow_exit();
    return error->status;
}

void discard_outputs(publication *staged) {
    for (int i = 0; i < staged->count; i++) {
        cv_staged_discard(&staged->outputs[i].file);
        cv_folder_discard(&staged->outputs[i].folder);
    }
    cv_staged_discard(&staged->provenance);
    free(staged->outputs);
}
