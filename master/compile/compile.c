#include "master/compile/compile.h"

#include "master/compile/compilation.h"
#include "master/compile/consistency.h"
#include "master/compile/quote.h"
#include "master/compile/world.h"

struct compiler {
    struct files *files;
    struct cache *cache;
};

struct compiler *compiler_new(struct arena *arena, const struct site *site)
{
    struct compiler *compiler = NEW(arena, struct compiler);
    compiler->files = files_new(arena, site);
    compiler->cache = cache_new(arena, COMPILER_CACHE_BYTES);
    return compiler;
}

struct files *compiler_files(struct compiler *compiler)
{
    return compiler->files;
}

void compiler_limit_cache(struct compiler *compiler, size_t bytes)
{
    cache_limit(compiler->cache, bytes);
}

struct cache_stats compiler_stats(struct compiler *compiler)
{
    return cache_stats(compiler->cache);
}

static int with_source_line(const struct compiler *compiler, struct error *err)
{
    files_quote_line(compiler->files, err);
    return -1;
}

int compiler_check(struct compiler *compiler, struct error *err)
{
    return files_check(compiler->files, "classes/", NULL, err) < 0 ? with_source_line(compiler, err) : 0;
}

static int open_subject(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                        struct subject *subject, struct error *err)
{
    *subject = (struct subject){ arena, compiler->files, compiler->cache, .requested = request->classes,
                                 .roster = request->roster };
    if (node_resolve(arena, files_site(compiler->files), &request->node, &subject->node, err) < 0 ||
        lookup_new(arena, subject->node, &subject->lookup, err) < 0)
        return -1;
    return classify(arena, subject->node, subject->lookup, &subject->classification, err);
}

static struct catalog assemble(struct arena *arena, const struct compilation *work)
{
    const struct program *program = &work->program;
    struct value *classes = value_list(arena);
    for (size_t i = 0; i < program->class_count; i++)
        list_add(classes, value_string(arena, program->units[i]->sls->name));
    size_t count = 0;
    for (size_t i = 0; i < program->count; i++)
        count += compilation_part(work, i)->count;
    struct state *states = NEW_ARRAY(arena, struct state, count), *next = states;
    struct section **sections = NEW_ARRAY(arena, struct section *, program->count);
    for (size_t i = 0; i < program->count; i++) {
        const struct lowered *part = compilation_part(work, i);
        for (size_t state = 0; state < part->count; state++)
            *next++ = part->states[state];
        sections[i] = part->section;
    }
    return (struct catalog){
        .states = states,
        .state_count = count,
        .classes = value_freeze(classes),
        .interval = work->subject.classification.interval,
        .chaos_seed = work->subject.classification.chaos_seed,
        .sections = sections,
        .section_count = program->count,
        .reads_roster = work->subject.asked_for_nodes,
    };
}

static const struct origin *trace_origins(struct arena *arena, struct compilation *work)
{
    struct origin *origins = NULL;
    size_t count = 0;
    for (size_t i = 0; i < work->program.count; i++) {
        struct value *class_reads = value_list(arena);
        work->subject.params = work->program.units[i]->sls->params;
        entry_explain(arena, work->program.units[i]->entry, &work->subject, class_reads);
        for (size_t state = 0; state < compilation_part(work, i)->count; state++) {
            const struct provenance *provenance = &compilation_part(work, i)->provenances[state];
            struct value *content_reads = value_list(arena);
            for (size_t entry = 0; entry < provenance->entry_count; entry++)
                entry_explain(arena, provenance->entries[entry], &work->subject, content_reads);
            PUSH(arena, origins, count, (struct origin){ provenance->source, class_reads, content_reads });
        }
    }
    return origins;
}

int compilation_open(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                     struct compilation *work, struct error *err)
{
    *work = (struct compilation){ .low = request->low };
    return open_subject(compiler, arena, request, &work->subject, err);
}

int compilation_link(struct compilation *work, struct error *err)
{
    struct subject *subject = &work->subject;
    const struct value *names = subject->requested ? subject->requested : subject->classification.classes;
    if (link_classes(subject, names, &work->program, err) < 0 ||
        (work->low ? link_check_pairs(&work->program, err) : link_uses(subject, &work->program, err)) < 0)
        return -1;
    work->parts = NEW_ARRAY(subject->arena, const struct entry *, work->program.count);
    return 0;
}

int compilation_lower(struct compilation *work, size_t unit, struct arena *holder, struct error *err)
{
    return work->parts[unit]
               ? 0
               : lower_unit(&work->subject, work->program.units[unit], work->low, holder, &work->parts[unit], err);
}

int compilation_finish(struct compilation *work, struct arena *holder, struct error *err)
{
    for (size_t i = 0; i < work->program.count; i++)
        if (compilation_lower(work, i, holder, err) < 0)
            return -1;
    work->catalog = assemble(holder, work);
    return work->low ? 0 : check_consistency(&work->subject, &work->program, &work->catalog, err);
}

int compile_with_origins(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                         struct catalog *out, const struct origin **origins, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(64));
    struct compilation work;
    if (compilation_open(compiler, scratch, request, &work, err) < 0 || compilation_link(&work, err) < 0 ||
        compilation_finish(&work, arena, err) < 0)
        return with_source_line(compiler, err);
    if (origins)
        *origins = trace_origins(arena, &work);
    *out = work.catalog;
    return 0;
}

int compile_node(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                 struct catalog *out, struct error *err)
{
    return compile_with_origins(compiler, arena, request, out, NULL, err);
}

void compile_all_errors(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                        struct sink *sink)
{
    struct compilation work;
    struct error err;
    int status = compilation_open(compiler, arena, request, &work, &err);
    work.subject.sink = sink;
    if (status < 0 || compilation_link(&work, &err) < 0 || compilation_finish(&work, arena, &err) < 0)
        tolerate(sink, &err);
}

int compile_text(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                 const char *file, struct bytes source, const struct value *context, struct text *out,
                 struct error *err)
{
    struct subject subject;
    struct recorder recorder = { &subject, arena };
    const struct template *template;
    if (open_subject(compiler, arena, request, &subject, err) == 0 &&
        template_parse(arena, file, source, &template, err) == 0 &&
        render_file(&recorder, template, &(struct file_scope){ .path = "", .context = context }, out, err) == 0)
        return 0;
    if (!streq(err->file, file))
        return with_source_line(compiler, err);
    quote_line(file, source, err);
    return -1;
}
