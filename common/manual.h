/* manual.h - manual pages, printed in roff from the tables that --help reads. */
#pragma once

#include "common/options.h"

/* The first argument that has a program print its own page, or a daemon that of its configuration file. */
#define MANUAL_FLAG "--manual"
#define CONFIG_MANUAL_FLAG "--config-manual"

void manual_begin(const char *name, int section, const char *summary);
/* A request such as ".SH", and then text, which may hold anything. */
void manual_line(const char *request, const char *text);
/* The synopsis, the summary and the options. */
void manual_usage(struct arena *arena, const struct usage *usage);
void manual_end(const char *name);

void manual_of_daemon(struct arena *arena, const struct usage *usage);
void manual_of_config(struct arena *arena, const struct usage *usage);
