/* host.present, host.absent and host.only: entries of /etc/hosts. A line keeps its spacing and its comment. */
#include "states/modules/edit.h"

#include <arpa/inet.h>
#include <strings.h>

struct args {
    const char *name, *comment;
    const struct value *addresses, *hostnames;
    bool clean;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec pair_table[] = {
    { "name", ARG_WORD, FIELD(name), "The host name.", ARG_REQUIRED },
    { "ip", ARG_TEXT, FIELD(addresses), "The addresses.", ARG_REQUIRED | ARG_LIST },
    { 0 },
};

static const struct arg_spec present_table[] = {
    { "", ARG_GROUP, .group = pair_table },
    { "comment", ARG_TEXT, FIELD(comment), "The comment on its lines. By default that is left alone." },
    { "clean", ARG_FLAG, FIELD(clean), "Take the name off all other addresses." },
    { 0 },
};

static const struct arg_spec only_table[] = {
    { "name", ARG_TEXT, FIELD(name), "The address.", ARG_REQUIRED },
    { "hostnames", ARG_TEXT, FIELD(hostnames), "All of its names, in order. With none it has no line.",
      ARG_REQUIRED | ARG_LIST },
    { 0 },
};

/* One spelling for each address, or NULL if it is none. */
static const char *canonical(struct arena *arena, const char *text)
{
    const char *zone = strchrnul(text, '%');
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    struct in6_addr address;
    char spelling[INET6_ADDRSTRLEN];
    if (strpbrk(zone, "#" WHITESPACE) ||
        inet_pton(family, arena_copy(arena, text, (size_t)(zone - text)), &address) != 1)
        return NULL;
    return arena_printf(arena, "%s%s", inet_ntop(family, &address, spelling, sizeof spelling), zone);
}

static int validate_pair(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    FOR_EACH_ITEM(address, args->addresses)
        if (!canonical(arena, value_text(address)))
            return error_set(err, "each item of 'ip' must be an IPv4 or IPv6 address");
    if (strchr(args->name, '#'))
        return error_set(err, "a host name cannot hold #");
    return has_line_break(args->comment) ? error_set(err, "'comment' must be on one line") : 0;
}

static int validate_only(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    FOR_EACH_ITEM(name, args->hostnames)
        if (strchr(value_text(name), '#'))
            return error_set(err, "a host name cannot hold #");
    return canonical(arena, args->name) ? 0 : error_set(err, "'name' must be an IPv4 or IPv6 address");
}

/* A line is head, names and tail. */
struct entry {
    const char *address; /* canonical; NULL if the line is no entry */
    const char *head, *names, *tail;
};

static struct entry entry_at(const struct lines *lines, size_t index)
{
    struct arena *arena = lines->arena;
    const char *text = lines->at[index].text, *address = skip_blanks(text);
    size_t length = strcspn(address, "#" BLANKS);
    const char *start = skip_blanks(address + length);
    struct bytes names = bytes_trim((struct bytes){ start, strcspn(start, "#") });
    return (struct entry){ canonical(arena, arena_copy(arena, address, length)),
                           arena_copy(arena, text, (size_t)(names.data - text)),
                           arena_copy(arena, names.data, names.length), names.data + names.length };
}

/* An address that has no name left loses its line. */
static void entry_store(struct lines *lines, size_t index, struct entry entry)
{
    bool apart = ends_with(entry.head, " ") || ends_with(entry.head, "\t");
    if (*entry.names)
        lines->at[index].text =
            arena_printf(lines->arena, "%s%s%s%s", entry.head, apart ? "" : "\t\t", entry.names, entry.tail);
    else
        lines_drop(lines, index);
}

static bool is_for(struct arena *arena, const struct entry *entry, const char *address)
{
    return entry->address && streq(entry->address, canonical(arena, address));
}

static bool is_for_any(struct arena *arena, const struct entry *entry, const struct value *addresses)
{
    FOR_EACH_ITEM(address, addresses)
        if (is_for(arena, entry, value_text(address)))
            return true;
    return false;
}

/* The entry's names without name, or NULL if it is not among them. */
static const char *without(struct arena *arena, const struct entry *entry, const char *name)
{
    AUTO_BUF struct buf others = { 0 };
    const struct value *names = text_words(arena, entry->names);
    bool found = false;
    FOR_EACH_ITEM(each, names) {
        if (strcasecmp(value_text(each), name) == 0)
            found = true;
        else
            buf_printf(&others, "%s ", value_text(each));
    }
    return found ? text_trim(arena, buf_text(&others)) : NULL;
}

/* Takes the name off the declared addresses, or off all others. */
static void remove_name(const struct args *args, bool declared, struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (!strcasestr(lines->at[i].text, args->name))
            continue;
        struct entry entry = entry_at(lines, i);
        if (entry.address && is_for_any(lines->arena, &entry, args->addresses) == declared &&
            (entry.names = without(lines->arena, &entry, args->name)))
            entry_store(lines, i, entry);
    }
}

