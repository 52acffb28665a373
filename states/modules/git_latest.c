/* git.latest. The check asks the remote for its references and fetches nothing. */
#include "states/claims.h"
#include "states/host/files.h"
#include "states/modules/git.h"
#include "states/texts.h"

#include <fnmatch.h>
#include <inttypes.h>

#define HEADS "refs/heads/"
#define TAGS "refs/tags/"

struct args {
    const char *url, *target, *rev, *branch, *remote, *refspec_branch, *refspec_tag, *unused;
    struct git_access access;
    const struct value *force_reset;
    struct number depth;
    bool update_head, force_checkout, force_clone, force_fetch, submodules, bare, mirror, fetch_tags, sync_tags;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(url), "The remote repository, as git clone takes it.", ARG_REQUIRED },
    { "target", ARG_PATH, FIELD(target), "The directory of the clone.", ARG_REQUIRED },
    { "rev", ARG_TEXT, FIELD(rev),
      "A branch, which is then tracked, a tag or a commit. By default the remote's HEAD." },
    { "branch", ARG_TEXT, FIELD(branch), "The local branch. By default whichever is checked out." },
    { "user", ARG_FIELD, FIELD(access.user), "The user that git runs as." },
    { "runas", ARG_FIELD, FIELD(access.user), "The same." },
    { "remote", ARG_WORD, FIELD(remote), "The remote's name. By default origin." },
    { "update_head", ARG_FLAG, FIELD(update_head), "If false, a clone that exists only fetches.", ARG_DEFAULT_ON },
    { "force_reset", ARG_ANY, FIELD(force_reset),
      "true discards local changes and commits; remote-changes does so only when rev has moved." },
    { "force_checkout", ARG_FLAG, FIELD(force_checkout), "Discard local changes to switch to branch." },
    { "force_clone", ARG_FLAG, FIELD(force_clone), "Empty a target that is no repository." },
    { "force_fetch", ARG_FLAG, FIELD(force_fetch), "Fetch branches whose history was rewritten." },
    { "submodules", ARG_FLAG, FIELD(submodules), "Update the submodules with the work tree." },
    { "bare", ARG_FLAG, FIELD(bare), "The clone has the remote's branches and no work tree." },
    { "mirror", ARG_FLAG, FIELD(mirror), "It is bare, and has exactly the remote's references." },
    { "fetch_tags", ARG_FLAG, FIELD(fetch_tags), "If false, it need not have the remote's tags.", ARG_DEFAULT_ON },
    { "sync_tags", ARG_FLAG, FIELD(sync_tags), "If false, it keeps tags that the remote lacks.", ARG_DEFAULT_ON },
    { "depth", ARG_INTEGER, FIELD(depth), "Clone this many commits of a branch or tag, and fetch no others." },
    { "refspec_branch", ARG_TEXT, FIELD(refspec_branch), "A glob for the branches to fetch." },
    { "refspec_tag", ARG_TEXT, FIELD(refspec_tag), "A glob for the tags to fetch." },
    { "identity", ARG_TEXT, FIELD(access.identities), "SSH keys without a passphrase: paths or salt:// URLs.",
      ARG_LIST },
    { "https_user", ARG_TEXT, FIELD(access.https_user), "The user for an https URL." },
    { "https_pass", ARG_TEXT, FIELD(access.https_pass),
      "Its password, which only that server gets. It is not stored in the clone." },
    { "password", ARG_TEXT, FIELD(unused), "No effect: it is for Windows." },
    { "output_encoding", ARG_TEXT, FIELD(unused), "No effect: git's output is not decoded." },
    { 0 },
};

struct work {
    struct args args; /* with the defaults filled in */
    struct git git;
    struct place *place;
    struct value *offered; /* the remote's references */
    const char *reference; /* the one that rev names; NULL for a commit */
    const char *commit;    /* NULL if the remote is empty */

    /* Of a clone that exists: */
    const char *url, *branch, *head;
    const char *base; /* the commit of the branch that is to move, or NULL */
    bool dirty, switching, fetching;
    struct value *surplus; /* references to delete */
};

static bool may_reset(const struct args *args)
{
    return arg_is_true(args->force_reset) || value_text(args->force_reset);
}

