/*
 * phrase.h - an operator's request, written as the command that makes it.
 *
 * The words come from the request itself, so a client cannot say one thing and do another. KEY_REVOKE with the body
 * {node: a, dry_run: true} reads "key revoke a --dry-run". Secrets and bulk are left out.
 */
#pragma once

#include "proto/message.h"

struct phrase {
    const char *action;  /* "key revoke" */
    const char *command; /* the action and its arguments, quoted for a shell */
    const char *argv;    /* what follows "--" in an exec, which is not for viewers; else NULL */
};

struct phrase phrase_of(struct arena *arena, const struct message *request);

/* text without the join strings and private keys in it. */
const char *without_secrets(struct arena *arena, const char *text);
