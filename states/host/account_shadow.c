/* account_shadow.c - the part of accounts.h that reads and sets passwords. */
#include "states/host/accounts.h"
#include "states/host/files.h"

#include <time.h>

#define SECONDS_PER_DAY 86400

/* Where tcb is in use, each user has a shadow file of its own. Gives NULL if it is not, or this user has none. */
static int find_tcb_file(struct arena *arena, const struct host *host, const char *name, bool *in_use,
                         struct place **out, struct error *err)
{
    const char *sources;
    *out = NULL;
    if (accounts_setting(arena, host, "/etc/nsswitch.conf", "shadow", &sources, err) < 0)
        return -1;
    *in_use = strstr(sources, "tcb") != NULL;
    if (*in_use && place_find(arena, host, arena_printf(arena, "/etc/tcb/%s/shadow", name), NO_FOLLOW, out, err) < 0)
        return -1;
    if (*out && !place_exists(*out))
        *out = NULL;
    /* The directory is the user's own. */
    if (*out && (!S_ISREG((*out)->info.st_mode) || (*out)->info.st_nlink > 1))
        return error_set(err, "%s is a link or a special file", (*out)->path);
    return 0;
}

static struct shadow parse_shadow(struct arena *arena, struct bytes records, const char *name)
{
    struct shadow shadow = { 0 };
    char *text = arena_strdup(arena, records.data);
    for (const char *field[2 + SHADOW_FIELDS]; !shadow.hash && account_record_next(&text, field, COUNT(field));) {
        if (!streq(field[0], name))
            continue;
        shadow.hash = field[1];
        for (size_t i = 0; i < SHADOW_FIELDS; i++)
            shadow.days[i] = (struct number){ true, *field[2 + i] ? strtoll(field[2 + i], NULL, 10) : -1 };
    }
    return shadow;
}

int shadow_read(struct arena *arena, const struct host *host, const char *name, struct shadow *out, struct error *err)
{
    /* getent, since it sees what a login does. It exits 2 for no such entry. */
    struct process getent = { ARGV("getent", "shadow", name), TOOL_TIMEOUT };
    struct process_result result = { 0 };
    struct place *own_file;
    bool tcb;
    if (host->self != 0)
        return error_set(err, "only root can read passwords");
    if (find_tcb_file(arena, host, name, &tcb, &own_file, err) < 0)
        return -1;
    if ((host->root ? host_read(arena, host, own_file ? own_file->path : "/etc/shadow", &result.out, err)
                    : process_run(arena, &getent, &result, err)) < 0)
        return -1;
    if (result.status != 0 && result.status != 2)
        return error_set(err, "getent shadow exited with status %d", result.status);
    *out = parse_shadow(arena, result.out, name);
    return 0;
}

/* With tcb no tool will do: usermod shows the hash in the process list, and chpasswd puts it in /etc/passwd. */
static int write_tcb_file(struct arena *arena, struct host *host, const struct place *file, const char *name,
                          const char *hash, struct error *err)
{
    struct bytes old;
    if (place_read(arena, file, &old, err) < 0)
        return -1;
    char *ageing = arena_copy(arena, old.data, strcspn(old.data, "\n"));
    const char *owner = strsep(&ageing, ":");
    strsep(&ageing, ":"); /* the hash */
    strsep(&ageing, ":"); /* the day when it was set */
    if (!ageing || !streq(owner, name))
        return error_set(err, "%s does not hold the user's entry", file->path);
    long long today = time(NULL) / SECONDS_PER_DAY;
    struct bytes line = bytes_of(arena_printf(arena, "%s:%s:%lld:%s\n", name, hash, today, ageing));
    return files_write(host, file, &(struct file_write){ content_of(arena, line), NO_ATTRIBUTES }, err);
}

int shadow_set_hash(struct arena *arena, struct host *host, const char *name, const char *hash, struct error *err)
{
    struct place *own_file;
    struct bytes shared;
    bool tcb;
    if (find_tcb_file(arena, host, name, &tcb, &own_file, err) < 0)
        return -1;
    if (own_file)
        return write_tcb_file(arena, host, own_file, name, hash, err);
    if (host_read(arena, host, "/etc/shadow", &shared, err) < 0)
        return -1;
    if (tcb ? !parse_shadow(arena, shared, name).hash : shared.length == 0)
        return error_set(err, "the user has no shadow entry, and a hash in /etc/passwd would be for all to read");
    if (!*hash)
        return accounts_tool(arena, host, ARGV("usermod", "-p", "", name), NULL, err);
    int status = accounts_tool(arena, host, ARGV("chpasswd", "-e"), arena_printf(arena, "%s:%s\n", name, hash), err);
    if (status < 0 && (strstr(err->notes, hash) || strchr(err->notes, '$')))
        err->notes[0] = '\0';
    return status;
}
