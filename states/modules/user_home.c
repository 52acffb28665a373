#include "states/modules/user_home.h"

#include "states/modules/layout.h"

int home_is_out_of_reach(struct arena *arena, const struct host *host, const char *home, struct error *err)
{
    struct place *place;
    if (place_find(arena, host, home, NO_FOLLOW, &place, err) < 0)
        return -1;
    if (!streq(place->path, home))
        return 0;
    for (char *way = arena_strdup(arena, home), *slash; (slash = strrchr(way, '/'));) {
        *slash = '\0';
        if (place_find(arena, host, *way ? way : "/", NO_FOLLOW, &place, err) < 0)
            return -1;
        if (place_exists(place) && (place->info.st_uid != 0 || place->info.st_mode & (S_IWGRP | S_IWOTH)))
            return 0;
    }
    return 1;
}

static int find_home(struct arena *arena, struct host *host, const char *name, const struct user **user,
                     struct place **home, struct error *err)
{
    accounts_forget(host);
    return user_require(host, name, user, err) < 0 ? -1 : place_find(arena, host, (*user)->home, NO_FOLLOW, home, err);
}

static int make_directory(struct host *host, struct place *home, struct attributes attributes, struct error *err)
{
    return files_make_parents(host, home, NO_ATTRIBUTES, err) < 0 ? -1
                                                                  : files_make_directory(host, home, attributes, err);
}

int home_make_empty(struct arena *arena, struct host *host, const char *name, struct error *err)
{
    const struct user *user;
    struct place *home;
    if (find_home(arena, host, name, &user, &home, err) < 0)
        return -1;
    return place_exists(home) ? 0 : make_directory(host, home, (struct attributes){ user->uid, user->gid, 0700 }, err);
}

/* The changes are not reported. */
static int plan_furnishing(const struct host *host, const struct user *user, struct place *home,
                           const struct plan *plan, struct layout **out, struct error *err)
{
    struct arena *arena = plan->arena;
    struct place *skeleton;
    struct home_defaults defaults;
    if (accounts_home_defaults(arena, host, &defaults, err) < 0 ||
        place_find(arena, host, defaults.skeleton, FOLLOW, &skeleton, err) < 0)
        return -1;
    struct layout *layout = *out = layout_new(arena, home);
    layout->at_once = layout->hide_diff = true;
    struct layout_entry bare = { "", S_IFDIR, NO_ATTRIBUTES, NO_ATTRIBUTES };
    if ((S_ISDIR(skeleton->info.st_mode) ? layout_add_copy(layout, host, skeleton, false, err)
                                         : layout_add(layout, bare, err)) < 0)
        return -1;
    for (size_t i = 0; i < layout->count; i++)
        layout->entries[i]->declared = (struct attributes){ user->uid, user->gid, i == 0 ? defaults.mode : UNDECLARED };
    struct plan unreported = plan_aside(plan);
    return layout_plan(host, layout, &unreported, err);
}

int home_make_furnished(struct host *host, const char *name, const struct plan *plan, struct error *err)
{
    const struct user *user;
    struct place *home;
    struct layout *layout;
    if (find_home(plan->arena, host, name, &user, &home, err) < 0)
        return -1;
    if (place_exists(home))
        return 0;
    return plan_furnishing(host, user, home, plan, &layout, err) < 0 ? -1 : layout_apply(host, layout, err);
}

void home_foresee(struct host *host, const struct user *user, bool furnished, const struct plan *plan)
{
    struct place *home;
    struct layout *layout;
    struct error ignored; /* the real run reports that */
    if (place_find(plan->arena, host, user->home, NO_FOLLOW, &home, &ignored) < 0 || place_exists(home))
        return;
    if (furnished && plan_furnishing(host, user, home, plan, &layout, &ignored) == 0) {
        layout_foresee(host, layout);
        return;
    }
    files_foresee_parents(host, home, NO_ATTRIBUTES);
    files_foresee(host, home, S_IFDIR, (struct attributes){ user->uid, user->gid, 0700 }, NULL, NULL);
}
