/* block.h - finds the ENC[METHOD,BASE64] blocks that stand for encrypted text. */
#pragma once

#include "common/text.h"
#include "master/data/hierarchy.h"

#define SEALED_START "ENC[REEVE,"
#define PKCS7_START "ENC[PKCS7,"

enum method { METHOD_SEALED, METHOD_PKCS7, METHOD_UNKNOWN };

struct block {
    const char *start, *end;
    enum method method;
    struct bytes method_name, base64;
};

/* The first block from at on. Only eyaml's own backend counts one whose method is left out or unknown. */
bool block_find(const char *at, enum backend backend, struct block *out);

/* Whether a block of a known method starts in text, sound or not. */
bool block_starts_in(const char *text);

/*
 * Fails if data, which was read from rendered, has a block that the template's own text lacks. Otherwise a node could
 * have any value opened for it, by reporting the block as a fact.
 */
int blocks_check_written(const struct text *rendered, const struct value *data, struct error *err);
