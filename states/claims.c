#include "states/claims.h"

void claim_entry(const struct claims *claims, const char *path)
{
    if (path)
        claims->take(claims->self, path, NO_FOLLOW);
}

void claim_path(const struct claims *claims, const char *path)
{
    claim_entry(claims, path);
    if (path)
        claims->take(claims->self, path, FOLLOW);
}

void claim_name(const struct claims *claims, const struct state *state)
{
    claim_path(claims, state->name);
}
