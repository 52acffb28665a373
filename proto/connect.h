/* connect.h - from no connection to a session, by way of joining if need be: what agents and relays share. */
#pragma once

#include "common/log.h"
#include "common/options.h"
#include "proto/uplink.h"

struct connect_settings {
    const char *join, *name;
    const char *join_file;
    struct value *upstreams;
};
extern const struct option_spec connect_option_specs[];

struct connector {
    struct uplink *uplink;
    const char *role;          /* "agent" or "relay" */
    const struct token *token; /* NULL without --join */
    const char *missing_file;  /* a --join-file that is not there */
    const char *name;          /* to join under */
    bool named;                /* by --name */
    const struct value *upstreams;
    bool key_died; /* the master has signed that, in the last attempt */

    /* For a daemon */
    int64_t next_attempt;
    unsigned failures; /* in a row */
    bool connected;
    char complaint[sizeof((struct error *)0)->message];
    struct log_limit warnings;
};

/* Takes the settings, and blanks the join string in them. The name goes after prefix. */
int connector_init(struct connector *self, struct arena *arena, const struct connect_settings *settings,
                   const char *prefix, struct error *err);

/* Once the enrolment is open. --join and --name may stay on the command line for good, but may not contradict it. */
int connector_adopt(struct connector *self, const char *state_path, struct error *err);

/*
 * Tries each upstream once. Its errors tell the host's administrator what to do. CONNECT_REFUSED, which rests on the
 * master's signature, means that trying again is no use. With may_rekey a dead key is replaced, given a new token.
 */
enum { CONNECT_REFUSED = 1 };
int connector_connect(struct connector *self, bool may_rekey, struct error *err);

/* For a daemon whose uplink is closed: whether to try now. */
bool connector_is_due(struct connector *self);
/* After an attempt. err is NULL if it succeeded. */
void connector_note(struct connector *self, const struct error *err);
/* Logs a fault of the uplink, unless it is the last one again. */
void connector_complain(struct connector *self, const struct error *err);
