/*
 * web.h - the fleet page, /api/v1 and /metrics.
 *
 * It has threads of its own and touches none of the master's state. It asks over the control socket, as a viewer, and
 * takes each answer whole before it sends any. So it can show only what a viewer may see, and a slow client holds up
 * nothing but its own thread.
 */
#pragma once

#include "proto/address.h"

struct web_settings {
    struct address listen;  /* port 0 takes a free one */
    const char *url;        /* under which a proxy serves it, or NULL */
    const char *advertised; /* the master's host name */
    const char *state_dir;
};

struct web;

/* Checks the form of a URL for the settings. */
int web_check_url(const char *url, struct error *err);

/* The settings' strings must outlast it. It turns every request for data away until it has a token. */
int web_open(const struct web_settings *settings, struct web **out, struct error *err);
/* Waits for the requests that are under way, so close the control socket first. */
void web_close(struct web **web);

void web_set_token(struct web *web, const char *token);

/* Where a browser finds the page, with a final slash. */
const char *web_url(const struct web *web);
/* Whether other machines can reach its port. */
bool web_is_exposed(const struct web *web);
