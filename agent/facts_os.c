/* facts_os.c - the os facts, from os-release. The family follows from ID and ID_LIKE, never from NAME. */
#include "agent/facts_source.h"

#include <ctype.h>
#include <glob.h>

static const struct distribution {
    const char *id, *name, *family;
} distributions[] = {
    { "almalinux", "AlmaLinux", "RedHat" },
    { "alpine", "Alpine", "Alpine" },
    { "altlinux", "ALT", "ALT" },
    { "amzn", "Amazon", "RedHat" },
    { "arch", "Archlinux", "Archlinux" },
    { "centos", "CentOS", "RedHat" },
    { "cloudlinux", "CloudLinux", "RedHat" },
    { "debian", "Debian", "Debian" },
    { "devuan", "Devuan", "Debian" },
    { "fedora", "Fedora", "RedHat" },
    { "gentoo", "Gentoo", "Gentoo" },
    { "linuxmint", "LinuxMint", "Debian" },
    { "mageia", "Mageia", "Mandrake" },
    { "manjaro", "Manjarolinux", "Archlinux" },
    { "ol", "OracleLinux", "RedHat" },
    { "opensuse", "openSUSE", "Suse" },
    { "opensuse-leap", "openSUSE", "Suse" },
    { "opensuse-tumbleweed", "openSUSE", "Suse" },
    { "raspbian", "Raspbian", "Debian" },
    { "rhel", "RedHat", "RedHat" },
    { "rocky", "Rocky", "RedHat" },
    { "scientific", "Scientific", "RedHat" },
    { "sled", "SLED", "Suse" },
    { "sles_sap", "SLES", "Suse" },
    { "sles", "SLES", "Suse" },
    { "suse", "SLES", "Suse" },
    { "ubuntu", "Ubuntu", "Debian" },
};

static const struct distribution *find_distribution(const char *id)
{
    for (size_t i = 0; i < COUNT(distributions); i++)
        if (strcasecmp(distributions[i].id, id) == 0)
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
    /* CentOS 7 has its minor release only here. */
    char *longer = strstr(fact_own_line(source, "/etc/redhat-release"), arena_printf(arena, " release %s.", full));
    if (longer) {
        longer += strlen(" release ");
        full = strsep(&longer, " ");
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

/* Where there is no VERSION_CODENAME, it is in brackets: "9.4 (Blue Onyx)". */
static const char *codename(struct arena *arena, const char *release)
{
    const char *name = variable(arena, release, "VERSION_CODENAME");
    char *bracket = strchr(variable(arena, release, "VERSION"), '(');
    return *name || !bracket ? name : strsep(&bracket, ")") + 1;
}

static void add_selinux(const struct fact_source *source, struct value *os)
{
    struct value *selinux = fact_group(source->arena, os, "selinux");
    const char *config = fact_own_file(source, "/etc/selinux/config");
    const char *enforce = fact_own_line(source, "/sys/fs/selinux/enforce");
    map_set_bool(selinux, "enabled", *config && *enforce);
    if (!*config || !*enforce)
        return;
    fact_set(selinux, "config_mode", variable(source->arena, config, "SELINUX"));
    fact_set(selinux, "config_policy", variable(source->arena, config, "SELINUXTYPE"));
    fact_set(selinux, "current_mode", *enforce == '1' ? "enforcing" : "permissive");
    map_set_bool(selinux, "enforced", *enforce == '1');
    fact_set(selinux, "policy_version", fact_own_line(source, "/sys/fs/selinux/policyvers"));
}

/* It is in the name of systemd's private library. */
static void add_systemd_version(struct arena *arena, struct value *facts)
{
    glob_t found;
    if (glob("{/usr,}/lib{,64,/*-linux-*}/systemd/libsystemd-shared-*.so", GLOB_BRACE, NULL, &found) == 0) {
        const char *version = strstr(found.gl_pathv[0], "shared-") + strlen("shared-");
        fact_set(facts, "systemd_version", arena_copy(arena, version, strspn(version, "0123456789")));
    }
    globfree(&found);
}

/* Puppet's name for what manages services. */
static void add_service_provider(const struct fact_source *source, const char *family, struct value *facts)
{
    const char *provider = fact_own_exists(source, "/run/systemd/system") ? "systemd"
                           : fact_own_exists(source, "/run/openrc")       ? "openrc"
                           : streq(family, "Debian")                      ? "debian"
                           : streq(family, "RedHat")                      ? "redhat"
                                                                          : "init";
    fact_set(facts, "service_provider", provider);
    if (streq(provider, "systemd") && !source->root)
        add_systemd_version(source->arena, facts);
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
    fact_set(distro, "codename", codename(arena, release));
    fact_set(distro, "description", variable(arena, release, "PRETTY_NAME"));
    fact_set(distro, "id", distribution.name);
    map_set(distro, "release", split_version(source, distribution.id, release));
    fact_set(os, "family", distribution.family);
    fact_set(os, "hardware", machine);
    fact_set(os, "name", distribution.name);
    map_set(os, "release", split_version(source, distribution.id, release));
    add_selinux(source, os);
    add_service_provider(source, distribution.family, facts);
}
