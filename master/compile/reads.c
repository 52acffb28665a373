#include "master/compile/reads.h"

#include "master/compile/reads_parts.h"

/* With more reads than this below it, a subtree is first compared by its digest, which frozen data remembers. */
enum { SHORTCUT_WEIGHT = 16 };
enum { GLANCE_HEAD = 3 }; /* the bytes for a scalar's type, flags and length */

struct asked {
    struct query query;
    struct trace trace;
    struct asked *earlier, *same_key;
};

/* A question that a loop repeats is recorded once, and so checked once. */
int recorder_ask(struct recorder *recorder, struct query query, struct value **out, struct error *err)
{
    struct arena *arena = recorder->arena;
    if (!recorder->by_key)
        recorder->by_key = value_map(arena);
    const struct value *key = query.key ? query.key : value_null(arena), *known = map_find(recorder->by_key, key);
    struct asked *latest = known ? known->object.self : NULL, *asked = latest;
    while (asked && (asked->query.kind != query.kind || asked->query.merge != query.merge))
        asked = asked->same_key;
    if (!asked) {
        const struct value *answer;
        if (subject_answer(recorder->subject, &query, &answer, err) < 0)
            return -1;
        struct trace trace = { .seen = answer, .clock = &recorder->clock, .fetched_at = ++recorder->clock };
        asked = NEW(arena, struct asked);
        *asked = (struct asked){ query, trace, recorder->asked, latest };
        recorder->asked = asked;
        map_put(recorder->by_key, key, value_object(arena, NULL, asked));
    }
    asked->query.sensitive |= query.sensitive;
    *out = view_open(arena, asked->trace.seen, &asked->trace);
    return 0;
}

void recorder_import(struct recorder *recorder, const char *path)
{
    if (!recorder->imports)
        recorder->imports = value_map(recorder->arena);
    if (!map_get(recorder->imports, path))
        map_set_text(recorder->imports, path, path);
}

/*
 * What a render learns by fetching a value: all of a scalar, but of a list or map only the flags that a view shows.
 * Most scalars are short enough to stand for themselves, which costs far less than a digest.
 */
static struct digest glance(const struct value *value)
{
    if (!value)
        return (struct digest){ { UINT8_MAX } };
    struct bytes body = value->type == VALUE_STRING                              ? value->string
                        : value->type == VALUE_INT || value->type == VALUE_FLOAT ? BYTES(value->integer)
                        : value->type == VALUE_BOOL                              ? BYTES(value->boolean)
                                                                                 : bytes_of("");
    if (body.length > DIGEST_BYTES - GLANCE_HEAD)
        return digest_value(value);
    struct digest itself = { { value->type, value->tuple | value->secret << 1 | value->binary << 2, body.length } };
    memcpy(itself.bytes + GLANCE_HEAD, body.data, body.length);
    return itself;
}

static struct digest key_digest(const struct value *key)
{
    return value_is_container(key) ? digest_value(key) : glance(key);
}

static struct digest listing(const struct value *container)
{
    struct hasher hasher;
    hasher_start(&hasher);
    size_t count = value_count(container);
    hasher_add(&hasher, BYTES(count));
    for (size_t i = 0; container->type == VALUE_MAP && i < count; i++) {
        struct digest key = key_digest(value_key_at(container, i));
        hasher_add(&hasher, BYTES(key));
    }
    return hasher_finish(&hasher);
}

static const struct digest *keep_digest(struct arena *arena, struct digest digest)
{
    return memcpy(NEW(arena, struct digest), &digest, sizeof digest);
}

/* Without the zeros that end most glances. */
static void add_glance(struct buf *fingerprint, const struct digest *glance)
{
    static const uint8_t zeros[DIGEST_BYTES / 2];
    const bool is_short = memcmp(glance->bytes + sizeof zeros, zeros, sizeof zeros) == 0;
    buf_add_char(fingerprint, (char)is_short);
    buf_add(fingerprint, glance, is_short ? sizeof zeros : DIGEST_BYTES);
}

static const struct value *keep_key(struct arena *arena, const struct value *key, struct buf *fingerprint)
{
    const struct digest digest = key_digest(key);
    add_glance(fingerprint, &digest);
    return key ? value_freeze(value_copy(arena, key)) : NULL;
}

