/* fileio.h - whole files, read within a limit and written so that a crash leaves the old one or the new one. */
#pragma once

#include "common/error.h"

#include <fcntl.h>
#include <sys/types.h>

/* Both add to out. Paths are relative to dir, which may be AT_FDCWD. A missing file leaves ENOENT in err->errnum. */
int fd_read_all(int fd, size_t limit, struct buf *out, struct error *err);
int file_read(int dir, const char *path, size_t limit, struct buf *out, struct error *err);

int fd_write_all(int fd, struct bytes data, struct error *err);

/* Returns a descriptor from which data can be read. It is a file in memory, so unlike a pipe it takes any amount. */
int fd_of_bytes(const char *what, struct bytes data, struct error *err);

/* Replaces name, a file directly in dir, with mode 0600, and syncs the file and dir. For Reeve's own state. */
int file_replace(int dir, const char *name, struct bytes data, struct error *err);
/* The same for bytes that are not in memory. */
typedef int file_filler(void *context, int fd, struct error *err);
int file_replace_by(int dir, const char *name, file_filler *fill, void *context, struct error *err);

/* Removes the file name and syncs dir. It is no error if there is none. */
int file_remove(int dir, const char *name, struct error *err);

/* With no draft and no sync: for what is checked whenever it is read, so that a crash may leave it in any state. */
int file_overwrite(int dir, const char *name, struct bytes data, struct error *err);

/* Opens the directory name in dir, first making it with mode 0700 if it is missing. Returns the descriptor. */
int dir_ensure(int dir, const char *name, struct error *err);

/* Makes a directory and its missing parents. */
int dir_make_path(const char *path, mode_t mode, struct error *err);

/* Lists dir, sorted bytewise, as a list of strings without "." and "..". */
struct arena;
struct value;
int dir_list(struct arena *arena, int dir, struct value **out, struct error *err);
