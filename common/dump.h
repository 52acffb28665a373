/*
 * dump.h - JSON and YAML as Python's json.dumps and yaml.dump spell them, which json.h and yaml.h do not promise.
 *
 * Salt's filters and file.serialize both give those, and a file that Salt wrote is to stay as it is.
 */
#pragma once

#include "common/value.h"

/* How one value is written. All may stay zero. */
struct dump_node {
    const struct value *order; /* of a map: a list of the indexes of its entries */
    const char *spelling;      /* of an object, for YAML */
    const char *anchor;        /* for YAML, as is the next */
    bool alias;                /* only the anchor is written */
};

/* Called before each value and key, with depth 0 at the top. Returning false stops the dump. */
typedef bool dump_visitor(void *context, const struct value *value, int depth, struct dump_node *node);

static inline size_t dump_index(const struct dump_node *node, size_t i)
{
    return node->order ? (size_t)value_at(node->order, i)->integer : i;
}

struct json_style {
    bool ascii, html_safe;
    const struct bytes *indent; /* NULL for one line */
    struct bytes comma, colon;
    dump_visitor *visit; /* may be NULL if there are no objects and no containers as keys */
    void *context;
};

/* Adds value, with no final newline. False if visit stopped it. */
bool json_dump(const struct json_style *style, const struct value *value, struct buf *out);
/* A byte that is not UTF-8 becomes U+FFFD. */
void json_dump_string(const struct json_style *style, struct bytes text, struct buf *out);

enum yaml_layout { LAYOUT_BLOCK, LAYOUT_FLOW, LAYOUT_FLOW_LEAVES };

struct yaml_style {
    enum yaml_layout layout;
    int indent, width; /* 0 for 2 and 80. A width of -1 is endless */
    bool unicode, double_quote, explicit_start, explicit_end;
    dump_visitor *visit; /* may be NULL if there are no objects */
    void *context;
};

/* Adds a document. 1 if it did, 0 if visit stopped it, and -1 for text that is not UTF-8. */
int yaml_dump(const struct yaml_style *style, const struct value *value, struct buf *out);
