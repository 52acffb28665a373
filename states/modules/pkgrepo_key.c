/* pkgrepo_key.c - the keys of apt's repositories, each in a file of its own. */
#include "pki/digest.h"
#include "pki/encoding.h"
#include "states/host/staging.h"
#include "states/modules/names.h"
#include "states/modules/pkgrepo_apt.h"

#include <ctype.h>

#define TRUSTED_KEYS "/etc/apt/trusted.gpg.d"
#define PPA_KEY_SERVER "hkps://keyserver.ubuntu.com"
#define ARMOUR "-----BEGIN PGP PUBLIC KEY BLOCK-----"
#define PUBLIC_KEY_PACKETS "\x98\x99\x9a\xc6" /* their first bytes */

/* Adds the binary form of each block in text. */
static bool dearmour(struct arena *arena, const char *text, struct buf *out)
{
    AUTO_BUF struct buf encoded = { 0 };
    bool inside = false;
    for (char *rest = arena_strdup(arena, text), *line; (line = strsep(&rest, "\r\n"));) {
        line += strspn(line, " \t");
        if (starts_with(line, ARMOUR)) {
            inside = true;
            buf_truncate(&encoded, 0);
        } else if (inside && starts_with(line, "-----END")) {
            inside = false;
            if (!base64_decode(buf_bytes(&encoded), BASE64_STANDARD, out))
                return false;
        } else if (inside && !strchr(line, ':') && !(*line == '=' && strcspn(line, " \t") == strlen("=CRC4"))) {
            buf_add(&encoded, line, strcspn(line, " \t"));
        }
    }
    return out->length > 0 && !inside;
}

/* apt reads armour from a file that ends in .asc, and from no other. */
static int plan_key(const struct host *host, const char *path, struct bytes key, struct plan *plan, struct error *err)
{
    bool binary = key.length > 0 && *key.data && strchr(PUBLIC_KEY_PACKETS, *key.data);
    AUTO_BUF struct buf decoded = { 0 };
    if (!binary && !dearmour(plan->arena, key.data, &decoded))
        return error_set(err, "the key is no OpenPGP public key");
    if (binary && ends_with(path, ".asc"))
        return error_set(err, "the key is binary, so %s must end in .gpg", path);
    return repo_plan_bytes(host, path, binary || ends_with(path, ".asc") ? key : buf_bytes(&decoded), plan, err);
}

int apt_fetch(const struct host *host, const char *source, struct plan *plan, struct bytes *out, struct error *err)
{
    const char *path;
    if (stage_source(plan->arena, host, plan->state, source, "key", &path, err) < 0)
        return error_wrap(err, "fetching the key");
    return host_read(plan->arena, host, path, out, err);
}

static int is_missing(struct arena *arena, const struct host *host, const char *path, struct error *err)
{
    struct place *place;
    return place_find(arena, host, path, FOLLOW, &place, err) < 0 ? -1 : !place_exists(place);
}

/* Names the file after text, but for a password in it. */
static const char *trusted_path(struct arena *arena, const char *text)
{
    const char *after = strrchr(text, '@') ? strrchr(text, '@') : strchr(text, ':');
    char *name = arena_printf(arena, "%.200s", after ? after + strspn(after, "@:/") : text);
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
    return arena_printf(arena, TRUSTED_KEYS "/reeve-%s.gpg", name);
}

static const char *bare_id(const struct value *id)
{
    return value_text(id) + (starts_with(value_text(id), "0x") ? 2 : 0);
}

static const char *lookup_url(struct arena *arena, const char *server, const char *id)
{
    const char *scheme_end = strstr(server, "://"), *address = scheme_end ? scheme_end + strlen("://") : server;
    bool secure = starts_with(server, "hkps:") || starts_with(server, "https:");
    bool own_port = !secure && !starts_with(server, "http:") && !strchr(address, ':');
    return arena_printf(arena, "%s://%.*s%s/pks/lookup?op=get&options=mr&search=0x%s", secure ? "https" : "http",
                        (int)strcspn(address, "/"), address, own_port ? ":11371" : "", id);
}

/* The server is not trusted: gpg picks the key with that id from its answer. */
static int receive(const struct host *host, const char *server, const char *id, struct plan *plan, struct buf *out,
                   struct error *err)
{
    const char *home;
    server = server ? server : PPA_KEY_SERVER; /* only a PPA may leave it out */
    struct bytes answer, key;
    if (apt_fetch(host, lookup_url(plan->arena, server, id), plan, &answer, err) < 0 ||
        stage_directory(plan->arena, &home, err) < 0)
        return -1;
    struct process import = { ARGV("gpg", "--homedir", home, "--batch", "--no-autostart", "--import"),
                              .input = answer };
    struct process export = { ARGV("gpg", "--homedir", home, "--batch", "--no-autostart", "--export", id) };
    if (tool_run(plan->arena, import, NULL, err) < 0 || tool_run(plan->arena, export, &key, err) < 0)
        return -1;
    buf_add(out, key.data, key.length);
    return key.length > 0 ? 0 : error_set(err, "the key server sent no key with the id %s", id);
}

/* The file that tells where the key in path is from. apt passes over hidden files. */
static const char *origin_path(struct arena *arena, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return arena_printf(arena, "%.*s.%s.origin", (int)(name - path), path, name);
}

