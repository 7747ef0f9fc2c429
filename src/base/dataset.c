#include "base/dataset.h"

#include <stdlib.h>

void cv_dataset_free(cv_dataset *dataset) {
    cv_arrays_free(&dataset->results);
    cv_names_free(&dataset->input_features);
    cv_arena_free(&dataset->arena);
    *dataset = (cv_dataset){0};
}

void cv_input_free(cv_input *input) {
    if (input->reader)
        input->reader->close(input->reader);
    if (input->stored) {
        for (int layer = 0; layer < CV_LAYER_COUNT; layer++)
            cv_matrix_free(&input->stored->layers[layer].matrix);
        cv_dataset_free(input->stored);
        free(input->stored);
    }
    free(input->dataset);
    cv_matrix_free(&input->matrix);
    cv_labels_free(&input->rows);
    cv_labels_free(&input->columns);
    cv_names_free(&input->other_datasets);
    *input = (cv_input){0};
}
