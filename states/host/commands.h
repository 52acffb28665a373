/* commands.h - the host's own programs, and the shell commands that states give. */
#pragma once

#include "common/clock.h"
#include "common/process.h"
#include "states/args.h"
#include "states/host/host.h"

#define COMMAND_TIMEOUT HOURS(1) /* unless a state gives its own */
#define TOOL_TIMEOUT MINUTES(10)

/* How to run a command. All may be zero. */
struct shell {
    const char *program, *directory, *user, *path_prefix;
    const struct value *environment;
    struct number umask, timeout;
    const char *input;
    const char *group;   /* in place of the user's primary one */
    size_t output_limit; /* this and the rest are as in struct process */
    bool bare, terminal, merge_errors;
};

/* The arguments that say where and as whom a command runs. */
extern const struct arg_spec shell_args[];
int shell_validate(const struct shell *shell, struct error *err);

/* Under a root the command is chrooted, which takes privilege and a shell there. shell may be NULL. */
int shell_run(struct arena *arena, const struct host *host, const struct shell *shell, const char *command,
              struct process_result *out, struct error *err);
/* The same as process_detach does it, with no deadline unless shell has one. leftover is a place's path, or NULL. */
int shell_detach(struct arena *arena, const struct host *host, const struct shell *shell, const char *command,
                 const char *leftover, struct error *err);
/* Fails if shell_run could not even start the command. */
int shell_check(struct arena *arena, const struct host *host, const struct shell *shell, struct error *err);

/* Replaces *host with one whose root is its directory root, for commands to be chrooted there. */
int shell_enter_root(struct arena *arena, const struct host **host, const char *root, struct error *err);

/* command, with word quoted after it. */
const char *shell_add_word(struct arena *arena, const char *command, const char *word);

/* Runs a program as shell_run would a command, and keeps all of its output. Fails, as missing, if there is none. */
int program_try(struct arena *arena, const struct host *host, struct shell shell, const char *const *argv,
                struct process_result *out, struct error *err);

/* Runs one of the machine's programs, never chrooted, and fails unless it exits 0. out may be NULL. */
int tool_run(struct arena *arena, struct process process, struct bytes *out, struct error *err);

/* Makes the error "WHO exited with status N", with the end of what it printed. Returns -1. */
int command_failure(const char *who, const struct process_result *result, struct error *err);

/* An argument vector that grows. Start with { arena }, or words_new. words is NULL after the last. */
struct words {
    struct arena *arena;
    const char **words;
    size_t count;
};
struct words *words_new(struct arena *arena);
void words_add(struct words *words, const char *const *more);
#define WORDS_ADD(words, ...) words_add(words, ARGV(__VA_ARGS__))
