/* pkgrepo_arguments.c - the arguments of pkgrepo.managed and pkgrepo.absent, and what they mean. */
#include "common/suggest.h"
#include "states/bind.h"
#include "states/host/staging.h"
#include "states/modules/pkgrepo.h"
#include "states/texts.h"

#define PPA_PREFIX "ppa:"

#define FIELD(name) offsetof(struct repo_args, name)
#define SETTING(name, help)                                                                                            \
    {                                                                                                                  \
        name, ARG_ANY, FIELD(setting), help                                                                            \
    }
#define PLAIN(name) SETTING(name, "With dnf, yum and zypper, the setting of this name.")
const struct arg_spec repo_settings[] = {
    SETTING("baseurl", "Where it is, but for apt. pacman's Server."),
    SETTING("mirrorlist", "A list of such places, instead. pacman's Include."),
    SETTING("gpgcheck", "Whether packages must be signed, but for apt. pacman's SigLevel."),
    SETTING("url", "With zypper, baseurl."),
    SETTING("cache", "With zypper, keeppackages."),
    PLAIN("metalink"),
    PLAIN("gpgkey"),
    PLAIN("repo_gpgcheck"),
    PLAIN("pkg_gpgcheck"),
    PLAIN("priority"),
    PLAIN("cost"),
    PLAIN("exclude"),
    PLAIN("excludepkgs"),
    PLAIN("includepkgs"),
    PLAIN("module_hotfixes"),
    PLAIN("enabled_metadata"),
    PLAIN("enablegroups"),
    PLAIN("metadata_expire"),
    PLAIN("skip_if_unavailable"),
    PLAIN("failovermethod"),
    PLAIN("countme"),
    PLAIN("type"),
    PLAIN("path"),
    PLAIN("autorefresh"),
    PLAIN("keeppackages"),
    PLAIN("proxy"),
    PLAIN("proxy_username"),
    PLAIN("proxy_password"),
    PLAIN("username"),
    PLAIN("password"),
    PLAIN("timeout"),
    PLAIN("retries"),
    PLAIN("sslverify"),
    PLAIN("sslcacert"),
    PLAIN("sslclientcert"),
    PLAIN("sslclientkey"),
    { 0 },
};

static const struct arg_spec shared_table[] = {
    { "name", ARG_TEXT, FIELD(name),
      "With apt, a line of sources.list or ppa:OWNER/NAME. With the others, the repository's id.", ARG_REQUIRED },
    { "keyid", ARG_WORD, FIELD(keyids), "With apt, keys by id or fingerprint, each in a file of trusted.gpg.d.",
      ARG_LIST },
    { "ppa", ARG_TEXT, FIELD(ppa),
      "On Ubuntu, a PPA as OWNER/NAME, in place of the name. Unless a key is declared, Launchpad is asked for it." },
    { "ppa_auth", ARG_TEXT, FIELD(ppa_auth), "USER:PASSWORD for a private one. It is kept in /etc/apt/auth.conf.d.",
      ARG_WITHHELD },
    { "copr", ARG_TEXT, FIELD(copr),
      "With dnf and yum, a Copr project as OWNER/NAME, in place of the name. Adding one takes their copr plugin." },
    { 0 },
};

