#include "states/modules/edit_sources.h"

#include "common/utf8.h"

#define FIELD(name) offsetof(struct sources_args, name)
const struct arg_spec sources_args[] = {
    { "source", ARG_TEXT, FIELD(source), "A salt:// URL, or a path on the node, that gives the text." },
    { "sources", ARG_TEXT, FIELD(sources), "Several, of which each gives a text.", ARG_LIST },
    { "template", ARG_COMPILED, 0, "jinja, the default, renders those under salt://. Or false." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { 0 },
};

int sources_validate(struct arena *arena, const struct sources_args *args, struct error *err)
{
    (void)arena;
    if ((args->source || args->hash) && (args->sources || args->hashes))
        return error_set(err, "'source' and 'source_hash' exclude 'sources' and 'source_hashes'");
    return 0;
}

static bool renders(const struct state *state)
{
    return state_content_kind(state->function) == CONTENT_TEXTS &&
           !value_is(map_get(state->args, "template"), VALUE_BOOL);
}

static bool has_jinja(const char *text)
{
    return strstr(text, "{{") || strstr(text, "{%") || strstr(text, "{#");
}

int sources_read(const struct host *host, const struct sources_args *args, const struct plan *plan, struct value **out,
                 struct error *err)
{
    struct value *texts = value_list(plan->arena);
    size_t compiled = 0;
    for (size_t i = 0; i < (args->source ? 1 : value_count(args->sources)); i++) {
        const char *url = args->source ? args->source : value_text(value_at(args->sources, i));
        bool own = starts_with(url, "salt://");
        AUTO_BUF struct buf text = { 0 };
        struct bytes bytes;
        if (own && compiled == plan->state->content_count)
            return error_set(err, "the catalog lacks the source");
        if (!own && !host_has(host, url))
            return error_missing(err, "the source does not exist");
        if (own ? content_read(&plan->state->contents[compiled++], &text, err)
                : host_read(plan->arena, host, url, &bytes, err))
            return -1;
        bytes = own ? buf_bytes(&text) : bytes;
        if (strlen(bytes.data) != bytes.length)
            return error_set(err, "the source holds a NUL byte, so it is not text");
        if (!own && has_jinja(bytes.data) && renders(plan->state))
            return error_set(
                err, "only a source under salt:// is rendered; set template to false to take this one as it is");
        list_add(texts, value_bytes(plan->arena, utf8_skip_bom(bytes)));
    }
    *out = texts;
    return 0;
}
