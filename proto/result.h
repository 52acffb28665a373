/* result.h - what became of one state, or of one node. */
#pragma once

#include "common/value.h"

enum status {
    STATUS_OK,
    STATUS_CHANGED, /* in a dry run: would change */
    STATUS_FAILED,
    STATUS_SKIPPED, /* a state whose requisite failed */
    /* Of a node only: */
    STATUS_ERROR, /* its catalog did not compile or was refused, or its run was cut short */
    STATUS_RUNNING,
    STATUS_OFFLINE,
    STATUS_TIMEOUT,
    STATUS_PAUSED,
    STATUS_CANCELLED,
    STATUS_COUNT,
};

const char *status_name(enum status status);
/* False unless name, which may be NULL, is a status. */
bool status_parse(const char *name, enum status *out);

/* Why a state changed. */
enum cause {
    CAUSE_UNKNOWN,
    CAUSE_CATALOG,   /* it is new, or asks for something else than when it was last enforced */
    CAUSE_DRIFT,     /* it asks for the same, and the host had moved away */
    CAUSE_REQUISITE, /* another state's change or failure set it off */
    CAUSE_ALWAYS,    /* it acts on every run */
    CAUSE_COUNT,
};

/* CAUSE_UNKNOWN unless name, which may be NULL, is a cause. */
enum cause cause_parse(const char *name);

/* It holds nothing secret: the engine has withheld that already. */
struct result {
    const char *id, *function, *name;
    enum status status;
    const char *comment;
    /*
     * A map, empty when nothing changed. An entry is {old, new} for a property, or text: "diff" is a unified diff,
     * "stdout" and "stderr" are a command's output.
     */
    const struct value *changes;
    double duration_ms;
    enum cause cause;
};

/* {id, function, name, status, comment, changes, duration_ms}, and cause if it is known. */
struct value *result_to_value(struct arena *arena, const struct result *result);
