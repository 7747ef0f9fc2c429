/* Writing text and gzip, and checking names. */
#pragma once

#include "support/io/fixtures.h"

void write_gzip_file(const char *path, const void *bytes, size_t size, size_t member_size);

/* To the usual scratch file. */
void write_input(const char *text);
void write_gzip_input(const char *text, size_t member_size);

void assert_noted(const cv_input *input, const char *fragment);
