/* cmd_init.c - reeve init: writes the starter site, a cluster's, or one that uses a Salt master's states and pillar. */
#include "common/fileio.h"
#include "common/utf8.h"
#include "master/cli/cluster_site.h"
#include "master/cli/command.h"
#include "master/cli/import.h"
#include "master/data/scan.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings {
    const char *salt[2];
    bool cluster;
};

static const struct option_spec options[] = {
    { "from-salt", OPTION_PAIR, offsetof(struct settings, salt), "STATES PILLAR",
      "Link to these directories of Salt's, and turn their top.sls into tags." },
    { "cluster", OPTION_FLAG, offsetof(struct settings, cluster), NULL,
      "Write a Slurm cluster's site, with new secrets. Their key goes beside it, in DIR.key." },
    { 0 },
};

/* What is to be written. Nothing is, until all of it is known to fit. */
struct plan {
    struct arena *arena;
    const char *dir;
    struct tree files;
    struct value *links; /* from name to target */
    struct value *leftovers;
    const char *key_path; /* or NULL */
    struct buf *key;
};

static const char *in_site(const struct plan *plan, const char *path)
{
    return arena_printf(plan->arena, "%s/%s", plan->dir, path);
}

static int check_free(const struct plan *plan, const char *name, struct error *err)
{
    struct stat info;
    if (lstat(in_site(plan, name), &info) == 0)
        return error_set(err, "%s exists already, so nothing was written", in_site(plan, name));
    return errno == ENOENT ? 0 : error_errno(err, errno, "looking into %s", plan->dir);
}

/* Any part of another site would be overwritten, or would change what the new one means. */
static int check_no_site(const struct plan *plan, struct error *err)
{
    static const char *const parts[] = { "hiera.yaml", "reeve.yaml", "inventory.yaml", "data", "classes" };
    for (size_t i = 0; i < COUNT(parts); i++)
        if (check_free(plan, parts[i], err) < 0)
            return -1;
    return 0;
}

static int check_here_is_empty(struct arena *arena, struct error *err)
{
    AUTO_CLOSE int fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct value *names;
    if (fd < 0)
        return error_errno(err, errno, "opening the current directory");
    if (dir_list(arena, fd, &names, err) < 0)
        return -1;
    return value_count(names) == 0 ? 0 : error_set(err, "the current directory is not empty; name the site's as DIR");
}

/* The real path, with a final slash, of a directory that may not exist yet. */
static const char *real_dir(struct arena *arena, const char *dir)
{
    AUTO_FREE char *real = realpath(dir, NULL);
    if (real || streq(dir, "."))
        return arena_printf(arena, "%s/", real && !streq(real, "/") ? real : "");
    const char *slash = strrchr(dir, '/');
    const char *parent = slash ? arena_copy(arena, dir, MAX((size_t)(slash - dir), 1)) : ".";
    const char *path = arena_printf(arena, "%s%s", real_dir(arena, parent), slash ? slash + 1 : dir);
    return arena_printf(arena, "%s/", tree_clean_path(arena, path));
}

/* The link is relative if the tree is in or beside the site, so that they can move together. */
static int plan_link(struct plan *plan, const char *name, const char *dir, struct error *err)
{
    struct arena *arena = plan->arena;
    const char *site = real_dir(arena, plan->dir), *target = real_dir(arena, dir);
    if (starts_with(site, target))
        return error_set(err, "the site cannot be inside %s; put it beside that", dir);
    if (streq(real_dir(arena, in_site(plan, name)), target))
        return 0;
    const char *parent = real_dir(arena, arena_printf(arena, "%s..", site));
    if (starts_with(target, site))
        target += strlen(site);
    else if (starts_with(target, parent) && !streq(parent, "/"))
        target = arena_printf(arena, "../%s", target + strlen(parent));
    map_set_text(plan->links, name, tree_clean_path(arena, target));
    return check_free(plan, name, err);
}

static int plan_import(struct plan *plan, const char *const dirs[static 2], struct error *err)
{
    static const char *const links[] = { IMPORT_STATES, IMPORT_PILLAR };
    struct top tops[COUNT(links)];
    for (size_t i = 0; i < COUNT(links); i++) {
        struct salt_tree tree = { plan->arena, streq(links[i], IMPORT_PILLAR), .leftovers = plan->leftovers };
        if (salt_tree_read(&tree, dirs[i], err) < 0 || plan_link(plan, links[i], dirs[i], err) < 0 ||
            top_read(&tree, &tops[i], err) < 0)
            return -1;
    }
    import_site(plan->arena, &tops[0], &tops[1], &plan->files);
    return 0;
}

static int plan_starter(struct plan *plan, struct error *err)
{
    const char *starter;
    if (scan_installed_path(plan->arena, "site", &starter, err) < 0)
        return -1;
    return scan_directory(plan->arena, starter, "", &plan->files, err);
}

static int plan_cluster(struct plan *plan, struct error *err)
{
    const char *site = real_dir(plan->arena, plan->dir);
    plan->key_path = arena_printf(plan->arena, "%.*s.key", (int)strlen(site) - 1, site);
    if (access(plan->key_path, F_OK) == 0)
        return error_set(err, "%s exists already, so nothing was written", plan->key_path);
    return cluster_site_make(plan->arena, &plan->files, plan->key, err);
}