static bool is_operand(const char *text)
{
    return *text && *text != '-';
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    if (!is_operand(args->url) || (args->rev && !is_operand(args->rev)) || (args->branch && !is_operand(args->branch)))
        return error_set(err, "the name, 'rev' and 'branch' cannot be empty or start with a dash");
    if (args->force_reset && args->force_reset->type != VALUE_BOOL &&
        !same_text(value_text(args->force_reset), "remote-changes"))
        return error_set(err, "'force_reset' must be true, false or remote-changes");
    if ((args->bare || args->mirror) && (args->branch || (args->rev && !streq(args->rev, "HEAD"))))
        return error_set(err, "a bare clone has no 'rev' or 'branch'");
    if (args->depth.set && (args->depth.value < 1 || args->bare || args->mirror))
        return error_set(err, "'depth' must be 1 or more, and is not for a bare clone");
    if (args->access.https_pass && !args->access.https_user)
        return error_set(err, "'https_pass' needs 'https_user'");
    if (args->access.https_user && !starts_with(args->url, "https://"))
        return error_set(err, "'https_user' needs an https URL");
    return 0;
}

static int resolve_revision(struct work *work, struct error *err)
{
    static const char *const prefixes[] = { "", HEADS, TAGS };
    const char *rev = work->args.rev;
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        const char *name = arena_printf(work->git.arena, "%s%s", prefixes[i], rev);
        const char *peeled = map_text(work->offered, arena_printf(work->git.arena, "%s^{}", name));
        if ((work->commit = peeled ? peeled : map_text(work->offered, name))) {
            work->reference = name;
            return 0;
        }
    }
    if (streq(rev, "HEAD") && (work->args.bare || value_count(work->offered) == 0))
        return 0;
    if (strlen(rev) < 4 || !is_made_of(rev, HEX_DIGITS))
        return error_missing(err, "the remote has no branch or tag %s", rev);
    work->commit = rev;
    return work->args.depth.set ? error_set(err, "'depth' needs a branch or a tag, not a commit") : 0;
}

/* Whether the remote's reference is one that the clone must have under the same name. */
static bool is_copied(const struct args *args, const char *name)
{
    if (ends_with(name, "^{}") || !starts_with(name, "refs/"))
        return false;
    if (args->mirror || args->depth.set)
        return args->mirror;
    if (starts_with(name, TAGS))
        return args->fetch_tags && fnmatch(args->refspec_tag, name + strlen(TAGS), 0) == 0;
    return args->bare && starts_with(name, HEADS) && fnmatch(args->refspec_branch, name + strlen(HEADS), 0) == 0;
}

