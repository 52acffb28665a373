#include "common/hostrange.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#define DIGITS "0123456789"

enum { MAX_DIGITS = 18, MAX_NAME_BYTES = 255 };

struct parser {
    struct arena *arena;
    const char *text;
    struct value *names, *globs;
    size_t made;
    struct buf name; /* what is expanded so far */
};

static int fail_at(const struct parser *parser, const char *place, const char *message, struct error *err)
{
    error_set(err, "%s", message);
    err->column = (uint32_t)(place - parser->text) + 1;
    return -1;
}

static int add_name(struct parser *parser, const char *end, struct error *err)
{
    if (parser->name.length == 0)
        return fail_at(parser, end, "a name is missing", err);
    if (++parser->made > HOSTRANGE_MAX_NAMES)
        return fail_at(parser, parser->text, "the range holds too many names", err);
    const struct value *name = value_bytes(parser->arena, buf_bytes(&parser->name));
    if (strpbrk(value_text(name), "*?["))
        list_add(parser->globs, name);
    else
        map_put(parser->names, name, name);
    return 0;
}

struct number {
    uint64_t value;
    int width; /* to pad to; 0 without a leading zero */
};

static int read_number(const struct parser *parser, const char **at, struct number *out, struct error *err)
{
    size_t length = strspn(*at, DIGITS);
    if (length == 0 || length > MAX_DIGITS)
        return fail_at(parser, *at, length ? "this number is too long" : "a number is missing in the range", err);
    *out = (struct number){ strtoull(*at, NULL, 10), length > 1 && **at == '0' ? (int)length : 0 };
    *at += length;
    return 0;
}

static int expand(struct parser *parser, const char *at, const char *end, struct error *err);

/* Expands what follows close once for each number from at up to it. */
static int expand_numbers(struct parser *parser, const char *at, const char *close, const char *end, struct error *err)
{
    size_t stem = parser->name.length;
    do {
        const char *start = at;
        struct number low, high;
        if (read_number(parser, &at, &low, err) < 0)
            return -1;
        high = low;
        if (*at == '-' && (at++, read_number(parser, &at, &high, err) < 0))
            return -1;
        if (*at == '-')
            return fail_at(parser, at, "a range has only two ends", err);
        if (high.value < low.value)
            return fail_at(parser, start, "this range runs backwards", err);
        if (high.width && high.width != low.width)
            return fail_at(parser, start, "the ends of this range are padded to different widths", err);
        for (uint64_t number = low.value; number <= high.value; number++) {
            buf_truncate(&parser->name, stem);
            buf_printf(&parser->name, "%0*" PRIu64, low.width, number);
            if (expand(parser, close + 1, end, err) < 0)
                return -1;
        }
    } while (at++ < close);
    return 0;
}

static int expand(struct parser *parser, const char *at, const char *end, struct error *err)
{
    while (at < end) {
        const char *last = *at == '[' ? strchr(at, ']') : at;
        if (parser->name.length > MAX_NAME_BYTES)
            return fail_at(parser, at, "this name is too long", err);
        if (*at == '[' && at + 1 + strspn(at + 1, DIGITS ",-") == last)
            return expand_numbers(parser, at + 1, last, end, err);
        buf_add(&parser->name, at, (size_t)(last - at) + 1);
        at = last + 1;
    }
    return add_name(parser, end, err);
}

/* Checks the characters up to the next comma outside brackets, and finds that comma or the end. */
static int find_end(const struct parser *parser, const char *at, const char **out, struct error *err)
{
    const char *open = NULL;
    bool letters = false, commas = false;
    for (; *at && (open || *at != ','); at++) {
        if (*at == (open ? ']' : '[')) {
            open = open ? NULL : at;
            letters = commas = false;
        } else if (!isalnum((unsigned char)*at) && !strchr(open ? "._-,!^" : "._-*?", *at)) {
            return fail_at(parser, at, "this character cannot be part of a host name or range", err);
        } else if (open) {
            commas |= *at == ',';
            letters |= !strchr(DIGITS ",-", *at);
            if (commas && letters)
                return fail_at(parser, open, "a list in brackets holds only numbers", err);
        }
    }
    if (open)
        return fail_at(parser, open, "this '[' is not closed", err);
    *out = at;
    return 0;
}

