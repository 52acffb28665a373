/* page.c - a template with those that it extends, and their blocks. */
#include "master/template/interpret.h"

struct page {
    struct source *chain; /* from the child to its last ancestor */
    size_t count, running;
    struct scope *top; /* one set of top-level variables serves them all */
    struct mark end;   /* of the running template's output: what follows its extends is dropped */
};

/* One definition of a block. */
struct block {
    const struct scope *context;
    const struct node *node;
    size_t level; /* in the chain */
};

struct scope *page_render(struct render *r, const struct template *template, const char *name,
                          const struct scope *context)
{
    struct page *page = NEW(r->arena, struct page);
    PUSH(r->arena, page->chain, page->count, (struct source){ template, name });
    page->top = scope_new(r, context);
    page->top->page = page;
    for (; page->running < page->count; page->running++) {
        page->top->file = page->chain[page->running].name;
        if (execute(r, page->top, page->chain[page->running].template->body) == FLOW_FAILED)
            return NULL;
        if (page->running + 1 < page->count)
            output_discard(r, page->end);
    }
    return page->top;
}

enum flow execute_extends(struct render *r, struct scope *scope, const struct node *node)
{
    struct page *page = scope->page;
    struct source parent;
    if (page->running + 1 < page->count)
        return flow_of(fail(r, "a template can extend only one other"));
    if (page->count > TEMPLATE_MAX_CALLS)
        return flow_of(fail(r, "templates extend one another past the limit of %d levels", TEMPLATE_MAX_CALLS));
    if (!find_source(r, scope, node, &parent))
        return FLOW_FAILED;
    PUSH(r->arena, page->chain, page->count, parent);
    page->end = output_mark(r);
    return FLOW_NEXT;
}

/* The first definition at or above level, or NULL. */
static struct block *find_block(struct render *r, const struct scope *context, const struct value *name, size_t level)
{
    for (const struct page *page = context->page; level < page->count; level++) {
        const struct value *found = map_find(page->chain[level].template->blocks, name);
        if (found) {
            struct block *block = NEW(r->arena, struct block);
            *block = (struct block){ context, found->object.self, level };
            return block;
        }
    }
    return NULL;
}

static const struct object_type block_type;

static bool run_block(struct render *r, const struct block *block)
{
    static const struct value super_name = STATIC_NAME("super");
    const struct node *node = block->node;
    struct pos from = r->pos;
    struct scope *scope = scope_new(r, block->context);
    scope->file = scope->page->chain[block->level].name;
    struct block *super = find_block(r, block->context, node->value, block->level + 1);
    scope_set_named(r, scope, &super_name,
                    super ? make_object(r, &block_type, super) : make_undefined_because(r, "no parent has this block"));
    if (!enter_call(r))
        return false;
    bool failed = execute(r, scope, node->body) == FLOW_FAILED;
    leave_call(r, failed, "block", node->value->string.data, from);
    return !failed;
}

enum flow execute_block(struct render *r, struct scope *scope, const struct node *node)
{
    const struct page *page = scope->page;
    if (page->running + 1 < page->count)
        return FLOW_NEXT;
    const struct block *block = find_block(r, node->scoped ? scope : page->top, node->value, 0);
    if (!block || block->node->required)
        return flow_of(fail(r, "block '%s' is required, and no template fills it", node->value->string.data));
    return flow_of(run_block(r, block));
}

static struct value *block_call(struct render *r, void *self, const struct arguments *arguments)
{
    struct mark mark = output_mark(r);
    if (arguments->count || arguments->keywords)
        return fail(r, "a block takes no arguments");
    return run_block(r, self) ? output_capture(r, mark, r->pos) : NULL;
}

static bool block_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    const struct block *block = self;
    struct block *super = find_block(r, block->context, block->node->value, block->level + 1);
    if (super && streq(name->string.data, "super"))
        *out = make_object(r, &block_type, super);
    return true;
}

static const struct object_type block_type = { "a block", block_attribute, block_call };

static bool self_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    struct block *block = find_block(r, self, name, 0);
    if (block)
        *out = make_object(r, &block_type, block);
    return true;
}

struct value *page_self(struct render *r, const struct scope *scope)
{
    static const struct object_type type = { "the template", self_attribute };
    return make_object(r, &type, scope->page->top);
}
