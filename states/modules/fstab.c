#include "states/modules/fstab.h"

#include "states/host/storage.h"
#include "states/modules/names.h"
#include "states/texts.h"

#include <inttypes.h>

const char *path_tidy(struct arena *arena, const char *path)
{
    char *tidy = arena_strdup(arena, path), *out = tidy;
    for (const char *in = path; *in; in++)
        if (*in != '/' || (in[1] != '/' && (in[1] || out == tidy)))
            *out++ = *in;
    *out = '\0';
    return tidy;
}

const struct value *fstab_options(struct arena *arena, const struct value *declared)
{
    struct value *options = value_list(arena);
    FOR_EACH_ITEM(some, declared)
        mount_options_split(arena, value_text(some), options);
    if (value_count(options) == 0)
        list_add(options, value_string(arena, "defaults"));
    return options;
}

int fstab_open(const struct host *host, const char *path, struct plan *plan, struct fstab *out, struct error *err)
{
    *out = (struct fstab){ .host = host, .plan = plan };
    if (place_find(plan->arena, host, path ? path : "/etc/fstab", FOLLOW, &out->place, err) < 0)
        return -1;
    return place_read(plan->arena, out->place, &out->text, err);
}

/* NULL for a comment, or a line that lacks the first three fields. */
static const struct fstab_entry *parse_entry(struct arena *arena, struct bytes line)
{
    enum { DEVICE, POINT, TYPE, OPTIONS, DUMP, PASS, FIELDS };
    char *rest = arena_copy(arena, line.data, line.length);
    const char *fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        const char *field = strtok_r(rest, " \t\r\n", &rest);
        if (i <= TYPE && (!field || (i == DEVICE && *field == '#')))
            return NULL;
        fields[i] = mount_field_decode(arena, field ? field : i == OPTIONS ? "defaults" : "0");
    }
    struct value *options = value_list(arena);
    mount_options_split(arena, fields[OPTIONS], options);
    struct fstab_entry *entry = NEW(arena, struct fstab_entry);
    *entry = (struct fstab_entry){ fields[DEVICE], path_tidy(arena, fields[POINT]), fields[TYPE], options };
    entry->dump = strtoll(fields[DUMP], NULL, 10);
    entry->pass = strtoll(fields[PASS], NULL, 10);
    return entry;
}

/* A tag's value may be quoted. */
static bool same_device(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "\"");
        b += strspn(b, "\"");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* In the fields that keys lists, or in all if it is NULL. */
static bool agree(struct arena *arena, const struct fstab_entry *a, const struct fstab_entry *b,
                  const struct value *keys)
{
    const struct {
        const char *key;
        bool same;
    } fields[] = {
        { "device", same_device(a->device, b->device) },
        { "name", streq(a->point, b->point) },
        { "fstype", streq(a->type, b->type) },
        { "opts", names_equal(arena, a->options, b->options) },
        { "dump", a->dump == b->dump },
        { "pass_num", a->pass == b->pass },
    };
    for (size_t i = 0; i < COUNT(fields); i++)
        if (!fields[i].same && (!keys || arg_lists(keys, fields[i].key)))
            return false;
    return true;
}

/* Shares, binds and subvolumes are often mounted in several places. A disk that is named again has moved. */
static bool has_one_place(const struct fstab_entry *entry)
{
    bool disk = device_is_tag(entry->device) || (entry->device[0] == '/' && entry->device[1] != '/');
    return disk && !mount_options_are_bind(entry->options) && !streq(entry->type, "btrfs");
}

static bool has_point(const struct fstab *fstab, const char *point)
{
    for (struct bytes text = fstab->text; text.length > 0;) {
        const struct fstab_entry *entry = parse_entry(fstab->plan->arena, line_take(&text));
        if (entry && streq(entry->point, point))
            return true;
    }
    return false;
}

/* Whether it is the root or is mounted now. In doubt it is. */
static bool is_in_use(const struct host *host, const char *point)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct error ignored;
    struct place *place;
    if (*point != '/' || host_require_whole(host, "mounts", &ignored) < 0)
        return streq(point, "/");
    if (place_find(scratch, host, point, FOLLOW, &place, &ignored) < 0 || streq(place->path, "/"))
        return true;
    return mount_is_at(scratch, host, place->path, &ignored) != 0;
}

static bool matches(const struct fstab *fstab, const struct fstab_entry *entry, const struct fstab_entry *wanted,
                    const struct value *match_on)
{
    bool same_point = streq(entry->point, wanted->point), alike;
    if (value_count(match_on) > 0 && !arg_lists(match_on, "auto"))
        alike = agree(fstab->plan->arena, entry, wanted, match_on);
    else if (*wanted->point == '/' && same_point)
        alike = true;
    else
        alike = has_one_place(wanted) && has_one_place(entry) && same_device(entry->device, wanted->device) &&
                (*wanted->point != '/' || !has_point(fstab, wanted->point));
    return alike && (same_point || !is_in_use(fstab->host, entry->point));
}

