/* version.h - the order of packages' versions, which are [EPOCH:]VERSION[-RELEASE], and conditions on them. */
#pragma once

#include "common/base.h"

enum version_rules { VERSION_DEBIAN, VERSION_RPM, VERSION_PACMAN };

/* -1, 0 or 1. But for Debian's rules, the releases count only if both have one. */
int version_compare(enum version_rules rules, const char *a, const char *b);

const char *version_without_epoch(const char *version);

/* As in ">=1.2, <2, !=1.5". A condition without an operator is "==", and may have * or ?. */
bool version_conditions_valid(const char *conditions);

struct version_test {
    enum version_rules rules;
    enum { EPOCH_IF_GIVEN, EPOCH_ALWAYS, EPOCH_NEVER } epoch; /* when it counts. The first is always for < and > */
    bool or_newer;                                            /* a lone "==" is ">=" too */
};
bool version_meets(struct version_test test, const char *version, const char *conditions);
