/*
 * hosts.h - the names under which the page may be asked for.
 *
 * Another site's script can reach a port on this machine by pointing its own name here. The Host header then still has
 * that name. It is never an address or "localhost", so those are safe at any port, as through an SSH tunnel.
 */
#pragma once

#include "master/web/web.h"

/* header is the request's Host, or NULL. */
bool host_is_ours(const struct web_settings *settings, const char *header);
