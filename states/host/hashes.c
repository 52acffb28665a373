#include "states/host/hashes.h"

#include "states/host/commands.h"
#include "states/host/scratch.h"
#include "states/texts.h"

#include <ctype.h>
#include <unistd.h>

/* NULL if no sum has that many digits. */
static const char *algorithm_of(size_t digits)
{
    static const struct {
        size_t digits;
        const char *name;
    } kinds[] = {
        { 32, "md5" }, { 40, "sha1" }, { 56, "sha224" }, { 64, "sha256" }, { 96, "sha384" }, { 128, "sha512" }
    };
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (kinds[i].digits == digits)
            return kinds[i].name;
    return NULL;
}

/* The first word of text that is a sum. */
static const char *first_sum(struct arena *arena, const char *text)
{
    while (*text) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]))
            length++;
        if (algorithm_of(length) && strspn(text, HEX_DIGITS) == length)
            return text_lower(arena, arena_copy(arena, text, length));
        text += MAX(length, 1);
    }
    return NULL;
}

const char *hash_parse(struct arena *arena, const char *text)
{
    const char *equals = strchr(text, '='), *digits = equals ? equals + 1 : text, *sum = first_sum(arena, digits);
    if (!sum || strlen(sum) != strlen(digits))
        return NULL;
    const char *algorithm = algorithm_of(strlen(sum));
    size_t length = strlen(algorithm);
    return !equals || (text + length == equals && strncasecmp(text, algorithm, length) == 0) ? sum : NULL;
}

/* As in "SUM  NAME", "SUM *dir/NAME", "NAME SUM" and "SHA256 (NAME) = SUM". */
static bool names_file(const char *line, const char *name)
{
    for (const char *at = line; *name && (at = strstr(at, name)); at++)
        if ((at == line || strchr(" \t/\\*(", at[-1])) && strchr(" \t)", at[strlen(name)]))
            return true;
    return false;
}

static const char *sum_for(struct arena *arena, struct bytes listing, const char *name)
{
    AUTO_FREE char *lines = xprintf("%.*s", (int)listing.length, listing.data);
    char *rest = lines;
    for (const char *line, *sum; (line = strtok_r(rest, "\r\n", &rest));)
        if ((!name || names_file(line, name)) && (sum = first_sum(arena, line)))
            return sum;
    return NULL;
}

const char *hash_look_up(struct arena *arena, struct bytes listing, const struct value *names)
{
    FOR_EACH_ITEM(name, names) {
        const char *sum = sum_for(arena, listing, value_text(name));
        if (sum)
            return sum;
    }
    return sum_for(arena, listing, NULL);
}

/* A content that is all of a file need not be copied. */
static int open_content(struct arena *arena, const struct content *content, struct error *err)
{
    const struct extent *extent = content->extent;
    bool whole =
        extent && lseek(extent->fd, 0, SEEK_END) == (off_t)content->size && lseek(extent->fd, 0, SEEK_SET) == 0;
    return whole ? extent->fd : scratch_holding(arena, content, err);
}

int hash_content(struct arena *arena, const struct content *content, const char *like, const char **out,
                 struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    int input = open_content(scratch, content, err);
    const char *program = arena_printf(scratch, "%ssum", algorithm_of(strlen(like)));
    struct bytes printed;
    if (input < 0 || tool_run(scratch, (struct process){ ARGV(program), .input_file = &input }, &printed, err) < 0)
        return -1;
    *out = first_sum(arena, printed.data);
    return *out ? 0 : error_set(err, "%s printed no sum", program);
}
