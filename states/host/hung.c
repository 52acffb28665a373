#include "states/host/hung.h"

#include "common/clock.h"
#include "common/fileio.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOUNT_TABLE_LIMIT MIB(64)
#define ANSWER_LASTS SECONDS(1)
#define REAP_TRIES 100

/* autofs is here because a question would mount it. */
static const char local_types[] =
    " ext2 ext3 ext4 xfs btrfs zfs f2fs vfat squashfs tmpfs ramfs devtmpfs overlay proc sysfs "
    "devpts cgroup cgroup2 mqueue hugetlbfs securityfs selinuxfs debugfs nsfs autofs ";

struct remote {
    long id;
    int64_t trusted_until;
    pid_t asker; /* 0 unless a question is open */
    int answer;  /* a pipe that ends when the asker does */
};

struct hung_mounts {
    struct arena *arena;
    int table; /* mountinfo, whose poll tells of a change */
    bool read;
    struct table by_path; /* those that are mounted now */
    struct remote **all;
    size_t count;
};

/* An asker that is stuck for good is left to whoever inherits it. */
static void end_question(struct remote *remote)
{
    kill(remote->asker, SIGKILL);
    for (int tries = 0; tries < REAP_TRIES && waitpid(remote->asker, NULL, WNOHANG) == 0; tries++)
        clock_pause(1);
    close_fd(&remote->answer);
    remote->asker = 0;
}

static void release(void *resource)
{
    struct hung_mounts *mounts = resource;
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->all[i]->asker)
            end_question(mounts->all[i]);
    table_free(&mounts->by_path);
    close_fd(&mounts->table);
}

struct hung_mounts *hung_mounts_new(struct arena *arena)
{
    struct hung_mounts *mounts = NEW(arena, struct hung_mounts);
    *mounts = (struct hung_mounts){ arena, open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC) };
    arena_defer(arena, release, mounts);
    return mounts;
}

/* The kernel writes a space as \040. */
static void unescape(char *text)
{
    for (const char *from = text; (*text = *from); text++, from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *text = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        }
    }
}

static struct remote *remote_of(struct hung_mounts *mounts, long id)
{
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->all[i]->id == id && mounts->all[i]->asker)
            return mounts->all[i];
    struct remote *remote = NEW(mounts->arena, struct remote);
    remote->id = id;
    PUSH(mounts->arena, mounts->all, mounts->count, remote);
    return remote;
}

/* ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE ... A later line covers an earlier one. */
static void read_line(struct hung_mounts *mounts, char *line)
{
    const char *dash = strstr(line, " - "), *type = dash ? dash + strlen(" - ") : "";
    AUTO_FREE char *word = xprintf(" %.*s ", (int)strcspn(type, " "), type);
    long id = strtol(line, NULL, 10);
    char *point = NULL;
    for (int field = 0; field < 5; field++)
        point = strsep(&line, " ");
    if (!point)
        return;
    unescape(point);
    if (strstr(local_types, word))
        table_remove(&mounts->by_path, bytes_of(point));
    else
        table_put(&mounts->by_path, bytes_of(arena_strdup(mounts->arena, point)), remote_of(mounts, id));
}

static int refresh(struct hung_mounts *mounts, struct error *err)
{
    if (mounts->table < 0 || (poll(&(struct pollfd){ mounts->table, POLLPRI }, 1, 0) <= 0 && mounts->read))
        return 0;
    AUTO_BUF struct buf text = { 0 };
    lseek(mounts->table, 0, SEEK_SET);
    if (fd_read_all(mounts->table, MOUNT_TABLE_LIMIT, &text, err) < 0)
        return error_wrap(err, "reading the mount table");
    mounts->read = true;
    table_free(&mounts->by_path);
    mounts->by_path = (struct table){ 0 };
    for (char *rest = text.data; rest;)
        read_line(mounts, strsep(&rest, "\n"));
    return 0;
}

/* statfs is never answered from a cache. Any answer will do: the state meets an error by itself. */
static int ask(struct remote *remote, const char *point, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "making a pipe");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, errno, "starting a process");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(theirs, 0);
        closefrom(1);
        _exit(statfs(point, &(struct statfs){ 0 }) < 0);
    }
    remote->asker = pid;
    remote->answer = take_fd(&ours);
    return 0;
}

int hung_check(const struct host *host, const char *path, struct error *err)
{
    if (refresh(host->mounts, err) < 0)
        return -1;
    AUTO_FREE char *point = xprintf("%s%s", host->root ? host->root : "", path);
    struct remote *remote = table_get(&host->mounts->by_path, bytes_of(point));
    if (!remote || clock_steady() < remote->trusted_until)
        return 0;
    int64_t deadline = clock_steady() + (remote->asker ? 0 : host->path_timeout);
    if (!remote->asker && ask(remote, point, err) < 0)
        return -1;
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ remote->answer, POLLIN }, 1, poll_timeout(deadline))) <= 0)
        return error_errno(err, ETIMEDOUT, "the file system at %s does not answer", path);
    end_question(remote);
    remote->trusted_until = clock_steady() + ANSWER_LASTS;
    return 0;
}
