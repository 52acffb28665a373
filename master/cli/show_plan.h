/*
 * show_plan.h - a plan for people.
 *
 * It is not laid out by group. Each change stands once, under all the nodes that have it, and there under its cause.
 */
#pragma once

#include "master/cli/plan_answer.h"

void show_plan(const struct plan_answer *answer, bool full);
