#include "master/compile/subject.h"

#include "common/json.h"
#include "master/compile/files.h"

int subject_lose(struct subject *subject, const struct error *err)
{
    subject->incomplete = true;
    return tolerate(subject->sink, err);
}

static bool lists_class(struct arena *arena, const struct value *classes, const char *dotted)
{
    FOR_EACH_ITEM(name, classes)
        if (streq(class_name_dotted(arena, value_text(name)), dotted))
            return true;
    return false;
}

/* The node's own list counts even when other classes were asked for, so that a class renders alike either way. */
static const struct value *has_class(struct subject *subject, const char *name)
{
    const char *dotted = class_name_dotted(subject->arena, name);
    bool listed = lists_class(subject->arena, subject->classification.classes, dotted) ||
                  lists_class(subject->arena, subject->requested, dotted);
    return value_freeze(value_bool(subject->arena, listed));
}

int subject_answer(struct subject *subject, const struct query *query, const struct value **out, struct error *err)
{
    const struct pretence *pretence = subject->pretence;
    if (pretence && pretence->query.kind == query->kind && pretence->query.merge == query->merge &&
        (!query->key || value_equal(pretence->query.key, query->key))) {
        *out = pretence->answer;
        return 0;
    }
    switch (query->kind) {
    case QUERY_FACTS:
        *out = subject->node->facts;
        break;
    case QUERY_GRAINS:
        *out = subject->node->grains;
        break;
    case QUERY_TRUSTED:
        *out = subject->node->trusted;
        break;
    case QUERY_PARAMS:
        *out = subject->params;
        break;
    case QUERY_HAS_CLASS:
        *out = has_class(subject, value_text(query->key));
        break;
    case QUERY_PILLAR_KEYS:
        *out = lookup_pillar_keys(subject->lookup);
        return 0;
    case QUERY_PILLAR:
        return lookup_pillar(subject->lookup, query->key, out, err);
    case QUERY_LOOKUP:
        return lookup_key(subject->lookup, value_text(query->key), query->merge, out, err);
    case QUERY_NODES:
        subject->asked_for_nodes = true;
        if (!subject->roster)
            subject->roster = files_listed_nodes(subject->files);
        return roster_peers(subject->arena, subject->roster, value_text(query->key), out, err);
    }
    return 0;
}

void query_format(const struct query *query, struct buf *out)
{
    static const struct {
        const char *before, *after;
    } forms[] = {
        [QUERY_FACTS] = { "facts", "" },
        [QUERY_GRAINS] = { "grains", "" },
        [QUERY_TRUSTED] = { "trusted", "" },
        [QUERY_PARAMS] = { "parameters", "" },
        [QUERY_PILLAR_KEYS] = { "pillar.keys()", "" },
        [QUERY_PILLAR] = { "pillar[", "]" },
        [QUERY_LOOKUP] = { "lookup(", ")" },
        [QUERY_HAS_CLASS] = { "has_class(", ")" },
        [QUERY_NODES] = { "nodes(", ")" },
    };
    buf_add_text(out, forms[query->kind].before);
    if (query->key && query->key->secret)
        buf_add_text(out, WITHHELD);
    else if (query->key)
        json_write(query->key, false, out);
    buf_add_text(out, forms[query->kind].after);
}
