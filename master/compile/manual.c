#include "master/compile/manual.h"

#include "common/utf8.h"
#include "master/data/sls_root.h"

#define BLANKS " \t\r\n"

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

/* A line for the renderer or for an editor. */
static bool is_directive(const char *line)
{
    if (*line != '#')
        return false;
    const char *text = line + 1 + strspn(line + 1, " \t");
    return line[1] == '!' || starts_with(text, "-*-") || starts_with(text, "vim:");
}

/* Adds a line without up to indent leading blanks, and without its trailing ones. */
static void add_line(const char *start, const char *end, size_t indent, struct buf *out)
{
    start += MIN(strspn(start, " \t"), indent);
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    if (end > start)
        buf_add(out, start, (size_t)(end - start));
    buf_add_char(out, '\n');
}

static void add_jinja_comment(const char *opening, struct buf *out)
{
    const char *start = opening + strlen("{#"), *end = strstr(start, "#}");
    if (!end)
        return;
    start += strspn(start, "-+");
    end -= end > start && strchr("-+", end[-1]);
    start += strspn(start, BLANKS);
    const char *margin = start;
    while (margin > opening && margin[-1] != '\n')
        margin--;
    for (const char *line = start; line < end; line = next_line(line))
        add_line(line, MIN(next_line(line), end), (size_t)(start - margin), out);
}

static const char *leading_comment(struct arena *arena, struct bytes source)
{
    AUTO_BUF struct buf text = { 0 };
    const char *at = utf8_skip_bom(source).data;
    while (is_directive(at += strspn(at, BLANKS)) || starts_with(at, "---"))
        at = next_line(at);
    if (starts_with(at, "{#"))
        add_jinja_comment(at, &text);
    for (; *at == '#'; at = next_line(at))
        add_line(at + strspn(at, "#"), next_line(at), 1, &text);
    while (ends_with(buf_text(&text), "\n"))
        buf_truncate(&text, text.length - 1);
    return arena_strdup(arena, buf_text(&text) + strspn(buf_text(&text), "\n"));
}

int manual_read(struct arena *arena, struct files *files, const struct class_file *class, struct manual *out,
                struct error *err)
{
    const struct template *template;
    bool jinja;
    *out = (struct manual){ class_with_colons(arena, class->name), class->file,
                            leading_comment(arena, class->file->content) };
    if (sls_uses_jinja(class->file, &jinja, err) < 0 ||
        (jinja && files_template(files, class->file, &template, err) < 0))
        return -1;
    if (jinja)
        out->params = template_params(template, &out->param_count);
    return 0;
}

bool param_is_sensitive(const struct template_param *param)
{
    return param->type && strstr(param->type, "Sensitive");
}

bool param_is_unsupported(const struct template_param *param)
{
    return param->type && streq(param->type, "Unsupported");
}

bool manual_key_is_sensitive(struct arena *arena, struct files *files, const char *key)
{
    struct param_key parts;
    struct class_file class;
    struct manual manual;
    struct error ignored;
    if (!param_key_split(arena, key, &parts) || !files_find_class(files, arena, parts.class_name, &class) ||
        manual_read(arena, files, &class, &manual, &ignored) < 0)
        return false;
    for (size_t i = 0; i < manual.param_count; i++)
        if (streq(manual.params[i].name, parts.param))
            return param_is_sensitive(&manual.params[i]);
    return false;
}
