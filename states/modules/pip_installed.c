/*
 * pip.installed
 *
 * A bare name, an exact version and a wheel's file are checked against pip's list. Whether anything else is met, pip
 * decides: it is run, and the change is the difference in its list.
 */
#include "common/json.h"
#include "states/host/commands.h"
#include "states/host/files.h"
#include "states/host/staging.h"
#include "states/module.h"
#include "states/texts.h"

#include <ctype.h>

#define NAME_CHARACTERS LETTERS DIGITS "-_."

struct args {
    const char *name, *bin_env;
    const struct value *pkgs, *requirements, *editable, *extra_args;
    struct shell shell;
    const char *target, *index_url, *log, *proxy, *timeout, *source, *exists_action, *cert, *cache_dir;
    const struct value *find_links, *extra_index_url, *trusted_host, *no_binary, *install_options, *global_options;
    bool upgrade, force_reinstall, ignore_installed, no_index, no_deps, pre_releases, no_cache_dir, no_use_wheel;
    bool unused;
    const char *unused_text;
};

#define FIELD(name) offsetof(struct args, name)
#define GONE "pip no longer has it"
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(name), "A requirement as pip takes it, unless one of the next three is given.",
      ARG_REQUIRED },
    { "pkgs", ARG_TEXT, FIELD(pkgs), "Several of them.", ARG_LIST },
    { "requirements", ARG_TEXT, FIELD(requirements), "Files of them: paths, or salt:// URLs, which come alone.",
      ARG_LIST },
    { "editable", ARG_TEXT, FIELD(editable), "Projects to install in place: paths, or URLs with #egg=NAME.", ARG_LIST },
    { "bin_env", ARG_TEXT, FIELD(bin_env), "A virtual environment, a Python or a pip. By default python3's pip." },
    { "pip_bin", ARG_TEXT, FIELD(bin_env), "The same." },
    { "user", ARG_FIELD, FIELD(shell.user), "The user that pip runs as." },
    { "runas", ARG_FIELD, FIELD(shell.user), "The same." },
    { "cwd", ARG_PATH, FIELD(shell.directory), "Where it runs." },
    { "env_vars", ARG_PAIRS, FIELD(shell.environment), "More variables for it." },
    { "upgrade", ARG_FLAG, FIELD(upgrade), "The newest versions that meet the requirements are installed." },
    { "force_reinstall", ARG_FLAG, FIELD(force_reinstall), "Install them again, in every run." },
    { "ignore_installed", ARG_FLAG, FIELD(ignore_installed), "The same, over what is there." },
    { "no_deps", ARG_FLAG, FIELD(no_deps), "Leave out what they depend on." },
    { "pre_releases", ARG_FLAG, FIELD(pre_releases), "Pre-releases count too." },
    { "target", ARG_PATH, FIELD(target), "The directory to install into, instead of the environment." },
    { "source", ARG_PATH, FIELD(source), "Where editable projects are checked out." },
    { "exists_action", ARG_TEXT, FIELD(exists_action), "If one is there: switch, ignore, wipe, back up or abort.", 0,
      "s, i, w, b, a" },
    { "index_url", ARG_TEXT, FIELD(index_url), "The package index." },
    { "extra_index_url", ARG_TEXT, FIELD(extra_index_url), "More indexes, in place of those in pip.conf.", ARG_LIST },
    { "no_index", ARG_FLAG, FIELD(no_index), "Use no index." },
    { "find_links", ARG_TEXT, FIELD(find_links), "Directories or pages that have packages.", ARG_LIST },
    { "trusted_host", ARG_TEXT, FIELD(trusted_host), "Hosts that need no valid certificate.", ARG_LIST },
    { "cert", ARG_PATH, FIELD(cert), "The certificates to trust." },
    { "proxy", ARG_TEXT, FIELD(proxy), "The proxy to use." },
    { "timeout", ARG_TEXT, FIELD(timeout), "The seconds that a connection may be silent." },
    { "no_binary", ARG_TEXT, FIELD(no_binary), "Packages to build from source, or :all:.", ARG_LIST },
    { "no_use_wheel", ARG_FLAG, FIELD(no_use_wheel), "Build all from source." },
    { "use_wheel", ARG_FLAG, FIELD(unused), "No effect: pip prefers wheels." },
    { "cache_dir", ARG_PATH, FIELD(cache_dir), "pip's cache." },
    { "download_cache", ARG_PATH, FIELD(cache_dir), "The same." },
    { "no_cache_dir", ARG_FLAG, FIELD(no_cache_dir), "Use no cache." },
    { "log", ARG_PATH, FIELD(log), "A file for pip's log." },
    { "install_options", ARG_TEXT, FIELD(install_options), "For setup.py install, up to pip 23.0.", ARG_LIST },
    { "global_options", ARG_TEXT, FIELD(global_options), "For setup.py, before its command.", ARG_LIST },
    { "extra_args", ARG_ANY, FIELD(extra_args), "A list of more words for pip install, or of OPTION: VALUE." },
    { "use_vt", ARG_FLAG, FIELD(unused), "No effect: what pip prints is shown only if it fails." },
    { "repo", ARG_TEXT, FIELD(unused_text), "No effect, as in Salt: give the URL as the name." },
    { "mirrors", ARG_REFUSED, 0, GONE "; use extra_index_url" },
    { "build", ARG_REFUSED, 0, GONE },
    { "download", ARG_REFUSED, 0, GONE },
    { "no_install", ARG_REFUSED, 0, GONE },
    { "no_download", ARG_REFUSED, 0, GONE },
    { "allow_all_external", ARG_REFUSED, 0, GONE },
    { "allow_external", ARG_REFUSED, 0, GONE },
    { "allow_unverified", ARG_REFUSED, 0, GONE },
    { "process_dependency_links", ARG_REFUSED, 0, GONE },
    { 0 },
};

