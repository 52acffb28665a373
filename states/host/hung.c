#include "states/host/hung.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "states/host/storage.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOUNT_TABLE_LIMIT MIB(64)
#define ANSWER_LASTS SECONDS(1)
#define REAP_TRIES 100

static const char local_types[] =
    " ext2 ext3 ext4 xfs btrfs zfs f2fs vfat squashfs tmpfs ramfs devtmpfs overlay proc sysfs "
    "devpts cgroup cgroup2 mqueue hugetlbfs securityfs selinuxfs debugfs nsfs ";

/* A mount that is not of a local kind. */
struct suspect {
    long id;
    bool automatic; /* autofs: a look at it, or at a name in it, has a daemon mount something */
};

/* What was asked about one path on one mount. */
struct remote {
    int64_t trusted_until;
    pid_t asker; /* 0 unless a question is open */
    int answer;  /* a pipe that ends when the asker does */
};

struct hung_mounts {
    struct arena *arena;
    int table;             /* mountinfo, whose poll tells of a change */
    int64_t polled;        /* once in a millisecond is enough: no state mounts anything that fast */
    struct arena *reading; /* holds the suspects; NULL until the table is read */
    struct table suspects; /* by mount point */
    struct table remotes;  /* by id and path */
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
    table_free(&mounts->suspects);
    table_free(&mounts->remotes);
    arena_free(&mounts->reading);
    close_fd(&mounts->table);
}

struct hung_mounts *hung_mounts_new(struct arena *arena)
{
    struct hung_mounts *mounts = NEW(arena, struct hung_mounts);
    *mounts = (struct hung_mounts){ arena, open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC) };
    arena_defer(arena, release, mounts);
    return mounts;
}

static struct remote *remote_of(struct hung_mounts *mounts, long id, const char *point)
{
    AUTO_FREE char *key = xprintf("%ld%s", id, point);
    struct remote *remote = table_get(&mounts->remotes, bytes_of(key));
    if (remote)
        return remote;
    remote = NEW(mounts->arena, struct remote);
    table_put(&mounts->remotes, bytes_of(arena_strdup(mounts->arena, key)), remote);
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
    point = mount_field_decode(mounts->reading, point);
    struct suspect *suspect = NEW(mounts->reading, struct suspect);
    *suspect = (struct suspect){ id, streq(word, " autofs ") };
    if (strstr(local_types, word))
        table_remove(&mounts->suspects, bytes_of(point));
    else
        table_put(&mounts->suspects, bytes_of(point), suspect);
}

static int refresh(struct hung_mounts *mounts, struct error *err)
{
    const int64_t last = mounts->polled;
    mounts->polled = clock_steady();
    if (mounts->table < 0 ||
        (mounts->reading && (last == mounts->polled || poll(&(struct pollfd){ mounts->table, POLLPRI }, 1, 0) <= 0)))
        return 0;
    AUTO_BUF struct buf text = { 0 };
    lseek(mounts->table, 0, SEEK_SET);
    if (fd_read_all(mounts->table, MOUNT_TABLE_LIMIT, &text, err) < 0)
        return error_wrap(err, "reading the mount table");
    table_free(&mounts->suspects);
    mounts->suspects = (struct table){ 0 };
    arena_free(&mounts->reading);
    mounts->reading = arena_new();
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

static const struct suspect *suspect_at(const struct hung_mounts *mounts, const char *point)
{
    const struct suspect *own = table_get(&mounts->suspects, bytes_of(point));
    const struct suspect *above =
        table_get(&mounts->suspects, (struct bytes){ point, (size_t)(strrchr(point, '/') - point) });
    return own ? own : above && above->automatic ? above : NULL;
}

bool hung_cannot_be(const struct host *host, const char *path)
{
    struct error ignored;
    if (refresh(host->mounts, &ignored) < 0)
        return false;
    if (host->mounts->suspects.count == 0)
        return true;
    AUTO_BUF struct buf whole = { 0 };
    buf_add_text(&whole, host->root ? host->root : "");
    const size_t start = whole.length;
    buf_add_text(&whole, path);
    for (size_t end = start; end <= whole.length; end++)
        if ((whole.data[end] == '/' || !whole.data[end]) &&
            table_get(&host->mounts->suspects, (struct bytes){ whole.data, MAX(end, 1) }))
            return false;
    return true;
}

int hung_check(const struct host *host, const char *path, struct error *err)
{
    if (refresh(host->mounts, err) < 0)
        return -1;
    AUTO_FREE char *point = xprintf("%s%s", host->root ? host->root : "", path);
    const struct suspect *suspect = suspect_at(host->mounts, point);
    struct remote *remote = suspect ? remote_of(host->mounts, suspect->id, point) : NULL;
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