const struct arg_spec repo_managed_args[] = {
    { "", ARG_GROUP, .group = shared_table },
    { "enabled", ARG_ANY, FIELD(enabled), "Whether it is used: true or false, 1 or 0. It is by default." },
    { "disabled", ARG_ANY, FIELD(disabled), "The opposite." },
    { "comments", ARG_TEXT, FIELD(comments), "Comments to keep with it.", ARG_LIST },
    { "refresh", ARG_MAYBE, FIELD(refresh),
      "If false, a change does not call for a refresh of the lists. With zypper it also sets autorefresh." },
    { "refresh_db", ARG_MAYBE, FIELD(refresh), "The same." },
    { "file", ARG_PATH, FIELD(file),
      "With apt, the .list or .sources file for a line that is not yet in use. By default sources.list." },
    { "clean_file", ARG_FLAG, FIELD(clean_file), "With apt, that file holds nothing else." },
    { "dist", ARG_TEXT, FIELD(dist), "With apt, the release, instead of the line's." },
    { "comps", ARG_TEXT, FIELD(comps), "With apt, all of its components, with commas between them.", ARG_LIST },
    { "architectures", ARG_TEXT, FIELD(architectures), "With apt, the only ones to use, likewise.", ARG_LIST },
    { "signedby", ARG_PATH, FIELD(signedby), "With apt, the keyring that must have signed it. The key goes there." },
    { "key_url", ARG_TEXT, FIELD(key_url),
      "With apt, its key: a salt:// URL, a path, or an http(s) URL, which is fetched when it changes or the key's "
      "file is missing." },
    { "key_text", ARG_TEXT, FIELD(key_text), "With apt, the key itself." },
    { "keyserver", ARG_TEXT, FIELD(keyserver), "With apt, where keyid is fetched from. That takes gpg." },
    { "allow_insecure_key", ARG_FLAG, FIELD(allow_insecure_key), "If false, key_url cannot be http:// or ftp://.",
      ARG_DEFAULT_ON },
    { "aptkey", ARG_FLAG, FIELD(unused), "No effect: a key goes in the line's signed-by file, else in trusted.gpg.d." },
    { "consolidate", ARG_FLAG, FIELD(consolidate),
      "With apt, the .list files that no state names are merged into sources.list, which gets one line for each source "
      "and loses its other text." },
    { "humanname", ARG_TEXT, FIELD(humanname), "With dnf, yum and zypper, the name that is shown." },
    { "gpgautoimport", ARG_FLAG, FIELD(gpgautoimport), "With zypper, trust its key after a change." },
    { "", ARG_GROUP, .group = repo_settings },
    { OTHER_ARGS, ARG_ANY, FIELD(other_settings),
      "With dnf, yum and zypper, any other argument is the setting of its name, unless it is a near miss of a known "
      "one." },
    { 0 },
};

const struct arg_spec repo_absent_args[] = {
    { "", ARG_GROUP, .group = shared_table },
    { "keyid_ppa", ARG_FLAG, FIELD(keyid_ppa),
      "The key that was fetched for the PPA goes too, and keyid is disregarded." },
    { 0 },
};

const char *repo_scalar(struct arena *arena, const struct value *value)
{
    return value_is(value, VALUE_BOOL) ? (value->boolean ? "1" : "0") : arg_text(arena, value);
}

bool repo_is_enabled(struct arena *arena, const struct repo_args *args)
{
    return text_truth(repo_scalar(arena, args->enabled)) != MAYBE_NO &&
           text_truth(repo_scalar(arena, args->disabled)) != MAYBE_YES;
}

const char *repo_ppa(const struct repo_args *args)
{
    const char *ppa = args->ppa ? args->ppa : args->name;
    return starts_with(ppa, PPA_PREFIX) ? ppa + strlen(PPA_PREFIX) : args->ppa;
}

bool repo_has_key(const struct repo_args *args)
{
    return args->key_url || args->key_text || args->keyids;
}

bool repo_is_key_id(const char *text)
{
    const char *digits = text + (starts_with(text, "0x") ? 2 : 0);
    return strlen(digits) >= 8 && is_made_of(digits, HEX_DIGITS);
}

/* Whether text is OWNER/NAME, of letters, digits and punctuation. */
static bool is_project(const char *text, const char *punctuation)
{
    const char *slash = strchr(text, '/');
    for (const char *c = text; *c; c++)
        if (c != slash && !strchr(LETTERS DIGITS, *c) && !strchr(punctuation, *c))
            return false;
    return slash && slash > text && slash[1] && !strchr("-.", *text);
}

int repo_absent_validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct repo_args *args = bound;
    if ((repo_ppa(args) && !is_project(repo_ppa(args), "+-._")) || (args->copr && !is_project(args->copr, "+-._@:")))
        return error_set(err, "a PPA or a Copr project must be OWNER/NAME");
    if (args->ppa_auth && (!strchr(args->ppa_auth, ':') || strpbrk(args->ppa_auth, " \t\r\n\"")))
        return error_set(err, "'ppa_auth' must be USER:PASSWORD, without spaces or quotes");
    FOR_EACH_ITEM(id, args->keyids)
        if (!repo_is_key_id(value_text(id)))
            return error_set(err, "each of 'keyid' must be 8 or more hexadecimal digits");
    return 0;
}

