/* facts_os.c - the os facts, from os-release. The family follows from ID and ID_LIKE, never from NAME. */
#include "agent/facts_source.h"

#include <ctype.h>

static const struct distribution {
    const char *id, *name, *family;
} distributions[] = {
    { "almalinux", "AlmaLinux", "RedHat" },
    { "alpine", "Alpine", "Alpine" },
    { "altlinux", "ALT", "ALT" },
    { "amzn", "Amazon", "RedHat" },
    { "arch", "Archlinux", "Archlinux" },
    { "centos", "CentOS", "RedHat" },
    { "debian", "Debian", "Debian" },
    { "fedora", "Fedora", "RedHat" },
    { "gentoo", "Gentoo", "Gentoo" },
    { "linuxmint", "LinuxMint", "Debian" },
    { "manjaro", "Manjarolinux", "Archlinux" },
    { "ol", "OracleLinux", "RedHat" },
    { "opensuse", "openSUSE", "Suse" },
    { "opensuse-leap", "openSUSE", "Suse" },
    { "opensuse-tumbleweed", "openSUSE", "Suse" },
    { "raspbian", "Raspbian", "Debian" },
    { "rhel", "RedHat", "RedHat" },
    { "rocky", "Rocky", "RedHat" },
    { "sles", "SLES", "Suse" },
    { "suse", "SLES", "Suse" },
    { "ubuntu", "Ubuntu", "Debian" },
};

static const struct distribution *find_distribution(const char *id)
{
    for (size_t i = 0; i < COUNT(distributions); i++)
        if (streq(distributions[i].id, id))
            return &distributions[i];
    return NULL;
}

/* A variable of os-release without its shell quoting, or "". */
static char *variable(struct arena *arena, const char *release, const char *key)
{
    char *text = fact_field(arena, release, key, '=');
    if (!text)
        return arena_strdup(arena, "");
    char quote = '\0', *out = text;
    if (*text == '"' || *text == '\'')
        quote = *text;
    for (const char *in = text + (quote != '\0'); *in && *in != quote; in++) {
        if (*in == '\\' && quote != '\'' && in[1])
            in++;
        *out++ = *in;
    }
    *out = '\0';
    return text;
}

static struct distribution identify(struct arena *arena, const char *release)
{
    const char *id = variable(arena, release, "ID");
    const struct distribution *known = find_distribution(id);
    if (known)
        return *known;
    char *name = arena_strdup(arena, *id ? id : "linux"), *rest = variable(arena, release, "ID_LIKE");
    name[0] = (char)toupper((unsigned char)name[0]);
    for (const char *like; !known && (like = strtok_r(rest, " \t", &rest));)
        known = find_distribution(like);
    return (struct distribution){ id, name, known ? known->family : name };
}

static struct value *split_version(const struct fact_source *source, const char *id, const char *release)
{
    struct arena *arena = source->arena;
    char *full = variable(arena, release, "VERSION_ID");
    if (streq(id, "debian")) {
        /* Only this file has the point release. */
        char *point = fact_file(source, "/etc/debian_version");
        point[strcspn(point, " \r\n")] = '\0';
        if (starts_with(point, full))
            full = point;
    }
    struct value *version = value_map(arena);
    fact_set(version, "full", full);
    if (streq(id, "ubuntu")) { /* 22.04 is one release */
        fact_set(version, "major", full);
        return version;
    }
    fact_set(version, "major", strsep(&full, "."));
    fact_set(version, "minor", strsep(&full, "."));
    return version;
}

/* os-release is in /etc, or else in /usr/lib. A root that has neither is taken to be like the host. */
static const char *read_release(const struct fact_source *source)
{
    static const char *const paths[] = { "/etc/os-release", "/usr/lib/os-release" };
    const char *text = "";
    for (size_t i = 0; i < COUNT(paths) && !*text; i++)
        text = fact_own_file(source, paths[i]);
    for (size_t i = 0; i < COUNT(paths) && !*text; i++)
        text = fact_file(source, paths[i]);
    return text;
}

void facts_add_os(const struct fact_source *source, struct value *facts)
{
    struct arena *arena = source->arena;
    const char *release = read_release(source), *machine = source->kernel.machine;
    struct distribution distribution = identify(arena, release);

    struct value *os = fact_group(arena, facts, "os");
    bool amd64 = streq(distribution.family, "Debian") && streq(machine, "x86_64");
    fact_set(os, "architecture", amd64 ? "amd64" : machine);
    struct value *distro = fact_group(arena, os, "distro");
    fact_set(distro, "codename", variable(arena, release, "VERSION_CODENAME"));
    fact_set(distro, "description", variable(arena, release, "PRETTY_NAME"));
    fact_set(distro, "id", distribution.name);
    map_set(distro, "release", split_version(source, distribution.id, release));
    fact_set(os, "family", distribution.family);
    fact_set(os, "hardware", machine);
    fact_set(os, "name", distribution.name);
    map_set(os, "release", split_version(source, distribution.id, release));
}
