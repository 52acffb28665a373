#include "states/modules/mount_password.h"

#include "states/modules/names.h"

static bool is_cifs(const struct fstab_entry *entry)
{
    return streq(entry->type, "cifs") || streq(entry->type, "smb3") || streq(entry->type, "smbfs") ||
           (streq(entry->type, "auto") && (starts_with(entry->device, "//") || starts_with(entry->device, "\\\\")));
}

/* mount.cifs goes by these four letters. */
static bool is_password(const char *option)
{
    return strncasecmp(option, "pass", strlen("pass")) == 0 && strchr(option, '=');
}

/* Where the password starts in user=NAME%PASSWORD, or NULL. */
static const char *password_of_user(const char *option)
{
    const char *sign = strncasecmp(option, "user", strlen("user")) == 0 ? strchr(option, '%') : NULL;
    return sign ? sign + 1 : NULL;
}

int mount_password_validate(struct arena *arena, const struct fstab_entry *entry, const struct value *declared,
                            struct error *err)
{
    const char *all = names_join(arena, declared);
    FOR_EACH_ITEM(item, is_cifs(entry) ? entry->options : NULL) {
        const char *option = value_text(item);
        if (!is_password(option) && !password_of_user(option))
            continue;
        if (ends_with(arena_copy(arena, option, strcspn(option, "=")), "2"))
            return error_set(err, "a second password would show in the list of processes; use a credentials file");
        if (strchr(option, ',') || strstr(all, arena_printf(arena, "%s,,", option)))
            return error_set(err, "mount.cifs takes a password with a comma only from a credentials file");
    }
    return 0;
}

struct fstab_entry mount_password_split(struct arena *arena, const struct fstab_entry *entry, const char **password)
{
    struct fstab_entry rest = *entry;
    *password = NULL;
    if (!is_cifs(entry))
        return rest;
    struct value *others = value_list(arena);
    FOR_EACH_ITEM(item, entry->options) {
        const char *option = value_text(item), *appended = password_of_user(option);
        if (is_password(option)) {
            *password = strchr(option, '=') + 1;
        } else if (appended) {
            *password = *password ? *password : appended;
            list_add(others, value_bytes(arena, (struct bytes){ option, (size_t)(appended - option) - 1 }));
        } else {
            list_add(others, item);
        }
    }
    rest.options = fstab_options(arena, others);
    return rest;
}