/* The arguments that become options of pip install. */
static const struct {
    const char *argument, *option;
    bool writes; /* so a dry run leaves it out */
} options[] = {
    { "upgrade", "--upgrade" },
    { "force_reinstall", "--force-reinstall" },
    { "ignore_installed", "--ignore-installed" },
    { "no_deps", "--no-deps" },
    { "pre_releases", "--pre" },
    { "target", "--target", true },
    { "source", "--src" },
    { "exists_action", "--exists-action" },
    { "no_index", "--no-index" },
    { "find_links", "--find-links" },
    { "trusted_host", "--trusted-host" },
    { "cert", "--cert" },
    { "timeout", "--timeout" },
    { "no_binary", "--no-binary" },
    { "no_use_wheel", "--no-binary=:all:" },
    { "cache_dir", "--cache-dir", true },
    { "no_cache_dir", "--no-cache-dir" },
    { "log", "--log", true },
    { "install_options", "--install-option" },
    { "global_options", "--global-option" },
    { "editable", "--editable" },
};

struct work {
    struct words pip;
    struct value *installed; /* normal names, and the paths of editable projects, to versions */
    bool certain;            /* that there will be a change, without asking pip */
    bool replaces;           /* an installed version with a declared one */
};

static bool add_extra_words(struct words *command, const struct value *extra)
{
    FOR_EACH_ITEM(item, extra) {
        bool pairs = item->type == VALUE_MAP;
        for (size_t i = 0; i < (pairs ? 2 * value_count(item) : 1); i++) {
            const char *word = arg_text(command->arena, !pairs  ? item
                                                        : i % 2 ? value_at(item, i / 2)
                                                                : value_key_at(item, i / 2));
            if (!word)
                return false;
            WORDS_ADD(command, word);
        }
    }
    return !extra || extra->type == VALUE_LIST;
}

