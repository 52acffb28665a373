#include "master/compile/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

/*
 * Most branches serve one node only, and would push all else out of memory and of the processor's caches. So a branch
 * is on trial until another node asks for it, and few may be. A sketch of the places that were tried tells when that
 * happens after it has gone.
 */
#define TRIAL_BYTES MIB(1)
enum { SKETCH_SLOTS = 1 << 14, ENTRY_BYTES = KIB(4) };
enum standing { ON_TRIAL, PROVEN, STANDINGS };

struct entry {
    struct cache *cache;
    struct draft made;
    struct digest place; /* its key in the table */
    struct digest identity;
    size_t size;
    enum standing standing;
    uint32_t maker;        /* the node that it was made for */
    atomic_size_t holders; /* the table is one, while the entry is in it */
    TAILQ_ENTRY(entry) by_use;
};

struct cache {
    pthread_mutex_t lock; /* for all down to the limit */
    struct table entries;
    TAILQ_HEAD(, entry) by_use[STANDINGS]; /* the one used longest ago first */
    size_t trial_bytes;
    struct {
        uint32_t place, node;
    } sketch[SKETCH_SLOTS];
    size_t limit;
    atomic_size_t holders; /* its arena, and every entry that is alive */
    atomic_size_t hits, misses, checks, bytes;
};

static void cache_release(struct cache *cache)
{
    if (--cache->holders > 0)
        return;
    pthread_mutex_destroy(&cache->lock);
    table_free(&cache->entries);
    free(cache);
}

/* It takes no lock, because freeing an entry releases those that it holds. */
static void entry_release(void *resource)
{
    struct entry *entry = resource;
    if (--entry->holders > 0)
        return;
    struct cache *cache = entry->cache;
    struct arena *arena = entry->made.arena;
    cache->bytes -= entry->size;
    arena_free(&arena);
    cache_release(cache);
}

static void enlist(struct cache *cache, struct entry *entry, enum standing standing)
{
    entry->standing = standing;
    cache->trial_bytes += standing == ON_TRIAL ? entry->size : 0;
    TAILQ_INSERT_TAIL(&cache->by_use[standing], entry, by_use);
}

static void delist(struct cache *cache, struct entry *entry)
{
    cache->trial_bytes -= entry->standing == ON_TRIAL ? entry->size : 0;
    TAILQ_REMOVE(&cache->by_use[entry->standing], entry, by_use);
}

static void evict(struct cache *cache, struct entry *entry)
{
    delist(cache, entry);
    table_remove(&cache->entries, BYTES(entry->place));
    entry_release(entry);
}

static void trim(struct cache *cache)
{
    while (cache->trial_bytes > TRIAL_BYTES)
        evict(cache, TAILQ_FIRST(&cache->by_use[ON_TRIAL]));
    for (enum standing standing = 0; standing < STANDINGS; standing++)
        while (cache->bytes > cache->limit && !TAILQ_EMPTY(&cache->by_use[standing]))
            evict(cache, TAILQ_FIRST(&cache->by_use[standing]));
}

static uint32_t node_of(const struct subject *subject)
{
    return (uint32_t)hash_bytes(bytes_of(subject->node->name));
}

/* Notes it too. */
static bool another_has_tried(struct cache *cache, struct digest place, uint32_t node)
{
    uint32_t words[2];
    memcpy(words, place.bytes, sizeof words);
    typeof(*cache->sketch) *slot = &cache->sketch[words[0] % SKETCH_SLOTS], old = *slot;
    *slot = (typeof(*slot)){ words[1], node };
    return old.place == words[1] && old.node != node;
}

void cache_limit(struct cache *cache, size_t limit)
{
    pthread_mutex_lock(&cache->lock);
    cache->limit = limit;
    trim(cache);
    pthread_mutex_unlock(&cache->lock);
}

static void cache_close(void *cache)
{
    cache_limit(cache, 0);
    cache_release(cache);
}

struct cache *cache_new(struct arena *arena, size_t limit)
{
    struct cache *cache = xalloc(sizeof(*cache));
    pthread_mutex_init(&cache->lock, NULL);
    for (enum standing standing = 0; standing < STANDINGS; standing++)
        TAILQ_INIT(&cache->by_use[standing]);
    cache->limit = limit;
    cache->holders = 1;
    arena_defer(arena, cache_close, cache);
    return cache;
}

struct cache_stats cache_stats(struct cache *cache)
{
    return (struct cache_stats){ cache->hits, cache->misses, cache->checks, cache->bytes };
}

struct digest cache_key(const char *kind, const struct bytes *fields, size_t count)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add_field(&hasher, bytes_of(kind));
    for (size_t i = 0; i < count; i++)
        hasher_add_field(&hasher, fields[i]);
    return hasher_finish(&hasher);
}

