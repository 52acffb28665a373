/* sysctl.present */
#include "states/modules/edit.h"

#include "common/fileio.h"

#include <fcntl.h>
#include <unistd.h>

#define DROP_IN "/etc/sysctl.d/99-salt.conf"

struct args {
    const char *name, *value, *config;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(name), "The parameter, such as net.ipv4.ip_forward.", ARG_REQUIRED },
    { "value", ARG_TEXT, FIELD(value), "Its value, as the kernel reports it but for whitespace.", ARG_REQUIRED },
    { "config", ARG_PATH, FIELD(config),
      "The file that sets it at boot. By default /etc/sysctl.d/99-salt.conf under systemd, else /etc/sysctl.conf." },
    { 0 },
};

struct work {
    const char *path, *value; /* value is NULL if the kernel has it already */
    struct edits edits;
};

/* If a dot comes first, dots and slashes stand for each other, as in net.ipv4.conf.eth0/1.forwarding. */
static const char *path_of(struct arena *arena, const char *name)
{
    char *path = arena_strdup(arena, name);
    if (path[strcspn(path, "./")] == '.')
        for (char *c = path; (c = strpbrk(c, "./")); c++)
            *c = *c == '.' ? '/' : '.';
    return arena_printf(arena, "/proc/sys/%s", path);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (!*args->name || strpbrk(args->name, "=#;*" WHITESPACE) || strstr(path_of(arena, args->name), "/.."))
        return error_set(err, "'name' must be that of one kernel parameter");
    return has_line_break(text_trim(arena, args->value)) ? error_set(err, "'value' must be on one line") : 0;
}

static int persist(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct arena *arena = lines->arena;
    const char *value = text_trim(arena, args->value);
    bool found = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = skip_blanks(lines->at[i].text), *sign = strchr(text, '=');
        const char *key = sign ? text_trim(arena, arena_copy(arena, text, (size_t)(sign - text))) : "";
        if (!sign || !streq(path_of(arena, key + (*key == '-')), path_of(arena, args->name)))
            continue;
        if (!streq(text_squeeze(arena, sign + 1), text_squeeze(arena, value)))
            lines->at[i].text = arena_printf(arena, "%s = %s", key, value);
        found = true;
    }
    if (!found)
        lines_insert(lines, lines->count, arena_printf(arena, "%s = %s", args->name, value));
    return 0;
}

static int read_live(struct arena *arena, const struct host *host, const char *path, const char **out,
                     struct error *err)
{
    if ((*out = host_foreseen(host, "sysctl", path)))
        return 0;
    AUTO_BUF struct buf text = { 0 };
    if (file_read(AT_FDCWD, path, MIB(1), &text, err) < 0)
        return err->errnum == ENOENT ? error_missing(err, "the kernel has no such parameter") : -1;
    *out = text_squeeze(arena, buf_text(&text));
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    const char *live, *wanted = text_squeeze(plan->arena, args->value);
    work->path = path_of(plan->arena, args->name);
    if (host_require_whole(host, "kernel parameters", err) < 0 ||
        read_live(plan->arena, host, work->path, &live, err) < 0)
        return -1;
    if (!streq(live, wanted)) {
        if (access(work->path, W_OK) < 0)
            return error_errno(err, errno, "setting %s", work->path);
        plan_change(plan, "value", live, wanted);
        work->value = wanted;
    }
    const char *usual = host_has(host, "/run/systemd/system") ? DROP_IN : "/etc/sysctl.conf";
    struct edit edit = { args->config ? args->config : usual, persist, args, MISSING_IS_MADE, .make_parents = true };
    return edits_add(host, &work->edits, &edit, plan, err) < 0 ? -1 : plan_conclude(plan, "it is set, now and at boot");
}

/* The kernel comes first, so that a value which it refuses is not kept for the next boot. */
static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (work->value) {
        AUTO_CLOSE int fd = open(work->path, O_WRONLY | O_CLOEXEC);
        const char *line = arena_printf(plan->arena, "%s\n", text_trim(plan->arena, args->value));
        if (fd < 0 || write(fd, line, strlen(line)) < 0)
            return error_errno(err, errno, "setting %s", work->path);
    }
    return edits_apply(host, &work->edits, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    if (work->value)
        host_foresee(host, "sysctl", work->path, work->value);
    edits_foresee(host, &work->edits);
}

static void claim(const struct claims *claims, const struct state *state)
{
    const char *config = map_text(state->args, "config");
    claim_path(claims, config ? config : DROP_IN);
}

const struct state_type state_sysctl_present = {
    .function = "sysctl.present",
    .writes = "/etc/sysctl.*",
    .summary = "A kernel parameter has a value, now and at boot.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .claim = claim,
};
