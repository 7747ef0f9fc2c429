/* Recognises kinds of file that users give by mistake, so that the error can name the remedy. */
#pragma once

#include "io/source/stream.h"

/* Refuses, by name if it can, a stream that does not start like text. */
cv_status cv_refuse_unsupported(const cv_stream *stream);
