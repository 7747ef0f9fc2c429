/* What the libFuzzer targets share. Each reads its bytes as the program would, and aborts if what
 * comes back breaks a promise of io/read.h or base/matrix.h. */
#pragma once

#include "io/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void require(bool condition);

/* Makes standard input a file or a pipe that holds `start` and then the data. */
void set_standard_input(const char *start, const uint8_t *data, size_t size, bool as_pipe);

void read_and_check(cv_read_options options);

/* Reads `start` and the data from a file and from a pipe, once of the two transposed. */
void read_both_ways(const char *start, const uint8_t *data, size_t size, cv_read_options options);
