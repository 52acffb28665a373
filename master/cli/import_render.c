/*
 * import_render.c - renders a top file for no node in particular.
 *
 * Grains, pillar and opts are undefined, so Jinja that depends on the node fails. The lines of that tag or block are
 * then left out, and the render is tried again. If the rest could mean something else without them, all is left out.
 */
#include "common/regex.h"
#include "common/utf8.h"
#include "common/yaml.h"
#include "master/cli/import.h"
#include "master/template/salt.h"

enum { MAX_OMISSIONS = 200 };

#define TAG "\\{%[-+]?\\s*"

struct draft {
    const struct salt_tree *tree;
    const struct tree_file *file;
    const char **lines;
    size_t count;
};

static int load(void *self, const char *name, const struct template **out, struct error *err)
{
    const struct salt_tree *tree = self;
    const struct tree_file *file = sls_root_file(tree->arena, &tree->root, name);
    *out = NULL;
    return file ? template_parse(tree->arena, file->path, file->content, out, err) : 0;
}

static HOST_FUNCTION(new_key)
{
    *out = value_string(arena, arena_printf(arena, TOP_LEFT_OUT "%zu", ++*(size_t *)self));
    return 0;
}

static int render(struct arena *arena, const struct draft *draft, struct value **out, struct error *err)
{
    static const char *const no_parameters[] = { NULL };
    static const struct template_function left_out = { "left_out", no_parameters, 0, new_key };
    AUTO_BUF struct buf source = { 0 };
    for (size_t i = 0; i < draft->count; i++)
        buf_printf(&source, "%s%s", i ? "\n" : "", draft->lines[i]);
    struct salt_host host = { arena, draft->file->path + strlen(draft->tree->root.prefix), "" };
    struct value *variables = salt_variables(&host);
    size_t keys = 0;
    map_set(variables, left_out.name, template_function(arena, &left_out, &keys));
    const struct template *template;
    struct text text;
    if (template_parse(arena, draft->file->path, value_bytes(arena, buf_bytes(&source))->string, &template, err) < 0 ||
        template_render(arena, template, host.path, &(struct template_host){ (void *)draft->tree, load }, variables,
                        &text, err) < 0)
        return -1;
    return yaml_read_text(arena, &text, YAML_SALT, out, err);
}

/* Adds line, with each match of pattern replaced, to out, which may be NULL. Returns how many, or -1. */
static int replace(const char *line, const char *pattern, const char *replacement, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf unwanted = { 0 };
    const struct regex *regex;
    struct error err;
    if (regex_compile(arena, bytes_of(pattern), 0, &regex, &err) < 0)
        return -1;
    return regex_replace(regex, bytes_of(line), bytes_of(replacement), 0, out ? out : &unwanted, &err);
}

static int count_of(const char *pattern, const char *line)
{
    return replace(line, pattern, "", NULL);
}

static int blocks_opened(const char *line)
{
    return count_of(TAG "(if|for)\\b", line) - count_of(TAG "end(if|for)\\b", line);
}

/* Widens one line to all the lines of the blocks that it opens, continues or closes. */
static void widen(const struct draft *draft, size_t *first, size_t *last)
{
    const char *line = draft->lines[*first];
    int open = blocks_opened(line);
    const bool continues = open == 0 && !count_of(TAG "if\\b", line) && count_of(TAG "elif\\b", line);
    while (*first > 0 && open < (continues ? 1 : 0))
        open += blocks_opened(draft->lines[--*first]);
    while (open > 0 && *last + 1 < draft->count)
        open += blocks_opened(draft->lines[++*last]);
}

/* Whether the line only sets a variable that is set nowhere else, so that without it each use fails in turn. */
static bool is_lone_assignment(const struct draft *draft, size_t index, size_t first, size_t last)
{
    const char *line = draft->lines[index];
    AUTO_BUF struct buf name = { 0 };
    if (count_of(TAG, line) != 1 || count_of("\\.(append|extend|insert|pop|remove|setdefault|update)\\(", line) ||
        replace(line, "^\\s*" TAG "set\\s+(\\w+)\\s*=.*%\\}\\s*$", "\\1", &name) != 1)
        return false;
    AUTO_FREE char *pattern = xprintf("%sset\\s+%s\\b", TAG, name.data);
    for (size_t i = 0; i < draft->count; i++)
        if ((i < first || i > last) && strstr(draft->lines[i], name.data) && count_of(pattern, draft->lines[i]))
            return false;
    return true;
}

