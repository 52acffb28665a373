#include "agent/pauses.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "common/log.h"
#include "common/msgpack.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* True if the file has a pause that has not ended. */
static bool load(int state_dir, const char *file, struct pause *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf packed = { 0 };
    struct value *value;
    struct error err;
    bool read = file_read(state_dir, file, KIB(4), &packed, &err) == 0;
    if (!read && err.errnum == ENOENT)
        return false;
    if (!read || msgpack_read(arena, buf_bytes(&packed), &value, &err) < 0 || !pause_from_value(value, out))
        *out = (struct pause){ "someone", "the file that says why cannot be read", 1, NEVER };
    return out->until > clock_wall();
}

/* pause is NULL to remove it. */
static int save(int state_dir, const char *file, const struct pause *pause, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    if (pause)
        return file_replace(state_dir, file, msgpack_bytes(arena, pause_to_value(arena, pause)), err);
    return file_remove(state_dir, file, err);
}

const struct value *pauses_find(struct arena *arena, int state_dir, int64_t *end)
{
    struct pause ordered, own;
    bool by_master = load(state_dir, MASTER_PAUSE_FILE, &ordered);
    bool on_host = load(state_dir, HOST_PAUSE_FILE, &own) && !(by_master && ordered.until > own.until);
    if (!by_master && !on_host)
        return NULL;
    const struct pause *last = on_host ? &own : &ordered;
    *end = last->until;
    return pause_summary(arena, last, on_host);
}

void pauses_describe(int state_dir, struct value *alive)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct pause pause;
    if (load(state_dir, MASTER_PAUSE_FILE, &pause))
        map_set_int(alive, "obeys_pause", pause.since);
    if (load(state_dir, HOST_PAUSE_FILE, &pause))
        map_set_binary(alive, "pause", msgpack_bytes(arena, pause_to_message(arena, &pause)));
}

static int obey(int state_dir, const struct value *order, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct pause kept, ordered;
    bool was = load(state_dir, MASTER_PAUSE_FILE, &kept), is = pause_from_value(order, &ordered);
    if (was && is && pause_same(&kept, &ordered))
        return 0;
    if (save(state_dir, MASTER_PAUSE_FILE, is ? &ordered : NULL, err) < 0)
        return error_wrap(err, "keeping the master's pause");
    if (is || was)
        log_info("%s",
                 is ? pause_sentence(arena, pause_summary(arena, &ordered, false)) : "the master's pause is over");
    return is;
}

int pauses_obey(int state_dir, const struct value *heard, struct error *err)
{
    return obey(state_dir, map_get(heard, "pause"), err);
}

int pauses_obey_root(int state_dir, const struct root *root, struct error *err)
{
    struct pause kept, ordered;
    if (load(state_dir, MASTER_PAUSE_FILE, &kept) && kept.since >= root->issued)
        return 0;
    return obey(state_dir, pause_from_value(root->pause, &ordered) && ordered.until > clock_wall() ? root->pause : NULL,
                err);
}

int64_t host_pause_stamp(int state_dir)
{
    struct pause pause;
    return load(state_dir, HOST_PAUSE_FILE, &pause) ? pause.since : 0;
}

/* A pause in a mistyped directory would hold nothing, and one that the agent cannot read would never end. */
static int open_agents_dir(const char *path, struct error *err)
{
    AUTO_CLOSE int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf format = { 0 };
    struct stat status;
    if (dir < 0 || fstat(dir, &status) < 0)
        return error_errno(err, errno, "state directory %s", path);
    if (status.st_uid != geteuid())
        return error_set(err, "state directory %s belongs to uid %u; run this as that user", path, status.st_uid);
    if (file_read(dir, "format", KIB(1), &format, err) < 0 || !starts_with(buf_text(&format), "reeve agent "))
        return error_set(err, "%s is not the state directory of an agent; give the daemon's --state-dir", path);
    return take_fd(&dir);
}

static void name_user(char *out, size_t size)
{
    const char *name = getenv("SUDO_USER");
    const struct passwd *user = name ? NULL : getpwuid(getuid());
    if (name || user)
        snprintf(out, size, "%s", name ? name : user->pw_name);
    else
        snprintf(out, size, "%u", getuid());
}

int host_pause_set(const char *state_path, const struct pause *pause, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_CLOSE int dir = open_agents_dir(state_path, err);
    if (dir < 0)
        return -1;
    bool was_paused = host_pause_stamp(dir) != 0;
    struct pause own = pause ? *pause : (struct pause){ 0 };
    name_user(own.by, sizeof own.by);
    if (save(dir, HOST_PAUSE_FILE, pause ? &own : NULL, err) < 0)
        return -1;
    int64_t end;
    const struct value *holding = pause ? pause_summary(arena, &own, true) : pauses_find(arena, dir, &end);
    if (!pause && holding)
        log_warning("still %s; 'reeve resume' on the master lifts that", pause_sentence(arena, holding));
    else
        log_info("%s", holding ? pause_sentence(arena, holding) : was_paused ? "resumed" : "this host was not paused");
    return 0;
}
