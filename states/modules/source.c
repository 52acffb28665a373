#include "states/modules/source.h"

#include "states/host/hashes.h"
#include "states/host/staging.h"
#include "states/modules/file_common.h"

#define MAX_LISTING MIB(16) /* of a file of hashes */

#define FIELD(name) offsetof(struct source_args, name)
const struct arg_spec source_args[] = {
    { "source", ARG_ANY, FIELD(source),
      "A salt://, http://, https:// or ftp:// URL, or a path on the node. Of a list, the first that can be had; an "
      "item may be SOURCE: HASH." },
    { "source_hash", ARG_TEXT, FIELD(hash),
      "Its MD5 or SHA sum, as HEX or sha256=HEX, or the URL or path of a file of sums. A download needs it. It does "
      "not apply to salt://." },
    { "source_hash_name", ARG_TEXT, FIELD(hash_name),
      "The name to look for in that file. By default the last part of name, then that of the source." },
    { "skip_verify", ARG_FLAG, FIELD(skip_verify), "Check no hash. A download that was kept is then used for good." },
    { "use_etag", ARG_FLAG, FIELD(use_etag), "Needs no hash: ask the server each time whether the download changed." },
    { "verify_ssl", ARG_FLAG, FIELD(verify_ssl), "If false, any certificate is accepted.", ARG_DEFAULT_ON },
    { "keep_source", ARG_MAYBE, FIELD(keep), "If false, a download is not kept below " CACHE_DIRECTORY "." },
    { 0 },
};

/* The search for one state's source. */
struct search {
    struct arena *arena;
    const struct host *host;
    const struct source_args *args;
    const struct state *state;
    struct source *source;
    const char *url, *hash; /* of the item at hand */
};

enum outcome { ABSENT, FOUND }; /* besides -1. ABSENT fills the error too */

static size_t item_count(const struct source_args *args)
{
    if (value_is(args->source, VALUE_LIST))
        return value_count(args->source);
    const char *text = value_text(args->source);
    return args->source && !(text && !*text) && !arg_is_false(args->source);
}

bool source_is_given(const struct source_args *args)
{
    return item_count(args) > 0;
}

/* Gives its URL, or NULL if it is malformed. */
static const char *read_item(struct arena *arena, const struct source_args *args, size_t index, const char **hash)
{
    const struct value *item = args->source->type == VALUE_LIST ? value_at(args->source, index) : args->source;
    bool pair = item->type == VALUE_MAP && value_count(item) == 1;
    *hash = pair ? arg_text(arena, value_at(item, 0)) : args->hash;
    if (args->skip_verify || (*hash && !**hash))
        *hash = NULL;
    return arg_text(arena, pair ? value_key_at(item, 0) : item);
}

int source_validate(struct arena *arena, const struct source_args *args, struct error *err)
{
    for (size_t i = 0; i < item_count(args); i++) {
        const char *hash, *url = read_item(arena, args, i, &hash);
        if (!url || !source_is_valid(url))
            return error_at(err, args->source->pos,
                            "'source' must be a salt://, http://, https:// or ftp:// URL, or an absolute path");
    }
    return 0;
}

static int read_listing(const struct search *search, struct bytes *out, struct error *err)
{
    if (source_local_path(search->hash)) {
        struct place *place;
        if (place_find(search->arena, search->host, source_local_path(search->hash), FOLLOW, &place, err) < 0)
            return -1;
        return place_exists(place) ? place_read(search->arena, place, out, err)
                                   : error_missing(err, "%s does not exist", place->path);
    }
    struct download download = { search->hash, !search->args->verify_ssl };
    if (download_fetch(search->arena, &download, err) < 0)
        return -1;
    if (download.content->size > MAX_LISTING)
        return error_set(err, "the file of sums is larger than %zu MiB", MAX_LISTING >> 20);
    return content_bytes(search->arena, download.content, out, err);
}

/* Turns search->hash into a sum. The compiler puts the text of a file under salt:// in place of its URL. */
static int resolve_hash(struct search *search, struct error *err)
{
    struct arena *arena = search->arena;
    if (!search->hash)
        return 0;
    struct bytes listing = bytes_of(search->hash);
    if (!strchr(search->hash, '\n')) {
        if (!url_is_remote(search->hash) && !source_local_path(search->hash))
            return (search->hash = hash_parse(arena, search->hash))
                       ? 0
                       : error_set(err, "source_hash is no MD5 or SHA sum, URL or absolute path");
        if (read_listing(search, &listing, err) < 0)
            return error_wrap(err, "source_hash");
    }
    struct value *names = value_list(arena);
    if (search->args->hash_name)
        list_add(names, value_string(arena, search->args->hash_name));
    list_add(names, value_string(arena, basename(search->state->name)));
    list_add(names,
             value_string(arena, basename(url_is_remote(search->url) ? url_shown(arena, search->url) : search->url)));
    search->hash = hash_look_up(arena, listing, names);
    return search->hash ? 0 : error_set(err, "the file that source_hash names holds no sum");
}

