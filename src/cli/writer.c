#include "cli/writer.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "cli/process.h"

typedef struct queued_job {
    STAILQ_ENTRY(queued_job) link;
    write_job job;
} queued_job;

struct result_writer {
    cv_result_file *const *files;
    int file_count;
    int threads;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_jobs;
    STAILQ_HEAD(, queued_job) jobs;
    atomic_bool failed;
    cv_error error; /* the thread's until it is joined, like `seconds` */
    double seconds;
};

void add_job(result_writer *writer, write_job job) {
    queued_job *queued = allocate_zeroed(sizeof *queued);
    queued->job = job;
    pthread_mutex_lock(&writer->lock);
    STAILQ_INSERT_TAIL(&writer->jobs, queued, link);
    pthread_cond_signal(&writer->has_jobs);
    pthread_mutex_unlock(&writer->lock);
}

static write_job take_job(result_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    while (STAILQ_EMPTY(&writer->jobs))
        pthread_cond_wait(&writer->has_jobs, &writer->lock);
    queued_job *queued = STAILQ_FIRST(&writer->jobs);
    STAILQ_REMOVE_HEAD(&writer->jobs, link);
    pthread_mutex_unlock(&writer->lock);
    write_job job = queued->job;
    free(queued);
    return job;
}

static void write_to(cv_result_file *file, const write_job *job, cv_error *error) {
    if (job->kind == JOB_ARRAY)
        cv_result_add_array(file, &job->array, error);
    else if (job->kind == JOB_MATRIX)
        cv_result_add_matrix(file, job->path, job->first_row, &job->matrix, error);
    else if (job->kind == JOB_NAMES)
        cv_result_add_names(file, job->path, job->names, error);
    else
        cv_result_add_sides(file, job->matrix.axes, error);
}

static void add_to_checksum(XXH3_state_t *checksum, const cv_array *array) {
    XXH3_64bits_update(checksum, array->data, cv_array_length(array) * cv_type_size(array->type));
    if (!array->row_offsets)
        return;
    XXH3_64bits_update(checksum, array->column_indices, array->stored * sizeof(int32_t));
    XXH3_64bits_update(checksum, array->row_offsets, (array->shape[0] + 1) * sizeof(int64_t));
}

static void do_job(result_writer *writer, write_job *job) {
    for (int i = 0; i < writer->file_count && writer->error.status == CV_OK; i++)
        write_to(writer->files[i], job, &writer->error);
    writer->failed = writer->error.status != CV_OK;
    if (job->checksum)
        add_to_checksum(job->checksum, &job->array);
    if (job->frees_values) {
        cv_matrix values = cv_array_matrix(&job->array);
        cv_matrix_free(&values);
        cv_matrix_free(&job->matrix.matrix);
    }
    if (job->done)
        sem_post(job->done);
}

static void *do_jobs(void *argument) {
    result_writer *writer = argument;
    omp_set_num_threads(writer->threads);
    for (write_job job = take_job(writer); job.kind != JOB_STOP; job = take_job(writer)) {
        double start = cv_seconds();
        do_job(writer, &job);
        writer->seconds += cv_seconds() - start;
    }
    return NULL;
}

result_writer *start_writer(cv_result_file *const *files, int file_count, int threads) {
    result_writer *writer = allocate_zeroed(sizeof *writer);
    writer->files = files;
    writer->file_count = file_count;
    writer->threads = threads;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->has_jobs, NULL);
    STAILQ_INIT(&writer->jobs);
    writer->thread = start_thread(do_jobs, writer);
    return writer;
}

bool writer_has_failed(const result_writer *writer) {
    return writer->failed;
}

cv_status stop_writer(result_writer *writer, double *seconds, cv_error *error) {
    add_job(writer, (write_job){.kind = JOB_STOP});
    pthread_join(writer->thread, NULL);
    if (writer->failed) /* which is then why a stage was cut short */
        *error = writer->error;
    *seconds += writer->seconds;
    free(writer);
    return error->status;
}
