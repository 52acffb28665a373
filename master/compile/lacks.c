#include "master/compile/lacks.h"

#include "master/compile/manual.h"
#include "master/compile/sls.h"

#define SKIP "\nsite::skip:"
#define ADVICE "to do without what is not there, put these lines in the data, above the files that set them:"

/* For all tags, so that one file mends every node. It keeps what is skipped already. */
static void add_skips(struct subject *subject, struct buf *out)
{
    struct value *listed, *skipped;
    struct error ignored;
    if (classify_whole_site(subject->arena, subject->lookup, &listed, &skipped, &ignored) < 0)
        return;
    const size_t before = value_count(skipped);
    FOR_EACH_ENTRY(dotted, name, listed) {
        struct class_file class;
        if (!strpbrk(value_text(dotted), "*?[") &&
            !files_find_class(subject->files, subject->arena, value_text(dotted), &class))
            map_put(skipped, dotted, name);
    }
    FOR_EACH_ENTRY(dotted, name, value_count(skipped) > before ? skipped : NULL)
        buf_printf(out, "%s\n  - %s", name_index ? "" : SKIP, value_text(name));
}

static void add_nulls(struct subject *subject, struct buf *out)
{
    struct arena *arena = subject->arena;
    FOR_EACH_ITEM(name, files_classes(subject->files)) {
        struct class_file class;
        struct manual manual;
        struct error ignored;
        if (!files_find_class(subject->files, arena, value_text(name), &class) ||
            manual_read(arena, subject->files, &class, &manual, &ignored) < 0)
            continue;
        for (size_t i = 0; i < manual.param_count; i++) {
            const char *key = arena_printf(arena, "%s::%s", manual.name, manual.params[i].name);
            const struct value *value;
            if (param_is_unsupported(&manual.params[i]) &&
                lookup_key(subject->lookup, key, MERGE_DEFAULT, &value, &ignored) == 0 && value &&
                template_truth(value))
                buf_printf(out, "\n%s: null", key);
        }
    }
}

/* The lines to add to the data, each after a newline; or "". */
static const char *remedy(struct subject *subject)
{
    AUTO_BUF struct buf lines = { 0 };
    add_skips(subject, &lines);
    add_nulls(subject, &lines);
    return arena_strdup(subject->arena, buf_text(&lines));
}

/* Each as a sentence with a position. */
static const struct value *complaints(struct subject *subject, const struct lacks *lacks)
{
    struct value *all = value_list(subject->arena);
    FOR_EACH_ITEM(name, lacks->classes) {
        struct value *sentence =
            value_string(subject->arena, files_no_such_class(subject->files, subject->arena, name));
        sentence->pos = name->pos;
        list_add(all, sentence);
    }
    FOR_EACH_ITEM(sentence, lacks->settings)
        list_add(all, sentence);
    return all;
}

/* One missing class is more likely misspelt than unwanted. */
static bool is_one_skip(const char *lines)
{
    return starts_with(lines, SKIP "\n") && !strchr(lines + strlen(SKIP "\n"), '\n');
}

static int report_each(struct subject *subject, const struct value *all, struct error *err)
{
    const char *lines = remedy(subject);
    FOR_EACH_ITEM(sentence, all) {
        error_fill(err, ERROR_OTHER, sentence->pos, "%s", value_text(sentence));
        if (*lines && !is_one_skip(lines) && sentence_index == 0)
            error_append(err, ADVICE "%s", lines);
        if (subject_lose(subject, err) < 0)
            return -1;
    }
    return 0;
}

static int report_together(struct subject *subject, const struct lacks *lacks, const struct value *all,
                           struct error *err)
{
    AUTO_BUF struct buf places = { 0 }, names = { 0 };
    FOR_EACH_ITEM(sentence, all) {
        buf_add_text(&places, sentence_index ? "\n  " : "  ");
        if (sentence->pos.file)
            buf_printf(&places, "%s:%u: ", sentence->pos.file, sentence->pos.line);
        buf_add_text(&places, value_text(sentence));
    }
    FOR_EACH_ITEM(name, lacks->classes)
        buf_printf(&names, "%s%s", name_index ? ", " : "  ", shown(name));
    error_fill(err, ERROR_OTHER, (struct pos){ 0 }, "%zu %s of %s are not there:", value_count(all),
               value_count(lacks->settings) ? "classes or features" : "classes", subject->node->name);
    const char *lines = remedy(subject);
    const char *advice = *lines ? arena_printf(subject->arena, "\n" ADVICE "%s", lines) : "";
    /* The names matter most, then the remedy, and then the places. */
    const size_t room = sizeof err->notes - 2, spare = room - MIN(room, strlen(advice));
    const struct buf *listing = places.length <= spare ? &places : &names;
    return error_note(err, "%s%s", buf_text(listing), listing->length <= spare ? advice : "");
}

int lacks_report(struct subject *subject, const struct lacks *lacks, struct error *err)
{
    if (value_count(lacks->classes) + value_count(lacks->settings) == 0)
        return 0;
    const struct value *all = complaints(subject, lacks);
    return value_count(all) == 1 || subject->sink ? report_each(subject, all, err)
                                                  : report_together(subject, lacks, all, err);
}
