/* plan.c - what the nodes of a plan share: the distinct differences, the groups, and a memo. */
#include "common/msgpack.h"
#include "master/compile/plan_blame.h"
#include "master/compile/plan_parts.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define MAX_MEMO_BYTES MIB(16)
#define ROOM_FOR_DIFFS MIB(64)
enum { THOROUGH_TRIALS = 250, MAX_TRIALS = 1250 };

/* One distinct difference. */
struct noted {
    struct digest signature;
    size_t example; /* the first node that has it */
    struct bytes packed;
    struct blame blame;
    int64_t number; /* in the records, from 1; 0 until it is there */
};

struct node_group {
    struct noted **changes; /* in the order of its first node */
    size_t change_count, first, size;
    struct value *names;
};

struct planner {
    const struct plan_node *nodes;
    size_t count;
    struct node_group **group_of; /* by node; NULL if nothing changes */
    atomic_size_t next, trials, described_bytes;

    pthread_mutex_t lock; /* for the rest */
    struct arena *arena, *memo_arena;
    struct table changes, charges, groups, memo;
};

static void planner_free(void *resource)
{
    struct planner *planner = resource;
    table_free(&planner->changes);
    table_free(&planner->charges);
    table_free(&planner->groups);
    table_free(&planner->memo);
    arena_free(&planner->arena);
    arena_free(&planner->memo_arena);
    pthread_mutex_destroy(&planner->lock);
}

struct planner *planner_new(struct arena *arena, const struct plan_node *nodes, size_t count)
{
    struct planner *planner = NEW(arena, struct planner);
    *planner = (struct planner){ nodes,
                                 count,
                                 NEW_ARRAY(arena, struct node_group *, count),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .arena = arena_new(),
                                 .memo_arena = arena_new() };
    arena_defer(arena, planner_free, planner);
    return planner;
}

static struct bytes copy_bytes(struct arena *arena, struct bytes bytes)
{
    return (struct bytes){ arena_copy(arena, bytes.data, bytes.length), bytes.length };
}

bool plan_recall(struct comparison *comparison, struct bytes key, struct bytes *out)
{
    struct planner *planner = comparison->planner;
    pthread_mutex_lock(&planner->lock);
    const struct bytes *answer = table_get(&planner->memo, key);
    if (answer)
        *out = copy_bytes(comparison->arena, *answer);
    pthread_mutex_unlock(&planner->lock);
    return answer;
}

void plan_remember(struct comparison *comparison, struct bytes key, struct bytes answer)
{
    struct planner *planner = comparison->planner;
    pthread_mutex_lock(&planner->lock);
    if (arena_size(planner->memo_arena) > MAX_MEMO_BYTES) {
        table_free(&planner->memo);
        arena_free(&planner->memo_arena);
        planner->memo_arena = arena_new();
    }
    struct bytes *kept = NEW(planner->memo_arena, struct bytes);
    *kept = copy_bytes(planner->memo_arena, answer);
    table_put(&planner->memo, copy_bytes(planner->memo_arena, key), kept);
    pthread_mutex_unlock(&planner->lock);
}

bool plan_may_try(struct planner *planner)
{
    return planner->trials++ < MAX_TRIALS;
}

bool plan_is_thorough(const struct planner *planner)
{
    return planner->trials < THOROUGH_TRIALS;
}

bool plan_has_room(const struct planner *planner)
{
    return planner->described_bytes < ROOM_FOR_DIFFS;
}

struct value *plan_record(struct arena *arena, const char *kind)
{
    struct value *record = value_map(arena);
    map_set_text(record, "change", kind);
    return record;
}

void plan_share(struct comparison *comparison, struct noted *noted)
{
    PUSH(comparison->arena, comparison->found, comparison->found_count, noted);
}

/* Threads race, so an earlier node may come later. It then takes over, and the plan is the same every time. */
struct noted *plan_note(struct comparison *comparison, struct digest signature, describer *describe, const void *what)
{
    struct planner *planner = comparison->planner;
    pthread_mutex_lock(&planner->lock);
    struct noted *noted = table_get(&planner->changes, BYTES(signature));
    if (!noted) {
        noted = NEW(planner->arena, struct noted);
        *noted = (struct noted){ signature, SIZE_MAX };
        table_put(&planner->changes, BYTES(noted->signature), noted);
    }
    bool first = comparison->index < noted->example;
    noted->example = MIN(noted->example, comparison->index);
    pthread_mutex_unlock(&planner->lock);

    if (first) {
        struct bytes packed = msgpack_bytes(comparison->arena, describe(comparison, what));
        planner->described_bytes += packed.length;
        pthread_mutex_lock(&planner->lock);
        if (noted->example == comparison->index)
            noted->packed = copy_bytes(planner->arena, packed);
        pthread_mutex_unlock(&planner->lock);
    }
    plan_share(comparison, noted);
    return noted;
}

void plan_blame(struct comparison *comparison, struct noted *noted, const struct value *causes)
{
    struct planner *planner = comparison->planner;
    struct value *packed = value_list(comparison->arena);
    FOR_EACH_ITEM(cause, causes)
        list_add(packed, value_binary(comparison->arena, msgpack_bytes(comparison->arena, cause)));
    pthread_mutex_lock(&planner->lock);
    blame_add(planner->arena, &planner->charges, &noted->blame, comparison->index, packed);
    pthread_mutex_unlock(&planner->lock);
}

