/* The files in a temporary folder that has folders of its own. A `key` is a path within it. */
#pragma once

/* Creates a file and the folders on the way to it. Returns its descriptor, or -1 with errno. */
int cv_create_below(const char *folder, const char *key);

/* Starts the file's write-back and closes it. Returns `cause` if that is set, or else 0 or errno.
 */
int cv_close_written(int descriptor, int cause);

/* These return 0 or errno. */
int cv_write_below(const char *folder, const char *key, const char *text);
int cv_copy_below(const char *folder, const char *from, const char *to);

/* Removes a file or a folder, if it is there. */
void cv_remove_below(const char *folder, const char *key);

/* Syncs every file and folder in it, many at once. Returns 0 or errno. */
int cv_sync_tree(const char *folder);
