/* fields.h - text in arrays of a fixed size, where empty stands for the NULL of a row. */
#pragma once

#include <stdio.h>

/* text may be NULL, and is cut if it is too long. */
#define FIELD_SET(field, text) field_set(field, sizeof(field), text)

static inline void field_set(char *field, size_t size, const char *text)
{
    snprintf(field, size, "%s", text ? text : "");
}

static inline const char *field_or_null(const char *field)
{
    return *field ? field : NULL;
}
