/* git_repository.c - implements git.h. */
#include "states/host/staging.h"
#include "states/modules/git.h"

/* The password stays out of the command line and the repository's configuration. */
#define CREDENTIAL_HELPER "!f() { printf 'username=%s\\npassword=%s\\n' \"$HTTPS_USER\" \"$HTTPS_PASS\"; }; f"

/* Submodules and redirections lead git to other servers, with the same settings. */
static const char *helper_setting(struct arena *arena, const char *url)
{
    const char *start = url + strlen("https://"), *server = arena_copy(arena, start, strcspn(start, "/?#"));
    return arena_printf(arena, "credential.https://%s.helper",
                        strrchr(server, '@') ? strrchr(server, '@') + 1 : server);
}

int git_open(const struct host *host, const struct plan *plan, const struct git_access *access, const char *url,
             struct git *out, struct error *err)
{
    struct arena *arena = plan->arena;
    struct value *environment = value_map(arena);
    const char *ssh = access->identities ? "ssh -o BatchMode=yes -o IdentitiesOnly=yes" : NULL;
    FOR_EACH_ITEM(identity, access->identities) {
        const char *path = value_text(identity);
        if (stage_for_user(arena, host, plan->state, access->user, &path, err) < 0)
            return -1;
        ssh = shell_add_word(arena, shell_add_word(arena, ssh, "-i"), path);
    }
    if (ssh)
        map_set_text(environment, "GIT_SSH_COMMAND", ssh);
    if (access->https_user) {
        map_set_text(environment, "HTTPS_USER", access->https_user);
        map_set_text(environment, "HTTPS_PASS", access->https_pass ? access->https_pass : "");
    }
    map_set_text(environment, "GIT_TERMINAL_PROMPT", "0");
    map_set_text(environment, "GIT_OPTIONAL_LOCKS", "0"); /* so that status does not write the index */
    *out = (struct git){ arena, host, { .directory = "/", .user = access->user, .environment = environment } };
    out->helper = access->https_user ? helper_setting(arena, url) : NULL;
    return 0;
}

static int run(const struct git *git, const char *const *words, bool question, const char **out, struct error *err)
{
    struct words command = { git->arena };
    WORDS_ADD(&command, "git", "-c", "gc.autoDetach=false");
    if (git->directory)
        WORDS_ADD(&command, "-C", git->directory);
    if (git->helper)
        WORDS_ADD(&command, "-c", arena_printf(git->arena, "%s=", git->helper), "-c",
                  arena_printf(git->arena, "%s=%s", git->helper, CREDENTIAL_HELPER));
    words_add(&command, words);
    struct process_result result;
    if (program_try(git->arena, git->host, git->shell, command.words, &result, err) < 0)
        return -1;
    if (result.status != 0 && !(question && result.status == 1))
        return command_failure(arena_printf(git->arena, "git %s", words[0]), &result, err);
    size_t length = result.out.length - ends_with(result.out.data, "\n");
    if (out)
        *out = result.status == 0 ? arena_copy(git->arena, result.out.data, length) : NULL;
    return question && result.status == 0;
}

int git_run(const struct git *git, const char *const *words, const char **out, struct error *err)
{
    return run(git, words, false, out, err);
}

int git_ask(const struct git *git, const char *const *words, const char **out, struct error *err)
{
    return run(git, words, true, out, err);
}

static int references(const struct git *git, const char *const *words, struct value **out, struct error *err)
{
    const char *text = NULL;
    if (git_run(git, words, &text, err) < 0)
        return -1;
    *out = value_map(git->arena);
    for (char *rest = arena_strdup(git->arena, text ? text : ""), *line; (line = strsep(&rest, "\n"));) {
        const char *object = strsep(&line, "\t");
        if (line)
            map_set_text(*out, line, object);
    }
    return 0;
}

int git_remote_references(const struct git *git, const char *url, struct value **out, struct error *err)
{
    if (references(git, ARGV("ls-remote", "--", url), out, err) == 0)
        return 0;
    err->errnum = ENOENT; /* an earlier state may make the repository, or the key for it */
    return -1;
}

int git_local_references(const struct git *git, struct value **out, struct error *err)
{
    return references(git, ARGV("for-each-ref", "--format=%(objectname)%09%(refname)"), out, err);
}
