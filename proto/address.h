/* address.h - HOST:PORT, with an IPv6 address in brackets. */
#pragma once

#include "common/error.h"

#include <netdb.h>

struct address {
    char host[256];
    unsigned port;
};

int address_parse(const char *text, struct address *out, struct error *err);
/* The same, for a table of options. */
int address_check(const char *text, struct error *err);
struct address_text {
    char text[272];
};
struct address_text address_format(const struct address *address);

/* Whether the host is 0.0.0.0 or ::, which others cannot dial. */
bool address_is_wildcard(const struct address *address);

/* Resolves the name afresh, and adds a ZeroMQ endpoint to out. As choice counts up, it walks the name's addresses. */
int address_resolve(const struct address *address, size_t choice, struct buf *out, struct error *err);
