/* nodes.c - the commands 'reeve node'. */
#include "master/server/deploys.h"
#include "master/server/fields.h"
#include "master/server/keys.h"
#include "master/server/membership.h"
#include "master/server/pauses.h"
#include "master/server/routes.h"
#include "master/server/selection.h"
#include "master/server/tokens.h"
#include "master/server/writes.h"
#include "states/args.h"

/* A tag that the site gives has its place there. */
static const char *place_in_site(struct arena *arena, const struct value *tag)
{
    if (!tag->pos.file)
        return NULL;
    return tag->pos.line ? arena_printf(arena, "%s:%u", tag->pos.file, tag->pos.line) : tag->pos.file;
}

static struct value *describe_tags(struct arena *arena, const struct chosen *node)
{
    const struct profile *profile = node->member->profile;
    struct value *tags = value_list(arena);
    FOR_EACH_ITEM(tag, node->entry->tags) {
        struct value *item = value_map(arena), *from = value_list(arena);
        const char *place = place_in_site(arena, tag);
        if (place)
            list_add(from, value_string(arena, place));
        if (arg_lists(profile->token_tags, value_text(tag)))
            list_add(from, value_string(arena, "token"));
        if (arg_lists(profile->added_tags, value_text(tag)))
            list_add(from, value_string(arena, "operator"));
        map_set(item, "tag", tag);
        map_set(item, "from", from);
        list_add(tags, item);
    }
    return tags;
}

static struct value *main_facts(struct arena *arena, const struct value *facts)
{
    static const char *const paths[] = {
        "os.name",         "os.release.full", "os.architecture",  "kernelrelease",       "virtual",
        "networking.fqdn", "networking.ip",   "processors.count", "memory.system.total",
    };
    struct value *chosen = value_map(arena);
    for (size_t i = 0; i < COUNT(paths); i++) {
        const struct value *fact = facts;
        char *rest = arena_strdup(arena, paths[i]);
        for (const char *key; (key = strsep(&rest, "."));)
            fact = map_get(fact, key);
        if (fact)
            map_set(chosen, paths[i], fact);
    }
    return chosen;
}

static struct value *last_run(struct arena *arena, const struct member *member)
{
    struct value *run = value_map(arena);
    map_set_text(run, "started", member->last_run.text);
    map_set_text(run, "status", member->status);
    map_set_text(run, "revision", field_or_null(member->revision));
    return member->last_run.text[0] ? run : value_null(arena);
}

static struct value *describe(struct arena *arena, const struct master *master, const struct chosen *node,
                              bool all_facts)
{
    const struct member *member = node->member;
    const struct value *facts = node_reported_facts(arena, &member->profile->input);
    const struct value *pause = pause_describe(arena, master, member);
    struct value *item = member_key_item(arena, member);
    map_set_bool(item, "online", member_online(member));
    map_set_text(item, "last_seen", field_or_null(member->last_seen.text));
    map_set(item, "relays", member->profile->input.relays ? member->profile->input.relays : value_list(arena));
    map_set_text(item, "version", field_or_null(member->version));
    map_set(item, "ephemeral_ms", member->ephemeral ? value_int(arena, member->ephemeral) : value_null(arena));
    map_set(item, "tags", describe_tags(arena, node));
    map_set(item, "classes", node->entry->classes ? node->entry->classes : value_list(arena));
    map_set_text(item, "problem", node->entry->problem);
    map_set(item, "pins", member->profile->input.pins);
    map_set_text(item, "revision", edition_of(master, member)->revision->id.text);
    map_set(item, "pause", pause ? pause : value_null(arena));
    map_set(item, "last_run", last_run(arena, member));
    map_set(item, "facts", all_facts && facts ? facts : main_facts(arena, facts));
    return item;
}

static int show(struct master *master, const struct targeted_request *request, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    if (request->count != 1)
        return error_set(err, "that names %zu nodes; name one, or list them with 'reeve nodes'", request->count);
    client_item(request->client, describe(arena, master, request->nodes, map_bool(request->body, "all_facts")));
    client_done(request->client, NULL);
    return 0;
}

/* A revoked node is not in the roster, so only its very name finds it. */
static struct outsider *revoked_target(const struct master *master, const struct value *body)
{
    const char *name = map_text(body, "target");
    return name && !is_relay_name(name) && !fleet_find(&master->fleet, name) ? outsider_holding(&master->fleet, name)
                                                                             : NULL;
}

int on_node_show(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct outsider *revoked = revoked_target(master, body);
    if (!revoked)
        return select_named_nodes(master, peer, body, false, show, err);
    client_item(peer->client, outsider_key_item(peer->arena, revoked));
    client_done(peer->client, NULL);
    return 0;
}

