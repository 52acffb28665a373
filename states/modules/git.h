/* git.h - between git_latest.c, which decides, and git_repository.c, which runs git. */
#pragma once

#include "states/host/commands.h"
#include "states/module.h"

struct git_access {
    const char *user, *https_user, *https_pass;
    const struct value *identities;
};

struct git {
    struct arena *arena;
    const struct host *host;
    struct shell shell;
    const char *directory; /* of the repository, or NULL while there is none */
    const char *helper;    /* the setting that names the credential helper of the URL's server, or NULL */
};

/* Sets git up so that it never prompts, and gives the password to the server of url alone. */
int git_open(const struct host *host, const struct plan *plan, const struct git_access *access, const char *url,
             struct git *out, struct error *err);

/* out may be NULL. The text has no final newline. */
int git_run(const struct git *git, const char *const *words, const char **out, struct error *err);
/* For a question that git answers with its exit status: 1 for yes, and 0 for no, which leaves NULL in out. */
int git_ask(const struct git *git, const char *const *words, const char **out, struct error *err);

/* Maps from the names of references to their objects. Only the remote's has HEAD, and TAG^{} for a tag's commit. */
int git_remote_references(const struct git *git, const char *url, struct value **out, struct error *err);
int git_local_references(const struct git *git, struct value **out, struct error *err);