/* Returns the number of reads at and below trace. */
static size_t keep(struct arena *arena, const struct trace *trace, struct read *read, struct buf *fingerprint)
{
    read->time = trace->fetched_at;
    read->listed_time = trace->listed_at;
    read->answer = glance(trace->seen);
    for (const struct trace *child = trace->children; child; child = child->next)
        read->child_count++;
    uint32_t counts[] = { read->time, read->listed_time, (uint32_t)read->child_count };
    buf_add(fingerprint, counts, sizeof counts);
    add_glance(fingerprint, &read->answer);
    if (trace->listed) {
        read->listing = keep_digest(arena, listing(trace->seen));
        buf_add(fingerprint, read->listing, DIGEST_BYTES);
    }

    size_t weight = 1, index = read->child_count;
    read->children = index ? NEW_ARRAY(arena, struct read, index) : NULL;
    for (const struct trace *child = trace->children; child && index > 0; child = child->next) {
        struct read *kept = &read->children[--index];
        kept->key = keep_key(arena, child->key, fingerprint);
        weight += keep(arena, child, kept, fingerprint);
    }
    if (weight > SHORTCUT_WEIGHT)
        read->whole = keep_digest(arena, digest_value(trace->seen));
    return weight;
}

const struct reads *reads_keep(struct arena *arena, const struct recorder *recorder)
{
    if (!recorder->asked && !recorder->imports)
        return NULL;
    struct reads *reads = NEW(arena, struct reads);
    reads->imports = recorder->imports ? value_freeze(value_copy(arena, recorder->imports)) : NULL;
    for (const struct asked *asked = recorder->asked; asked; asked = asked->earlier)
        reads->count++;
    reads->roots = NEW_ARRAY(arena, struct root, reads->count);

    AUTO_BUF struct buf fingerprint = { 0 };
    buf_reserve(&fingerprint, 1000);
    struct root *root = reads->roots + reads->count;
    for (const struct asked *asked = recorder->asked; asked; asked = asked->earlier) {
        uint8_t kind[] = { asked->query.kind, asked->query.merge };
        buf_add(&fingerprint, kind, sizeof kind);
        (--root)->query = asked->query;
        root->query.key = keep_key(arena, asked->query.key, &fingerprint);
        keep(arena, &asked->trace, &root->read, &fingerprint);
    }
    reads->fingerprint = digest_bytes(buf_bytes(&fingerprint));
    return reads;
}

const struct value *reads_imports(const struct reads *reads)
{
    return reads->imports;
}

const struct digest *reads_fingerprint(const struct reads *reads)
{
    return &reads->fingerprint;
}

static bool matches(struct digest got, struct digest wanted, uint32_t time, struct difference *earliest)
{
    if (digest_equal(got, wanted))
        return true;
    if (time < earliest->time)
        *earliest = (struct difference){ time, got };
    return false;
}

static void compare(const struct read *read, const struct value *value, size_t *checks, struct difference *earliest)
{
    ++*checks;
    if (!matches(glance(value), read->answer, read->time, earliest))
        return;
    if (read->whole && digest_equal(digest_value(value), *read->whole))
        return;
    if (read->listing && read->listed_time < earliest->time)
        matches(listing(value), *read->listing, read->listed_time, earliest);
    for (size_t i = 0; i < read->child_count && read->children[i].time < earliest->time; i++)
        compare(&read->children[i], child_of(value, &read->children[i]), checks, earliest);
}

bool reads_agree(const struct reads *reads, struct subject *subject, struct difference *difference)
{
    /* The files of a class tend to read the same things. */
    struct agreement *last = &subject->last_agreement;
    if (last->params == subject->params && !subject->pretence && digest_equal(last->reads, reads->fingerprint)) {
        *difference = last->difference;
        return difference->time == UINT32_MAX;
    }
    struct difference earliest = { .time = UINT32_MAX };
    for (size_t i = 0; i < reads->count && reads->roots[i].read.time < earliest.time; i++) {
        const struct root *root = &reads->roots[i];
        const struct value *answer;
        struct error ignored; /* the subject's own render will meet it again, and report it */
        if (subject_answer(subject, &root->query, &answer, &ignored) < 0)
            earliest = (struct difference){ root->read.time };
        else
            compare(&root->read, answer, &subject->checks, &earliest);
    }
    *difference = earliest;
    *last = subject->pretence ? (struct agreement){ 0 }
                              : (struct agreement){ reads->fingerprint, subject->params, earliest };
    return earliest.time == UINT32_MAX;
}
