#include "master/compile/sls.h"

#include "common/yaml.h"
#include "master/compile/manual.h"
#include "master/compile/world.h"
#include "master/data/sls_root.h"

struct job {
    struct subject *subject;
    const struct class_file *class;
};

static int find_unhonoured(const struct job *job, struct arena *arena, struct sls *sls, struct error *err)
{
    struct manual manual;
    if (manual_read(job->subject->arena, job->subject->files, job->class, &manual, err) < 0)
        return -1;
    struct value *sentences = value_list(arena);
    for (size_t i = 0; i < manual.param_count; i++) {
        const struct template_param *param = &manual.params[i];
        const struct value *value = map_get(sls->params, param->name);
        if (!param_is_unsupported(param) || !value || !template_truth(value))
            continue;
        struct value *sentence =
            value_string(arena, arena_printf(arena, "%s::%s cannot be honoured%s%s", manual.name, param->name,
                                             param->doc ? ". " : "", param->doc ? param->doc : ""));
        sentence->pos = value->pos.file ? value->pos : param->pos;
        list_add(sentences, sentence);
    }
    sls->unhonoured = value_freeze(sentences);
    return 0;
}

static int render_document(const struct job *job, struct draft *draft, struct sls *sls, struct value **document,
                           struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct recorder recorder = { job->subject, scratch };
    struct value *params;
    struct text text;
    if (render_class(&recorder, job->class, &text, &params, err) < 0 ||
        yaml_read_text(draft->arena, &text, YAML_SALT, document, err) < 0)
        return -1;
    sls->params = value_freeze(value_copy(draft->arena, params));
    draft_add_reads(draft, reads_keep(draft->arena, &recorder));
    return find_unhonoured(job, draft->arena, sls, err);
}

static bool has_use(const struct declarations *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (map_get(list->items[i].args, "use") || map_get(list->items[i].args, "use_in"))
            return true;
    return false;
}

static int make_sls(void *context, struct draft *draft, struct error *err)
{
    const struct job *job = context;
    const struct tree_file *file = job->class->file;
    struct sls *sls = NEW(draft->arena, struct sls);
    sls->name = arena_strdup(draft->arena, job->class->name);
    sls->params = value_freeze(value_map(draft->arena));
    draft->result = sls;

    bool jinja;
    struct value *document;
    if (sls_uses_jinja(file, &jinja, err) < 0)
        return -1;
    if ((jinja ? render_document(job, draft, sls, &document, err)
               : yaml_read(draft->arena, file->content, file->path, YAML_SALT, &document, err)) < 0)
        return -1;
    if (sls_read(job->subject, draft->arena, job->class, value_freeze(document), sls, err) < 0)
        return -1;
    sls->inherits = has_use(&sls->declarations) || has_use(&sls->extensions);
    return 0;
}

int sls_get(struct subject *subject, const struct class_file *class, const struct entry **out, struct error *err)
{
    struct job job = { subject, class };
    if (cache_get(subject, CACHE_KEY("sls", bytes_of(class->name)), make_sls, &job, subject->arena, out, err) < 0)
        return error_locate(err, (struct pos){ class->file->path });
    return 0;
}
