#include "master/data/classify.h"

#include "common/clock.h"
#include "master/data/ruby.h"
#include "pki/digest.h"
#include "pki/random.h"

const char *const site_key_prefixes[] = { "site::", "magic_castle::site::", NULL };
const char *const site_key_names[] = { "all", "tags", "skip", "enable_chaos", "interval", NULL };

/* site::NAME, else Magic Castle's key of that name. *out is NULL if both are missing or null. */
static int site_key(struct lookup *lookup, const char *name, const struct value **out, struct error *err)
{
    *out = NULL;
    for (size_t i = 0; site_key_prefixes[i] && !*out; i++) {
        AUTO_FREE char *key = xprintf("%s%s", site_key_prefixes[i], name);
        if (lookup_key(lookup, key, MERGE_DEFAULT, out, err) < 0)
            return error_wrap(err, "%s", key);
        if (value_is(*out, VALUE_NULL))
            *out = NULL;
    }
    return 0;
}

/* Adds a name, or lists of them however nested, to classes: a map from dotted names to names as written. */
static int add_classes(struct arena *arena, struct value *classes, const struct value *names, struct error *err)
{
    if (!names || names->type == VALUE_NULL)
        return 0;
    if (names->type == VALUE_LIST) {
        FOR_EACH_ITEM(name, names)
            if (add_classes(arena, classes, name, err) < 0)
                return -1;
        return 0;
    }
    if (names->type != VALUE_STRING)
        return error_at(err, names->pos, "a class's name must be a string, not %s", value_type_name(names->type));
    if (names->secret || !*value_text(names))
        return error_at(err, names->pos, "a class's name cannot be %s", names->secret ? "secret" : "empty");
    const char *dotted = class_name_dotted(arena, value_text(names));
    if (!map_get(classes, dotted))
        map_set(classes, dotted, names);
    return 0;
}

static int add_tag_classes(struct arena *arena, struct value *classes, const struct value *tags,
                           const struct value *by_tag, struct error *err)
{
    if (by_tag && by_tag->type != VALUE_MAP)
        return error_at(err, by_tag->pos, "site::tags must map tags to classes, and is %s",
                        value_type_name(by_tag->type));
    FOR_EACH_ENTRY(tag, names, by_tag)
        if (tag->type != VALUE_STRING)
            return error_at(err, tag->pos, "a tag must be a string; quote it");
    FOR_EACH_ITEM(tag, tags)
        if (add_classes(arena, classes, map_find(by_tag, tag), err) < 0)
            return -1;
    return 0;
}

static int read_interval(const struct value *setting, int64_t *out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    ruby_print(setting, &text);
    /* YAML reads an unquoted off as false. */
    if (!setting || streq(buf_text(&text), "off") || streq(buf_text(&text), "false"))
        *out = setting ? NEVER : 0;
    else if (duration_parse(buf_text(&text), out, err) < 0 || *out <= 0)
        return error_at(err, setting->pos, "site::interval must be a duration such as 30m, or off");
    return 0;
}

/* true draws a new seed, and a number replays one. */
static int read_seed(const struct value *setting, int64_t *out, struct error *err)
{
    if (value_is(setting, VALUE_INT) && setting->integer >= 0)
        *out = setting->integer;
    else if (!setting || setting->type == VALUE_BOOL)
        *out = setting && setting->boolean ? 1 + random_below(INT32_MAX) : 0;
    else
        return error_at(err, setting->pos, "site::enable_chaos must be true, false, or a seed to shuffle with");
    return 0;
}

static void shuffle(struct value *list, int64_t seed)
{
    for (size_t count = value_count(list); count > 1; count--) {
        AUTO_FREE char *step = xprintf("%lld %zu", (long long)seed, count);
        struct digest dice = digest_bytes(bytes_of(step));
        size_t other = ((size_t)dice.bytes[0] << 16 | (size_t)dice.bytes[1] << 8 | dice.bytes[2]) % count;
        const struct value *last = value_at(list, count - 1);
        list_replace(list, count - 1, value_at(list, other));
        list_replace(list, other, last);
    }
}

int classify(struct arena *arena, const struct node *node, struct lookup *lookup, struct classification *out,
             struct error *err)
{
    const struct value *all, *by_tag, *skip, *chaos, *interval;
    if (site_key(lookup, "all", &all, err) < 0 || site_key(lookup, "tags", &by_tag, err) < 0 ||
        site_key(lookup, "skip", &skip, err) < 0 || site_key(lookup, "enable_chaos", &chaos, err) < 0 ||
        site_key(lookup, "interval", &interval, err) < 0)
        return -1;
    struct value *wanted = value_map(arena), *skipped = value_map(arena), *classes = value_list(arena);
    struct classification result;
    if (add_classes(arena, wanted, all, err) < 0 || add_tag_classes(arena, wanted, node->tags, by_tag, err) < 0 ||
        add_classes(arena, skipped, skip, err) < 0 || read_interval(interval, &result.interval, err) < 0 ||
        read_seed(chaos, &result.chaos_seed, err) < 0)
        return -1;
    FOR_EACH_ENTRY(dotted, name, wanted)
        if (!map_find(skipped, dotted))
            list_add(classes, name);
    if (result.chaos_seed)
        shuffle(classes, result.chaos_seed);
    result.classes = value_freeze(classes);
    *out = result;
    return 0;
}

int classify_whole_site(struct arena *arena, struct lookup *lookup, struct value **listed, struct value **skipped,
                        struct error *err)
{
    const struct value *all, *by_tag, *skip;
    *listed = value_map(arena);
    *skipped = value_map(arena);
    if (site_key(lookup, "all", &all, err) < 0 || site_key(lookup, "tags", &by_tag, err) < 0 ||
        site_key(lookup, "skip", &skip, err) < 0 || add_classes(arena, *listed, all, err) < 0)
        return -1;
    FOR_EACH_ENTRY(tag, names, by_tag)
        if (add_classes(arena, *listed, names, err) < 0)
            return -1;
    return add_classes(arena, *skipped, skip, err);
}
