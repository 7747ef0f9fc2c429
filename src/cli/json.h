/* JSON values that are valid whatever goes into them. Running out of memory ends the process. */
#pragma once

#include <jansson.h>

#include "device/backend.h"
#include "device/cuda.h"

/* Hands `value` over to the object. */
static inline void put(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value);
}

/* Bytes that are not UTF-8 become U+FFFD; NULL becomes null. */
json_t *text_value(const char *text);

/* An integer when it is whole, and null when it is not finite. */
json_t *number_value(double number);

json_t *seconds_value(double seconds);
json_t *checksum_value(uint64_t checksum);
json_t *gpu_value(const cv_gpu *gpu, int ordinal);

/* CUDA's major * 1000 + minor * 10 as "13.0", and 0 as null. */
json_t *cuda_version_value(int version);

/* Indented JSON with a final newline; the caller frees it. */
char *dump_json(const json_t *value);

/* One line for people, without quotes and brackets; the caller frees it. */
char *plain_text(json_t *value);

void print_json(const json_t *value);

/* A "key  value" line on stdout for each field that holds something. */
void print_fields(json_t *object);
