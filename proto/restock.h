/*
 * restock.h - brings a share up to date: says what it holds, writes what the master delivers, and prunes.
 *
 * The stock is {objects: {name: true}, roots: {file: label}}, and leaves out a root that lacks an object. Deliveries:
 *   {object, data}             before the first root that needs it
 *   {node, status, file, data} one for each node; only a "changed" one has the last two, and an "error" has "error"
 *   {cluster, keep, now}       the last. This cluster's roots go unless they are in keep and have not expired
 */
#pragma once

#include "proto/porter.h"

/* Fill in the first two, and leave the rest zero. */
struct restock {
    struct arena *arena;
    struct porter *porter;

    struct value *files[SHARE_FOLDERS]; /* maps, by file name. A root has its head, if it is one */
    struct {
        int64_t written, removed;
    } counts[SHARE_FOLDERS];
    int64_t bytes;
    bool finished;
};

/* Starts the porter, who holds the share's lock until dismissed. With thorough, every object is read and checked. */
int restock_begin(struct restock *self, bool thorough, const struct value **stock, struct error *err);

int restock_take(struct restock *self, const struct value *delivery, struct error *err);

/* "2 roots and 7 objects written (3174 bytes); 0 roots and 1 object removed" */
const char *restock_summary(struct arena *arena, const struct restock *self);
