/* storage.h - what the kernel has mounted, and what is on a device. Nothing here knows of a root. */
#pragma once

#include "states/host/commands.h"

struct mount {
    const char *point, *source, *type;
    const struct value *options; /* a list: the mount's own, then its file system's */
    dev_t device;
    bool partial; /* it shows only a part of its file system, as a bind mount may */
};

/* The uppermost mount at just that path, or NULL. It looks only at the kernel's table, so a hung share is no matter. */
int mount_find(struct arena *arena, const char *point, const struct mount **out, struct error *err);

/* For a dry run: what would be mounted at point. source is "" for nothing. */
void mount_foresee(struct host *host, const char *point, const char *source);
/* That source, or NULL if the kernel's table would stay right. */
const char *mount_foreseen(const struct host *host, const char *point);
/* 1 if something is mounted at just that path, or would be; else 0. */
int mount_is_at(struct arena *arena, const struct host *host, const char *point, struct error *err);

int swap_is_active(struct arena *arena, const char *device, bool *out, struct error *err);

/* A field of fstab or of the kernel's tables, where \040 is a space. */
char *mount_field_decode(struct arena *arena, const char *field);
const char *mount_field_encode(struct arena *arena, const char *text);

/* Splits at the commas that are not between quotes, and adds the parts to list. */
void mount_options_split(struct arena *arena, const char *text, struct value *list);
bool mount_options_are_bind(const struct value *options);

/* Whether spec is of the form UUID=..., LABEL=... and so on. */
bool device_is_tag(const char *spec);
/* The path that a tag stands for, which fails as missing if there is none. Anything else is given back. */
int device_resolve(struct arena *arena, const char *spec, const char **out, struct error *err);
/* Replaces the globs in a list of paths with their devices, each once. Fails, as missing, if one matches none. */
int devices_expand(struct arena *arena, const struct value **paths, struct error *err);
/* Whether two paths lead to one device or file. */
bool device_same(const char *a, const char *b);

/* The types of all file systems, partition tables and other signatures on a device or image, without repeats. */
int device_signatures(struct arena *arena, const char *path, struct value **out, struct error *err);
