/* The description of cudaverse's own result file. */
#include "io/formats/format.h"
#include "io/formats/result/layout.h"

extern const cv_hdf5_format cv_result_format;

static bool is_result(const cv_opened_input *opened) {
    return cv_hdf5_attribute_is(opened->store, "/", "format", CV_RESULT_FORMAT);
}

const cv_format cv_result_file_format = {
    .name = CV_RESULT_FORMAT,
    .container = CV_IN_STORE,
    .recognises = is_result,
    .flags = CV_FLAG_DATASET,
    .steps = &cv_result_format,
};
