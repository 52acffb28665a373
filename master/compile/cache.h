/*
 * cache.h - results that are shared by all the nodes that agree with what was read to make them.
 *
 * A key names a piece of work, such as "render this class". The first result is stored under the key. A node that
 * disagrees with it looks next under the key combined with its earliest difference, and so on. The entries of a key
 * thus form a decision tree, whose depth is the number of reads on which nodes part ways, not the number of nodes.
 *
 * Any thread may use a cache. Past its cap, the entries that were used longest ago go first.
 */
#pragma once

#include "common/table.h"
#include "master/compile/reads.h"

struct cache;
struct entry;

/* It lasts until arena is freed and no entry is held any more. */
struct cache *cache_new(struct arena *arena, size_t limit);
void cache_limit(struct cache *cache, size_t limit);
struct cache_stats cache_stats(struct cache *cache);

/* CACHE_KEY("kind of work", bytes, ...) covers all that the work depends on, other than its recorded reads. */
#define CACHE_KEY(kind, ...)                                                                                           \
    cache_key(kind, (const struct bytes[]){ __VA_ARGS__ }, COUNT(((const struct bytes[]){ __VA_ARGS__ })))
struct digest cache_key(const char *kind, const struct bytes *fields, size_t count);

/* An entry that is being made. */
struct draft {
    struct arena *arena; /* for the result, which must be frozen and refer to nothing of the node's */
    const void *result;
    const struct reads **reads;
    size_t read_count;
    struct table fingerprints;
};

/* The result depends on these reads, which may be NULL and must last as long as draft->arena. */
void draft_add_reads(struct draft *draft, const struct reads *reads);
/* The same for the reads of an entry that draft->arena holds. */
void draft_add_entry(struct draft *draft, const struct entry *entry);

typedef int entry_maker(void *context, struct draft *draft, struct error *err);

/* Finds the entry for key that subject agrees with, or else has it made. It lasts as long as holder. */
int cache_get(struct subject *subject, struct digest key, entry_maker *make, void *context, struct arena *holder,
              const struct entry **out, struct error *err);

/* Makes entry last as long as one more holder. */
void entry_hold(const struct entry *entry, struct arena *holder);

const void *entry_result(const struct entry *entry);

/* Equal for entries with the same key and reads, and therefore the same result. */
const struct digest *entry_identity(const struct entry *entry);

/* The records of what was read to make it, by index; NULL past the last. */
const struct reads *entry_reads(const struct entry *entry, size_t index);

/* reads_explain for all that the entry read. */
void entry_explain(struct arena *arena, const struct entry *entry, struct subject *subject, struct value *list);
