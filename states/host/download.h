/* download.h - a file from an http, https or ftp URL, fetched by the machine's curl. */
#pragma once

#include "proto/catalog.h"

struct download {
    const char *url;
    bool insecure;    /* the server's certificate is not checked */
    const char *etag; /* of a copy at hand, or NULL. Afterwards the server's, or NULL */
    /* In a scratch file that lasts as long as the arena. NULL if the copy at hand is still good. */
    const struct content *content;
};

bool url_is_remote(const char *url);
/* Without the password or query that it may have. */
const char *url_shown(struct arena *arena, const char *url);

int download_fetch(struct arena *arena, struct download *download, struct error *err);