static int plan_references(struct work *work, struct plan *plan, struct error *err)
{
    const struct args *args = &work->args;
    struct value *local;
    if (git_local_references(&work->git, &local, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, object, work->offered) {
        const char *old = value_text(map_find(local, name));
        if (is_copied(args, value_text(name)) && !same_text(old, value_text(object))) {
            plan_change(plan, value_text(name), old, value_text(object));
            work->fetching = true;
        }
    }
    work->surplus = value_list(plan->arena);
    FOR_EACH_ENTRY(name, object, local) {
        if (!map_find(work->offered, name) &&
            (args->mirror || (args->sync_tags && starts_with(value_text(name), TAGS)))) {
            plan_change(plan, value_text(name), value_text(object), NULL);
            list_add(work->surplus, name);
        }
    }
    return 0;
}

static int find_commit(const struct git *git, const char *name, const char **out, struct error *err)
{
    return git_ask(git, ARGV("rev-parse", "-q", "--verify", arena_printf(git->arena, "%s^{commit}", name)), out, err);
}

static int read_work_tree(struct work *work, struct error *err)
{
    const struct git *git = &work->git;
    const char *status, *wanted = work->args.branch;
    if (git_ask(git, ARGV("symbolic-ref", "-q", "HEAD"), &work->branch, err) < 0 ||
        find_commit(git, "HEAD", &work->head, err) < 0 ||
        git_run(git, ARGV("status", "--porcelain", "--untracked-files=no", "--ignore-submodules"), &status, err) < 0)
        return -1;
    work->branch = work->branch ? work->branch + strlen(HEADS) : NULL;
    work->dirty = *status != '\0';
    work->switching = wanted && !same_text(work->branch, wanted);
    work->base = work->head;
    return work->switching ? MIN(find_commit(git, arena_printf(git->arena, HEADS "%s", wanted), &work->base, err), 0)
                           : 0;
}

/* Fails if moving to the commit would lose what may not be lost. What is not yet fetched may be a fast-forward. */
static int check_move(const struct work *work, bool fetched, struct error *err)
{
    const struct args *args = &work->args;
    if (work->dirty && work->switching && !args->force_checkout && !may_reset(args))
        return error_set(err, "there are local changes; force_checkout would discard them");
    if (may_reset(args) || !work->base || streq(work->base, work->commit))
        return 0;
    if (work->dirty && !work->switching)
        return error_set(err, "there are local changes; force_reset would discard them");
    int forward =
        fetched ? git_ask(&work->git, ARGV("merge-base", "--is-ancestor", work->base, work->commit), NULL, err) : 1;
    return forward ? MIN(forward, 0) : error_set(err, "%s is no fast-forward; force_reset would go there", args->rev);
}

static const char *wanted_upstream(const struct work *work)
{
    return work->reference && starts_with(work->reference, HEADS) ? work->reference : NULL;
}

/* 1 if the branch tracks something else than it should, else 0. */
static int read_upstream(const struct work *work, const char **out, struct error *err)
{
    const struct git *git = &work->git;
    const char *branch = work->args.branch ? work->args.branch : work->branch, *remote;
    if (!branch || streq(work->args.rev, "HEAD"))
        return 0;
    if (git_ask(git, ARGV("config", "--get", arena_printf(git->arena, "branch.%s.merge", branch)), out, err) < 0 ||
        git_ask(git, ARGV("config", "--get", arena_printf(git->arena, "branch.%s.remote", branch)), &remote, err) < 0)
        return -1;
    return !same_text(*out, wanted_upstream(work)) || (*out && !same_text(remote, work->args.remote));
}

static int plan_work_tree(struct work *work, struct plan *plan, struct error *err)
{
    const char *commit, *upstream;
    int fetched = find_commit(&work->git, work->commit, &commit, err);
    if (fetched < 0)
        return -1;
    work->commit = fetched ? commit : work->commit;
    work->fetching |= !fetched;
    if (!work->args.update_head) {
        if (!fetched)
            plan_change(plan, "fetched", NULL, work->commit);
        return 0;
    }
    if (read_work_tree(work, err) < 0 || check_move(work, fetched, err) < 0)
        return -1;
    if (work->switching)
        plan_change(plan, "branch", work->branch, work->args.branch);
    if (!same_text(work->head, work->commit))
        plan_change(plan, "revision", work->head, work->commit);
    if (work->dirty && (work->switching || !same_text(work->head, work->commit) || arg_is_true(work->args.force_reset)))
        plan_change(plan, "local changes", "present", NULL);
    int retrack = read_upstream(work, &upstream, err);
    if (retrack == 1)
        plan_change(plan, "upstream", upstream, wanted_upstream(work));
    work->fetching |= retrack == 1;
    return MIN(retrack, 0);
}

/* Without the password that it may have. */
static const char *shown(const char *url)
{
    return url && strstr(url, "://") && strrchr(url, '@') ? strrchr(url, '@') + 1 : url;
}

static int plan_update(struct work *work, struct plan *plan, struct error *err)
{
    const struct args *args = &work->args;
    if (git_ask(&work->git, ARGV("config", "--get", arena_printf(plan->arena, "remote.%s.url", args->remote)),
                &work->url, err) < 0)
        return -1;
    if (!same_text(work->url, args->url))
        plan_change(plan, "remote", shown(work->url), shown(args->url));
    if (plan_references(work, plan, err) < 0)
        return -1;
    return args->bare || !work->commit ? 0 : plan_work_tree(work, plan, err);
}

static int plan_clone(const struct host *host, const struct work *work, const struct value *names, struct plan *plan,
                      struct error *err)
{
    if (value_count(names) > 0 || (place_exists(work->place) && !S_ISDIR(work->place->info.st_mode))) {
        if (!work->args.force_clone)
            return error_set(err, "%s is no repository and not empty; force_clone would empty it", work->place->path);
        if (streq(work->place->path, "/"))
            return error_set(err, "not emptying /");
        if (files_check_removable(host, work->place, err) < 0)
            return -1;
        plan_change(plan, "other files", "present", NULL);
    }
    plan_change(plan, "remote", NULL, shown(work->args.url));
    if (work->commit && !work->args.bare)
        plan_change(plan, "revision", NULL, work->commit);
    return 0;
}

static struct args with_defaults(struct args args)
{
    args.rev = args.rev ? args.rev : "HEAD";
    args.remote = args.remote ? args.remote : "origin";
    args.refspec_branch = args.refspec_branch ? args.refspec_branch : "*";
    args.refspec_tag = args.refspec_tag ? args.refspec_tag : "*";
    args.bare |= args.mirror;
    return args;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    struct work *work = plan->work = NEW(plan->arena, struct work);
    work->args = with_defaults(*(const struct args *)bound);
    const struct args *args = &work->args;
    struct value *names = NULL;
    if (place_find(plan->arena, host, args->target, FOLLOW, &work->place, err) < 0 ||
        (S_ISDIR(work->place->info.st_mode) && place_list(plan->arena, host, work->place, &names, err) < 0) ||
        git_open(host, plan, &args->access, args->url, &work->git, err) < 0 ||
        git_remote_references(&work->git, args->url, &work->offered, err) < 0 || resolve_revision(work, err) < 0)
        return -1;
    if (args->bare ? arg_lists(names, "HEAD") && arg_lists(names, "objects") : arg_lists(names, ".git"))
        work->git.directory = work->place->path;
    /* Else git would look for a repository further up if this one is damaged. */
    map_set_text(
        (struct value *)work->git.shell.environment, "GIT_CEILING_DIRECTORIES",
        arena_copy(plan->arena, work->place->path, MAX(strlen(work->place->path) - strlen(work->place->name), 1)));
    if ((work->git.directory ? plan_update(work, plan, err) : plan_clone(host, work, names, plan, err)) < 0)
        return -1;
    return plan_conclude(plan, "the repository is up to date%s", work->dirty ? ", with local changes" : "");
}

static int empty_target(struct host *host, const struct work *work, struct error *err)
{
    struct value *names;
    if (!S_ISDIR(work->place->info.st_mode))
        return place_exists(work->place) ? files_remove(host, work->place, err) : 0;
    if (place_list(work->git.arena, host, work->place, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct place *entry;
        if (place_child(scratch, host, work->place, value_text(name), &entry, err) < 0 ||
            files_remove(host, entry, err) < 0)
            return -1;
    }
    return 0;
}

static const char *short_name(const char *rev)
{
    return rev + (starts_with(rev, HEADS) ? strlen(HEADS) : starts_with(rev, TAGS) ? strlen(TAGS) : 0);
}

static int make_clone(struct host *host, struct work *work, struct error *err)
{
    const struct args *args = &work->args;
    struct words command = { work->git.arena };
    WORDS_ADD(&command, "clone", "-q", args->mirror ? "--mirror" : args->bare ? "--bare" : NULL);
    if (!args->bare)
        WORDS_ADD(&command, "--origin", args->remote);
    if (args->depth.set)
        WORDS_ADD(&command, arena_printf(command.arena, "--depth=%" PRId64, args->depth.value),
                  streq(args->rev, "HEAD") ? NULL : "--branch", short_name(args->rev));
    WORDS_ADD(&command, "--", args->url, work->place->path);
    if ((args->force_clone && empty_target(host, work, err) < 0) || git_run(&work->git, command.words, NULL, err) < 0)
        return -1;
    work->git.directory = work->place->path;
    if (args->bare && !streq(args->remote, "origin"))
        return git_run(&work->git, ARGV("remote", "rename", "origin", args->remote), NULL, err);
    return 0;
}

static int fetch(const struct work *work, struct error *err)
{
    const struct args *args = &work->args;
    struct arena *arena = work->git.arena;
    const char *force = args->force_fetch || args->depth.set ? "+" : "", *reference = work->reference;
    const char *heads = args->bare ? HEADS : arena_printf(arena, "refs/remotes/%s/", args->remote);
    struct words command = { arena };
    /* A branch that the remote has dropped would stand in the way of one below its name. */
    if (!args->bare && !args->depth.set &&
        git_run(&work->git, ARGV("remote", "prune", "--", args->remote), NULL, err) < 0)
        return -1;
    /* Without its history, a branch could not be told to have moved forward. */
    const bool shallow = args->depth.set && reference && starts_with(reference, TAGS) && may_reset(args);
    WORDS_ADD(&command, "fetch", "-q", shallow ? arena_printf(arena, "--depth=%" PRId64, args->depth.value) : NULL);
    WORDS_ADD(&command, "--", args->remote);
    if (args->mirror)
        WORDS_ADD(&command, "+refs/*:refs/*");
    else if (!args->depth.set)
        WORDS_ADD(&command,
                  arena_printf(arena, "%s" HEADS "%s:%s%s", force, args->refspec_branch, heads, args->refspec_branch),
                  args->fetch_tags ? arena_printf(arena, "+" TAGS "%s:" TAGS "%s", args->refspec_tag, args->refspec_tag)
                                   : NULL);
    if (wanted_upstream(work))
        WORDS_ADD(&command, arena_printf(arena, "%s%s:%s%s", force, reference, heads, reference + strlen(HEADS)));
    else if (reference && !args->bare)
        WORDS_ADD(&command,
                  starts_with(reference, TAGS) ? arena_printf(arena, "+%s:%s", reference, reference) : reference);
    if (git_run(&work->git, command.words, NULL, err) == 0)
        return 0;
    return *force ? -1 : error_note(err, "if the remote's history was rewritten, force_fetch would accept that");
}

static int track(const struct work *work, struct error *err)
{
    const struct git *git = &work->git;
    const char *old, *branch = work->args.branch ? work->args.branch : work->branch;
    int due = read_upstream(work, &old, err);
    if (due <= 0)
        return due;
    if (!wanted_upstream(work))
        return git_run(git, ARGV("branch", "--unset-upstream", branch), NULL, err);
    if (git_run(git, ARGV("config", arena_printf(git->arena, "branch.%s.remote", branch), work->args.remote), NULL,
                err) < 0)
        return -1;
    return git_run(git, ARGV("config", arena_printf(git->arena, "branch.%s.merge", branch), work->reference), NULL,
                   err);
}

/* A merge, unlike a reset, spares an untracked file that is in the way. */
static int move_work_tree(struct work *work, bool is_new, struct error *err)
{
    const struct args *args = &work->args;
    const struct git *git = &work->git;
    int found = find_commit(git, work->commit, &work->commit, err);
    if (found <= 0)
        return found < 0 ? -1 : error_set(err, "the remote has no commit %s", args->rev);
    if (read_work_tree(work, err) < 0 || (!is_new && check_move(work, true, err) < 0))
        return -1;
    bool moves = work->switching || !same_text(work->head, work->commit), force = is_new || may_reset(args);
    if (work->switching && git_run(git,
                                   ARGV("checkout", "-q", "-B", args->branch, work->commit,
                                        force || args->force_checkout ? "--force" : NULL),
                                   NULL, err) < 0)
        return -1;
    if ((moves || arg_is_true(args->force_reset)) &&
        git_run(git,
                force ? ARGV("reset", "-q", "--hard", work->commit) : ARGV("merge", "-q", "--ff-only", work->commit),
                NULL, err) < 0)
        return -1;
    if (args->submodules && (moves || is_new) &&
        git_run(git, ARGV("submodule", "-q", "update", "--init", "--recursive"), NULL, err) < 0)
        return -1;
    return track(work, err);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)bound;
    struct work *work = plan->work;
    const struct args *args = &work->args;
    const struct git *git = &work->git;
    bool is_new = !git->directory;
    struct plan rest = plan_aside(plan);
    if (is_new && (make_clone(host, work, err) < 0 || plan_references(work, &rest, err) < 0))
        return -1;
    if (!same_text(work->url, args->url) &&
        git_run(git, ARGV("remote", work->url || is_new ? "set-url" : "add", args->remote, args->url), NULL, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, work->surplus)
        if (git_run(git, ARGV("update-ref", "-d", value_text(name)), NULL, err) < 0)
            return -1;
    bool beyond_clone = is_new && work->reference && starts_with(work->reference, "refs/") &&
                        !starts_with(work->reference, HEADS) && !starts_with(work->reference, TAGS);
    if ((work->fetching || beyond_clone) && fetch(work, err) < 0)
        return -1;
    return !args->bare && work->commit && (is_new || args->update_head) ? move_work_tree(work, is_new, err) : 0;
}

static void claim(const struct claims *claims, const struct state *state)
{
    claim_path(claims, map_text(state->args, "target"));
}

const struct state_type state_git_latest = {
    .function = "git.latest",
    .summary = "A directory is a clone of a repository, at the declared revision. Local work is lost only by force.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_URLS,
    .validate = validate,
    .check = check,
    .apply = apply,
    .claim = claim,
};