static const struct value *declared(struct arena *arena, const struct args *args)
{
    if (args->pkgs || args->requirements || args->editable)
        return args->pkgs;
    struct value *list = value_list(arena);
    list_add(list, value_string(arena, args->name));
    return list;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    const struct value *requirements = declared(arena, args);
    FOR_EACH_ITEM(requirement, requirements)
        if (strchr("-", *value_text(requirement)))
            return error_set(err, "a requirement cannot be empty or start with a dash");
    struct words extra = { arena };
    if (!add_extra_words(&extra, args->extra_args))
        return error_set(err, "'extra_args' must be a list of strings, or of OPTION: VALUE");
    for (const char *const *word = extra.words; word && *word; word++)
        if (streq(*word, "--isolated") && (args->index_url || args->extra_index_url || args->proxy))
            return error_set(err, "with --isolated pip would ignore 'index_url', 'extra_index_url' and 'proxy'");
    return shell_validate(&args->shell, err);
}

/* In lower case, with one dash for each run of punctuation. */
static const char *normal_name(struct arena *arena, const char *name, size_t length)
{
    AUTO_BUF struct buf normal = { 0 };
    for (size_t i = 0; i < length; i++)
        if (isalnum((unsigned char)name[i]) || !ends_with(buf_text(&normal), "-"))
            buf_add_char(&normal, (char)(isalnum((unsigned char)name[i]) ? tolower((unsigned char)name[i]) : '-'));
    return arena_strdup(arena, buf_text(&normal));
}

static int find_pip(const struct host *host, const char *bin_env, struct words *out, struct error *err)
{
    const char *program = bin_env ? bin_env : "python3";
    struct place *place;
    if (*program == '/' && place_find(out->arena, host, program, FOLLOW, &place, err) < 0)
        return -1;
    if (*program == '/' && S_ISDIR(place->info.st_mode))
        program = arena_printf(out->arena, "%s/bin/python", program);
    const char *name = strrchr(program, '/') ? strrchr(program, '/') + 1 : program;
    words_add(out, starts_with(name, "pip") ? ARGV(program) : ARGV(program, "-m", "pip"));
    WORDS_ADD(out, "--disable-pip-version-check", "--no-input");
    return 0;
}

/* These may hold passwords, and every user can read a command line. */
static void set_urls(struct arena *arena, const struct args *args, struct value *environment)
{
    const char *more = NULL;
    FOR_EACH_ITEM(url, args->extra_index_url)
        more = more ? arena_printf(arena, "%s %s", more, value_text(url)) : value_text(url);
    if (more)
        map_set_text(environment, "PIP_EXTRA_INDEX_URL", more);
    if (args->index_url)
        map_set_text(environment, "PIP_INDEX_URL", args->index_url);
    if (args->proxy)
        map_set_text(environment, "PIP_PROXY", args->proxy);
}

static int run(const struct host *host, const struct args *args, const struct plan *plan, const char *const *words,
               bool writes, struct process_result *out, struct error *err)
{
    struct words command = { plan->arena };
    words_add(&command, ((const struct work *)plan->work)->pip.words);
    words_add(&command, words);
    struct shell shell = args->shell;
    struct value *environment = shell.environment ? value_copy(plan->arena, shell.environment) : value_map(plan->arena);
    if (!writes)
        map_set_text(environment, "PYTHONDONTWRITEBYTECODE", "1");
    set_urls(plan->arena, args, environment);
    shell.environment = environment;
    if (program_try(plan->arena, host, shell, command.words, out, err) < 0)
        return -1;
    if (out->status != 0 && strstr(out->err.data, "No module named pip"))
        return error_missing(err, "%s has no pip", command.words[0]);
    return out->status == 0 ? 0 : command_failure("pip", out, err);
}

static int list_installed(const struct host *host, const struct args *args, const struct plan *plan, struct value **out,
                          struct error *err)
{
    struct process_result result;
    struct value *list;
    const char *const *words =
        ARGV("list", "--no-cache-dir", "--format=json", args->target ? "--path" : NULL, args->target);
    if (run(host, args, plan, words, false, &result, err) < 0 ||
        json_read(plan->arena, result.out, "pip list", &list, err) < 0)
        return -1;
    *out = value_map(plan->arena);
    FOR_EACH_ITEM(item, list) {
        const char *name = map_text(item, "name"), *project = map_text(item, "editable_project_location");
        if (name)
            map_set_text(*out, normal_name(plan->arena, name, strlen(name)), map_text(item, "version"));
        if (project)
            map_set_text(*out, project, map_text(item, "version"));
    }
    return 0;
}

