/* pkgrepo.managed and pkgrepo.absent */
#include "states/modules/pkgrepo.h"

#include "states/host/staging.h"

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
    { "name", ARG_TEXT, FIELD(name), "With apt, a line of sources.list. With the others, the repository's id.",
      ARG_REQUIRED },
    { "keyid", ARG_WORD, FIELD(keyids), "With apt, keys by id or fingerprint, each in a file of trusted.gpg.d.",
      ARG_LIST },
    { "ppa", ARG_REFUSED, 0, "Launchpad is not asked; give the archive's line, and keyid with keyserver" },
    { "ppa_auth", ARG_REFUSED, 0, "put the password in a file of /etc/apt/auth.conf.d" },
    { "copr", ARG_REFUSED, 0, "Copr is not asked; give the project's baseurl and gpgkey" },
    { 0 },
};

static const struct arg_spec managed_table[] = {
    { "shared", ARG_GROUP, .group = shared_table },
    { "enabled", ARG_ANY, FIELD(enabled), "Whether it is used: true or false, 1 or 0. It is by default." },
    { "disabled", ARG_ANY, FIELD(disabled), "The opposite." },
    { "comments", ARG_TEXT, FIELD(comments), "Comments to keep with it.", ARG_LIST },
    { "refresh", ARG_MAYBE, FIELD(refresh),
      "If false, apt's lists are not refreshed at once after a change. With zypper it sets autorefresh." },
    { "refresh_db", ARG_MAYBE, FIELD(refresh), "The same." },
    { "file", ARG_PATH, FIELD(file), "With apt, the file for the line. By default where it is, else sources.list." },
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
    { "consolidate", ARG_REFUSED, 0, "it would rewrite files that are not declared; use clean_file and file.absent" },
    { "humanname", ARG_TEXT, FIELD(humanname), "With dnf, yum and zypper, the name that is shown." },
    { "gpgautoimport", ARG_FLAG, FIELD(gpgautoimport), "With zypper, trust its key after a change." },
    { "settings", ARG_GROUP, .group = repo_settings },
    { 0 },
};

static const struct arg_spec absent_table[] = {
    { "shared", ARG_GROUP, .group = shared_table },
    { "keyid_ppa", ARG_REFUSED, 0, "Launchpad is not asked; give keyid" },
    { 0 },
};

struct edit {
    struct plan plan;      /* of a file that is written, or else ... */
    struct place *removal; /* ... one that goes */
};

struct work {
    const struct provider *provider;
    struct edit *edits;
    size_t edit_count;
};

