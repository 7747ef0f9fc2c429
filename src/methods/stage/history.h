/* Reading a provenance, which holds those of the runs that made its input. */
#pragma once

#include <jansson.h>

/* Empty unless the key holds text. */
static inline const char *cv_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Appends the stages of every run, in the order that they ran, and returns the first run's input.
 */
static inline const json_t *cv_gather_stages(const json_t *run, json_t *stages) {
    const json_t *input = json_array_get(json_object_get(run, "inputs"), 0);
    const json_t *earlier = json_object_get(input, "provenance");
    if (json_is_object(earlier))
        input = cv_gather_stages(earlier, stages);
    json_array_extend(stages, json_object_get(run, "stages"));
    return input;
}