static int write_new(const char *path, mode_t mode, struct bytes content, struct error *err)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *dir = xprintf("%.*s", (int)MAX(slash - path, 1), path);
    if (dir_make_path(dir, 0777, err) < 0)
        return -1;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return error_errno(err, errno, "making %s", path);
    return fd_write_all(fd, content, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

static int write_site(const struct plan *plan, struct error *err)
{
    if (plan->key_path && write_new(plan->key_path, 0600, buf_bytes(plan->key), err) < 0)
        return -1;
    for (size_t i = 0; i < plan->files.count; i++)
        if (write_new(in_site(plan, plan->files.files[i].path), 0666, plan->files.files[i].content, err) < 0)
            return -1;
    FOR_EACH_ENTRY(name, target, plan->links)
        if (symlink(value_text(target), in_site(plan, value_text(name))) < 0)
            return error_errno(err, errno, "making the link %s", in_site(plan, value_text(name)));
    return 0;
}

static void print_as_json(const struct plan *plan)
{
    struct value *answer = value_map(plan->arena), *files = value_list(plan->arena);
    for (size_t i = 0; i < plan->files.count; i++)
        list_add(files, value_string(plan->arena, plan->files.files[i].path));
    map_set_text(answer, "site", plan->dir);
    map_set(answer, "files", files);
    map_set(answer, "links", plan->links);
    if (plan->key_path)
        map_set_text(answer, "secret_key", plan->key_path);
    map_set(answer, "left_over", plan->leftovers);
    print_json(answer);
}

static const char try_starter[] = "  reeve check --site .\n"
                                  "  reeve lookup motd::text --site . --node node2 --explain\n"
                                  "  reeve apply --site . --node node1 --root \"$(mktemp -d)\"\n";

static const char try_cluster[] = "  reeve check --site .\n"
                                  "  reeve classes --site . --node mgmt1\n"
                                  "  reeve doc profile::users::ldap\n";

static const char try_import[] = "  reeve classes --site . --node NAME\n"
                                 "  reeve lookup KEY --site . --node NAME --explain\n"
                                 "  reeve check --site .\n";

static void print_for_people(const struct plan *plan, const char *things_to_try)
{
    AUTO_BUF struct buf text = { 0 };
    AUTO_BUF struct buf printable = { 0 };
    buf_printf(&text, "Wrote a site in %s:\n", plan->dir);
    for (size_t i = 0; i < plan->files.count; i++)
        buf_printf(&text, "  %s\n", plan->files.files[i].path);
    FOR_EACH_ENTRY(name, target, plan->links)
        buf_printf(&text, "  %s -> %s\n", value_text(name), value_text(target));
    buf_add_text(&text, value_count(plan->leftovers) > 0 ? "\nNot carried over:\n" : "");
    FOR_EACH_ITEM(leftover, plan->leftovers) {
        buf_printf(&text, "  %s", map_text(leftover, "file"));
        if (map_int(leftover, "line", 0))
            buf_printf(&text, ":%lld", (long long)map_int(leftover, "line", 0));
        buf_printf(&text, ": %s\n", map_text(leftover, "message"));
    }
    if (plan->key_path)
        buf_printf(&text, "\nThe key to its secrets is %s. Back it up, and give it to the master as --secret-key.\n",
                   plan->key_path);
    buf_printf(&text, "\nIn that directory, try:\n%s", things_to_try);
    utf8_add_printable(&printable, buf_bytes(&text));
    fputs(buf_text(&printable), stdout);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const char *dir = value_text(value_at(call->operands, 0));
    struct plan plan = { call->arena, dir ? dir : ".", { 0 }, value_map(call->arena), value_list(call->arena) };
    AUTO(buf_wipe) struct buf key = { 0 };
    plan.key = &key;
    if (settings->cluster && settings->salt[0])
        return error_set(err, "--cluster and --from-salt exclude each other");
    if (!*plan.dir)
        return error_set(err, "the name of the site's directory is empty");
    if ((dir ? check_no_site(&plan, err) : check_here_is_empty(call->arena, err)) < 0 ||
        (settings->salt[0]   ? plan_import(&plan, settings->salt, err)
         : settings->cluster ? plan_cluster(&plan, err)
                             : plan_starter(&plan, err)) < 0 ||
        write_site(&plan, err) < 0)
        return -1;
    if (call->json)
        print_as_json(&plan);
    else
        print_for_people(&plan, settings->salt[0] ? try_import : settings->cluster ? try_cluster : try_starter);
    return value_count(plan.leftovers) > 0 ? EXIT_FAILED : EXIT_OK;
}

const struct command command_init = {
    .name = "init",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "Write a small site to start from, a cluster's, or one for a Salt tree.",
    .details = "It overwrites nothing. Without DIR it writes to the current directory, if that is empty.\n"
               "The exit status is 1 if the site was written, but something of Salt's was not carried over.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
