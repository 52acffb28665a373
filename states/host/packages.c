#include "states/host/packages.h"

#include <fnmatch.h>
#include <unistd.h>

/* A package manager. The commands are argument vectors. */
static const struct provider {
    const char *program;            /* whose presence chooses this row */
    const char *const *environment; /* names and values, in turn */
    /* Prints a line for each package: its state, name, architecture and version, with tabs between them. */
    const char *const *list;
    const char *installed_state, *held_state; /* globs */
    const char *const *refresh, *const *install, *const *hold, *const *unhold;
    /* For install: */
    const char *version_separator;
    const char *downgrade, *release, *skip_recommended, *skip_verify, *change_held;
} providers[] = {
    {
        .program = "/usr/bin/apt-get",
        .environment = ARGV("DEBIAN_FRONTEND", "noninteractive", "APT_LISTCHANGES_FRONTEND", "none",
                            "APT_LISTBUGS_FRONTEND", "none", "UCF_FORCE_CONFFOLD", "1"),
        .list = ARGV("dpkg-query", "-W", "-f", "${db:Status-Abbrev}\t${Package}\t${Architecture}\t${Version}\n"),
        .installed_state = "?[iWt] ", /* W and t only wait for triggers */
        .held_state = "h*",
        .refresh = ARGV("apt-get", "-q", "update"),
        .install = ARGV("apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=600", "-o", "APT::Cmd::Pattern-Only=true",
                        "-o", "DPkg::Options::=--force-confdef", "-o", "DPkg::Options::=--force-confold", "install"),
        .hold = ARGV("apt-mark", "hold"),
        .unhold = ARGV("apt-mark", "unhold"),
        .version_separator = "=",
        .downgrade = "--allow-downgrades",
        .release = "--target-release",
        .skip_recommended = "--no-install-recommends",
        .skip_verify = "--allow-unauthenticated",
        .change_held = "--allow-change-held-packages",
    },
};

struct package_cache {
    const struct provider *provider;
    struct arena *arena; /* NULL until the installed set is read */
    struct table installed;
    bool refreshed;
};

static void cache_clear(void *resource)
{
    struct package_cache *cache = resource;
    table_free(&cache->installed);
    arena_free(&cache->arena);
    *cache = (struct package_cache){ .provider = cache->provider, .refreshed = cache->refreshed };
}

struct package_cache *package_cache_new(struct arena *arena)
{
    struct package_cache *cache = NEW(arena, struct package_cache);
    arena_defer(arena, cache_clear, cache);
    return cache;
}

void packages_forget(struct host *host)
{
    cache_clear(host->packages);
}

static int choose_provider(const struct host *host, struct error *err)
{
    if (host_require_whole(host, "packages", err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(providers) && !host->packages->provider; i++)
        if (access(providers[i].program, X_OK) == 0)
            host->packages->provider = &providers[i];
    return host->packages->provider ? 0 : error_set(err, "this host has no package manager that Reeve knows: only apt");
}

static int run(struct arena *arena, const struct provider *provider, const char *const *argv, struct bytes *out,
               struct error *err)
{
    struct value *environment = value_map(arena);
    for (const char *const *pair = provider->environment; *pair; pair += 2)
        map_set_text(environment, pair[0], pair[1]);
    return tool_run(arena, (struct process){ argv, COMMAND_TIMEOUT, environment }, out, err);
}

static void remember(struct package_cache *cache, const char *name, struct package package)
{
    struct package *copy = NEW(cache->arena, struct package);
    *copy = (struct package){ arena_strdup(cache->arena, package.version), package.held };
    table_put(&cache->installed, bytes_of(arena_strdup(cache->arena, name)), copy);
}

static int load(const struct host *host, struct error *err)
{
    struct package_cache *cache = host->packages;
    if (cache->arena)
        return 0;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct bytes listing;
    if (choose_provider(host, err) < 0 || run(scratch, cache->provider, cache->provider->list, &listing, err) < 0)
        return -1;
    cache->arena = arena_new();
    for (char *rest = arena_strdup(scratch, listing.data), *line; (line = strsep(&rest, "\n"));) {
        const char *state = strsep(&line, "\t"), *name = strsep(&line, "\t"), *architecture = strsep(&line, "\t");
        if (!line || fnmatch(cache->provider->installed_state, state, 0) != 0)
            continue;
        struct package package = { line, fnmatch(cache->provider->held_state, state, 0) == 0 };
        remember(cache, name, package);
        remember(cache, arena_printf(scratch, "%s:%s", name, architecture), package);
    }
    return 0;
}

int package_find(const struct host *host, const char *name, const struct package **out, struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    *out = table_get(&host->packages->installed, bytes_of(name));
    return 0;
}

bool package_version_matches(const char *wanted, const char *version)
{
    const char *colon = strchr(version, ':');
    return fnmatch(wanted, colon && !strchr(wanted, ':') ? colon + 1 : version, 0) == 0;
}

static int refresh(struct arena *arena, struct package_cache *cache, enum maybe wanted, struct error *err)
{
    if (wanted == MAYBE_NO || cache->refreshed)
        return 0;
    if (run(arena, cache->provider, cache->provider->refresh, NULL, err) < 0 && wanted == MAYBE_YES)
        return error_wrap(err, "refreshing the package lists");
    cache->refreshed = true;
    return 0;
}

int packages_install(struct arena *arena, struct host *host, const struct installation *request, struct error *err)
{
    if (choose_provider(host, err) < 0 || refresh(arena, host->packages, request->refresh, err) < 0)
        return -1;
    const struct provider *provider = host->packages->provider;
    struct words command = { arena };
    words_add(&command, provider->install);
    WORDS_ADD(&command, provider->downgrade); /* which happens only to a package whose version is given */
    if (request->release)
        WORDS_ADD(&command, provider->release, request->release);
    if (request->skip_recommended)
        WORDS_ADD(&command, provider->skip_recommended);
    if (request->skip_verify)
        WORDS_ADD(&command, provider->skip_verify);
    if (request->change_held)
        WORDS_ADD(&command, provider->change_held);
    FOR_EACH_ENTRY(name, version, request->packages) {
        const char *pin = value_text(version);
        WORDS_ADD(&command, arena_printf(arena, "%s%s%s", value_text(name), pin ? provider->version_separator : "",
                                         pin ? pin : ""));
    }
    FOR_EACH_ITEM(path, request->files)
        WORDS_ADD(&command, value_text(path));
    packages_forget(host);
    return run(arena, provider, command.words, NULL, err);
}

int package_hold(struct arena *arena, struct host *host, const char *name, bool held, struct error *err)
{
    if (choose_provider(host, err) < 0)
        return -1;
    const struct provider *provider = host->packages->provider;
    struct words command = { arena };
    words_add(&command, held ? provider->hold : provider->unhold);
    WORDS_ADD(&command, name);
    packages_forget(host);
    return run(arena, provider, command.words, NULL, err);
}

void package_foresee(struct host *host, const char *name, const struct package *package)
{
    remember(host->packages, name, *package);
}
