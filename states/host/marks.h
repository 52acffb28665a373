/* marks.h - what a file has besides an owner and a mode: the flags that chattr sets, and an SELinux label. */
#pragma once

#include "states/host/place.h"

#define FLAG_LETTERS "aAcCdDeijPsStTu"

/* Flags are a string of those letters, in that order. e, which only the file system sets, is left out. */
const char *flags_normalise(struct arena *arena, const char *letters);
int flags_read(struct arena *arena, const struct place *place, const char **out, struct error *err);
int flags_write(struct host *host, const struct place *place, const char *flags, struct error *err);

/* That of its directory if it is not on disk. NULL if there is none. */
int label_read(struct arena *arena, const struct place *place, const char **out, struct error *err);
int label_write(const struct place *place, const char *label, struct error *err);