/* 1 if content has the hash, else 0 and an error that says so. */
static int has_hash(const struct search *search, const struct content *content, struct error *err)
{
    const char *sum;
    if (!search->hash)
        return 1;
    if (hash_content(search->arena, content, search->hash, &sum, err) < 0)
        return -1;
    if (streq(sum, search->hash))
        return 1;
    error_set(err, "the source's sum is %s, but source_hash says %s", sum, search->hash);
    return 0;
}

/* 1 if the hash shows that the caller has the source already. */
static int is_at_hand(const struct search *search, struct error *err)
{
    const struct source *source = search->source;
    const struct content *content;
    if (!search->hash)
        return 0;
    if (source->known && streq(source->known, search->hash))
        return 1;
    if (!source->copy || !S_ISREG(source->copy->info.st_mode))
        return 0;
    return place_content(search->arena, source->copy, &content, err) < 0 ? -1 : has_hash(search, content, err);
}

static int take_local(struct search *search, struct error *err)
{
    struct source *source = search->source;
    struct place *place;
    if (place_find(search->arena, search->host, source_local_path(search->url), FOLLOW, &place, err) < 0)
        return err->errnum == ENOTDIR ? ABSENT : -1;
    if (!place_exists(place)) {
        (void)error_missing(err, "the source %s does not exist", source_local_path(search->url));
        return ABSENT;
    }
    source->mode = (struct number){ true, place->info.st_mode & ACCESSPERMS };
    if (resolve_hash(search, err) < 0 || place_content(search->arena, place, &source->content, err) < 0)
        return -1;
    return has_hash(search, source->content, err) == 1 ? FOUND : -1;
}

/* A state has one directory of downloads, so that those of earlier versions do not pile up. */
static const char *kept_directory(struct arena *arena, const struct state *state)
{
    return stash_path(arena, "downloads", arena_printf(arena, "%s %s %s", state->function, state->id, state->name));
}

static const char *kept_path(struct arena *arena, const struct state *state, const char *url, const char *ending)
{
    return arena_printf(arena, "%s/%.32s%s", kept_directory(arena, state),
                        digest_text(arena, digest_bytes(bytes_of(url))), ending);
}

static const struct content *load_kept(const struct search *search, const char *ending)
{
    return stash_load(search->arena, search->host, kept_path(search->arena, search->state, search->url, ending));
}

static int take_remote(struct search *search, struct error *err)
{
    const struct source_args *args = search->args;
    struct source *source = search->source;
    if (!search->hash && !args->skip_verify && !args->use_etag)
        return error_set(err, "a download needs source_hash, or else skip_verify or use_etag");
    if (resolve_hash(search, err) < 0)
        return ABSENT;
    int at_hand = is_at_hand(search, err);
    if (at_hand != 0)
        return at_hand;
    const struct content *kept = args->keep == MAYBE_NO ? NULL : load_kept(search, "");
    if (kept && has_hash(search, kept, err) != 1)
        kept = NULL;
    if (kept && (search->hash || !args->use_etag)) {
        source->content = kept;
        return FOUND;
    }
    const struct content *etag = kept ? load_kept(search, ".etag") : NULL;
    struct download download = { search->url, !args->verify_ssl, etag ? etag->data : NULL };
    if (download_fetch(search->arena, &download, err) < 0)
        return ABSENT;
    source->download = download;
    source->content = download.content ? download.content : kept;
    return has_hash(search, source->content, err) == 1 ? FOUND : -1;
}

/* The compiler has left only the one that exists. */
static int take_compiled(struct search *search, struct error *err)
{
    if (search->state->content_count == 0)
        return error_set(err, "the catalog lacks the source");
    search->hash = NULL;
    search->source->content = search->state->contents;
    search->source->mode = (struct number){ true, content_mode(search->state->contents) };
    return FOUND;
}

int source_find(const struct host *host, const struct source_args *args, const struct plan *plan, struct source *source,
                struct error *err)
{
    struct search search = { plan->arena, host, args, plan->state, source };
    int outcome = ABSENT;
    error_set(err, "no source is given");
    for (size_t i = 0; i < item_count(args) && outcome == ABSENT; i++) {
        search.url = read_item(plan->arena, args, i, &search.hash);
        outcome = (url_is_remote(search.url)       ? take_remote
                   : source_local_path(search.url) ? take_local
                                                   : take_compiled)(&search, err);
    }
    if (outcome == ABSENT && item_count(args) > 1)
        return error_wrap(err, "none of the sources can be had");
    if (outcome != FOUND)
        return -1;
    source->fingerprint = search.hash ? search.hash : digest_text(plan->arena, source->content->digest);
    if (source->known && streq(source->known, source->fingerprint))
        source->content = NULL;
    return 0;
}

void source_remember(struct host *host, const struct source_args *args, const struct plan *plan,
                     const struct source *source)
{
    struct arena *arena = plan->arena;
    const struct download *download = &source->download;
    if (download->content || args->keep == MAYBE_NO)
        stash_drop(host, kept_directory(arena, plan->state));
    if (!download->content || args->keep == MAYBE_NO)
        return;
    stash_store(host, kept_path(arena, plan->state, download->url, ""), download->content);
    if (download->etag)
        stash_store(host, kept_path(arena, plan->state, download->url, ".etag"),
                    content_of(arena, bytes_of(download->etag)));
}
