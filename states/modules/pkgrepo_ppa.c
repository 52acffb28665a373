/* pkgrepo_ppa.c - Launchpad's personal package archives, which are named OWNER/NAME. */
#include "common/json.h"
#include "states/modules/pkgrepo_apt.h"
#include "states/texts.h"

#define PUBLIC_SERVER "ppa.launchpadcontent.net"
#define PRIVATE_SERVER "private-" PUBLIC_SERVER
#define ARCHIVE_RECORD "https://launchpad.net/api/1.0/~%.*s/+archive%s"

/* The release of Ubuntu that this system is, or is made from. NULL for any other. */
static int ubuntu_release(struct arena *arena, const struct host *host, const char **out, struct error *err)
{
    static const char variable[] = "\nUBUNTU_CODENAME=";
    struct bytes release;
    if (packages_read_os_release(arena, host, &release, err) < 0)
        return -1;
    const char *found = strstr(arena_printf(arena, "\n%s", release.data), variable);
    struct value *words = value_list(arena);
    if (found)
        text_split(arena, arena_copy(arena, found + strlen(variable), strcspn(found + strlen(variable), "\n")),
                   "\"'" SPACE, words);
    *out = value_text(value_at(words, 0));
    return 0;
}

int ppa_entry(struct arena *arena, const struct host *host, const struct repo_args *args, struct apt_entry *out,
              struct error *err)
{
    const char *ppa = repo_ppa(args), *release;
    if (!ppa)
        return 0;
    if (ubuntu_release(arena, host, &release, err) < 0)
        return -1;
    if (!release &&
        apt_entry_parse(arena, args->name, out)) /* a formula's line for Debian, beside its PPA for Ubuntu */
        return 0;
    if (!release && !args->dist)
        return error_set(err, "this system is not made from Ubuntu, so a PPA needs 'dist'");
    const char *server = args->ppa_auth ? PRIVATE_SERVER : PUBLIC_SERVER;
    apt_entry_parse(arena,
                    arena_printf(arena, "deb https://%s/%s/ubuntu %s main", server, ppa, release ? release : "-"), out);
    out->ppa = ppa;
    return 1;
}

bool ppa_is_at(struct arena *arena, const char *ppa, const char *uri)
{
    static const char *const servers[] = { PUBLIC_SERVER, PRIVATE_SERVER, "ppa.launchpad.net",
                                           "private-ppa.launchpad.net" };
    const char *rest = strrchr(uri, '@') ? strrchr(uri, '@') : strchr(uri, ':');
    rest = arena_printf(arena, "%s%s", rest + strspn(rest, "@:/"), ends_with(uri, "/") ? "" : "/");
    for (size_t i = 0; i < COUNT(servers); i++)
        if (streq(rest, arena_printf(arena, "%s/%s/ubuntu/", servers[i], ppa)))
            return true;
    return false;
}

static const char *file_stem(struct arena *arena, const char *ppa)
{
    char *stem = arena_strdup(arena, ppa);
    stem[strcspn(stem, "/")] = '-';
    for (char *plus; (plus = strchr(stem, '+'));) /* apt passes over a file with one in its name */
        *plus = '_';
    return stem;
}

const char *ppa_list_path(struct arena *arena, const struct apt_entry *entry)
{
    return arena_printf(arena, MORE_LISTS "/%s-%.*s.list", file_stem(arena, entry->ppa), (int)strcspn(entry->dist, "/"),
                        entry->dist);
}

const char *ppa_login_path(struct arena *arena, const struct apt_entry *entry)
{
    return arena_printf(arena, "/etc/apt/auth.conf.d/reeve-%s.conf", file_stem(arena, entry->ppa));
}

int ppa_plan_login(const struct host *host, const struct apt_entry *entry, const char *login, struct plan *plan,
                   struct error *err)
{
    int user = (int)strcspn(login, ":");
    const char *text = arena_printf(plan->arena, "machine " PRIVATE_SERVER "/%s/ubuntu login %.*s password %s\n",
                                    entry->ppa, user, login, login + user + 1);
    return repo_plan_secret(host, ppa_login_path(plan->arena, entry), bytes_of(text), plan, err);
}

int ppa_fingerprint(const struct host *host, const char *ppa, struct plan *plan, const char **out, struct error *err)
{
    int owner = (int)strcspn(ppa, "/");
    struct bytes answer;
    struct value *record;
    if (apt_fetch(host, arena_printf(plan->arena, ARCHIVE_RECORD, owner, ppa, ppa + owner), plan, &answer, err) < 0 ||
        json_read(plan->arena, answer, "Launchpad's answer", &record, err) < 0)
        return -1;
    *out = value_is(record, VALUE_MAP) ? map_text(record, "signing_key_fingerprint") : NULL;
    return *out && repo_is_key_id(*out) ? 0 : error_set(err, "Launchpad names no key for the PPA %s", ppa);
}
