#include "io/source/folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *root;
    char path[PATH_MAX];
    cv_folder *folder;
    cv_error *error;
} walk;

/* The folders that lead to the current one, by which a circle of links is noticed. */
typedef struct ancestor {
    struct stat facts;
    const struct ancestor *parent;
} ancestor;

bool cv_is_zarr(const char *path) {
    static const char *const marks[] = {"zarr.json",     ".zgroup",     ".zarray",     ".zmetadata",
                                        "obs/zarr.json", "obs/.zgroup", "X/zarr.json", "X/.zgroup"};
    char inside[PATH_MAX];
    for (size_t i = 0; strcmp(path, "-") != 0 && i < sizeof marks / sizeof *marks; i++)
        if (snprintf(inside, sizeof inside, "%s/%s", path, marks[i]) < PATH_MAX &&
            access(inside, F_OK) == 0)
            return true;
    return false;
}

static void refuse(const walk *self, int reason) {
    cv_fail(self->error, reason == ENOMEM ? CV_NO_MEMORY : CV_BAD_INPUT,
            "%s cannot be read (%s); check the store's links and permissions", self->path,
            strerror(reason));
}

static int is_member(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Unlike alphasort, the same in every locale. */
static int by_bytes(const struct dirent **left, const struct dirent **right) {
    return strcmp((*left)->d_name, (*right)->d_name);
}

static bool is_litter(const char *name) {
    return strncmp(name, "._", 2) == 0 || strcmp(name, ".DS_Store") == 0 ||
           strcmp(name, "Thumbs.db") == 0 || strcmp(name, "desktop.ini") == 0;
}

static void add_file(walk *self, const struct stat *facts) {
    const char *within = self->path + strlen(self->root) + 1;
    cv_append_name(&self->folder->files, within, strlen(within), self->error);
    self->folder->bytes += facts->st_size;
    if (cv_is_later(facts->st_mtim, self->folder->modified))
        self->folder->modified = facts->st_mtim;
}

static void visit(walk *self, const ancestor *parent);

static void visit_members(walk *self, const ancestor *folder) {
    const size_t length = strlen(self->path);
    struct dirent **entries = NULL;
    const int count = scandir(self->path, &entries, is_member, by_bytes);
    if (count < 0)
        refuse(self, errno);
    for (int i = 0; i < count; i++) {
        if (snprintf(self->path + length, PATH_MAX - length, "/%s", entries[i]->d_name) >=
            (int)(PATH_MAX - length))
            refuse(self, ENAMETOOLONG);
        if (!self->error->status)
            visit(self, folder);
        free(entries[i]);
    }
    free((void *)entries);
}

static void visit(walk *self, const ancestor *parent) {
    ancestor here = {.parent = parent};
    if (stat(self->path, &here.facts) != 0) {
        refuse(self, errno);
        return;
    }
    for (const ancestor *above = parent; above; above = above->parent)
        if (above->facts.st_dev == here.facts.st_dev && above->facts.st_ino == here.facts.st_ino)
            refuse(self, ELOOP);
    if (S_ISDIR(here.facts.st_mode))
        visit_members(self, &here);
    else if (S_ISREG(here.facts.st_mode) && parent && !is_litter(strrchr(self->path, '/') + 1))
        add_file(self, &here.facts);
}

cv_status cv_list_folder(const char *path, cv_folder *folder, cv_error *error) {
    walk self = {.root = path, .folder = folder, .error = error};
    *folder = (cv_folder){0};
    snprintf(self.path, sizeof self.path, "%s", path);
    visit(&self, NULL);
    return error->status;
}
