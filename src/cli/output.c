#include "cli/output.h"

#include <stdlib.h>

#include "cli/messages.h"
#include "cli/process.h"

void print_json(json_t *value) {
    char *text = require_memory(cv_json_dump(value));
    fputs(text, stdout);
    free(text);
}

static void print_field(const char *key, json_t *value) {
    char *text = require_memory(cv_json_plain(value));
    if (*text && !json_is_null(value))
        print_line(stdout, "%-23s%s", key, text);
    free(text);
}

void print_fields(json_t *object) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (!json_is_object(json_array_get(value, 0)))
            print_field(key, value);
        else
            for (size_t i = 0; i < json_array_size(value); i++)
                print_field(i == 0 ? key : "", json_array_get(value, i));
    }
}