static bool is_setting(struct arena *arena, const char *name, const struct value *value)
{
    FOR_EACH_ITEM(item, value)
        if (!repo_scalar(arena, item))
            return false;
    return *name && is_made_of(name, LETTERS DIGITS "_-.") && value->type != VALUE_MAP;
}

/* What dnf, yum or zypper reads in a repository's section, besides repo_settings. */
static const char *const rarer_settings[] = {
    "async",
    "bandwidth",
    "build_cache",
    "check_config_file_age",
    "compare_providers_priority",
    "deltarpm",
    "deltarpm_metadata_percentage",
    "deltarpm_percentage",
    "fastestmirror",
    "ftp_disable_epsv",
    "gpgcakey",
    "http_caching",
    "ip_resolve",
    "keepalive",
    "keepcache",
    "max_downloads_per_mirror",
    "max_parallel_downloads",
    "mdpolicy",
    "mediaid",
    "metadata_expire_filter",
    "minrate",
    "mirrorlist_expire",
    "protect",
    "protected_packages",
    "proxy_auth_method",
    "proxy_sslcacert",
    "proxy_sslclientcert",
    "proxy_sslclientkey",
    "proxy_sslverify",
    "repositoryid",
    "s3_enabled",
    "service",
    "ssl_check_cert_permissions",
    "sslverifystatus",
    "throttle",
    "ui_repoid_vars",
    "user_agent",
};

/* A name that nothing resembles may be a plugin's setting. apt, whose names are no ids, has no settings. */
static int validate_other_settings(struct arena *arena, const struct repo_args *args, struct error *err)
{
    bool has_settings = args->copr || (arg_is_word(args->name) && !repo_ppa(args));
    FOR_EACH_ENTRY(key, value, args->other_settings) {
        struct suggestion near = { .word = value_text(key) };
        args_suggest(repo_managed_args, &near);
        common_args_suggest(&near);
        for (size_t i = 0; has_settings && i < COUNT(rarer_settings); i++)
            suggest_offer(&near, rarer_settings[i]);
        bool known = near.best && near.distance == 0;
        if (!has_settings || (near.best && !known) || !is_setting(arena, near.word, value))
            return known ? error_at(err, value->pos, "'%s' must be a string, a number, a boolean or a list of them",
                                    near.word)
                         : error_at(err, value->pos, "unknown argument '%s'%s", near.word, suggest_hint(&near));
    }
    return 0;
}

int repo_managed_validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct repo_args *args = bound;
    bool several_lines =
        has_line_break(args->humanname) || has_line_break(args->dist) || has_line_break(args->signedby);
    FOR_EACH_ITEM(comment, args->comments)
        several_lines |= has_line_break(value_text(comment));
    if (several_lines)
        return error_set(err, "'humanname', 'dist', 'signedby' and each comment must be one line");
    if ((args->key_url != NULL) + (args->key_text != NULL) + (args->keyids != NULL) > 1)
        return error_set(err, "'key_url', 'key_text' and 'keyid' exclude each other");
    if (args->keyids && !args->keyserver && !repo_ppa(args))
        return error_set(err, "'keyid' needs 'keyserver'");
    if (args->ppa_auth && !repo_has_key(args))
        return error_set(err, "Launchpad does not tell a private PPA's key: give 'keyid', 'key_url' or 'key_text'");
    if (args->key_url && !source_is_valid(args->key_url))
        return error_set(err, "'key_url' must be a URL or an absolute path");
    if (args->key_url && !args->allow_insecure_key && url_is_remote(args->key_url) &&
        !starts_with(args->key_url, "https:"))
        return error_set(err, "'key_url' is not https, and allow_insecure_key is false");
    if ((args->enabled && !text_truth(repo_scalar(arena, args->enabled))) ||
        (args->disabled && !text_truth(repo_scalar(arena, args->disabled))))
        return error_set(err, "'enabled' and 'disabled' must be true, false, 1 or 0");
    if (args->enabled && args->disabled &&
        text_truth(repo_scalar(arena, args->enabled)) == text_truth(repo_scalar(arena, args->disabled)))
        return error_set(err, "'enabled' and 'disabled' contradict each other");
    if (args->clean_file && !args->file)
        return error_set(err, "'clean_file' needs 'file'");
    return validate_other_settings(arena, args, err) < 0 ? -1 : repo_absent_validate(arena, bound, err);
}
