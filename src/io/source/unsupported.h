/* Files that get mistaken for a matrix. */
#pragma once

#include "io/source/stream.h"

/* Refuses, by name if it can, a stream that does not start like text. */
cv_status cv_refuse_unsupported(const cv_stream *stream);