/* Changes one node's profile, adds the change to task, and says what it did in item. */
typedef void profile_editor(struct task *task, const struct targeted_request *request, const struct chosen *node,
                            struct value *item);

static int edit_profiles(struct master *master, const struct targeted_request *request, profile_editor *edit)
{
    struct task *task = task_new(master, NULL);
    for (size_t i = 0; i < request->count; i++) {
        struct value *item = value_map(task->arena);
        map_set_text(item, "node", request->nodes[i].member->name);
        edit(task, request, &request->nodes[i], item);
        client_item(request->client, item);
    }
    survey_outdate(master);
    write_and_answer(task, request->client, NULL, "it holds only until the master stops, so do it again");
    return 0;
}

static void drop_pins(struct task *task, const struct targeted_request *request, const struct chosen *node,
                      struct value *item)
{
    (void)request;
    member_set_pins(node->member, NULL);
    task_add_change(task, SQL_SET_PINS, item);
}

static int repin(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    return edit_profiles(master, request, drop_pins);
}

int on_node_repin(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return select_named_nodes(master, peer, body, false, repin, err);
}

static void grant_tags(struct task *task, struct member *member, const struct value *token_tags,
                       const struct value *added_tags)
{
    member_set_tags(member, token_tags, added_tags);
    const struct enrollee host = member_enrollee(member);
    task_add_change(task, SQL_GRANT_TAGS, enrollee_to_row(task->arena, &host));
}

static void add_tags(struct task *task, const struct targeted_request *request, const struct chosen *node,
                     struct value *item)
{
    const struct profile *profile = node->member->profile;
    struct value *all = value_copy(task->arena, profile->added_tags), *added = value_list(task->arena);
    FOR_EACH_ITEM(tag, map_get(request->body, "tags")) {
        if (!arg_lists(all, value_text(tag)) && !arg_lists(profile->token_tags, value_text(tag))) {
            list_add(all, tag);
            list_add(added, tag);
        }
    }
    map_set(item, "added", added);
    grant_tags(task, node->member, profile->token_tags, all);
}

static int tag_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    return edit_profiles(master, request, add_tags);
}

int on_node_tag(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return tags_check(map_get(body, "tags"), err) < 0 ? -1
                                                      : select_named_nodes(master, peer, body, false, tag_nodes, err);
}

/* Those that it leaves out go in removed. */
static struct value *without(struct arena *arena, const struct value *tags, const struct value *unwanted,
                             struct value *removed)
{
    struct value *kept = value_list(arena);
    FOR_EACH_ITEM(tag, tags)
        list_add(arg_lists(unwanted, value_text(tag)) ? removed : kept, value_copy(arena, tag));
    return kept;
}

static void remove_tags(struct task *task, const struct targeted_request *request, const struct chosen *node,
                        struct value *item)
{
    const struct profile *profile = node->member->profile;
    const struct value *unwanted = map_get(request->body, "tags");
    struct value *removed = value_list(task->arena);
    const struct value *token_tags = without(task->arena, profile->token_tags, unwanted, removed);
    grant_tags(task, node->member, token_tags, without(task->arena, profile->added_tags, unwanted, removed));
    map_set(item, "removed", removed);
}

static int untag_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    for (size_t i = 0; i < request->count; i++) {
        const struct roster_entry *entry = request->nodes[i].entry;
        FOR_EACH_ITEM(tag, entry->tags)
            if (tag->pos.file && arg_lists(map_get(request->body, "tags"), value_text(tag)))
                return error_set(err, "%s has the tag '%s' from %s; take it away there", entry->name, value_text(tag),
                                 place_in_site(request->client->arena, tag));
    }
    return edit_profiles(master, request, remove_tags);
}

int on_node_untag(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return tags_check(map_get(body, "tags"), err) < 0 ? -1
                                                      : select_named_nodes(master, peer, body, false, untag_nodes, err);
}

static int remove_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    if (request->count > 1 && !map_bool(request->body, "yes"))
        return error_set(err, "that would remove %zu nodes, each of which then has to join again; add --yes to do it",
                         request->count);
    struct task *task = membership_begin(master, request->client);
    for (size_t i = 0; i < request->count; i++) {
        const struct outsider *removed = membership_end(task, request->nodes[i].member, STANDING_REMOVED);
        client_item(request->client, outsider_key_item(task->arena, removed));
    }
    membership_commit(task);
    return 0;
}

int on_node_remove(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct outsider *revoked = revoked_target(master, body);
    if (!revoked)
        return select_named_nodes(master, peer, body, false, remove_nodes, err);
    key_dismiss(peer->client, NULL, revoked, STANDING_REMOVED);
    return 0;
}