/* The files of a class tend to read the same things, and one record then serves for them all. */
void draft_add_reads(struct draft *draft, const struct reads *reads)
{
    if (!reads || table_get(&draft->fingerprints, BYTES(*reads_fingerprint(reads))))
        return;
    table_put(&draft->fingerprints, BYTES(*reads_fingerprint(reads)), draft);
    PUSH(draft->arena, draft->reads, draft->read_count, reads);
}

void draft_add_entry(struct draft *draft, const struct entry *entry)
{
    for (size_t i = 0; i < entry->made.read_count; i++)
        draft_add_reads(draft, entry->made.reads[i]);
}

/* The entry at place, with one more holder, or NULL. */
static struct entry *take(const struct subject *subject, struct digest place)
{
    struct cache *cache = subject->cache;
    pthread_mutex_lock(&cache->lock);
    struct entry *entry = table_get(&cache->entries, BYTES(place));
    if (entry) {
        entry->holders++;
        delist(cache, entry);
        enlist(cache, entry, entry->standing == ON_TRIAL && entry->maker == node_of(subject) ? ON_TRIAL : PROVEN);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

/* If another thread has filled the place meanwhile, entry serves only its maker. */
static void store(const struct subject *subject, struct entry *entry, bool branch)
{
    struct cache *cache = subject->cache;
    pthread_mutex_lock(&cache->lock);
    if (!table_get(&cache->entries, BYTES(entry->place))) {
        entry->holders++;
        table_put(&cache->entries, BYTES(entry->place), entry);
        entry->maker = node_of(subject);
        const bool on_trial =
            branch && entry->size < TRIAL_BYTES / 8 && !another_has_tried(cache, entry->place, entry->maker);
        enlist(cache, entry, on_trial ? ON_TRIAL : PROVEN);
    }
    trim(cache);
    pthread_mutex_unlock(&cache->lock);
}

/* If not, moves place on to where subjects with this difference look next. */
static bool suits(const struct entry *entry, struct subject *subject, struct digest *place)
{
    for (size_t i = 0; i < entry->made.read_count; i++) {
        struct difference difference;
        if (!reads_agree(entry->made.reads[i], subject, &difference)) {
            *place = CACHE_KEY("branch", BYTES(*place), BYTES(i), BYTES(difference.time), BYTES(difference.answer));
            return false;
        }
    }
    return true;
}

/* Returns a held entry, or NULL with place set to where a new one belongs. */
static struct entry *search(struct subject *subject, struct digest *place)
{
    struct entry *entry;
    while ((entry = take(subject, *place)) && !suits(entry, subject, place))
        entry_release(entry);
    subject->cache->checks += subject->checks;
    subject->checks = 0;
    return entry;
}

static struct digest identify(struct digest key, const struct draft *draft)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, BYTES(key));
    for (size_t i = 0; i < draft->read_count; i++)
        hasher_add(&hasher, BYTES(*reads_fingerprint(draft->reads[i])));
    return hasher_finish(&hasher);
}

static struct entry *make_entry(struct cache *cache, struct digest key, entry_maker *make, void *context,
                                struct error *err)
{
    struct draft draft = { arena_new_sized(ENTRY_BYTES) };
    int status = make(context, &draft, err);
    table_free(&draft.fingerprints);
    if (status < 0) {
        arena_free(&draft.arena);
        return NULL;
    }
    struct entry *entry = NEW(draft.arena, struct entry);
    entry->cache = cache;
    entry->made = draft;
    entry->identity = identify(key, &draft);
    entry->size = arena_size(draft.arena);
    entry->holders = 1;
    cache->holders++;
    cache->bytes += entry->size;
    return entry;
}

int cache_get(struct subject *subject, struct digest key, entry_maker *make, void *context, struct arena *holder,
              const struct entry **out, struct error *err)
{
    struct cache *cache = subject->cache;
    struct digest place = key;
    struct entry *entry = search(subject, &place);
    if (entry) {
        cache->hits++;
    } else {
        cache->misses++;
        size_t errors = subject->sink ? subject->sink->count : 0;
        entry = make_entry(cache, key, make, context, err);
        if (!entry)
            return -1;
        entry->place = place;
        /* The next node must meet the errors too. */
        if (!subject->sink || subject->sink->count == errors)
            store(subject, entry, !digest_equal(place, key));
    }
    arena_defer(holder, entry_release, entry);
    *out = entry;
    return 0;
}

void entry_hold(const struct entry *entry, struct arena *holder)
{
    struct entry *held = (struct entry *)entry;
    held->holders++;
    arena_defer(holder, entry_release, held);
}

const void *entry_result(const struct entry *entry)
{
    return entry->made.result;
}

const struct digest *entry_identity(const struct entry *entry)
{
    return &entry->identity;
}

const struct reads *entry_reads(const struct entry *entry, size_t index)
{
    return index < entry->made.read_count ? entry->made.reads[index] : NULL;
}

void entry_explain(struct arena *arena, const struct entry *entry, struct subject *subject, struct value *list)
{
    for (size_t i = 0; i < entry->made.read_count; i++)
        reads_explain(arena, entry->made.reads[i], subject, list);
}
