#include "states/modules/edit_sources.h"

#include "common/utf8.h"
#include "states/modules/source.h"

#define FIELD(name) offsetof(struct sources_args, name)
const struct arg_spec sources_args[] = {
    { "source", ARG_TEXT, FIELD(source), "A URL or a path on the node, as for file.managed, that gives the text." },
    { "source_hash", ARG_TEXT, FIELD(hash), "Its sum, as for file.managed. Without one, a download is not checked." },
    { "sources", ARG_TEXT, FIELD(sources), "Several, of which each gives a text.", ARG_LIST },
    { "source_hashes", ARG_TEXT, FIELD(hashes), "Their sums, in the same order.", ARG_LIST },
    { "template", ARG_COMPILED, 0, "jinja, the default, renders those under salt://. Or false." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { 0 },
};

static size_t source_count(const struct sources_args *args)
{
    return args->source ? 1 : value_count(args->sources);
}

static struct source_args source_at(struct arena *arena, const struct sources_args *args, size_t index)
{
    return (struct source_args){
        .source = args->source ? value_string(arena, args->source) : value_at(args->sources, index),
        .hash = args->source ? args->hash : value_text(value_at(args->hashes, index)),
        .hash_name = args->hash_name,
        .keep = MAYBE_NO,
        .verify_ssl = true,
    };
}

int sources_validate(struct arena *arena, const struct sources_args *args, struct error *err)
{
    if ((args->source || args->hash) && (args->sources || args->hashes))
        return error_set(err, "'source' and 'source_hash' exclude 'sources' and 'source_hashes'");
    for (size_t i = 0; i < source_count(args); i++) {
        struct source_args one = source_at(arena, args, i);
        if (!source_is_given(&one))
            return error_set(err, "a source must not be empty");
        if (source_validate(arena, &one, err) < 0)
            return -1;
    }
    return 0;
}

/* Whether Salt would have made something else of a text that the master has not seen. */
static bool wants_rendering(const struct state *state, const char *text)
{
    return state_content_kind(state->function) == CONTENT_TEXTS &&
           !value_is(map_get(state->args, "template"), VALUE_BOOL) && has_jinja(text);
}

int sources_read(const struct host *host, const struct sources_args *args, const struct plan *plan, struct value **out,
                 struct error *err)
{
    struct value *texts = value_list(plan->arena);
    struct state rest = *plan->state; /* with the contents that are still to be taken */
    struct plan view = { plan->arena, plan->catalog, &rest };
    for (size_t i = 0; i < source_count(args); i++) {
        struct source_args one = source_at(plan->arena, args, i);
        struct source source = { 0 };
        struct bytes text;
        one.skip_verify = !one.hash && state_content_kind(rest.function) == CONTENT_TEXTS;
        if (source_find(host, &one, &view, &source, err) < 0)
            return -1;
        if (source.content->size > PLACE_MAX_READ)
            return error_set(err, "the source is larger than %zu MiB", PLACE_MAX_READ >> 20);
        if (content_bytes(plan->arena, source.content, &text, err) < 0)
            return -1;
        if (strlen(text.data) != text.length)
            return error_set(err, "the source holds a NUL byte, so it is not text");
        if (source.content == rest.contents) {
            rest.contents++;
            rest.content_count--;
        } else if (wants_rendering(&rest, text.data)) {
            return error_set(err, "only a source under salt:// is rendered; template: false takes this one as it is");
        }
        list_add(texts, value_bytes(plan->arena, utf8_skip_bom(text)));
    }
    *out = texts;
    return 0;
}
