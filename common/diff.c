#include "common/diff.h"

#define CONTEXT 3
/* Beyond either of these, all between the first and the last difference counts as replaced. */
#define MAX_EDITS 1000
#define MAX_COMPARISONS 20000000

struct side {
    struct bytes *lines; /* with their newlines */
    bool *changed;
    int count;
};

static size_t line_end(struct bytes text, size_t start)
{
    const char *newline = memchr(text.data + start, '\n', text.length - start);
    return newline ? (size_t)(newline - text.data) + 1 : text.length;
}

static struct side split(struct arena *arena, struct bytes text)
{
    size_t count = 0;
    for (size_t start = 0; start < text.length; start = line_end(text, start))
        count++;
    struct side side = { NEW_ARRAY(arena, struct bytes, count), NEW_ARRAY(arena, bool, count + 1) };
    for (size_t start = 0, end; start < text.length; start = end) {
        end = line_end(text, start);
        side.lines[side.count++] = (struct bytes){ text.data + start, end - start };
    }
    return side;
}

/* Whether the best path to diagonal k after d edits ends in an insertion. reach is that of d - 1 edits. */
static bool inserts(const int *reach, int d, int k)
{
    return k == -d || (k != d && reach[k - 1] < reach[k + 1]);
}

static void trace_back(int *const *reaches, int edits, struct side a, struct side b)
{
    for (int d = edits, k = a.count - b.count; d > 0; d--) {
        bool insertion = inserts(reaches[d - 1], d, k);
        k += insertion ? 1 : -1;
        int x = reaches[d - 1][k];
        if (insertion)
            b.changed[x - k] = true;
        else
            a.changed[x] = true;
    }
}

/* Myers' algorithm: reaches[d][k] is how far into a one gets with d edits, on the diagonal x - y = k. */
static bool mark_fewest(struct arena *arena, struct side a, struct side b)
{
    int most = MIN(MAX_EDITS, a.count + b.count + 1), **reaches = NEW_ARRAY(arena, int *, (size_t)most);
    for (int d = 0, work = 0; d < most && work < MAX_COMPARISONS; d++) {
        reaches[d] = NEW_ARRAY(arena, int, 2 * (size_t)d + 1) + d;
        for (int k = -d; k <= d && work < MAX_COMPARISONS; k += 2) {
            int x = d == 0 ? 0 : inserts(reaches[d - 1], d, k) ? reaches[d - 1][k + 1] : reaches[d - 1][k - 1] + 1;
            for (; x < a.count && x - k < b.count && bytes_equal(a.lines[x], b.lines[x - k]); x++)
                work++;
            reaches[d][k] = x;
            if (x == a.count && x - k == b.count) {
                trace_back(reaches, d, a, b);
                return true;
            }
        }
    }
    return false;
}

static void mark_changes(struct arena *arena, struct side a, struct side b)
{
    while (a.count > 0 && b.count > 0 && bytes_equal(a.lines[0], b.lines[0])) {
        a = (struct side){ a.lines + 1, a.changed + 1, a.count - 1 };
        b = (struct side){ b.lines + 1, b.changed + 1, b.count - 1 };
    }
    for (; a.count > 0 && b.count > 0 && bytes_equal(a.lines[a.count - 1], b.lines[b.count - 1]); b.count--)
        a.count--;
    if (mark_fewest(arena, a, b))
        return;
    memset(a.changed, true, (size_t)a.count);
    memset(b.changed, true, (size_t)b.count);
}

/* A line of each side. */
struct cursor {
    int a, b;
};

/* Steps past one line of the diff and returns its mark. */
static char advance(const struct side *a, const struct side *b, struct cursor *at)
{
    bool removed = a->changed[at->a], added = !removed && b->changed[at->b];
    at->a += !added;
    at->b += !removed;
    return (char)(removed ? '-' : added ? '+' : ' ');
}

static struct cursor find_hunk_end(const struct side *a, const struct side *b, struct cursor at)
{
    struct cursor end = at;
    for (int same = 0; same <= 2 * CONTEXT && (at.a < a->count || at.b < b->count);) {
        same = advance(a, b, &at) == ' ' ? same + 1 : 0;
        if (same <= CONTEXT)
            end = at;
    }
    return end;
}

static void add_range(struct buf *out, char mark, int start, int end)
{
    if (end - start == 1)
        buf_printf(out, "%c%d ", mark, end);
    else
        buf_printf(out, "%c%d,%d ", mark, start + (end > start), end - start);
}

/* False if out would grow beyond most. */
static bool add_hunk(const struct side *a, const struct side *b, struct cursor at, struct cursor end, size_t most,
                     struct buf *out)
{
    buf_add_text(out, "@@ ");
    add_range(out, '-', at.a, end.a);
    add_range(out, '+', at.b, end.b);
    buf_add_text(out, "@@\n");
    while (at.a < end.a || at.b < end.b) {
        char mark = advance(a, b, &at);
        struct bytes line = mark == '+' ? b->lines[at.b - 1] : a->lines[at.a - 1];
        if (out->length + line.length >= most)
            return false;
        buf_add_char(out, mark);
        buf_add(out, line.data, line.length);
        if (line.data[line.length - 1] != '\n')
            buf_add_text(out, "\n\\ No newline at end of file\n");
    }
    return true;
}

bool diff_can_show(struct bytes text)
{
    return text.length == 0 || (text.length <= DIFF_MAX_INPUT && !memchr(text.data, '\0', text.length));
}

void diff_unified(struct bytes before, struct bytes after, size_t limit, struct buf *out)
{
    if (bytes_equal(before, after))
        return;
    if (!diff_can_show(before) || !diff_can_show(after)) {
        buf_printf(out, "\\ Binary or large: %zu bytes become %zu\n", before.length, after.length);
        return;
    }
    AUTO_ARENA struct arena *arena = arena_new();
    struct side a = split(arena, before), b = split(arena, after);
    mark_changes(arena, a, b);
    size_t most = out->length + limit;
    for (struct cursor at = { 0 }; at.a < a.count || at.b < b.count;) {
        if (!a.changed[at.a] && !b.changed[at.b]) {
            advance(&a, &b, &at);
            continue;
        }
        int lead = MIN(at.a, CONTEXT);
        struct cursor start = { at.a - lead, at.b - lead };
        at = find_hunk_end(&a, &b, at);
        if (!add_hunk(&a, &b, start, at, most, out)) {
            buf_add_text(out, "\\ The rest is left out\n");
            return;
        }
    }
}

/* Steps *line past the changed lines that start there. */
static struct diff_run take_run(const struct side *side, struct bytes text, int *line)
{
    const char *start = *line < side->count ? side->lines[*line].data : text.data + text.length;
    struct diff_run run = { { start, 0 }, (uint32_t)*line + 1 };
    for (; side->changed[*line]; ++*line, run.count++)
        run.text.length += side->lines[*line].length;
    return run;
}

size_t diff_edits(struct arena *arena, struct bytes before, struct bytes after, struct diff_edit **out)
{
    struct side a = split(arena, before), b = split(arena, after);
    mark_changes(arena, a, b);
    size_t count = 0;
    *out = NULL;
    for (struct cursor at = { 0 }; at.a < a.count || at.b < b.count;) {
        if (a.changed[at.a] || b.changed[at.b])
            PUSH(arena, *out, count, (struct diff_edit){ take_run(&a, before, &at.a), take_run(&b, after, &at.b) });
        else
            advance(&a, &b, &at);
    }
    return count;
}