/* Notes a change unless the list shows that the requirement is met. */
static void plan_requirement(struct plan *plan, const char *text, bool editable)
{
    struct work *work = plan->work;
    const char *name = text, *version = NULL, *egg = strstr(text, "#egg=");
    bool wheel = ends_with(text, ".whl");
    if (egg || (wheel && strrchr(text, '/')))
        name = egg ? egg + strlen("#egg=") : strrchr(text, '/') + 1;
    size_t length = wheel ? strcspn(name, "-") : strspn(name, NAME_CHARACTERS);
    const char *rest = name + length + strspn(name + length, " ");
    if (wheel && *rest)
        version = arena_copy(plan->arena, rest + 1, strcspn(rest + 1, "-"));
    else if (starts_with(rest, "=="))
        version = rest + 2 + strspn(rest + 2, " ");
    bool archive = ends_with(text, ".tar.gz") || ends_with(text, ".zip");
    bool named = egg || wheel || (length > 0 && !archive && !strpbrk(text, "/;"));
    const char *key = named ? normal_name(plan->arena, name, length) : editable ? text : "requirements";
    const char *have = map_text(work->installed, key);
    if (have && (version ? streq(version, have) : !*rest || egg || editable))
        return;
    work->replaces |= have && version;
    work->certain |= editable || (named && !have);
    plan_change(plan, key, have, version ? version : "installed");
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    const struct value *requirements = declared(plan->arena, args);
    if (value_count(requirements) + value_count(args->requirements) + value_count(args->editable) == 0)
        return plan_conclude(plan, "no package is declared");
    *work = (struct work){ { plan->arena }, .certain = args->force_reinstall || args->ignore_installed };
    if (find_pip(host, args->bin_env, &work->pip, err) < 0 ||
        list_installed(host, args, plan, &work->installed, err) < 0)
        return -1;
    FOR_EACH_ITEM(requirement, requirements)
        plan_requirement(plan, value_text(requirement), false);
    FOR_EACH_ITEM(project, args->editable)
        plan_requirement(plan, value_text(project), true);
    if (plan->verdict != VERDICT_CHANGE && (work->certain || args->upgrade || args->requirements))
        plan_change(plan, "requirements", NULL, "installed");
    return plan_conclude(plan, "the packages are installed");
}

static void add_options(struct words *command, const struct args *args, bool writes)
{
    for (size_t i = 0; i < COUNT(options); i++) {
        const struct arg_spec *spec = args_find(table, options[i].argument);
        const void *field = (const char *)args + spec->offset;
        if (options[i].writes && !writes)
            continue;
        if (spec->flags & ARG_LIST) {
            FOR_EACH_ITEM(item, *(const struct value *const *)field)
                WORDS_ADD(command, arena_printf(command->arena, "%s=%s", options[i].option, value_text(item)));
        } else if (spec->type != ARG_FLAG && *(const char *const *)field) {
            WORDS_ADD(command, options[i].option, *(const char *const *)field);
        } else if (spec->type == ARG_FLAG && *(const bool *)field) {
            WORDS_ADD(command, options[i].option);
        }
    }
    add_extra_words(command, args->extra_args);
}

static int install(const struct host *host, const struct args *args, const struct plan *plan, bool writes,
                   struct process_result *out, struct error *err)
{
    struct words command = { plan->arena };
    words_add(&command, writes ? ARGV("install") : ARGV("install", "--dry-run", "--no-cache-dir", "-q", "--report=-"));
    add_options(&command, args, writes);
    /* Without it pip leaves the old code in a target, and lists the new version all the same. */
    WORDS_ADD(&command, args->target && ((const struct work *)plan->work)->replaces ? "--upgrade" : NULL);
    FOR_EACH_ITEM(file, args->requirements) {
        const char *path = value_text(file);
        if (stage_for_user(plan->arena, host, plan->state, args->shell.user, &path, err) < 0)
            return -1;
        WORDS_ADD(&command, "--requirement", path);
    }
    const struct value *requirements = declared(plan->arena, args);
    FOR_EACH_ITEM(requirement, requirements)
        WORDS_ADD(&command, value_text(requirement));
    return run(host, args, plan, command.words, writes, out, err);
}

