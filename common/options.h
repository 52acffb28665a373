/*
 * options.h - command lines and configuration files, from one table that also gives --help.
 *
 * Options and operands mix freely, "--name=value" equals "--name value", and "--" ends the options. A flag is
 * turned off by "--no-name" or "--name=false".
 */
#pragma once

#include "common/value.h"

enum option_kind {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_TEXTS,    /* struct value *: a list of strings, one for each use; NULL if there is none */
    OPTION_PAIR,     /* const char *[2], from the next two words; not for a configuration file */
    OPTION_COUNT,    /* int64_t, 1 or more */
    OPTION_DURATION, /* int64_t, in milliseconds, above 0 */
    OPTION_INTERVAL, /* the same, or NEVER for "off" */
    OPTION_SIZE,     /* int64_t, in bytes, from "512M" or "2GiB"; INT64_MAX for "off" */
    OPTION_GROUP,    /* the table in .group, whose offsets count from .offset */
};

/* A table ends with { 0 }. */
struct option_spec {
    const char *name; /* without the dashes */
    enum option_kind kind;
    size_t offset;
    const char *placeholder; /* "DIR" */
    const char *help;
    const struct option_spec *group;
    /* Optional, for text. It lets --check-config find a bad value, and a file give a bare number. */
    int (*check)(const char *text, struct error *err);
};

struct usage {
    const char *program;  /* "reeve token create" */
    const char *operands; /* "TARGET", "[CLASS]..." or "" */
    size_t min_operands, max_operands;
    const char *summary;
    const struct option_spec *options;
    const char *config; /* a daemon's default configuration file; it also gets --config, --check-config and --version */
};

enum { OPTIONS_PARSED, OPTIONS_ANSWERED };

/*
 * Sets the fields of settings that argv (without the program's name) or the configuration file name, and lists the
 * operands. Returns OPTIONS_ANSWERED after it printed the help or the version, or a daemon's manual or completions.
 */
int options_parse(struct arena *arena, const struct usage *usage, char **argv, void *settings, struct value **operands,
                  struct error *err);

/* The same options with no groups. The offsets then mean nothing. */
const struct option_spec *options_flattened(struct arena *arena, const struct option_spec *table);
/* Every option that options_parse takes, flattened. */
const struct option_spec *options_listed(struct arena *arena, const struct usage *usage);
