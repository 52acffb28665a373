/* file_move.h - moving what is at one place to another, and out of the way. */
#pragma once

#include "states/modules/file_common.h"

struct move {
    struct place *from, *to;
    bool no_copy; /* it fails between file systems */
};

/* Fails if it could not be done. What is at to would be removed. */
int move_check(const struct host *host, const struct move *move, struct error *err);
int move_apply(struct host *host, const struct move *move, const struct plan *plan, struct error *err);
void move_foresee(struct host *host, const struct move *move, const struct plan *plan);

/* For a function that may find something else at its name. */
struct obstacle_args {
    const char *backupname;
    bool force;
};
extern const struct arg_spec obstacle_args[];

int obstacle_validate(const struct obstacle_args *args, struct error *err);
/* Decides what becomes of what is at move->from. It leaves move->to NULL if that is to be removed. */
int obstacle_plan(const struct host *host, const struct obstacle_args *args, struct move *move, struct plan *plan,
                  struct error *err);
/* Claims where backupname moves it to. */
void obstacle_claim(const struct claims *claims, const struct state *state);