/* Replaces what check guessed with what differs in after. */
static int conclude(struct plan *plan, const struct value *after)
{
    const struct work *work = plan->work;
    value_clear(plan->changes);
    plan->verdict = VERDICT_NONE;
    FOR_EACH_ENTRY(name, version, after) {
        const struct value *old = map_find(work->installed, name);
        if (*value_text(name) != '/' && (!old || !value_equal(old, version)))
            plan_change(plan, value_text(name), value_text(old), value_text(version));
    }
    return plan_conclude(plan, "the packages are installed");
}

/* In a target, pip leaves the .dist-info of a version that it has replaced. said is its output. */
static int drop_old_records(struct host *host, const struct args *args, const struct plan *plan, struct bytes said,
                            struct error *err)
{
    static const char heading[] = "Successfully installed ";
    const struct work *work = plan->work;
    const char *line = work->replaces || args->upgrade ? strstr(said.data, heading) : NULL;
    struct value *fresh = value_map(plan->arena), *names;
    struct place *target, *record;
    if (!line || *args->target != '/')
        return 0;
    char *rest = arena_copy(plan->arena, line + strlen(heading), strcspn(line + strlen(heading), "\n"));
    for (const char *word, *dash; (word = strsep(&rest, " ")) && (dash = strrchr(word, '-'));)
        map_set_text(fresh, normal_name(plan->arena, word, (size_t)(dash - word)),
                     arena_printf(plan->arena, "%s.dist-info", dash));
    if (place_find(plan->arena, host, args->target, FOLLOW, &target, err) < 0 ||
        place_list(plan->arena, host, target, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(item, names) {
        const char *name = value_text(item),
                   *ending = map_text(fresh, normal_name(plan->arena, name, strcspn(name, "-")));
        if (ending && ends_with(name, ".dist-info") && !ends_with(name, ending) &&
            (place_child(plan->arena, host, target, name, &record, err) < 0 || files_remove(host, record, err) < 0))
            return -1;
    }
    return 0;
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct process_result result;
    struct value *after = NULL;
    struct error later;
    int status = install(host, args, plan, true, &result, err);
    if (status == 0 && args->target)
        status = drop_old_records(host, args, plan, result.out, err);
    if (list_installed(host, args, plan, &after, status == 0 ? err : &later) < 0)
        status = -1;
    conclude(plan, after);
    if (status == 0 && plan->verdict == VERDICT_KEEP && (args->force_reinstall || args->ignore_installed)) {
        plan_change(plan, "requirements", "installed", "reinstalled");
        plan->comment = NULL;
    }
    return status;
}

/* If pip cannot tell, as before 22.2 or when an earlier state is to make a file, the guess stands. */
static int rehearse(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)err;
    struct process_result result;
    struct value *report, *after = value_map(plan->arena);
    struct error unknown;
    if (((const struct work *)plan->work)->certain || install(host, args, plan, false, &result, &unknown) < 0 ||
        json_read(plan->arena, result.out, "pip's report", &report, &unknown) < 0)
        return 0;
    FOR_EACH_ITEM(item, map_get(report, "install")) {
        const char *name = map_text(map_get(item, "metadata"), "name");
        if (name)
            map_set_text(after, normal_name(plan->arena, name, strlen(name)),
                         map_text(map_get(item, "metadata"), "version"));
    }
    return conclude(plan, after);
}

const struct state_type state_pip_installed = {
    .function = "pip.installed",
    .manages = MANAGES_PACKAGES,
    .summary = "Python packages are installed, by pip.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_URLS,
    .action = true,
    .validate = validate,
    .check = check,
    .apply = apply,
    .rehearse = rehearse,
};
