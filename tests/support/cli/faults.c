/* Preloaded into the program, this makes one call to the system go wrong.
 *
 * - FAULT_IN: "disk" (writes, syncs, links, renames), "memory" (any allocation), "own_memory" (the
 *   program's own), "thread", "hdf5" (opening a dataset), or "room" (a large munmap, after which
 *   all the address space under `ulimit -v` is taken, as if by another thread).
 * - FAULT_AT: which of those calls, counted from 1.
 * - FAULT_SIGNAL: the signal to send just before it; 0 to have it fail instead.
 * - FAULT_PLAIN: 1 for a file system like NFS, without unnamed files or the exchange of two names.
 * - FAULT_LOG: a file that grows by a byte with each of those calls. */
#undef _FILE_OFFSET_BITS /* each function under its own name */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library's names for the parameters are reserved ones. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static const char *kind = "";
static long target;
static int signal_number;
static bool is_plain;
static int log_descriptor = -1;
static ssize_t (*next_write)(int, const void *, size_t);
static long (*next_syscall)(long, ...);
static atomic_long calls;

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void) {
    const char *log = getenv("FAULT_LOG");
    const char *wanted = getenv("FAULT_IN");
    next_write = NEXT(write);
    next_syscall = NEXT(syscall);
    target = setting("FAULT_AT");
    signal_number = (int)setting("FAULT_SIGNAL");
    is_plain = setting("FAULT_PLAIN");
    log_descriptor = log ? creat(log, 0600) : -1;
    kind = wanted ? wanted : "";
}

static bool fails(const char *kind_of_call, int cause) {
    if (strcmp(kind, kind_of_call) != 0)
        return false;
    if (log_descriptor >= 0)
        next_write(log_descriptor, ".", 1);
    if (++calls != target)
        return false;
    if (signal_number && !cause)
        raise(signal_number);
    else if (signal_number)
        kill(getpid(), signal_number);
    errno = cause;
    return !signal_number;
}

#define ON_DISK(function, ...) (fails("disk", ENOSPC) ? -1 : NEXT(function)(__VA_ARGS__))

ssize_t write(int descriptor, const void *bytes, size_t size) {
    return descriptor > STDERR_FILENO ? ON_DISK(write, descriptor, bytes, size)
                                      : NEXT(write)(descriptor, bytes, size);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
    return ON_DISK(pwrite64, descriptor, bytes, size, offset);
}

int ftruncate64(int descriptor, off64_t size) {
    return ON_DISK(ftruncate64, descriptor, size);
}

/* No power fails here, so the disk need not be waited for. */
int fsync(int descriptor) {
    (void)descriptor;
    return fails("disk", ENOSPC) ? -1 : 0;
}

int rename(const char *from, const char *to) {
    return ON_DISK(rename, from, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return ON_DISK(linkat, from_folder, from, to_folder, to, flags);
}

int mkdir(const char *path, mode_t mode) {
    return ON_DISK(mkdir, path, mode);
}

int open64(const char *path, int flags, ...) {
    const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    const bool creates = is_unnamed || flags & O_CREAT;
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (is_unnamed && is_plain) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return creates ? ON_DISK(open64, path, flags, mode) : NEXT(open64)(path, flags);
}

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_renameat2 && is_plain) {
        errno = EINVAL;
        return -1;
    }
    if (number == SYS_renameat2 && fails("disk", ENOSPC))
        return -1;
    return (next_syscall ? next_syscall : NEXT(syscall))(number, words[0], words[1], words[2],
                                                         words[3], words[4], words[5]);
}

/* The signal goes to the calling thread, as a crash inside the library would. */
int64_t H5Dopen2(int64_t place, const char *path, int64_t access) {
    return fails("hdf5", 0) ? -1 : NEXT(H5Dopen2)(place, path, access);
}

#if FAULTS_IN_ALLOCATION
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument) {
    return fails("thread", EAGAIN) ? EAGAIN
                                   : NEXT(pthread_create)(thread, attributes, function, argument);
}

int munmap(void *start, size_t size) {
    const size_t block = 16 << 20;
    const int status = NEXT(munmap)(start, size);
    if (size > block && fails("room", ENOMEM))
        while (mmap(NULL, block, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
            continue;
    return status;
}

/* dlsym allocates, so these go by the C library's inner names. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

/* The CUDA runtime is linked into the program, and its constructors do not check their allocations.
 * They have run by the time that main sets up its signals. */
static bool in_main;

int sigaction(int number, const struct sigaction *action, struct sigaction *earlier) {
    in_main = true;
    return NEXT(sigaction)(number, action, earlier);
}

static bool lacks_memory(const void *caller) {
    const unsigned long program_bytes = 64UL << 20; /* libraries are mapped much farther away */
    const bool is_own = in_main && (unsigned long)caller - getauxval(AT_PHDR) < program_bytes;
    return fails("memory", ENOMEM) || (is_own && fails("own_memory", ENOMEM));
}

void *malloc(size_t size) {
    return lacks_memory(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return lacks_memory(__builtin_return_address(0)) ? NULL : real_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return lacks_memory(__builtin_return_address(0)) ? NULL : real_realloc(block, size);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    if (lacks_memory(__builtin_return_address(0)))
        return ENOMEM;
    *block = real_memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
