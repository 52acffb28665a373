/* account_settings.c - the part of accounts.h that tells how the account tools are configured. */
#include "states/host/accounts.h"
#include "states/host/place.h"

int accounts_setting(struct arena *arena, const struct host *host, const char *path, const char *key, const char **out,
                     struct error *err)
{
    struct bytes file;
    if (host_read(arena, host, path, &file, err) < 0)
        return -1;
    char *text = arena_strdup(arena, file.data);
    *out = "";
    for (char *line; (line = strsep(&text, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        const char *first = strtok_r(line, " \t:=", &line);
        if (first && streq(first, key))
            *out = line;
    }
    return 0;
}

int accounts_default_to_own_group(struct arena *arena, const struct host *host, bool *out, struct error *err)
{
    const char *setting;
    if (accounts_setting(arena, host, "/etc/login.defs", "USERGROUPS_ENAB", &setting, err) < 0)
        return -1;
    *out = strcasestr(setting, "yes") != NULL;
    return 0;
}

static const char *first_word(struct arena *arena, const char *text, const char *fallback)
{
    text += strspn(text, " \t\"");
    return *text ? arena_copy(arena, text, strcspn(text, " \t\r\"")) : fallback;
}

int accounts_home_defaults(struct arena *arena, const struct host *host, struct home_defaults *out, struct error *err)
{
    const char *parent, *skeleton, *shell, *mode, *mask;
    if (accounts_setting(arena, host, "/etc/default/useradd", "SHELL", &shell, err) < 0 ||
        accounts_setting(arena, host, "/etc/default/useradd", "HOME", &parent, err) < 0 ||
        accounts_setting(arena, host, "/etc/default/useradd", "SKEL", &skeleton, err) < 0 ||
        accounts_setting(arena, host, "/etc/login.defs", "HOME_MODE", &mode, err) < 0 ||
        accounts_setting(arena, host, "/etc/login.defs", "UMASK", &mask, err) < 0)
        return -1;
    mode = first_word(arena, mode, NULL);
    *out = (struct home_defaults){
        first_word(arena, parent, "/home"),
        first_word(arena, skeleton, "/etc/skel"),
        first_word(arena, shell, "/bin/bash"),
        (mode_t)(mode ? strtoul(mode, NULL, 0) & ALLPERMS
                      : ~strtoul(first_word(arena, mask, "022"), NULL, 0) & ACCESSPERMS),
    };
    return 0;
}