int hostrange_parse(struct arena *arena, const char *text, struct hostrange *out, struct error *err)
{
    struct parser parser = { arena, text, value_map(arena), value_list(arena) };
    const char *at = text, *end = text;
    int result;
    do {
        buf_truncate(&parser.name, 0);
        result = find_end(&parser, at, &end, err) < 0 ? -1 : expand(&parser, at, end, err);
        at = end + 1;
    } while (result == 0 && *end);
    buf_free(&parser.name);
    if (result == 0)
        *out = (struct hostrange){ value_freeze(parser.names), value_freeze(parser.globs) };
    return result;
}

bool hostrange_has(const struct hostrange *range, const char *name)
{
    FOR_EACH_ITEM(glob, range->globs)
        if (fnmatch(value_text(glob), name, 0) == 0)
            return true;
    return map_get(range->names, name) != NULL;
}

/* A name, split at the number that folds. Without one, all of it is the stem. */
struct part {
    const char *stem, *tail;
    int digits;
    uint64_t number;
};

/* The last number of the first label, so that node1.dc2.example folds on the node's. */
static struct part split_name(struct arena *arena, const char *name)
{
    size_t end = strcspn(name, "."), start;
    while (end > 0 && !isdigit((unsigned char)name[end - 1]))
        end--;
    for (start = end; start > 0 && isdigit((unsigned char)name[start - 1]);)
        start--;
    if (start == end || end - start > MAX_DIGITS)
        return (struct part){ name, "" };
    return (struct part){ arena_copy(arena, name, start), name + end, (int)(end - start),
                          strtoull(name + start, NULL, 10) };
}

static int compare_families(const struct part *a, const struct part *b)
{
    int order = strcmp(a->stem, b->stem);
    order = order ? order : strcmp(a->tail, b->tail);
    return order ? order : (a->digits > 0) - (b->digits > 0);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    int order = compare_families(a, b);
    order = order ? order : a->digits - b->digits;
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* Whether a range that starts at first and has reached previous spells its next number as next does. */
static bool continues(const struct part *first, const struct part *previous, const struct part *next)
{
    int digits = 1;
    for (uint64_t rest = next->number; rest >= 10; rest /= 10)
        digits++;
    return next->number == previous->number + 1 && next->digits == MAX(digits, first->digits);
}

static void add_family(const struct part *parts, size_t count, struct buf *out)
{
    buf_printf(out, "%s%s", parts->stem, count > 1 ? "[" : "");
    for (size_t first = 0, last; first < count && parts->digits; first = last + 1) {
        for (last = first; last + 1 < count && continues(&parts[first], &parts[last], &parts[last + 1]);)
            last++;
        buf_printf(out, "%s%0*" PRIu64, first ? "," : "", parts[first].digits, parts[first].number);
        if (last > first)
            buf_printf(out, "-%0*" PRIu64, parts[last].digits, parts[last].number);
    }
    buf_printf(out, "%s%s", count > 1 ? "]" : "", parts->tail);
}

void hostrange_fold(const struct value *names, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct part *parts = NEW_ARRAY(arena, struct part, value_count(names));
    struct value *seen = value_map(arena);
    size_t count = 0;
    FOR_EACH_ITEM(name, names)
        if (!map_find(seen, name)) {
            map_put(seen, name, name);
            parts[count++] = split_name(arena, value_text(name));
        }
    qsort(parts, count, sizeof(*parts), compare_parts);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && compare_families(&parts[first], &parts[end]) == 0;)
            end++;
        buf_add_text(out, first ? "," : "");
        add_family(&parts[first], end - first, out);
    }
}