static struct value *as_it_is(struct comparison *comparison, const void *record)
{
    (void)comparison;
    return (struct value *)record;
}

struct noted *plan_note_record(struct comparison *comparison, const struct value *record)
{
    return plan_note(comparison, digest_value(record), as_it_is, record);
}

static int by_address(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct noted *));
}

static void join_group(const struct comparison *comparison)
{
    struct planner *planner = comparison->planner;
    size_t count = comparison->found_count, size = count * sizeof(struct noted *);
    char *sorted = arena_copy(comparison->arena, comparison->found, size);
    qsort(sorted, count, sizeof(struct noted *), by_address);
    struct digest key = digest_bytes((struct bytes){ sorted, size });

    pthread_mutex_lock(&planner->lock);
    struct node_group *group = table_get(&planner->groups, BYTES(key));
    if (!group) {
        group = NEW(planner->arena, struct node_group);
        *group = (struct node_group){ NEW_ARRAY(planner->arena, struct noted *, count), count, SIZE_MAX };
        table_put(&planner->groups, copy_bytes(planner->arena, BYTES(key)), group);
    }
    if (comparison->index < group->first) {
        group->first = comparison->index;
        memcpy((void *)group->changes, (void *)comparison->found, size);
    }
    group->size++;
    planner->group_of[comparison->index] = group;
    pthread_mutex_unlock(&planner->lock);
}

bool planner_step(struct planner *planner)
{
    size_t index = planner->next++;
    if (index >= planner->count)
        return false;
    AUTO_ARENA struct arena *arena = arena_new();
    struct comparison comparison = { planner, arena, index, &planner->nodes[index] };
    compare_node(&comparison);
    if (comparison.found_count > 0)
        join_group(&comparison);
    return true;
}

static int by_size(const void *a, const void *b)
{
    const struct node_group *one = *(struct node_group *const *)a, *other = *(struct node_group *const *)b;
    if (one->size != other->size)
        return one->size > other->size ? -1 : 1;
    return one->first < other->first ? -1 : 1;
}

/* The description has the first node's causes. If another's differ, it gets those of all. */
static struct bytes with_all_causes(struct arena *arena, const struct planner *planner, struct noted *noted)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *causes = blame_divided(scratch, &noted->blame, planner->nodes), *change;
    struct error ignored; /* then it cannot be shown either */
    if (!causes || msgpack_read(scratch, noted->packed, &change, &ignored) < 0)
        return noted->packed;
    map_set(change, "causes", causes);
    return msgpack_bytes(arena, change);
}

/* Adds the changes that the group is the first to have, and then the group. */
static void add_group(struct arena *arena, const struct planner *planner, const struct node_group *group,
                      int64_t *numbered, struct value *records)
{
    struct value *record = value_map(arena), *numbers = value_list(arena);
    for (size_t i = 0; i < group->change_count; i++) {
        struct noted *noted = group->changes[i];
        if (!noted->number) {
            noted->number = ++*numbered;
            struct value *change = value_map(arena), *packed = value_binary(arena, bytes_of(""));
            packed->string = with_all_causes(arena, planner, noted);
            map_set(change, "change", packed);
            list_add(records, change);
        }
        list_add(numbers, value_int(arena, noted->number - 1));
    }
    map_set(record, "nodes", group->names);
    map_set(record, "changes", numbers);
    list_add(records, record);
}

struct value *planner_records(struct planner *planner, struct arena *arena)
{
    struct node_group **groups = NEW_ARRAY(arena, struct node_group *, planner->groups.count);
    size_t count = 0;
    int64_t unchanged = 0, numbered = 0;
    for (size_t i = 0; i < planner->count; i++) {
        struct node_group *group = planner->group_of[i];
        if (!group) {
            unchanged++;
            continue;
        }
        if (group->first == i) {
            group->names = value_list(arena);
            groups[count++] = group;
        }
        list_add(group->names, value_string(arena, planner->nodes[i].name));
    }
    qsort((void *)groups, count, sizeof(struct node_group *), by_size);
    struct value *records = value_list(arena), *last = value_map(arena);
    for (size_t i = 0; i < count; i++)
        add_group(arena, planner, groups[i], &numbered, records);
    map_set_int(last, "unchanged", unchanged);
    list_add(records, last);
    return records;
}

int plan_select(struct arena *arena, const struct roster *const rosters[static SIDES], const char *target,
                struct value **out, struct error *err)
{
    struct value *names = value_map(arena);
    for (enum side side = OLD; side < SIDES; side++) {
        struct selection selection;
        if (roster_select(arena, rosters[side], target, AUDIENCE_OPERATOR, &selection, err) < 0)
            return -1;
        for (size_t i = 0; i < selection.count; i++)
            map_set_text(names, selection.entries[i]->name, selection.entries[i]->name);
    }
    *out = names;
    return 0;
}

size_t plan_thread_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct plan_node *)a)->name, ((const struct plan_node *)b)->name);
}

void plan_sort_nodes(struct plan_node *nodes, size_t count)
{
    qsort(nodes, count, sizeof(*nodes), by_name);
}
