/* Files that get mistaken for a matrix. */
#pragma once

#include "io/stream.h"

/* Refuses, by name if it can, a stream that does not start like text. */
cv_status cv_refuse_stranger(const cv_stream *stream);