enum maybe repo_truth(const char *text)
{
    static const char *const words[] = { "0", "1", "false", "true", "no", "yes", "off", "on" };
    for (size_t i = 0; text && i < COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2 ? MAYBE_YES : MAYBE_NO;
    return MAYBE_UNSET;
}

const char *repo_scalar(struct arena *arena, const struct value *value)
{
    return value_is(value, VALUE_BOOL) ? (value->boolean ? "1" : "0") : arg_text(arena, value);
}

bool repo_is_enabled(struct arena *arena, const struct repo_args *args)
{
    return repo_truth(repo_scalar(arena, args->enabled)) != MAYBE_NO &&
           repo_truth(repo_scalar(arena, args->disabled)) != MAYBE_YES;
}

int repo_file_read(struct arena *arena, const struct host *host, const char *path, struct repo_file *out,
                   struct error *err)
{
    struct bytes text;
    if (host_read(arena, host, path, &text, err) < 0)
        return -1;
    *out = (struct repo_file){ path, value_list(arena) };
    while (text.length > 0)
        list_add(out->lines, value_bytes(arena, line_take(&text)));
    return 0;
}

int repo_files_read(struct arena *arena, const struct host *host, const char *first, const char *directory,
                    const char *suffix, struct repo_file **out, size_t *count, struct error *err)
{
    struct place *place = NULL;
    struct value *names = NULL, *paths = value_list(arena);
    if (directory && (place_find(arena, host, directory, FOLLOW, &place, err) < 0 ||
                      (place_exists(place) && place_list(arena, host, place, &names, err) < 0)))
        return -1;
    if (first)
        list_add(paths, value_string(arena, first));
    FOR_EACH_ITEM(name, names)
        if (ends_with(value_text(name), suffix))
            list_add(paths, value_string(arena, arena_printf(arena, "%s/%s", directory, value_text(name))));
    *count = value_count(paths);
    *out = NEW_ARRAY(arena, struct repo_file, *count);
    for (size_t i = 0; i < *count; i++)
        if (repo_file_read(arena, host, value_text(value_at(paths, i)), &(*out)[i], err) < 0)
            return -1;
    return 0;
}

void repo_file_insert(struct arena *arena, struct repo_file *file, size_t index, const char *line)
{
    const char *ending = value_count(file->lines) > 0 ? line_ending(value_at(file->lines, 0)->string) : "\n";
    const char *previous = index > 0 ? value_text(value_at(file->lines, index - 1)) : "\n";
    if (!ends_with(previous, "\n"))
        list_replace(file->lines, index - 1, value_string(arena, arena_printf(arena, "%s%s", previous, ending)));
    list_insert(file->lines, index, value_string(arena, arena_printf(arena, "%s%s", line, ending)));
    file->edited = true;
}

void repo_file_delete(struct repo_file *file, size_t index)
{
    value_remove_at(file->lines, index);
    file->edited = true;
}

int repo_plan_bytes(const struct host *host, const char *path, struct bytes bytes, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    struct edit edit = { { plan->arena, plan->catalog, plan->state, .changes = value_map(plan->arena) } };
    bytes.data = arena_copy(plan->arena, bytes.data, bytes.length);
    struct file_goal goal = { .write = { content_of(plan->arena, bytes), NO_ATTRIBUTES },
                              .make_parents = true,
                              .parents = NO_ATTRIBUTES };
    if (place_find(plan->arena, host, path, FOLLOW, &goal.place, err) < 0 ||
        file_plan(host, &goal, &edit.plan, err) < 0)
        return -1;
    if (edit.plan.verdict != VERDICT_CHANGE)
        return 0;
    plan_change_text(plan, path, map_bytes(edit.plan.changes, "diff"));
    PUSH(plan->arena, work->edits, work->edit_count, edit);
    return 0;
}

int repo_plan_removal(const struct host *host, const char *path, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    struct edit edit = { 0 };
    if (place_find(plan->arena, host, path, NO_FOLLOW, &edit.removal, err) < 0)
        return -1;
    if (!place_exists(edit.removal) || S_ISDIR(edit.removal->info.st_mode))
        return 0;
    plan_change(plan, path, place_kind(edit.removal), NULL);
    PUSH(plan->arena, work->edits, work->edit_count, edit);
    return 0;
}

int repo_plan_file(const struct host *host, const struct repo_file *file, struct plan *plan, struct error *err)
{
    if (!file->edited)
        return 0;
    if (file->remove)
        return repo_plan_removal(host, file->path, plan, err);
    AUTO_BUF struct buf text = { 0 };
    FOR_EACH_ITEM(line, file->lines)
        buf_add(&text, line->string.data, line->string.length);
    return repo_plan_bytes(host, file->path, buf_bytes(&text), plan, err);
}

static bool has_newline(const char *text)
{
    return text && strpbrk(text, "\r\n");
}

static int validate_absent(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct repo_args *args = bound;
    if (starts_with(args->name, "ppa:"))
        return error_set(err, "a ppa: name is not supported: give the archive's line");
    FOR_EACH_ITEM(id, args->keyids) {
        const char *digits = value_text(id) + (starts_with(value_text(id), "0x") ? 2 : 0);
        if (strlen(digits) < 8 || digits[strspn(digits, "0123456789abcdefABCDEF")])
            return error_set(err, "each of 'keyid' must be 8 or more hexadecimal digits");
    }
    return 0;
}

static int validate_managed(struct arena *arena, const void *bound, struct error *err)
{
    const struct repo_args *args = bound;
    bool several_lines = has_newline(args->humanname) || has_newline(args->dist) || has_newline(args->signedby);
    FOR_EACH_ITEM(comment, args->comments)
        several_lines |= has_newline(value_text(comment));
    if (several_lines)
        return error_set(err, "'humanname', 'dist', 'signedby' and each comment must be one line");
    if ((args->key_url != NULL) + (args->key_text != NULL) + (args->keyids != NULL) > 1)
        return error_set(err, "'key_url', 'key_text' and 'keyid' exclude each other");
    if (args->keyids && !args->keyserver)
        return error_set(err, "'keyid' needs 'keyserver'");
    if (args->key_url && !source_is_valid(args->key_url))
        return error_set(err, "'key_url' must be a URL or an absolute path");
    if (args->key_url && !args->allow_insecure_key && url_is_remote(args->key_url) &&
        !starts_with(args->key_url, "https:"))
        return error_set(err, "'key_url' is not https, and allow_insecure_key is false");
    if ((args->enabled && !repo_truth(repo_scalar(arena, args->enabled))) ||
        (args->disabled && !repo_truth(repo_scalar(arena, args->disabled))))
        return error_set(err, "'enabled' and 'disabled' must be true, false, 1 or 0");
    if (args->enabled && args->disabled &&
        repo_truth(repo_scalar(arena, args->enabled)) == repo_truth(repo_scalar(arena, args->disabled)))
        return error_set(err, "'enabled' and 'disabled' contradict each other");
    if (args->clean_file && !args->file)
        return error_set(err, "'clean_file' needs 'file'");
    return validate_absent(arena, bound, err);
}

static int check(const struct host *host, const struct repo_args *args, bool present, struct plan *plan,
                 struct error *err)
{
    struct work *work = plan->work = NEW(plan->arena, struct work);
    if (packages_provider(host, &work->provider, err) < 0)
        return -1;
    repo_planner *planner = work->provider->format == REPOSITORY_APT
                                ? (present ? apt_plan_managed : apt_plan_absent)
                                : (present ? sections_plan_managed : sections_plan_absent);
    if (planner(host, work->provider, args, plan, err) < 0)
        return -1;
    return plan_conclude(plan, "the repository is %s", present ? "as declared" : "not there");
}

static int check_managed(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, true, plan, err);
}

