#include "base/dataset.h"

#include <stdlib.h>

#include "base/alignment.h"

cv_status cv_place_annotation(cv_placed_annotations *list, const cv_axis *axis,
                              cv_annotation *column, cv_error *error) {
    if (error->status ||
        cv_grow(&list->items, &list->room, list->count + 1, sizeof *list->items, error))
        cv_annotation_free(column);
    else
        list->items[list->count++] = (cv_placed_annotation){*axis, .column = *column};
    *column = (cv_annotation){0};
    return error->status;
}

void cv_placed_annotations_free(cv_placed_annotations *list) {
    for (int i = 0; i < list->count; i++)
        cv_annotation_free(&list->items[i].column);
    free(list->items);
    *list = (cv_placed_annotations){0};
}

const cv_axis *cv_columns_kept_of(const cv_dataset *dataset, const cv_labelled_matrix *layer,
                                  cv_arena *arena) {
    return dataset->genes.count && cv_align(&layer->axes[1], &dataset->genes, arena).complete
               ? &dataset->genes
               : &layer->axes[1];
}

void cv_dataset_free(cv_dataset *dataset) {
    cv_placed_annotations_free(&dataset->annotations);
    cv_arrays_free(&dataset->results);
    cv_names_free(&dataset->input_features);
    cv_names_free(&dataset->input_symbols);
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
    for (int i = 0; i < input->part_count; i++) {
        free(input->parts[i].path);
        free(input->parts[i].sample);
    }
    free(input->parts);
    free(input->dataset);
    cv_matrix_free(&input->matrix);
    cv_labels_free(&input->rows);
    cv_labels_free(&input->columns);
    cv_names_free(&input->other_datasets);
    *input = (cv_input){0};
}
