/* The list of formats, which meson.build collects from their folders. */
#include "io/formats/format.h"
#include "src/io/formats/each_format.h"

#define DECLARE(name) extern const cv_format cv_##name##_format;
#define ADDRESS(name) &cv_##name##_format,

CV_EACH_FORMAT(DECLARE)

const cv_format *const cv_formats[] = {CV_EACH_FORMAT(ADDRESS) NULL};
