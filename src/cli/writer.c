#include "cli/writer.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "cli/process.h"

/* An array, or a path with names or a matrix; a job with none of them ends the thread. */
typedef struct write_job {
    STAILQ_ENTRY(write_job) link;
    cv_array array;
    XXH3_state_t *checksum;
    const char *path;
    const cv_names *names;
    cv_matrix matrix;
} write_job;

struct result_writer {
    const cli_request *request;
    cv_result_file **files; /* one for each output */
    pthread_t thread;
    bool running;
    pthread_mutex_t lock;
    pthread_cond_t has_jobs;
    STAILQ_HEAD(, write_job) jobs;
    atomic_bool failed;
    cv_error error; /* the thread's until it is joined, like `seconds` */
    double seconds;
};

cv_status create_writer(const cli_request *request, result_writer **writer, cv_error *error) {
    const path_list *outputs = &request->outputs;
    result_writer *created = *writer = allocate_zeroed(sizeof *created);
    created->request = request;
    created->files = allocate_zeroed(outputs->count * sizeof(cv_result_file *));
    pthread_mutex_init(&created->lock, NULL);
    pthread_cond_init(&created->has_jobs, NULL);
    STAILQ_INIT(&created->jobs);
    for (int i = 0; i < outputs->count && error->status == CV_OK; i++)
        cv_result_create(outputs->paths[i], i == 0 ? request->provenance_path : NULL,
                         request->index_base, &created->files[i], error);
    return error->status;
}

static void put_job(result_writer *writer, write_job job) {
    write_job *queued = allocate_zeroed(sizeof *queued);
    *queued = job;
    pthread_mutex_lock(&writer->lock);
    STAILQ_INSERT_TAIL(&writer->jobs, queued, link);
    pthread_cond_signal(&writer->has_jobs);
    pthread_mutex_unlock(&writer->lock);
}

static write_job take_job(result_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    while (STAILQ_EMPTY(&writer->jobs))
        pthread_cond_wait(&writer->has_jobs, &writer->lock);
    write_job *queued = STAILQ_FIRST(&writer->jobs);
    STAILQ_REMOVE_HEAD(&writer->jobs, link);
    pthread_mutex_unlock(&writer->lock);
    write_job job = *queued;
    free(queued);
    return job;
}

static void do_job(result_writer *writer, write_job *job) {
    cv_error *error = &writer->error;
    for (int i = 0; i < writer->request->outputs.count && error->status == CV_OK; i++) {
        if (job->names)
            cv_result_add_names(writer->files[i], job->path, job->names, error);
        else if (job->path)
            cv_result_add_matrix(writer->files[i], job->path, &job->matrix, error);
        else
            cv_result_add_array(writer->files[i], &job->array, error);
    }
    if (job->checksum)
        XXH3_64bits_update(job->checksum, job->array.data,
                           cv_array_length(&job->array) * cv_type_size(job->array.type));
    cv_array_free(&job->array);
    cv_matrix_free(&job->matrix);
}

static void *do_jobs(void *argument) {
    result_writer *writer = argument;
    omp_set_num_threads(writer->request->threads);
    for (write_job job = take_job(writer); job.path || job.array.path; job = take_job(writer)) {
        double start = cv_seconds();
        do_job(writer, &job);
        writer->seconds += cv_seconds() - start;
        writer->failed = writer->error.status != CV_OK;
    }
    return NULL;
}

void start_writer(result_writer *writer) {
    writer->thread = start_thread(do_jobs, writer);
    writer->running = true;
}

void write_array(result_writer *writer, cv_array *array, XXH3_state_t *checksum) {
    put_job(writer, (write_job){.array = *array, .checksum = checksum});
    *array = (cv_array){0};
}

void write_matrix(result_writer *writer, const char *path, cv_matrix *matrix) {
    put_job(writer, (write_job){.path = path, .matrix = *matrix});
    *matrix = (cv_matrix){0};
}

void write_names(result_writer *writer, const char *path, const cv_names *names) {
    if (names->count > 0)
        put_job(writer, (write_job){.path = path, .names = names});
}

bool writer_has_failed(const result_writer *writer) {
    return writer->failed;
}

static void join_writer(result_writer *writer) {
    if (!writer->running)
        return;
    put_job(writer, (write_job){0});
    pthread_join(writer->thread, NULL);
    writer->running = false;
}

cv_status stop_writer(result_writer *writer, double *seconds, cv_error *error) {
    join_writer(writer);
    *error = writer->error;
    double start = cv_seconds();
    for (int i = 0; i < writer->request->outputs.count && error->status == CV_OK; i++)
        cv_result_sync(writer->files[i], error);
    *seconds = writer->seconds + cv_seconds() - start;
    return error->status;
}

cv_status publish_results(result_writer *writer, const char *matrix_path, const char *provenance,
                          cv_error *error) {
    for (int i = 0; i < writer->request->outputs.count && error->status == CV_OK; i++)
        cv_result_publish(writer->files[i], matrix_path, provenance, error);
    return error->status;
}

void free_writer(result_writer *writer) {
    if (!writer)
        return;
    join_writer(writer);
    for (int i = 0; i < writer->request->outputs.count; i++)
        cv_result_close(writer->files[i]);
    free(writer->files);
    free(writer);
}
