/* assets.h - the files of master/web/assets, built into the program. They hold nothing about any fleet. */
#pragma once

#include "common/base.h"

struct asset {
    const char *path, *type;
    const char *start, *end;
};

/* NULL if there is none at that path of a URL. */
const struct asset *asset_find(const char *path);