const struct fstab_entry *fstab_find(const struct fstab *fstab, const struct fstab_entry *wanted,
                                     const struct value *match_on)
{
    for (struct bytes text = fstab->text; text.length > 0;) {
        const struct fstab_entry *entry = parse_entry(fstab->plan->arena, line_take(&text));
        if (entry && matches(fstab, entry, wanted, match_on))
            return entry;
    }
    return NULL;
}

/* The diff is left out, since a neighbouring line may hold a share's password. */
static int plan_text(const struct host *host, struct fstab *fstab, const struct buf *text, const char *what,
                     struct error *err)
{
    struct plan *plan = fstab->plan;
    if (bytes_equal(buf_bytes(text), fstab->text))
        return 0;
    struct file_goal goal = { .place = fstab->place, .write.attributes = NO_ATTRIBUTES, .hide_diff = true };
    goal.write.content = content_of(plan->arena, value_bytes(plan->arena, buf_bytes(text))->string);
    fstab->edit = plan_aside(plan);
    plan_change_text(plan, "persist", bytes_of(what));
    return file_plan(host, &goal, &fstab->edit, err);
}

static void add_entry(struct arena *arena, const struct fstab_entry *entry, const char *newline, struct buf *out)
{
    buf_printf(out, "%s\t\t%s\t%s\t%s\t%" PRId64 " %" PRId64 "%s", mount_field_encode(arena, entry->device),
               mount_field_encode(arena, entry->point), mount_field_encode(arena, entry->type),
               mount_field_encode(arena, names_join(arena, entry->options)), entry->dump, entry->pass, newline);
}

static bool holds_entry(const struct fstab *fstab, const struct fstab_entry *wanted)
{
    for (struct bytes text = fstab->text; text.length > 0;) {
        const struct fstab_entry *entry = parse_entry(fstab->plan->arena, line_take(&text));
        if (entry && agree(fstab->plan->arena, entry, wanted, NULL))
            return true;
    }
    return false;
}

int fstab_plan_entry(const struct host *host, struct fstab *fstab, const struct fstab_entry *wanted,
                     const struct value *match_on, struct error *err)
{
    struct arena *arena = fstab->plan->arena;
    if (holds_entry(fstab, wanted))
        return 0;
    const char *newline = line_ending(fstab->text);
    AUTO_BUF struct buf edited = { 0 };
    struct value *lost = value_list(arena);
    bool placed = false;
    for (struct bytes text = fstab->text; text.length > 0;) {
        struct bytes line = line_take(&text);
        const struct fstab_entry *entry = parse_entry(arena, line);
        bool replaced = entry && matches(fstab, entry, wanted, match_on);
        if (!replaced)
            buf_add(&edited, line.data, line.length);
        else if (!placed)
            add_entry(arena, wanted, newline, &edited);
        placed |= replaced;
        if (replaced && !(streq(entry->point, wanted->point) && same_device(entry->device, wanted->device)))
            list_add(lost, value_string(arena, arena_printf(arena, "%s at %s", entry->device, entry->point)));
    }
    if (value_count(lost) > 0)
        plan_change_text(fstab->plan, "replaced entry", bytes_of(names_join(arena, lost)));
    if (!placed && edited.length > 0 && edited.data[edited.length - 1] != '\n')
        buf_add_text(&edited, newline);
    if (!placed)
        add_entry(arena, wanted, newline, &edited);
    return plan_text(host, fstab, &edited, placed ? "update" : "new", err);
}

int fstab_plan_removal(const struct host *host, struct fstab *fstab, const char *point, const char *device,
                       struct error *err)
{
    AUTO_BUF struct buf edited = { 0 };
    for (struct bytes text = fstab->text; text.length > 0;) {
        struct bytes line = line_take(&text);
        const struct fstab_entry *entry = parse_entry(fstab->plan->arena, line);
        if (!entry || !streq(entry->point, point) || (*device && !same_device(entry->device, device)))
            buf_add(&edited, line.data, line.length);
    }
    return plan_text(host, fstab, &edited, "removed", err);
}

int fstab_apply(struct host *host, struct fstab *fstab, struct error *err)
{
    return fstab->edit.verdict == VERDICT_CHANGE ? file_apply(host, NULL, &fstab->edit, err) : 0;
}

void fstab_foresee(struct host *host, const struct fstab *fstab)
{
    if (fstab->edit.verdict == VERDICT_CHANGE)
        file_foresee(host, NULL, &fstab->edit);
}
