#include "master/server/labels.h"

#include <ctype.h>

struct label {
    char *text;
    size_t holders;
};

static char *first_label(const char *name)
{
    char *text = xprintf("%.*s", (int)strcspn(name, "."), name);
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

static struct label *find_label(const struct table *labels, const char *name)
{
    AUTO_FREE char *text = first_label(name);
    return table_get(labels, bytes_of(text));
}

bool labels_have(const struct table *labels, const char *name)
{
    return find_label(labels, name) != NULL;
}

void labels_hold(struct table *labels, const char *name)
{
    struct label *label = find_label(labels, name);
    if (!label) {
        label = xalloc(sizeof(*label));
        label->text = first_label(name);
        table_put(labels, bytes_of(label->text), label);
    }
    label->holders++;
}

void labels_release(struct table *labels, const char *name)
{
    struct label *label = find_label(labels, name);
    if (--label->holders > 0)
        return;
    table_remove(labels, bytes_of(label->text));
    free(label->text);
    free(label);
}
