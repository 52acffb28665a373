#include "master/data/pillar.h"

#include "master/data/site_parts.h"

int pillar_render(__attribute__((unused)) struct arena *arena, const struct node *node,
                  __attribute__((unused)) const char *datadir, const struct tree_file *file, const struct value **out,
                  struct error *err)
{
    (void)node, (void)out;
    return error_at(err, (struct pos){ file->path }, "pillar files with Jinja are not supported");
}
