/* pkgrepo_entry.c - one line of sources.list. */
#include "states/modules/pkgrepo_apt.h"
#include "states/texts.h"

static const char *take_first(struct value *list)
{
    const char *first = value_text(value_at(list, 0));
    if (first)
        value_remove_at(list, 0);
    return first;
}

bool apt_entry_parse(struct arena *arena, const char *line, struct apt_entry *out)
{
    line += strspn(line, SPACE);
    *out = (struct apt_entry){ *line == '#', .options = value_list(arena), .components = value_list(arena) };
    char *comment = arena_strdup(arena, line + strspn(line, "#" SPACE)), *rest = strsep(&comment, "#");
    if (comment)
        out->comment = arena_copy(arena, comment, strcspn(comment, "\r\n"));
    out->type = strsep(&rest, SPACE);
    if (!rest || !(streq(out->type, "deb") || streq(out->type, "deb-src") || starts_with(out->type, "rpm")))
        return false;
    rest += strspn(rest, SPACE);
    if (*rest == '[')
        text_split(arena, strsep(&rest, "]") + 1, SPACE, out->options);
    text_split(arena, rest ? rest : "", SPACE, out->components);
    out->uri = take_first(out->components);
    while (out->uri && starts_with(out->uri, "cdrom:[") && !strchr(out->uri, ']') && value_count(out->components) > 0)
        out->uri = arena_printf(arena, "%s %s", out->uri, take_first(out->components)); /* a disc's label has spaces */
    out->dist = take_first(out->components);
    return out->dist && strchr(out->uri, ':');
}

const char *apt_entry_format(struct arena *arena, const struct apt_entry *entry)
{
    AUTO_BUF struct buf line = { 0 };
    buf_printf(&line, "%s%s", entry->disabled ? "# " : "", entry->type);
    FOR_EACH_ITEM(option, entry->options)
        buf_printf(&line, "%s%s", option_index ? " " : " [", value_text(option));
    buf_printf(&line, "%s %s %s", value_count(entry->options) > 0 ? "]" : "", entry->uri, entry->dist);
    FOR_EACH_ITEM(component, entry->components)
        buf_printf(&line, " %s", value_text(component));
    if (entry->comment)
        buf_printf(&line, " #%s", entry->comment);
    return arena_strdup(arena, buf_text(&line));
}

static const char *option_value(const struct value *option, const char *name)
{
    const char *text = value_text(option);
    return starts_with(text, name) && text[strlen(name)] == '=' ? text + strlen(name) + 1 : NULL;
}

const char *apt_entry_option(const struct apt_entry *entry, const char *name)
{
    FOR_EACH_ITEM(option, entry->options)
        if (option_value(option, name))
            return option_value(option, name);
    return NULL;
}

void apt_entry_set_option(struct arena *arena, struct apt_entry *entry, const char *name, const char *text)
{
    for (size_t i = value_count(entry->options); i-- > 0;)
        if (option_value(value_at(entry->options, i), name))
            value_remove_at(entry->options, i);
    list_add(entry->options, value_string(arena, arena_printf(arena, "%s=%s", name, text)));
}

static struct bytes without_final_slashes(const char *text)
{
    struct bytes bytes = bytes_of(text);
    while (bytes.length > 0 && text[bytes.length - 1] == '/')
        bytes.length--;
    return bytes;
}

bool apt_entry_same_source(struct arena *arena, const struct apt_entry *entry, const struct apt_entry *wanted)
{
    return streq(entry->type, wanted->type) && streq(entry->dist, wanted->dist) &&
           (wanted->ppa ? ppa_is_at(arena, wanted->ppa, entry->uri)
                        : bytes_equal(without_final_slashes(entry->uri), without_final_slashes(wanted->uri)));
}