static int check_absent(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, false, plan, err);
}

static int apply_edits(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    const struct work *work = plan->work;
    for (struct edit *edit = work->edits; edit < work->edits + work->edit_count; edit++)
        if ((edit->removal ? files_remove(host, edit->removal, err) : file_apply(host, args, &edit->plan, err)) < 0)
            return -1;
    return 0;
}

static int apply_managed(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct repo_args *args = bound;
    const struct provider *provider = ((const struct work *)plan->work)->provider;
    if (apply_edits(host, args, plan, err) < 0)
        return -1;
    if (provider->format == REPOSITORY_APT && args->refresh != MAYBE_NO)
        return packages_refresh(host, (struct number){ 0 }, err);
    if (provider->format == REPOSITORY_ZYPPER && args->gpgautoimport && repo_is_enabled(plan->arena, args))
        return package_tool_run(plan->arena, provider,
                                ARGV("zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", args->name),
                                err);
    return 0;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    const struct work *work = plan->work;
    for (const struct edit *edit = work->edits; edit < work->edits + work->edit_count; edit++)
        edit->removal ? files_foresee_removal(host, edit->removal) : file_foresee(host, args, &edit->plan);
}

const struct state_type state_pkgrepo_managed = {
    .function = "pkgrepo.managed",
    .summary = "A package repository is configured. An argument for another package manager has no effect.",
    .args = managed_table,
    .args_size = sizeof(struct repo_args),
    .content = CONTENT_URLS,
    .validate = validate_managed,
    .check = check_managed,
    .apply = apply_managed,
    .foresee = foresee,
};

const struct state_type state_pkgrepo_absent = {
    .function = "pkgrepo.absent",
    .summary = "A package repository is not configured. A file of repositories that is left with none is removed.",
    .args = absent_table,
    .args_size = sizeof(struct repo_args),
    .validate = validate_absent,
    .check = check_absent,
    .apply = apply_edits,
    .foresee = foresee,
};
