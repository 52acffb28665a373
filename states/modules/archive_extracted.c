/* archive.extracted */
#include "states/modules/archive_layout.h"
#include "states/modules/source.h"

#define DEFAULT_TRIM 100

struct args {
    const char *path, *format, *options, *password, *if_missing, *owned_path, *list_options;
    struct source_args source;
    struct owner_args owner;
    const struct value *trim;
    enum maybe keep, extract_perms;
    bool hash_update, trust_hash, force, overwrite, clean, clean_parent, enforce_toplevel, use_cmd_unzip;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The directory. It is made if it is missing.", ARG_REQUIRED },
    { "", ARG_GROUP, FIELD(source), .group = source_args },
    { "keep", ARG_MAYBE, FIELD(keep), "The same as keep_source, which comes first." },
    { "source_hash_update", ARG_FLAG, FIELD(hash_update), "Extract again when the archive is not the one last seen." },
    { "skip_files_list_verify", ARG_FLAG, FIELD(trust_hash), "The same, and while it is, do not look for its paths." },
    { "overwrite", ARG_FLAG, FIELD(overwrite), "Extract whenever a file differs, and not only when one is missing." },
    { "if_missing", ARG_PATH, FIELD(if_missing), "If this exists, nothing is done, whatever the other arguments say." },
    { "force", ARG_FLAG, FIELD(force), "Remove what is in the way." },
    { "clean", ARG_FLAG, FIELD(clean), "When extracting, do that, and remove all else below its top directories." },
    { "clean_parent", ARG_FLAG, FIELD(clean_parent), "The same for all below name." },
    { "enforce_toplevel", ARG_FLAG, FIELD(enforce_toplevel), "Fail unless all of it lies in one directory.",
      ARG_DEFAULT_ON },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "enforce_ownership_on", ARG_PATH, FIELD(owned_path),
      "The owner is for all at and below this path, which lies in name, and not for the archive's paths." },
    { "options", ARG_TEXT, FIELD(options),
      "Of tar's: " TAR_OPTIONS ". Of unzip's: -j, -n and -o. Those for compression and verbosity have no effect, "
      "nor do those that ask for what is done anyway, such as --no-overwrite-dir and --no-xattrs." },
    { "password", ARG_TEXT, FIELD(password), "That of a zip archive." },
    { "extract_perms", ARG_MAYBE, FIELD(extract_perms),
      "Whether a zip archive's modes are used. By default, only for the paths that are new." },
    { "archive_format", ARG_TEXT, FIELD(format), "What it must be. By default its first bytes tell.",
      .choices = "tar, zip" },
    { "trim_output", ARG_ANY, FIELD(trim), "How many paths the changes name: 100 for true, and 50 by default." },
    { "list_options", ARG_TEXT, FIELD(list_options), "Has no effect: the first bytes tell the compression." },
    { "use_cmd_unzip", ARG_FLAG, FIELD(use_cmd_unzip), "Has no effect: unzip always does the decompressing." },
    { 0 },
};

struct work {
    struct source_args source_args;
    struct source source;
    struct layout *layout;
    size_t member_count; /* the layout's first entries; others are there only for their owner */
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    struct unpacking unpacking;
    if (!source_is_given(&args->source))
        return error_set(err, "'source' is required");
    if (args->clean && args->clean_parent)
        return error_set(err, "'clean' and 'clean_parent' exclude each other");
    if (args->trim && args->trim->type != VALUE_BOOL && (args->trim->type != VALUE_INT || args->trim->integer < 0))
        return error_at(err, args->trim->pos, "'trim_output' must be true, false or a count");
    return source_validate(arena, &args->source, err) < 0 ? -1 : unpacking_read(arena, args->options, &unpacking, err);
}

/*
 * The record of the archive last seen spares later runs the download and the unpacking. It has a fingerprint, and then
 * a letter for the type and the path of each entry; each ends in a NUL.
 */
static const char *record_path(struct arena *arena, const struct args *args, const struct state *state)
{
    return stash_path(arena, "archives", arena_printf(arena, "%s %s", state->id, args->path));
}

/* What else decides which paths an archive gives. */
static const char *record_terms(struct arena *arena, const struct args *args)
{
    return arena_printf(arena, "%d %s", args->enforce_toplevel, args->options ? args->options : "");
}

