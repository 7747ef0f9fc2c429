/* What scanpy keeps in uns beside a result. It is written last, so that if a key is taken, this
 * is what gets another. */
#include "methods/stage/uns.h"
#include "io/formats/anndata/h5ad.h"

typedef struct {
    cv_uns uns;
    cv_h5ad *out;
    const cv_array *array;
} uns_writer;

/* Makes the key's parent, and returns its path, or NULL if the key does not apply. */
static const char *open_parent(uns_writer *writer, const char **key) {
    cv_h5ad *out = writer->out;
    const char *path = cv_h5ad_expand(out, writer->array, *key);
    if (!path)
        return NULL;
    *key = cv_leaf_name(path);
    if (*key == path)
        return "uns";
    return cv_h5ad_uns(out, cv_arena_format(&out->file.arena, "%.*s", cv_group_length(path), path));
}

static void put_text(cv_uns *uns, const char *key, const char *text) {
    uns_writer *writer = (uns_writer *)uns;
    const char *parent = open_parent(writer, &key);
    if (parent)
        cv_anndata_text(&writer->out->file, parent, key, text);
}

static void put_numbers(cv_uns *uns, const char *key, const double *numbers, int64_t count) {
    uns_writer *writer = (uns_writer *)uns;
    const char *parent = open_parent(writer, &key);
    if (parent)
        cv_anndata_array(&writer->out->file, cv_h5ad_free_path(writer->out, parent, key),
                         H5T_NATIVE_DOUBLE, 1, &count, numbers);
}

void cv_h5ad_put_additions(cv_h5ad *out, const cv_array *array) {
    uns_writer writer = {{&out->file.arena, put_text, put_numbers}, out, array};
    if (array->output && array->output->add_to_uns)
        array->output->add_to_uns(&writer.uns, array);
}

static void put_parameter(cv_anndata *file, const char *params, const char *key,
                          const json_t *value) {
    const double number = json_number_value(value);
    if (json_is_string(value))
        cv_anndata_text(file, params, key, json_string_value(value));
    else if (json_is_integer(value))
        cv_anndata_integer(file, params, key, json_integer_value(value));
    else if (json_is_real(value))
        cv_anndata_array(file, cv_arena_format(&file->arena, "%s/%s", params, key),
                         H5T_NATIVE_DOUBLE, 0, NULL, &number);
}

void cv_h5ad_put_parameters(cv_h5ad *out) {
    cv_anndata *file = &out->file;
    for (int i = 0; i < out->history.count; i++) {
        const cv_past_call *past = &out->history.calls[i];
        if (!past->call.stage || !past->call.stage->has_uns_params ||
            !cv_has_group(&out->dataset->results, past->call.group))
            continue;
        const char *params = cv_h5ad_free_path(out, cv_h5ad_uns(out, past->call.group), "params");
        cv_anndata_group(file, params, "dict");
        const char *key = NULL;
        const json_t *value = NULL;
        json_object_foreach(past->parameters, key, value) {
            put_parameter(file, params, strcmp(key, "iterations") == 0 ? "n_iterations" : key,
                          value);
        }
        put_parameter(file, params, "random_state", past->seed);
    }
}
