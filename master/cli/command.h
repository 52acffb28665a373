/* command.h - what every subcommand of reeve is made of. */
#pragma once

#include "common/options.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_FAILED = 1,    /* a state, command or node failed, or a key was not found */
    EXIT_USAGE = 2,     /* also a local compile error, no node matched, or no master */
    EXIT_NO_RESULT = 3, /* a node gave no result */
};

struct invocation {
    struct arena *arena;
    const void *settings; /* the command's own struct, zeroed and then filled from its options */
    const struct value *operands;
    bool json; /* every command takes --json */
};

struct command {
    const char *name; /* one word or two */
    const char *operands;
    size_t min_operands, max_operands;
    const char *summary; /* one sentence */
    const char *details; /* more for --help, or NULL */
    const struct option_spec *options;
    size_t settings_size;
    /* Returns an exit status, or -1 to have err printed and exit with EXIT_USAGE. */
    int (*run)(const struct invocation *call, struct error *err);
};

/* Prints value and a newline to standard output. */
void print_json(const struct value *value);

/* Prints text as it is, but for what could steer a terminal. */
void print_escaped(const struct buf *text);
