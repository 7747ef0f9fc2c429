/* Writes a table's numbers as numpy.save would: version 1, by rows, in their own type. */
#include <stdio.h>
#include <stdlib.h>

#include "io/formats/npy/npy.h"

enum {
    HEADER_BYTES = 128, /* a multiple of 64, with room for any shape */
    DICTIONARY_START = 10,
};

static void put_bytes(cv_destination to, int64_t offset, int64_t size, const void *bytes,
                      cv_error *error) {
    const int cause = error->status ? 0 : cv_write_at(to.descriptor, offset, size, bytes);
    if (cause)
        cv_fail_writing(to.name, cause, error);
}

static void put_header(const cv_text_writer *writer, const cv_matrix *values, int rank) {
    char shape[48] = "";
    if (rank == 2)
        snprintf(shape, sizeof shape, "%" PRId64 ", %" PRId64, values->rows, values->columns);
    else if (rank == 1)
        snprintf(shape, sizeof shape, "%" PRId64 ",", values->rows);
    char header[HEADER_BYTES] = CV_NPY_MAGIC "\1";
    header[DICTIONARY_START - 2] = HEADER_BYTES - DICTIONARY_START;
    const int length = snprintf(header + DICTIONARY_START, HEADER_BYTES - DICTIONARY_START,
                                "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s), }",
                                __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<',
                                values->type == CV_INT32 || values->type == CV_INT64 ? 'i' : 'f',
                                (int)cv_type_size(values->type), shape);
    memset(header + DICTIONARY_START + length, ' ', HEADER_BYTES - DICTIONARY_START - length);
    header[HEADER_BYTES - 1] = '\n';
    put_bytes(writer->destination, 0, HEADER_BYTES, header, writer->error);
}

static void put_block(void *destination, const cv_block *block, cv_error *error) {
    const int64_t size = (int64_t)cv_type_size(block->matrix.type);
    put_bytes(*(const cv_destination *)destination, HEADER_BYTES + block->first_entry * size,
              block->matrix.stored * size, block->matrix.values, error);
}

static void put_array(const cv_text_writer *writer, cv_matrix values, const cv_block_source *source,
                      int rank) {
    const cv_matrix_part all = cv_all_of(&values, source);
    cv_destination destination = writer->destination;
    put_header(writer, &values, rank);
    cv_visit_blocks(&all, put_block, &destination, writer->error);
}

/* Of the observations or the features, the numbers are their places in the original input. */
static void put_origins(const cv_output_table *table, const cv_text_writer *writer) {
    const cv_axis *axis = &table->axes[0];
    int32_t *origins = cv_list_origins(axis, table->index_base, writer->error);
    put_array(writer, (cv_matrix){axis->count, 1, .type = CV_INT32, .values = origins}, NULL, 1);
    free(origins);
}

void cv_write_npy(const cv_output_table *table, const cv_text_writer *writer) {
    const cv_array *index = table->index;
    const int rank = table->axes[1].count ? 2 : table->axes[0].count || table->values.rows != 1;
    if (table->kind == CV_TABLE_NEIGHBOURS)
        put_array(writer,
                  (cv_matrix){index->shape[0], index->shape[1], .type = index->type,
                              .values = index->data},
                  NULL, 2);
    else if (table->kind == CV_TABLE_ENTRIES)
        put_origins(table, writer);
    else
        put_array(writer, table->values, table->source, rank);
}