/* A hash, as a URL may hold a token. Its user and password are left out: they do not choose the key. */
static struct bytes origin_record(struct arena *arena, const char *origin)
{
    const char *server = strstr(origin, "://") ? strstr(origin, "://") + strlen("://") : origin;
    size_t login = strcspn(server, "@/");
    struct digest digest = digest_bytes(bytes_of(server[login] == '@' ? server + login + 1 : server));
    return bytes_of(arena_printf(arena, "%s\n", digest_text(arena, digest)));
}

/* 1 unless path has a key, and its origin is the one in record. */
static int is_due(struct arena *arena, const struct host *host, const char *path, struct bytes record,
                  struct error *err)
{
    struct bytes old;
    int missing = is_missing(arena, host, path, err);
    if (missing == 0)
        missing = is_missing(arena, host, origin_path(arena, path), err);
    if (missing != 0)
        return missing;
    return host_read(arena, host, origin_path(arena, path), &old, err) < 0 ? -1 : !bytes_equal(old, record);
}

/* Each in a file that is named after it. */
static int plan_trusted_ids(const struct host *host, const struct repo_args *args, struct plan *plan, struct error *err)
{
    FOR_EACH_ITEM(id, args->keyids) {
        AUTO_BUF struct buf key = { 0 };
        const char *path = trusted_path(plan->arena, bare_id(id));
        int missing = is_missing(plan->arena, host, path, err);
        if (missing < 0 || (missing && (receive(host, args->keyserver, bare_id(id), plan, &key, err) < 0 ||
                                        plan_key(host, path, buf_bytes(&key), plan, err) < 0)))
            return -1;
    }
    return 0;
}

/* From key_url, else all of keyid, else that of the PPA. */
static int plan_remote_keys(const struct host *host, const struct repo_args *args, const char *ppa, const char *path,
                            struct plan *plan, struct error *err)
{
    struct arena *arena = plan->arena;
    struct bytes record = origin_record(arena, args->key_url  ? args->key_url
                                               : args->keyids ? names_join(arena, args->keyids)
                                                              : ppa);
    int due = is_due(arena, host, path, record, err);
    if (due <= 0)
        return due;
    AUTO_BUF struct buf keys = { 0 };
    FOR_EACH_ITEM(id, args->keyids)
        if (receive(host, args->keyserver, bare_id(id), plan, &keys, err) < 0)
            return -1;
    const char *fingerprint;
    if (!repo_has_key(args) && (ppa_fingerprint(host, ppa, plan, &fingerprint, err) < 0 ||
                                receive(host, args->keyserver, fingerprint, plan, &keys, err) < 0))
        return -1;
    struct bytes key = buf_bytes(&keys);
    if ((args->key_url && apt_fetch(host, args->key_url, plan, &key, err) < 0) ||
        plan_key(host, path, key, plan, err) < 0)
        return -1;
    return repo_plan_bytes(host, origin_path(arena, path), record, plan, err);
}

/* The keyring that the entry is bound to, or NULL. */
static const char *own_keyring(const struct apt_entry *entry)
{
    const char *signed_by = apt_entry_option(entry, SIGNED_BY);
    return signed_by && *signed_by == '/' ? signed_by : NULL;
}

static const char *key_path(struct arena *arena, const struct apt_entry *entry)
{
    return own_keyring(entry)
               ? own_keyring(entry)
               : trusted_path(arena, entry->ppa ? arena_printf(arena, "ppa/%s", entry->ppa) : entry->uri);
}

int apt_plan_keys(const struct host *host, const struct repo_args *args, const struct apt_entry *entry,
                  struct plan *plan, struct error *err)
{
    const char *path = key_path(plan->arena, entry);
    if ((args->key_url && url_is_remote(args->key_url)) || (own_keyring(entry) && value_count(args->keyids) > 0) ||
        (entry->ppa && !repo_has_key(args)))
        return plan_remote_keys(host, args, entry->ppa, path, plan, err);
    if (!args->key_url && !args->key_text)
        return plan_trusted_ids(host, args, plan, err);
    struct bytes key = bytes_of(args->key_text ? args->key_text : "");
    if ((args->key_url && apt_fetch(host, args->key_url, plan, &key, err) < 0) ||
        plan_key(host, path, key, plan, err) < 0)
        return -1;
    return repo_plan_removal(host, origin_path(plan->arena, path), plan, err);
}

int apt_plan_key_removal(const struct host *host, const struct repo_args *args, const struct apt_entry *entry,
                         struct plan *plan, struct error *err)
{
    if (entry->ppa && args->keyid_ppa) {
        const char *path = key_path(plan->arena, entry);
        return repo_plan_removal(host, path, plan, err) < 0
                   ? -1
                   : repo_plan_removal(host, origin_path(plan->arena, path), plan, err);
    }
    FOR_EACH_ITEM(id, args->keyids)
        if (repo_plan_removal(host, trusted_path(plan->arena, bare_id(id)), plan, err) < 0)
            return -1;
    return 0;
}

void apt_claim_keys(const struct claims *claims, const struct repo_args *args, const struct apt_entry *entry)
{
    struct arena *arena = claims->arena;
    claim_path(claims, key_path(arena, entry));
    claim_path(claims, origin_path(arena, key_path(arena, entry)));
    FOR_EACH_ITEM(id, args->keyids)
        claim_path(claims, trusted_path(arena, bare_id(id)));
}