/* The address's line that has the name, else its first, else count. */
static size_t find_line(const struct lines *lines, const char *address, const char *name)
{
    size_t first = lines->count;
    for (size_t i = 0; i < lines->count; i++) {
        struct entry entry = entry_at(lines, i);
        if (!is_for(lines->arena, &entry, address))
            continue;
        if (without(lines->arena, &entry, name))
            return i;
        first = MIN(first, i);
    }
    return first;
}

static void add_name(const struct args *args, const char *address, struct lines *lines)
{
    struct arena *arena = lines->arena;
    size_t index = find_line(lines, address, args->name);
    if (index == lines->count)
        lines_insert(lines, index, address);
    struct entry entry = entry_at(lines, index);
    if (!without(arena, &entry, args->name))
        entry.names = arena_printf(arena, "%s%s%s", entry.names, *entry.names ? " " : "", args->name);
    const char *comment = text_trim(arena, args->comment ? args->comment : ""), *old = strchr(entry.tail, '#');
    if (*comment && !(old && streq(text_trim(arena, old + 1), comment)))
        entry.tail = arena_printf(arena, "\t\t# %s", comment);
    entry_store(lines, index, entry);
}

static int make_present(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    FOR_EACH_ITEM(address, args->addresses)
        add_name(args, value_text(address), lines);
    if (args->clean)
        remove_name(args, false, lines);
    return 0;
}

static int make_absent(const void *args, struct lines *lines, struct error *err)
{
    (void)err;
    remove_name(args, true, lines);
    return 0;
}

static int make_only(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct arena *arena = lines->arena;
    AUTO_BUF struct buf declared = { 0 }, present = { 0 };
    FOR_EACH_ITEM(name, args->hostnames)
        buf_printf(&declared, "%s ", value_text(name));
    for (size_t i = 0; i < lines->count; i++) {
        struct entry entry = entry_at(lines, i);
        buf_printf(&present, "%s ", is_for(arena, &entry, args->name) ? entry.names : "");
    }
    const char *names = text_squeeze(arena, buf_text(&declared));
    if (streq(names, text_squeeze(arena, buf_text(&present))))
        return 0;
    for (size_t i = 0; i < lines->count; i++) {
        struct entry entry = entry_at(lines, i);
        if (!is_for(arena, &entry, args->name))
            continue;
        entry.names = names;
        entry_store(lines, i, entry);
        names = "";
    }
    if (*names)
        lines_insert(lines, lines->count, arena_printf(arena, "%s\t\t%s", args->name, names));
    return 0;
}

static int check_present(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return edit_plan(host, &(struct edit){ "/etc/hosts", make_present, args, MISSING_IS_MADE }, plan, err);
}

static int check_absent(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return edit_plan(host, &(struct edit){ "/etc/hosts", make_absent, args, MISSING_IS_FINE }, plan, err);
}

static int check_only(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return edit_plan(host, &(struct edit){ "/etc/hosts", make_only, args, MISSING_IS_MADE }, plan, err);
}

const struct state_type state_host_present = {
    .function = "host.present",
    .writes = "/etc/hosts",
    .summary = "/etc/hosts gives a name to some addresses.",
    .args = present_table,
    .args_size = sizeof(struct args),
    .validate = validate_pair,
    .check = check_present,
    .apply = file_apply,
    .foresee = file_foresee,
};

const struct state_type state_host_absent = {
    .function = "host.absent",
    .writes = "/etc/hosts",
    .summary = "/etc/hosts does not give a name to some addresses.",
    .args = pair_table,
    .args_size = sizeof(struct args),
    .validate = validate_pair,
    .check = check_absent,
    .apply = file_apply,
    .foresee = file_foresee,
};

const struct state_type state_host_only = {
    .function = "host.only",
    .writes = "/etc/hosts",
    .summary = "/etc/hosts gives an address the declared names, and no others.",
    .args = only_table,
    .args_size = sizeof(struct args),
    .validate = validate_only,
    .check = check_only,
    .apply = file_apply,
    .foresee = file_foresee,
};
