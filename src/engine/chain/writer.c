#include "engine/chain/writer.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"

typedef struct queued_job {
    STAILQ_ENTRY(queued_job) link;
    cv_write_job job;
} queued_job;

struct cv_writer {
    cv_result_file *const *files;
    int file_count;
    int threads;
    pthread_t thread;
    pthread_mutex_t lock; /* of `jobs` */
    STAILQ_HEAD(, queued_job) jobs;
    sem_t wakeups; /* one for each job, and a last one to stop */
    atomic_bool failed;
    cv_error error; /* the thread's until it is joined, like `seconds` */
    double seconds;
};

static void end_job(cv_write_job *job) {
    if (job->frees_values) {
        cv_matrix values = cv_array_matrix(&job->array);
        cv_matrix_free(&values);
        cv_matrix_free(&job->matrix.matrix);
    }
    if (job->done)
        sem_post(job->done);
}

void cv_queue_job(cv_writer *writer, cv_write_job job) {
    queued_job *queued = calloc(1, sizeof *queued);
    if (!queued) {
        writer->failed = true;
        end_job(&job);
        return;
    }
    queued->job = job;
    pthread_mutex_lock(&writer->lock);
    STAILQ_INSERT_TAIL(&writer->jobs, queued, link);
    pthread_mutex_unlock(&writer->lock);
    sem_post(&writer->wakeups);
}

/* NULL once the writer is to stop and no job is left. */
static queued_job *take_job(cv_writer *writer) {
    cv_wait_for(&writer->wakeups);
    pthread_mutex_lock(&writer->lock);
    queued_job *queued = STAILQ_FIRST(&writer->jobs);
    if (queued)
        STAILQ_REMOVE_HEAD(&writer->jobs, link);
    pthread_mutex_unlock(&writer->lock);
    return queued;
}

static cv_status write_to(cv_result_file *file, const cv_write_job *job, cv_error *error) {
    if (job->kind == CV_WRITE_ARRAY)
        return cv_result_add_array(file, &job->array, error);
    if (job->kind == CV_WRITE_MATRIX)
        return cv_result_add_matrix(file, job->path, job->first_row, &job->matrix, error);
    if (job->kind == CV_WRITE_ROW_COUNT) {
        cv_result_set_row_count(file, job->row_count);
        return CV_OK;
    }
    if (job->kind == CV_WRITE_NAMES)
        return cv_result_add_names(file, job->path, job->names, error);
    return cv_result_add_sides(file, job->matrix.axes, error);
}

void cv_add_to_checksum(XXH3_state_t *checksum, const cv_array *array) {
    XXH3_64bits_update(checksum, array->data, cv_array_length(array) * cv_type_size(array->type));
    if (!array->row_offsets)
        return;
    XXH3_64bits_update(checksum, array->column_indices, array->stored * sizeof(int32_t));
    XXH3_64bits_update(checksum, array->row_offsets, (array->shape[0] + 1) * sizeof(int64_t));
}

static void do_job(cv_writer *writer, cv_write_job *job) {
    const double start = cv_seconds();
    for (int i = 0; job->kind != CV_WRITE_OTHER && i < writer->file_count && !writer->failed; i++)
        if (write_to(writer->files[i], job, &writer->error))
            writer->failed = true;
    if (job->call && !writer->failed && job->call(job->argument, &writer->error))
        writer->failed = true;
    if (job->checksum)
        cv_add_to_checksum(job->checksum, &job->array);
    writer->seconds += cv_seconds() - start;
    end_job(job);
}

static void *do_jobs(void *argument) {
    cv_writer *writer = argument;
    omp_set_num_threads(writer->threads);
    for (queued_job *queued = NULL; (queued = take_job(writer)); free(queued))
        do_job(writer, &queued->job);
    return NULL;
}

void cv_do_job_now(cv_writer *writer, cv_write_job job) {
    sem_t is_idle;
    sem_init(&is_idle, 0, 0);
    cv_queue_job(writer, (cv_write_job){CV_WRITE_OTHER, .done = &is_idle});
    cv_wait_for(&is_idle);
    sem_destroy(&is_idle);
    if (!writer->failed)
        do_job(writer, &job);
}

cv_writer *cv_start_writer(cv_result_file *const *files, int file_count, int threads,
                           cv_error *error) {
    cv_writer *writer = cv_host_alloc(1, sizeof *writer, error);
    if (!writer)
        return NULL;
    *writer = (cv_writer){files, file_count, threads, .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&writer->wakeups, 0, 0);
    STAILQ_INIT(&writer->jobs);
    if (!cv_start_thread(&writer->thread, do_jobs, writer, error))
        return writer;
    free(writer);
    return NULL;
}

bool cv_writer_has_failed(const cv_writer *writer) {
    return writer->failed;
}

cv_status cv_stop_writer(cv_writer *writer, double *seconds, cv_error *error) {
    if (!writer)
        return error->status;
    sem_post(&writer->wakeups);
    pthread_join(writer->thread, NULL);
    if (writer->failed) {
        cv_fail_allocating(&writer->error); /* the cause, if no file recorded one */
        *error = writer->error;
    }
    *seconds += writer->seconds;
    free(writer);
    return error->status;
}