/*
 * What takes a line's place, or NULL if nothing safely can. A key gives way to another, so that the items below it do
 * not fall to the key above.
 */
static const char *stand_in(struct arena *arena, const char *line, bool *under_lost_key)
{
    AUTO_BUF struct buf yaml = { 0 };
    int tags = count_of(TAG, line), plain_tags = count_of(TAG "(if|elif|else|endif|for|endfor)\\b", line);
    if (tags > plain_tags || replace(line, "\\{%.*?%\\}|\\{#.*?#\\}", "", &yaml) < 0)
        return NULL;
    const char *text = buf_text(&yaml);
    int indent = (int)strspn(text, " ");
    if (text[indent] == '-')
        return *under_lost_key || !count_of("\\b(match|order)\\s*:", text) ? "" : NULL;
    if (strchr("#\r", text[indent]))
        return "";
    *under_lost_key = true;
    return arena_printf(arena, "%*s{{ left_out() }}:", indent, "");
}

/* Leaves out what caused why, and says so. False if that cannot be done. */
static bool omit(struct draft *draft, const struct error *why)
{
    if (why->kind == ERROR_SYNTAX || !streq(why->file, draft->file->path) || !why->line || why->line > draft->count)
        return false;
    size_t first = why->line - 1, last = first;
    widen(draft, &first, &last);
    bool under_lost_key = false;
    for (size_t i = first; i <= last; i++) {
        const char *line = is_lone_assignment(draft, i, first, last) ? "" : draft->lines[i];
        if (!(line = stand_in(draft->tree->arena, line, &under_lost_key)))
            return false;
        draft->lines[i] = line;
    }
    AUTO_FREE char *lines =
        first < last ? xprintf("lines %zu to %zu are", first + 1, last + 1) : xstrdup("this line is");
    leave_over(draft->tree, (struct pos){ draft->file->path, why->line },
               "%s left out, since the Jinja needs a node or fails: %s", lines, why->message);
    return true;
}

/* A test or a filter takes an undefined value without failing, and would give an answer that no node gives. */
static int check_no_probes(const struct draft *draft, struct error *err)
{
    for (size_t i = 0; i < draft->count; i++)
        if (strchr(draft->lines[i], '{') &&
            count_of("\\{[{%].*\\b(grains|pillar|opts)\\s*(is\\s|\\|)", draft->lines[i]))
            return error_at(err, ((struct pos){ draft->file->path, (uint32_t)i + 1 }), "it asks about the node");
    return 0;
}

/* Each try has its own memory, and the caller keeps that of the one that works. */
static int try_render(const struct draft *draft, struct value **out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    if (render(arena, draft, out, err) < 0 || check_no_probes(draft, err) < 0)
        return -1;
    arena_keep(draft->tree->arena, arena);
    return 0;
}

int top_render(const struct salt_tree *tree, const struct tree_file *file, struct value **out, struct error *err)
{
    bool jinja;
    struct error why;
    if (sls_uses_jinja(file, &jinja, &why) < 0) {
        *out = value_null(tree->arena); /* salt_tree_read listed it */
        return 0;
    }
    if (!jinja)
        return yaml_read(tree->arena, file->content, file->path, YAML_SALT, out, err);
    if (strlen(file->content.data) != file->content.length)
        return error_syntax(err, (struct pos){ file->path }, "%s",
                            utf16_marked(file->content) ? UTF16_REFUSAL : "the file holds a NUL byte");
    struct draft draft = { tree, file };
    for (char *rest = arena_strdup(tree->arena, utf8_skip_bom(file->content).data); rest;)
        PUSH(tree->arena, draft.lines, draft.count, strsep(&rest, "\n"));
    for (int omissions = 0; try_render(&draft, out, &why) < 0; omissions++) {
        if (omissions == 0 && why.kind == ERROR_SYNTAX) {
            *err = why;
            return -1;
        }
        if (omissions == MAX_OMISSIONS || !omit(&draft, &why)) {
            leave_over(tree, (struct pos){ why.file, why.line },
                       "all of %s is left out, since it cannot be rendered without a node: %s", file->path,
                       why.message);
            *out = value_null(tree->arena);
            break;
        }
    }
    return 0;
}
