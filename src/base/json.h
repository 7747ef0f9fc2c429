/* JSON values that are valid whatever goes into them. Like Jansson's own, these functions return
 * NULL when memory has run out, and accept NULL. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/arena.h"

/* Hands `value` over to the object. */
static inline void cv_json_put(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value);
}

/* Empty unless the key holds text. */
static inline const char *cv_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double cv_number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* Hands `value` over to the arena, and returns it. NULL, with a failure, if it was NULL. */
json_t *cv_json_in(cv_arena *arena, json_t *value);

/* Bytes that are not UTF-8 become U+FFFD; NULL becomes null. */
json_t *cv_json_text(const char *text);

/* An integer when it is whole, and null when it is not finite. */
json_t *cv_json_number(double number);

/* Sixteen hexadecimal digits. */
json_t *cv_json_checksum(uint64_t checksum);

/* Indented JSON with a final newline. The caller frees it. */
char *cv_json_dump(const json_t *value);

/* One line for people, without quotes and brackets. The caller frees it. */
char *cv_json_plain(json_t *value);
