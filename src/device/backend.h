/* A back end: the CPU or one GPU, with its table of operations and its counters. */
#pragma once

#include "base/matrix.h"

/* The ranks of an MPI job, as stages see them. Every rank runs the same code, and so makes the same
 * calls in the same order until one fails. */
typedef struct cv_team {
    int rank;
    int size;
    /* Gives every rank `root`'s host bytes. A rank whose `error` holds a failure takes no part,
     * then or later: it goes on to report that, which ends every rank. */
    void (*broadcast)(struct cv_team *team, void *host, size_t bytes, int root, cv_error *error);
    int64_t bytes_sent; /* by this rank, counted once for each broadcast */
} cv_team;

/* What a chain will use, so that a back end loads and tests only that. */
enum {
    CV_NEEDS_SEARCH = 1,
    CV_NEEDS_ALGEBRA = 2,
    CV_NEEDS_EVERYTHING = 7, /* also the libraries that are otherwise opened on first use */
};

/* The first failure stays in `error` and turns every later operation into a no-op, so callers
 * check only where they are about to use a result on the host. One thread at a time. */
typedef struct cv_backend {
    const struct cv_operations *operations;
    bool is_cuda;       /* chooses among a method's tables: see method_table.h */
    const char *device; /* "cpu" or "cuda" */
    const char *name;   /* the implementation, for the provenance */
    cv_error error;
    int64_t memory_limit; /* cap on allocated_bytes; 0 for none */
    int64_t allocated_bytes;
    int64_t peak_bytes;
    int64_t bytes_to_device; /* counted at each copy; both stay 0 on the CPU */
    int64_t bytes_to_host;
    int64_t passes; /* over matrices that are not resident */
    cv_team *team;  /* NULL unless several ranks share those passes */
    /* If set, it is called now and then with the share of the named work that is done. */
    void (*listen)(void *listener, const char *work, double share);
    void (*note)(void *listener, const char *text); /* what cannot wait for the end of a stage */
    void *listener;
    struct cv_allocation *allocations;
} cv_backend;

/* Works on OpenMP's current thread count. NULL only when out of memory; a missing library
 * shows as the back end's error. */
cv_backend *cv_cpu_open(cv_error *error);

static inline bool cv_ok(const cv_backend *backend) {
    return backend->error.status == CV_OK;
}

/* Fails because of the data, with a message as for printf. */
#define cv_reject(backend, ...) cv_fail(&(backend)->error, CV_BAD_INPUT, __VA_ARGS__)
