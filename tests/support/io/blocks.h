/* Compares a matrix that stays in its file with the same one read whole. */
#pragma once

#include "support/io/hdf5_fixtures.h"

/* With a `most_bytes` of 1. It must get a reader. */
cv_input must_leave_in_file(cv_read_options options);

/* In blocks of many sizes, forwards and backwards. */
void assert_blocks_match(cv_read_options options);

/* Whatever `most_bytes` says. */
void assert_read_whole(cv_read_options options);
