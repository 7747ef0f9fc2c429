/* Reads several samples as one input, with their rows stacked and their columns matched by name. */
#pragma once

#include "io/source/options.h"

/* Reads one input of any format. Several threads call it at once. */
typedef cv_status cv_input_reader(const cv_read_options *options, cv_input *input, cv_error *error);

/* For options whose `samples` name any. The caller frees the input, also after a failure. */
cv_status cv_read_samples(const cv_read_options *options, cv_input_reader *read, cv_input *input,
                          cv_error *error);

/* The paths at which they would be opened. A sheet that is a pipe, or is faulty, gives none. */
cv_names cv_sample_paths(const cv_read_options *options);