static void remember(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (!work->source.content)
        return;
    AUTO_BUF struct buf record = { 0 };
    buf_printf(&record, "%s%c%s%c", work->source.fingerprint, 0, record_terms(plan->arena, args), 0);
    for (size_t i = 1; i < work->member_count; i++) {
        const struct layout_entry *entry = work->layout->entries[i];
        buf_printf(&record, "%c%s%c", S_ISDIR(entry->type) ? 'd' : S_ISLNK(entry->type) ? 'l' : 'f', entry->path, 0);
    }
    source_remember(host, &work->source_args, plan, &work->source);
    stash_store(host, record_path(plan->arena, args, plan->state), content_of(plan->arena, buf_bytes(&record)));
}

static struct layout *start_layout(struct arena *arena, struct place *top)
{
    struct layout *layout = layout_new(arena, top);
    struct error none;
    layout_add(layout, (struct layout_entry){ "", S_IFDIR, NO_ATTRIBUTES, NO_ATTRIBUTES }, &none);
    return layout;
}

struct record {
    const char *fingerprint; /* NULL if there is no record */
    struct layout *layout;   /* NULL if it was made on other terms */
};

static struct record recall(const struct host *host, const struct args *args, const struct plan *plan,
                            struct place *top)
{
    const struct content *content = stash_load(plan->arena, host, record_path(plan->arena, args, plan->state));
    struct bytes bytes;
    struct error ignored;
    if (!content || content_bytes(plan->arena, content, &bytes, &ignored) < 0)
        return (struct record){ 0 };
    const char *end = bytes.data + bytes.length, *next = bytes.data + strlen(bytes.data) + 1;
    if (next >= end || !streq(next, record_terms(plan->arena, args)))
        return (struct record){ bytes.data };
    struct layout *layout = start_layout(plan->arena, top);
    while ((next += strlen(next) + 1) < end) {
        mode_t type = *next == 'd' ? S_IFDIR : *next == 'l' ? S_IFLNK : S_IFREG;
        if (layout_add(layout, (struct layout_entry){ next + 1, type, NO_ATTRIBUTES, NO_ATTRIBUTES }, &ignored) < 0)
            return (struct record){ 0 };
    }
    return (struct record){ bytes.data, layout };
}

static int check_toplevel(const struct layout *layout, struct error *err)
{
    size_t directories = 0, files = 0;
    for (size_t i = 1; i < layout->count; i++) {
        bool at_top = layout->entries[i]->parent == layout->entries[0];
        directories += at_top && S_ISDIR(layout->entries[i]->type);
        files += at_top && S_ISREG(layout->entries[i]->type);
    }
    if (directories > 1 || files > 0)
        return error_set(err, "the archive does not lie in one directory; enforce_toplevel: false would extract it");
    return 0;
}

static int unpack(const struct host *host, const struct args *args, const struct content *content,
                  struct layout *layout, struct error *err)
{
    struct archive archive;
    struct unpacking unpacking;
    if (unpacking_read(layout->arena, args->options, &unpacking, err) < 0 ||
        archive_read(layout->arena, content, args->password, &archive, err) < 0)
        return -1;
    if (args->format && streq(args->format, "zip") != archive.zip)
        return error_set(err, "the source is no %s archive", args->format);
    for (size_t i = 0; archive.zip && args->extract_perms == MAYBE_NO && i < archive.count; i++)
        archive.members[i].attributes.mode = UNDECLARED;
    unpacking.alias = args->path;
    layout->keep_content = unpacking.keep_old;
    layout->fresh_owners = unpacking.same_owners;
    layout->fresh_modes = archive.zip ? args->extract_perms == MAYBE_YES : unpacking.same_modes;
    if (archive_lay_out(host, &archive, &unpacking, layout, err) < 0)
        return -1;
    if (layout->count == 1)
        return error_set(err, "the archive has nothing to extract");
    return args->enforce_toplevel ? check_toplevel(layout, err) : 0;
}

/* Leaves a layout in work: of the archive itself, or of its record if the archive need not be opened. */
static int find_layout(const struct host *host, const struct args *args, struct work *work, const struct plan *plan,
                       struct place *top, struct error *err)
{
    struct record record = recall(host, args, plan, top);
    int intact = 0;
    if (record.layout && !args->overwrite)
        intact = args->trust_hash ? 1 : layout_is_complete(host, record.layout, err);
    work->source.known = intact == 1 ? record.fingerprint : NULL;
    if (intact < 0 || source_find(host, &work->source_args, plan, &work->source, err) < 0)
        return -1;
    work->layout = intact == 1 && !work->source.content ? record.layout : start_layout(plan->arena, top);
    if (work->source.content && unpack(host, args, work->source.content, work->layout, err) < 0)
        return -1;
    work->member_count = work->layout->count;
    bool renewed = (args->hash_update || args->trust_hash) && record.fingerprint &&
                   !streq(record.fingerprint, work->source.fingerprint);
    int satisfied = !work->source.content        ? 1
                    : args->overwrite || renewed ? 0
                                                 : layout_is_complete(host, work->layout, err);
    work->layout->only_adjust = satisfied == 1;
    return satisfied < 0 ? -1 : 0;
}

