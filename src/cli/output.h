/* Prints a command's answer on stdout. */
#pragma once

#include "base/json.h"

void print_json(json_t *value);

/* A "key  value" line for each field that holds something. */
void print_fields(json_t *object);
