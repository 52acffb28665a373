/*
 * guard_questions.h - those of Salt's execution functions that a guard may name with fun.
 *
 * Unlike a command, they allow for what the earlier states of a dry run would have done.
 */
#pragma once

#include "states/host/host.h"

/* entry is {fun: NAME}, with the arguments as the list args, by their names, or both. */
int question_validate(struct arena *arena, const struct value *entry, struct error *err);

/* 1 if Salt's function would give a true value, else 0. */
int question_ask(struct arena *arena, const struct host *host, const struct value *entry, struct error *err);
