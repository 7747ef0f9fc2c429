/* Every format, in the order of formats/meson.build. */
#pragma once

#include "io/formats/format.h"

/* Ends with NULL. */
extern const cv_format *const cv_formats[];