static int add_present(void *context, const struct place *place, unsigned depth, struct error *err)
{
    (void)depth;
    struct layout *layout = context;
    const char *path = path_below(layout->top->path, place->path);
    const struct layout_entry *known = path ? layout_find(layout, path) : layout->entries[0];
    struct layout_entry entry = { path, place->info.st_mode & S_IFMT, NO_ATTRIBUTES, NO_ATTRIBUTES };
    if (known)
        return known->type == entry.type ? VISIT_ENTER : VISIT_SKIP;
    return layout_add(layout, entry, err) < 0 ? -1 : VISIT_ENTER;
}

/* Gives the path of enforce_ownership_on, and adds what is there besides the archive's paths unless it is swept. */
static int add_owned(const struct host *host, const struct args *args, struct layout *layout, const char **out,
                     struct error *err)
{
    struct place *owned;
    if (place_find(layout->arena, host, args->owned_path, FOLLOW, &owned, err) < 0)
        return -1;
    *out = streq(owned->path, layout->top->path) ? "" : path_below(layout->top->path, owned->path);
    if (!*out)
        return error_set(err, "enforce_ownership_on must lie in name");
    if (!place_exists(owned) || layout->sweep != SWEEP_NOTHING)
        return 0;
    int next = add_present(layout, owned, 0, err);
    if (next == VISIT_ENTER && S_ISDIR(owned->info.st_mode))
        return files_walk(host, owned, add_present, NULL, layout, err);
    return next < 0 ? -1 : 0;
}

static int declare_owner(const struct host *host, const struct args *args, struct layout *layout, struct error *err)
{
    struct attributes owner;
    const char *owned = NULL;
    if (attributes_resolve(host, &args->owner, (struct number){ 0 }, &owner, err) < 0 ||
        (args->owned_path && add_owned(host, args, layout, &owned, err) < 0))
        return -1;
    layout->entries[0]->fresh.uid = layout->parents.uid = owner.uid;
    for (size_t i = 0; i < layout->count; i++) {
        struct layout_entry *entry = layout->entries[i];
        if (owned ? !*owned || streq(owned, entry->path) || path_below(owned, entry->path) : i > 0)
            entry->declared = owner;
        /* As after chown, a program does not run as an owner that the archive did not give it. */
        struct attributes *fresh = &entry->fresh;
        if (S_ISREG(entry->type) && fresh->mode != UNDECLARED)
            fresh->mode &= ~((owner.uid != UNDECLARED || fresh->uid == UNDECLARED ? S_ISUID : 0U) |
                             (owner.gid != UNDECLARED || fresh->gid == UNDECLARED ? S_ISGID : 0U));
    }
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    work->source_args = args->source;
    work->source_args.keep = args->source.keep ? args->source.keep : args->keep;
    struct place *marker;
    if (args->if_missing && place_find(plan->arena, host, args->if_missing, FOLLOW, &marker, err) < 0)
        return -1;
    if (args->if_missing && place_exists(marker))
        return plan_conclude(plan, "%s exists", args->if_missing);

    struct place *top;
    if (layout_find_top(plan->arena, host, args->path, &top, err) < 0)
        return -1;
    if (find_layout(host, args, work, plan, top, err) < 0)
        return -1;
    struct layout *layout = work->layout;
    layout->hide_diff = true;
    layout->force = args->force || args->clean || args->clean_parent;
    if (!layout->only_adjust)
        layout->sweep = args->clean_parent ? SWEEP_ALL : args->clean ? SWEEP_INSIDE : SWEEP_NOTHING;
    if (value_is(args->trim, VALUE_INT) && args->trim->integer > 0)
        layout->max_listed = (size_t)args->trim->integer;
    else if (arg_is_true(args->trim))
        layout->max_listed = DEFAULT_TRIM;
    if (declare_owner(host, args, layout, err) < 0 || layout_plan(host, layout, plan, err) < 0)
        return -1;
    return plan_conclude(plan, "the archive is extracted");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    const struct work *work = plan->work;
    if (layout_apply(host, work->layout, err) < 0)
        return -1;
    remember(host, args, plan);
    return 0;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    layout_foresee(host, ((const struct work *)plan->work)->layout);
}

const struct state_type state_archive_extracted = {
    .function = "archive.extracted",
    .summary = "The paths of a tar or zip archive exist below a directory. If one is missing, it is extracted.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_SOURCE,
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .remember = remember,
    .claim = claim_name,
};
