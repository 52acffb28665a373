#include "states/modules/edit.h"

#include "common/utf8.h"

static int run_editor(struct arena *arena, const struct edit *edit, struct bytes old, struct bytes *out,
                      struct error *err)
{
    struct bytes body = utf8_skip_bom(old);
    struct lines lines;
    if (utf16_marked(old))
        return error_set(err, "%s: " UTF16_REFUSAL, edit->path);
    /* As one line, all but the first of them would be lost to an edit of that. */
    if (!edit->knows_cr && !memchr(body.data, '\n', body.length) && memchr(body.data, '\r', body.length))
        return error_set(err, "%s: its lines end in CR alone; save it with LF or CRLF", edit->path);
    if (lines_split(arena, body, &lines, err) < 0)
        return error_wrap(err, "%s", edit->path);
    if (edit->change(edit->context, &lines, err) < 0)
        return -1;
    *out = bytes_of(arena_printf(arena, "%.*s%s", (int)(old.length - body.length), old.data, lines_join(&lines)));
    return 0;
}

bool diff_may_show_secret(const struct plan *plan, const char *path)
{
    size_t module = strcspn(plan->state->function, ".") + 1;
    for (size_t i = 0; !plan->state->secrecy && i < plan->catalog->state_count; i++) {
        const struct state *other = &plan->catalog->states[i];
        if (other->secrecy &&
            (strncmp(other->function, plan->state->function, module) == 0 || (path && streq(other->name, path))))
            return true;
    }
    return false;
}

int edit_plan(const struct host *host, const struct edit *edit, struct plan *plan, struct error *err)
{
    struct file_goal goal = {
        .write = { .attributes = edit->attributes ? *edit->attributes : NO_ATTRIBUTES, .keep_hard_links = true },
        .make_parents = edit->make_parents,
        .parents = NO_ATTRIBUTES,
        .hide_diff =
            edit->hide_diff || (!streq(edit->path, plan->state->name) && diff_may_show_secret(plan, edit->path)),
    };
    struct bytes text;
    if (place_find(plan->arena, host, edit->path, FOLLOW, &goal.place, err) < 0 ||
        place_read(plan->arena, goal.place, &text, err) < 0)
        return -1;
    if (!place_exists(goal.place) && edit->if_missing == MISSING_FAILS)
        return error_missing(err, "%s does not exist", edit->path);
    if (!place_exists(goal.place) && edit->if_missing == MISSING_IS_FINE)
        return plan_conclude(plan, "the file does not exist");
    if (run_editor(plan->arena, edit, text, &text, err) < 0)
        return -1;
    goal.write.content = content_of(plan->arena, text);
    if (edit->backup)
        goal.backup = arena_printf(plan->arena, "%s%s", goal.place->path, edit->backup);
    return file_plan(host, &goal, plan, err);
}

int edits_add(const struct host *host, struct edits *edits, const struct edit *edit, struct plan *plan,
              struct error *err)
{
    struct plan own = plan_aside(plan);
    if (edit_plan(host, edit, &own, err) < 0)
        return -1;
    if (own.verdict == VERDICT_CHANGE) {
        plan_change_text(plan, edit->path, map_bytes(own.changes, "diff"));
        PUSH(plan->arena, edits->plans, edits->count, own);
    }
    return 0;
}

int edits_apply(struct host *host, const struct edits *edits, struct error *err)
{
    for (size_t i = 0; i < edits->count; i++)
        if (file_apply(host, NULL, &edits->plans[i], err) < 0)
            return -1;
    return 0;
}

void edits_foresee(struct host *host, const struct edits *edits)
{
    for (size_t i = 0; i < edits->count; i++)
        file_foresee(host, NULL, &edits->plans[i]);
}

int host_lines(struct arena *arena, const struct host *host, const char *path, struct lines *out, struct error *err)
{
    struct bytes text;
    if (host_read(arena, host, path, &text, err) < 0)
        return -1;
    return lines_split(arena, text, out, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

bool host_has(const struct host *host, const char *path)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct place *place;
    struct error ignored;
    return place_find(arena, host, path, FOLLOW, &place, &ignored) == 0 && place_exists(place);
}

int edit_assignment(const void *context, struct lines *lines, struct error *err)
{
    (void)err;
    const struct assignment *assignment = context;
    const char *start = arena_printf(lines->arena, "%s=", assignment->name);
    const char *wanted = arena_printf(lines->arena, "%s\"%s\"", start, assignment->value);
    bool found = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = skip_blanks(lines->at[i].text);
        if (!starts_with(text, start))
            continue;
        const char *value = text + strlen(start);
        value += strspn(value, "\"'");
        if (!bytes_equal((struct bytes){ value, strcspn(value, "\"'" BLANKS) }, bytes_of(assignment->value)))
            lines->at[i].text = wanted;
        found = true;
    }
    if (!found && assignment->add)
        lines_insert(lines, lines->count, wanted);
    return 0;
}

int line_matches(const struct regex *regex, const char *text, struct error *err)
{
    AUTO_FREE char *line = xprintf("%s\n", text);
    return regex_test(regex, bytes_of(line), err);
}

int backup_validate(const struct value *backup, struct error *err)
{
    const char *ending = value_text(backup);
    if (!backup || arg_is_false(backup) || (ending && !strchr(ending, '/')))
        return 0;
    return error_at(err, backup->pos, "'backup' must be the ending of a file name, or false");
}

const char *backup_ending(const struct value *backup)
{
    const char *ending = backup && backup->type != VALUE_NULL ? value_text(backup) : ".bak";
    return ending && *ending ? ending : NULL;
}

void claim_with_backup(const struct claims *claims, const struct state *state)
{
    const char *ending = backup_ending(map_get(state->args, "backup"));
    claim_name(claims, state);
    if (ending)
        claim_entry(claims, arena_join(claims->arena, state->name, ending));
}
