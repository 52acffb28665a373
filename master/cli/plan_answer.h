/* plan_answer.h - a finished plan, as the command holds it. Changes stay packed, since there may be very many. */
#pragma once

#include "common/value.h"

struct plan_answer {
    struct value *changes; /* packed, by number */
    struct value *groups;  /* {nodes: [NAME], changes: [NUMBER]} */
    int64_t unchanged;
    const char *refused; /* why a master would not take the new site, or NULL */
    const struct value *without_facts;
    /* Counts of nodes. Those that change include the broken, but not those that were broken before. */
    size_t changing, broken, still_broken;
};

/* Takes the records of master/compile/plan.h, and then {refused, without_facts}. */
int plan_answer_read(struct arena *arena, const struct value *records, struct plan_answer *out, struct error *err);

struct value *plan_answer_change(struct arena *arena, const struct plan_answer *answer, size_t number);

void plan_answer_print_json(const struct plan_answer *answer);
