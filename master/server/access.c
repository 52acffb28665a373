#include "master/server/access.h"

#include "common/fileio.h"
#include "master/server/audit.h"
#include "proto/control.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VIEWERS_LIMIT = MAX_CLIENTS / 4, ONE_VIEWERS_LIMIT = 8, REFUSALS_PER_WINDOW = 30 };
#define REFUSAL_WINDOW MINUTES(10)

/* Others may pass through the state directory, but not list it. */
enum { PRIVATE_MODE = 0700, PASSAGE_MODE = 0711 };

struct unix_group {
    const char *name; /* NULL if there is none */
    gid_t gid;
};

struct access {
    struct unix_group operators, viewers;
    int64_t window_end;
    size_t refusals; /* in this window */
};

static const struct option_spec options[] = {
    { "operator-group", OPTION_TEXT, offsetof(struct access, operators.name), "GROUP",
      "A Unix group whose members may use every command." },
    { "viewer-group", OPTION_TEXT, offsetof(struct access, viewers.name), "GROUP",
      "A Unix group whose members may use the commands that only read." },
    { 0 },
};

static int resolve_group(struct unix_group *group, const char *option, struct error *err)
{
    if (!group->name)
        return 0;
    const struct group *entry = getgrnam(group->name);
    char *end;
    unsigned long long number = strtoull(group->name, &end, 10);
    if (!entry && (end == group->name || *end || number >= (gid_t)-1))
        return error_set(err, "--%s: there is no group '%s'", option, group->name);
    group->gid = entry ? entry->gr_gid : (gid_t)number;
    return 0;
}

static int access_open(struct master *master, struct error *err)
{
    struct access *access = master->service_state[SERVICE_ACCESS];
    if (resolve_group(&access->operators, "operator-group", err) < 0)
        return -1;
    return resolve_group(&access->viewers, "viewer-group", err);
}

/* The master makes its files private, but a copy or an editor may not have. */
static int close_entries(int dir, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *names;
    if (dir_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names) {
        struct stat status;
        if (fstatat(dir, value_text(name), &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISLNK(status.st_mode) &&
            status.st_mode & 077 && fchmodat(dir, value_text(name), status.st_mode & PRIVATE_MODE, 0) < 0)
            return error_errno(err, errno, "making %s private", value_text(name));
    }
    return 0;
}

/*
 * A master that is not in a group cannot give it a file. So anyone may connect, and access_admit is the lock.
 */
static int access_start(struct master *master, struct error *err)
{
    const struct access *access = master->service_state[SERVICE_ACCESS];
    const int dir = master->state_dir;
    struct stat status;
    if (!access->operators.name && !access->viewers.name) {
        if (fstat(dir, &status) < 0 || ((status.st_mode & 0777) == PASSAGE_MODE && fchmod(dir, PRIVATE_MODE) < 0))
            return error_errno(err, errno, "making %s private", master->state_path);
        return 0;
    }
    if (close_entries(dir, err) < 0)
        return error_wrap(err, "state directory %s", master->state_path);
    if (fchmod(dir, PASSAGE_MODE) < 0 || fchmodat(dir, CONTROL_SOCKET, 0666, 0) < 0)
        return error_errno(err, errno, "opening %s/" CONTROL_SOCKET " to the groups", master->state_path);
    return 0;
}

/*
 * The name of a uid, from /etc/passwd alone: a name service could block the network thread. A uid that is not there
 * stands for itself.
 */
static const char *user_name(struct arena *arena, uid_t uid)
{
    const char *name = NULL;
    FILE *file = fopen("/etc/passwd", "re");
    for (const struct passwd *entry; file && !name && (entry = fgetpwent(file));)
        if (entry->pw_uid == uid)
            name = arena_strdup(arena, entry->pw_name);
    if (file)
        fclose(file);
    return name ? name : arena_printf(arena, "%u", uid);
}

/* Who logged in, and then became the process's user by sudo or su. */
static uid_t login_uid(const struct ucred *who)
{
    AUTO_FREE char *path = xprintf("/proc/%d/loginuid", who->pid);
    AUTO_BUF struct buf text = { 0 };
    struct error ignored;
    if (file_read(AT_FDCWD, path, KIB(1), &text, &ignored) < 0 || text.length == 0)
        return who->uid;
    uid_t uid = (uid_t)strtoul(text.data, NULL, 10);
    return uid == (uid_t)-1 ? who->uid : uid;
}

static bool is_member(int fd, const struct ucred *who, const struct unix_group *group)
{
    if (!group->name || who->gid == group->gid)
        return group->name != NULL;
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); /* fails, and gives the size */
    AUTO_FREE gid_t *gids = xalloc(size + sizeof(gid_t));
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, gids, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (gids[i] == group->gid)
            return true;
    return false;
}

static int check_room(const struct client *viewer, struct error *err)
{
    size_t all = 0, own = 0;
    for (const struct client *client = viewer->master->clients; client; client = client->next) {
        all += client->role == ROLE_VIEWER;
        own += client->role == ROLE_VIEWER && streq(client->account, viewer->account);
    }
    if (all > VIEWERS_LIMIT || own > ONE_VIEWERS_LIMIT)
        return error_set(err, "too many read-only commands are running; try again when one has ended");
    return 0;
}

int access_admit(struct client *client, struct error *err)
{
    const struct access *access = client->master->service_state[SERVICE_ACCESS];
    struct ucred who;
    if (getsockopt(client->fd, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){ sizeof who }) < 0)
        return error_errno(err, errno, "asking who has connected");
    if (who.pid == getpid()) {
        client->account = client->user = "(web)";
        client->role = ROLE_VIEWER;
        return 0; /* it keeps to a few connections by itself, and other viewers cannot crowd it out */
    }
    /* Any process without a login uid may give itself one, so it is believed only of those who own the records. */
    bool owner = who.uid == 0 || who.uid == geteuid();
    client->account = user_name(client->arena, who.uid);
    client->user = owner ? user_name(client->arena, login_uid(&who)) : client->account;
    if (owner || is_member(client->fd, &who, &access->operators)) {
        client->role = ROLE_OPERATOR;
        return 0;
    }
    if (is_member(client->fd, &who, &access->viewers)) {
        client->role = ROLE_VIEWER;
        return check_room(client, err);
    }
    error_set(err, "only root, the master's own user and members of its --operator-group or --viewer-group may use it");
    access_note_refusal(client, NULL, err->message);
    return -1;
}

void access_note_refusal(struct client *client, const struct message *request, const char *why)
{
    struct access *access = client->master->service_state[SERVICE_ACCESS];
    if (access->refusals++ == 0)
        access->window_end = clock_steady() + REFUSAL_WINDOW;
    if (access->refusals <= REFUSALS_PER_WINDOW)
        audit_refusal(client, request, why);
}

static int64_t access_tend(struct master *master)
{
    struct access *access = master->service_state[SERVICE_ACCESS];
    if (access->refusals > 0 && clock_steady() >= access->window_end) {
        if (access->refusals > REFUSALS_PER_WINDOW)
            audit_event(master, NULL, NULL, "refuse %zu more attempts", access->refusals - REFUSALS_PER_WINDOW);
        access->refusals = 0;
    }
    return access->refusals > 0 ? access->window_end : NEVER;
}

const struct service access_service = {
    .options = options,
    .size = sizeof(struct access),
    .open = access_open,
    .start = access_start,
    .tend = access_tend,
};
