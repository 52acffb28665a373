/*
 * process.h - runs a program from an argument vector and collects what it prints.
 *
 * The program gets a session of its own, a fixed environment, default signal handling and no descriptors but the
 * standard three. If the caller dies first, however that comes about, the session is killed.
 * The caller may have other threads.
 */
#pragma once

#include "common/value.h"

#include <sys/types.h>

#define PROCESS_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define PROCESS_OUTPUT_LIMIT KIB(64)
#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* For main. If whoever started this program ignores SIGCHLD, so does it, and no child could be waited for. */
void process_init(void);

struct process_user {
    uid_t uid;
    gid_t gid;
    const gid_t *groups; /* these replace all of the caller's */
    size_t group_count;
};

struct process {
    const char *const *argv;         /* argv[0] is looked for in the program's own PATH */
    int64_t timeout;                 /* milliseconds; then its session, and those begun from it, are killed */
    const struct value *environment; /* a map of strings, on top of PATH, LANG, HOME, USER and LOGNAME; or NULL */
    struct bytes input;
    const int *input_file, *output_file; /* descriptors in place of input and of the captured output, or NULL */
    const char *root;                    /* to chroot into, or NULL */
    const char *directory;               /* NULL for / */
    bool directory_optional;             /* if it cannot be entered, the program starts in / */
    const struct process_user *user;     /* NULL for the caller */
    const mode_t *umask;                 /* NULL for 022 */
    size_t output_limit;                 /* for each stream, of which the end is kept; 0 for PROCESS_OUTPUT_LIMIT */
    bool bare;                           /* of the fixed environment it gets only PATH */
    bool terminal;                       /* its output and errors go to terminals, though it controls none */
    bool merge_errors;                   /* its errors go where its output does */
};

struct process_result {
    int status; /* the exit status, or 128 plus the signal that ended it */
    bool timed_out;
    bool truncated;
    struct bytes out, err; /* each with a NUL after it */
};

/* Returns when the program ends, though it may leave children behind. -1 means that it could not be run. */
int process_run(struct arena *arena, const struct process *process, struct process_result *out, struct error *err);

/*
 * Starts the program and leaves it, with its output going nowhere. It outlives the caller, and so does its timeout.
 * leftover, unless it is NULL, is the absolute path of a file to remove when the program has ended.
 */
int process_detach(struct arena *arena, const struct process *process, const char *leftover, struct error *err);
