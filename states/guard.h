/* guard.h - onlyif, unless and check_cmd: lists of shell commands and of questions, {fun: NAME, args: [...]}. */
#pragma once

#include "states/host/commands.h"

/* How a state's guards run their commands. */
struct guard_setting {
    struct shell shell;
    const char *root;
    const struct value *success_codes;
};
extern const struct arg_spec guard_setting_args[];

/* Checks what was given as the argument name, which may be one entry or NULL, and makes *guard a list. */
int guard_bind(struct arena *arena, const char *name, const struct value **guard, struct error *err);

/* Whether the directory that its commands start in, or the user that they run as, does not exist. */
bool guard_setting_is_missing(const struct host *host, const struct guard_setting *setting);

/* 1 if every entry is true, else 0. */
int guard_holds(const struct host *host, const struct guard_setting *setting, const struct value *guard,
                struct error *err);
