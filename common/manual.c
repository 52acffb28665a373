#include "common/manual.h"

#include <ctype.h>
#include <stdio.h>

enum { SECTION_FILES = 5, SECTION_DAEMONS = 8 };

static void put_text(const char *text)
{
    /* roff would set these as typography, which cannot be pasted into a shell. */
    static const char *const escapes[128] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['"'] = "\\(dq", ['`'] = "\\(ga", ['~'] = "\\(ti",
    };
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            fputs("\\&", stdout);
        if (isascii(*c) && escapes[(int)*c])
            fputs(escapes[(int)*c], stdout);
        else
            putchar(*c);
    }
}

void manual_line(const char *request, const char *text)
{
    printf("%s\n", request);
    put_text(text);
    putchar('\n');
}

void manual_begin(const char *name, int section, const char *summary)
{
    fputs(".TH ", stdout);
    put_text(name);
    printf(" %d \"\" \"Reeve " REEVE_VERSION "\"\n.nh\n.ad l\n", section);
    AUTO_FREE char *line = xprintf("%s - %s", name, summary);
    manual_line(".SH NAME", line);
}

static void put_term(const char *name, const char *rest)
{
    fputs("\\fB", stdout);
    put_text(name);
    fputs(rest && *rest ? "\\fR " : "\\fR", stdout);
    put_text(rest ? rest : "");
    putchar('\n');
}

static void put_entry(const char *name, const char *placeholder, const char *help)
{
    puts(".TP");
    put_term(name, placeholder);
    put_text(help);
    putchar('\n');
}

void manual_usage(struct arena *arena, const struct usage *usage)
{
    put_term(usage->program, arena_printf(arena, "[OPTION]...%s%s", *usage->operands ? " " : "", usage->operands));
    manual_line(".PP", usage->summary);
    for (const struct option_spec *spec = options_listed(arena, usage); spec->name; spec++)
        put_entry(arena_printf(arena, "--%s", spec->name), spec->placeholder, spec->help);
}

void manual_end(const char *name)
{
    static const char *const pages[] = {
        "reeve(1)",
        "reeve-agent(8)",
        "reeve-master(8)",
        "reeve-relay(8)",
        "reeve-agent.yaml(5)",
        "reeve-master.yaml(5)",
        "reeve-relay.yaml(5)",
    };
    AUTO_FREE char *self = xprintf("%s(", name);
    AUTO_BUF struct buf others = { 0 };
    for (size_t i = 0; i < COUNT(pages); i++)
        if (!starts_with(pages[i], self))
            buf_printf(&others, "%s%s", others.length ? ", " : "", pages[i]);
    manual_line(".SH \"SEE ALSO\"", buf_text(&others));
}

void manual_of_daemon(struct arena *arena, const struct usage *usage)
{
    manual_begin(usage->program, SECTION_DAEMONS, usage->summary);
    puts(".SH DESCRIPTION");
    manual_usage(arena, usage);
    puts(".SH FILES");
    put_entry(usage->config, NULL, "Options, without their dashes. The command line wins.");
    manual_end(usage->program);
}

void manual_of_config(struct arena *arena, const struct usage *usage)
{
    const char *name = arena_printf(arena, "%s.yaml", usage->program);
    manual_begin(name, SECTION_FILES, arena_printf(arena, "The settings of %s.", usage->program));
    manual_line(".SH SYNOPSIS", usage->config);
    manual_line(".SH DESCRIPTION",
                "A YAML map, which is read at the start. Each setting means what the option of that name does, and the "
                "command line wins. A name may have _ for -. An option that may be repeated takes a list.");
    puts(".SH SETTINGS");
    for (const struct option_spec *spec = options_flattened(arena, usage->options); spec->name; spec++)
        put_entry(arena_printf(arena, "%s:", spec->name), spec->kind == OPTION_FLAG ? "true|false" : spec->placeholder,
                  spec->help);
    manual_end(name);
}
