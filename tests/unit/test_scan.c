#include "common/fileio.h"
#include "master/data/scan.h"
#include "master/data/site.h"
#include "tests/unit/check.h"

#include <unistd.h>

/* Makes the directories above a path in dir, and returns the whole path. */
static const char *prepare(struct arena *arena, const char *dir, const char *path)
{
    struct error problem, *err = &problem;
    char *whole = arena_printf(arena, "%s/%s", dir, path);
    CHECK_OK(dir_make_path(arena_copy(arena, whole, (size_t)(strrchr(whole, '/') - whole)), 0700, err));
    return whole;
}

static void put(struct arena *arena, const char *dir, const char *path, const char *text)
{
    struct error problem, *err = &problem;
    AUTO_CLOSE int fd = open(prepare(arena, dir, path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CHECK_OK(fd_write_all(fd, bytes_of(text), err));
}

static void put_link(struct arena *arena, const char *dir, const char *path, const char *target)
{
    CHECK_INT(symlink(target, prepare(arena, dir, path)), 0);
}

/* The site's own paths. */
static const char *scanned(struct arena *arena, const char *dir)
{
    struct error problem, *err = &problem;
    struct tree tree;
    CHECK_OK(scan_site(arena, dir, &tree, err));
    const char *paths = "";
    for (size_t i = 0; i < tree.count; i++)
        if (!starts_with(tree.files[i].path, TREE_LIBRARY))
            paths = arena_printf(arena, "%s%s%s", paths, *paths ? " " : "", tree.files[i].path);
    return paths;
}

TEST(it_leaves_out_leftovers_and_keys)
{
    const char *dir = scratch_dir(arena);
    put(arena, dir, "hiera.yaml",
        "version: 5\nhierarchy:\n"
        "- {name: a, glob: '**/*', lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: classes/key}}");
    static const char *const paths[] = { "classes/a.sls", "classes/a.sls~", "classes/.a.sls.swp", "classes/.git/HEAD",
                                         "classes/key",   "data/a.yaml",    "data/#a.yaml#",      "notes.txt" };
    for (size_t i = 0; i < COUNT(paths); i++)
        put(arena, dir, paths[i], "");
    put(arena, dir, "data/other.pem", "-----BEGIN RSA PRIVATE KEY-----\n");
    CHECK_TEXT(scanned(arena, dir), "classes/a.sls data/a.yaml hiera.yaml");
}

TEST(links_work_but_do_not_leave_classes)
{
    const char *dir = scratch_dir(arena);
    put(arena, dir, "classes/a/init.sls", "");
    put(arena, dir, "classes-private/x", "");
    put_link(arena, dir, "classes/b", "a");
    put_link(arena, dir, "classes/c.sls", "b/init.sls");
    put_link(arena, dir, "classes/a/up", "..");
    put_link(arena, dir, "classes/dangling", "nothing");
    put_link(arena, dir, "data/common.yaml", "../classes-private/x");
    CHECK_TEXT(scanned(arena, dir), "classes/a/init.sls classes/a/up/ classes/b/ classes/b/init.sls classes/b/up/ "
                                    "classes/c.sls classes/c.sls/ classes/dangling/ data/common.yaml");
    put_link(arena, dir, "classes/out", "../classes-private");
    struct tree tree;
    CHECK_FAILS(scan_site(arena, dir, &tree, err), "classes/out: this link leads out");
}

TEST(class_paths_come_after_classes)
{
    const char *top = scratch_dir(arena), *dir = arena_printf(arena, "%s/site", top);
    put(arena, dir, "reeve.yaml", "class_paths: [../formula/]");
    struct tree tree;
    CHECK_FAILS(scan_site(arena, dir, &tree, err), "reeve.yaml:1:15: there is no directory ../formula/");
    put(arena, top, "formula/a.sls", "formula");
    put(arena, top, "formula/b.sls", "formula");
    put(arena, dir, "classes/a.sls", "own");
    put(arena, dir, "data/common.yaml", "");
    const struct site *site;
    CHECK_OK(scan_site(arena, dir, &tree, err));
    CHECK_OK(site_open(arena, &tree, &(struct site_options){ dir }, &site, err));
    CHECK_TEXT(site_class_file(site, "a.sls")->content.data, "own");
    CHECK_TEXT(site_class_file(site, "./x/../b.sls")->content.data, "formula");
    CHECK(!site_class_file(site, "../data/common.yaml"));
}

TEST(the_stamp_follows_what_a_scan_takes)
{
    const char *dir = scratch_dir(arena);
    put(arena, dir, "data/common.yaml", "a: 1");
    struct digest before = scan_stamp(dir);
    put(arena, dir, "data/common.yaml~", "a: 1");
    CHECK(digest_equal(scan_stamp(dir), before));
    static const char *const edits[][2] = {
        { "data/common.yaml", "a: 12" }, { "data/nodes/n1.yaml", "" }, { "hiera.yaml", "[" }, { "hiera.yaml", "[[" }
    };
    for (size_t i = 0; i < COUNT(edits); i++) {
        put(arena, dir, edits[i][0], edits[i][1]);
        struct digest after = scan_stamp(dir);
        CHECK(!digest_equal(after, before));
        before = after;
    }
}
