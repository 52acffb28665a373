/* package_refresh.c - refreshes the package lists, as late and so as seldom as can be. */
#include "states/host/content.h"
#include "states/host/files.h"
#include "states/host/package_cache.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

/* It is there from before a repository changes until a refresh has ended, so a run that dies leaves it to the next. */
#define REFRESH_OWED "/var/lib/reeve/refresh-owed"
/* apt only warns of a server that it cannot reach. */
#define FETCH_WARNING "Failed to fetch"

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* However young, lists that are older than a repository's file lack what that offers. */
static bool lists_are_fresh(const struct provider *provider, struct number valid_for)
{
    struct stat lists, info;
    if (!valid_for.set || !provider->lists || stat(provider->lists, &lists) < 0)
        return false;
    bool fresh = clock_wall() - SECONDS(lists.st_mtime) < valid_for.value;
    glob_t found = { 0 };
    glob(provider->repositories, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && fresh; i++)
        fresh = stat(found.gl_pathv[i], &info) < 0 || !is_later(info.st_mtim, lists.st_mtim);
    globfree(&found);
    return fresh;
}

bool packages_refresh_is_owed(void)
{
    return access(REFRESH_OWED, F_OK) == 0;
}

bool packages_refresh_is_orphaned(const struct host *host)
{
    return !host->packages->refresh_is_awaited && packages_refresh_is_owed();
}

void packages_foresee_refresh(struct host *host)
{
    host->packages->refresh_is_awaited = true;
}

int packages_owe_refresh(struct host *host, const char *repository, const char *mention, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct file_write empty = { content_of(scratch, bytes_of("")), NO_ATTRIBUTES };
    struct place *place;
    if (place_find(scratch, host, REFRESH_OWED, NO_FOLLOW, &place, err) < 0 ||
        files_make_parents(host, place, (struct attributes){ UNDECLARED, UNDECLARED, 0755 }, err) < 0 ||
        files_write(host, place, &empty, err) < 0)
        return error_wrap(err, "noting that the package lists need a refresh");
    host->packages->refresh_is_awaited = true;
    map_set_text(host->packages->awaited, repository, mention);
    return 0;
}

static void refresh(const struct host *host, const struct provider *provider)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct package_cache *cache = host->packages;
    struct process_result result;
    struct error err;
    cache->refreshed = true;
    cache->repository_stamp = package_files_stamp(provider->repositories);
    cache->refresh_error = NULL;
    cache->complaint = NULL;
    int status = provider->expire ? package_tool_run(scratch, host, provider->expire, &err) : 0;
    if (status == 0)
        status = package_tool_try(scratch, host, provider->refresh, &result, &err);
    if (status == 0 && (result.status != 0 || strstr(result.err.data, FETCH_WARNING)))
        cache->complaint = arena_strdup(host->arena, result.err.data);
    if (status == 0 && result.status != 0)
        status = command_failure(provider->refresh[0], &result, &err);
    if (status < 0)
        *(cache->refresh_error = NEW(host->arena, struct error)) = err;
    else if (!cache->complaint)
        value_clear(cache->awaited);
    unlink(REFRESH_OWED);
}

static int last_outcome(const struct package_cache *cache, struct error *err)
{
    if (!cache->refresh_error)
        return 0;
    *err = *cache->refresh_error;
    return error_wrap(err, "refreshing the package lists");
}

int packages_refresh(const struct host *host, struct number valid_for, struct error *err)
{
    const struct package_cache *cache = host->packages;
    const struct provider *provider;
    if (packages_provider(host, &provider, err) < 0)
        return -1;
    if (packages_refresh_is_owed() ||
        (cache->refreshed ? package_files_stamp(provider->repositories) != cache->repository_stamp
                          : !lists_are_fresh(provider, valid_for)))
        refresh(host, provider);
    return last_outcome(cache, err);
}

void packages_settle_refresh(const struct host *host)
{
    if (host->packages->refresh_is_awaited && packages_refresh_is_owed())
        refresh(host, host->packages->provider);
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '-' || c == '_';
}

/* A complaint of debian-security is none of debian. */
static bool is_blamed(const struct package_cache *cache, const struct value *mention)
{
    const char *name = value_text(mention);
    for (const char *at = cache->complaint; at && *at && (at = strstr(at, name)); at++)
        if ((at == cache->complaint || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)]))
            return true;
    return false;
}

int packages_confirm_fetched(const struct host *host, const char *repository, struct error *err)
{
    const struct package_cache *cache = host->packages;
    packages_settle_refresh(host);
    const struct value *own = map_get(cache->awaited, repository);
    if (!own)
        return 0;
    if (is_blamed(cache, own) && !cache->refresh_error) {
        error_set(err, "refreshing the package lists: the repository was not fetched");
        error_append(err, "%s", cache->complaint);
        return -1;
    }
    if (is_blamed(cache, own))
        return last_outcome(cache, err);
    FOR_EACH_ITEM(mention, cache->awaited)
        if (is_blamed(cache, mention))
            return 0;
    return last_outcome(cache, err);
}

bool packages_fetch_has_failed(const struct host *host, const char *repository)
{
    struct error ignored;
    return !packages_refresh_is_owed() && packages_confirm_fetched(host, repository, &ignored) < 0;
}
