#include "master/cli/plan_answer.h"

#include "common/json.h"
#include "common/msgpack.h"

#include <stdio.h>

struct value *plan_answer_change(struct arena *arena, const struct plan_answer *answer, size_t number)
{
    struct value *change;
    struct error err;
    if (msgpack_read(arena, value_at(answer->changes, number)->string, &change, &err) == 0)
        return change;
    /* Such as an argument of more than a million items. */
    change = value_map(arena);
    map_set_text(change, "change", "unreadable");
    map_set_text(change, "error", err.message);
    return change;
}

/* An error is the last change of its group. */
static int count_group(struct plan_answer *answer, const struct value *group, struct error *err)
{
    const struct value *numbers = map_get(group, "changes");
    bool sound = value_count(numbers) > 0;
    FOR_EACH_ITEM(number, numbers)
        sound &= number->type == VALUE_INT && (uint64_t)number->integer < value_count(answer->changes);
    if (!sound)
        return error_set(err, "the plan is damaged");
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *last = value_at(numbers, value_count(numbers) - 1);
    const char *kind = map_text(plan_answer_change(arena, answer, (size_t)last->integer), "change");
    size_t nodes = value_count(map_get(group, "nodes"));
    *(streq(kind, "still_broken") ? &answer->still_broken : &answer->changing) += nodes;
    answer->broken += streq(kind, "broken") ? nodes : 0;
    return 0;
}

int plan_answer_read(struct arena *arena, const struct value *records, struct plan_answer *out, struct error *err)
{
    struct plan_answer answer = { value_list(arena), value_list(arena) };
    FOR_EACH_ITEM(record, records) {
        if (map_text(record, "change")) {
            list_add(answer.changes, map_get(record, "change"));
        } else if (map_get(record, "nodes")) {
            list_add(answer.groups, record);
            if (count_group(&answer, record, err) < 0)
                return -1;
        } else if (map_get(record, "unchanged")) {
            answer.unchanged = map_int(record, "unchanged", 0);
        } else {
            answer.refused = map_text(record, "refused");
            answer.without_facts = map_get(record, "without_facts");
        }
    }
    *out = answer;
    return 0;
}

/* With depth levels of indentation after each newline; JSON's strings hold none. */
static void print_nested(const struct value *value, int depth)
{
    AUTO_BUF struct buf text = { 0 };
    json_write(value, true, &text);
    const char *line = text.data;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        printf("%.*s\n%*s", (int)(end - line), line, 2 * depth, "");
    fputs(line, stdout);
}

/* A change's causes are those of all its nodes. Keeps what holds for the members of one group. */
static struct value *narrow_causes(struct arena *arena, struct value *change, const struct value *members)
{
    struct value *kept = value_list(arena);
    FOR_EACH_ITEM(cause, map_get(change, "causes")) {
        const struct value *all = map_remove(cause, value_string(arena, "nodes"));
        struct value *own = value_list(arena);
        FOR_EACH_ITEM(name, all)
            if (map_find(members, name))
                list_add(own, name);
        if (all && value_count(own) < value_count(members))
            map_set(cause, "nodes", own);
        if (!all || value_count(own) > 0)
            list_add(kept, cause);
    }
    if (map_get(change, "causes"))
        map_set(change, "causes", kept);
    return change;
}

/* One group at a time, as each repeats the changes that it shares with others. */
void plan_answer_print_json(const struct plan_answer *answer)
{
    fputs("{\n  \"groups\": [", stdout);
    FOR_EACH_ITEM(group, answer->groups) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *whole = value_map(arena), *changes = value_list(arena), *members = value_map(arena);
        FOR_EACH_ITEM(name, map_get(group, "nodes"))
            map_set_bool(members, value_text(name), true);
        FOR_EACH_ITEM(number, map_get(group, "changes"))
            list_add(changes,
                     narrow_causes(arena, plan_answer_change(arena, answer, (size_t)number->integer), members));
        map_set(whole, "nodes", map_get(group, "nodes"));
        map_set(whole, "changes", changes);
        fputs(group_index > 0 ? ",\n    " : "\n    ", stdout);
        print_nested(whole, 2);
    }
    printf("%s],\n  \"unchanged\": %lld", value_count(answer->groups) > 0 ? "\n  " : "", (long long)answer->unchanged);
    if (value_count(answer->without_facts) > 0) {
        fputs(",\n  \"without_facts\": ", stdout);
        print_nested(answer->without_facts, 1);
    }
    if (answer->refused) {
        AUTO_ARENA struct arena *arena = arena_new();
        fputs(",\n  \"refused\": ", stdout);
        print_nested(value_string(arena, answer->refused), 1);
    }
    fputs("\n}\n", stdout);
}
