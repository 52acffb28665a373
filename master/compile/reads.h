/*
 * reads.h - what a render read about its node, down to the leaf, misses included.
 *
 * A render depends on nothing else, so its result holds for every node that gives the same answers.
 */
#pragma once

#include "common/view.h"
#include "master/compile/subject.h"

/* Stands between one render and its subject. Start with the first two fields. */
struct recorder {
    struct subject *subject;
    struct arena *arena;
    struct asked *asked;   /* the latest first */
    struct value *by_key;  /* a map to the latest of those with that key */
    struct value *imports; /* as reads_imports gives them */
    uint32_t clock;
};

/* Answers query with a view that the render may change, or NULL, and records what is read through it. */
int recorder_ask(struct recorder *recorder, struct query query, struct value **out, struct error *err);

/* Notes that the render uses the file at salt://path, besides its own. */
void recorder_import(struct recorder *recorder, const char *path);

/* The record. It holds digests of the answers and refers to nothing of the node's. */
struct reads;

/* NULL if nothing was read. */
const struct reads *reads_keep(struct arena *arena, const struct recorder *recorder);

/* The paths that were noted, as the items of a map, or NULL. */
const struct value *reads_imports(const struct reads *reads);

/* Equal for records with the same questions and answers in the same order. */
const struct digest *reads_fingerprint(const struct reads *reads);

/* Fills in difference unless the subject agrees with all the reads. */
bool reads_agree(const struct reads *reads, struct subject *subject, struct difference *difference);

/* Adds a read, as struct origin describes it, to list for each outermost thing that was read whole. */
void reads_explain(struct arena *arena, const struct reads *reads, struct subject *subject, struct value *list);
