#include "states/modules/user_shadow.h"

#include "pki/password.h"
#include "states/texts.h"

#include <inttypes.h>

#define FIELD(name) offsetof(struct shadow_args, name)
const struct arg_spec shadow_args[] = {
    { "password", ARG_TEXT, FIELD(password), "The hash of its password. It is never shown.", ARG_WITHHELD },
    { "enforce_password", ARG_FLAG, FIELD(enforce_password), "If false, a password that is set stays.",
      ARG_DEFAULT_ON },
    { "empty_password", ARG_FLAG, FIELD(empty_password), "It needs no password, whatever password says." },
    { "hash_password", ARG_FLAG, FIELD(hash_password), "password is plain text, which the node hashes with SHA-512." },
    { "password_lock", ARG_MAYBE, FIELD(password_lock),
      "Whether its password is locked. Unlocking never empties one." },
    { "date", ARG_INTEGER, FIELD(days[SHADOW_DATE]), "The day of the last change of password, counted from 1970." },
    { "mindays", ARG_INTEGER, FIELD(days[SHADOW_MIN]), "The days before it may be changed again." },
    { "maxdays", ARG_INTEGER, FIELD(days[SHADOW_MAX]), "The days before it must be." },
    { "warndays", ARG_INTEGER, FIELD(days[SHADOW_WARN]), "The days of warning before that." },
    { "inactdays", ARG_INTEGER, FIELD(days[SHADOW_INACTIVE]), "The days after that until the account is locked." },
    { "expire", ARG_INTEGER, FIELD(days[SHADOW_EXPIRE]), "The day when the account expires, or -1." },
    { 0 },
};

static const struct {
    const char *name, *option;
} ageing[SHADOW_FIELDS] = {
    [SHADOW_DATE] = { "date", "-d" },          [SHADOW_MIN] = { "mindays", "-m" },
    [SHADOW_MAX] = { "maxdays", "-M" },        [SHADOW_WARN] = { "warndays", "-W" },
    [SHADOW_INACTIVE] = { "inactdays", "-I" }, [SHADOW_EXPIRE] = { "expire", "-E" },
};

int shadow_validate(const struct shadow_args *args, struct error *err)
{
    if (args->password && !args->hash_password && strpbrk(args->password, ":\n"))
        return error_set(err, "'password' must be a hash, without colons or newlines");
    return 0;
}

static bool is_password_set(const char *hash)
{
    return hash && !is_made_of(hash, "!*");
}

/* The hash that the user is to have, whatever its lock; NULL if it keeps its own. */
static int declared_hash(struct arena *arena, const struct shadow_args *args, const char *have, const char **out,
                         struct error *err)
{
    *out = args->empty_password ? "" : args->enforce_password || !is_password_set(have) ? args->password : NULL;
    if (!*out || args->empty_password || !args->hash_password)
        return 0;
    return password_hash(arena, args->password, have ? have + strspn(have, "!") : NULL, out, err);
}

/* have is NULL for a new user, who starts locked. */
static int plan_password(const struct shadow_args *args, const char *have, struct plan *plan, struct shadow_work *work,
                         struct error *err)
{
    enum maybe lock = args->password_lock;
    const char *hash, *old = have ? have : "!";
    if (declared_hash(plan->arena, args, have, &hash, err) < 0)
        return -1;
    if (hash && lock != MAYBE_UNSET && is_password_set(hash))
        hash += strspn(hash, "!");
    bool relocked = hash && lock == MAYBE_YES && *hash != '!';
    const char *compared = relocked || (lock == MAYBE_NO && is_password_set(old)) ? old + strspn(old, "!") : old;
    if (hash && (!have || !streq(compared, hash))) {
        plan_change_text(plan, "password", bytes_of(*hash ? "set" : "emptied"));
        work->hash = relocked ? arena_printf(plan->arena, "!%s", hash) : hash;
    } else if (lock == MAYBE_YES ? *old != '!' : lock == MAYBE_NO && *old == '!' && is_password_set(old)) {
        plan_change_text(plan, "password", bytes_of(lock == MAYBE_YES ? "locked" : "unlocked"));
        work->lock = lock == MAYBE_YES ? "-L" : "-U";
    }
    return 0;
}

int shadow_plan(const struct host *host, const struct shadow_args *args, const char *user, bool exists,
                struct plan *plan, struct shadow_work *work, struct error *err)
{
    *work = (struct shadow_work){ user, .chage = { plan->arena } };
    bool declared = args->password || args->empty_password || args->password_lock != MAYBE_UNSET;
    for (size_t i = 0; i < SHADOW_FIELDS; i++)
        declared |= args->days[i].set;
    struct shadow have = { 0 };
    if ((declared && exists && shadow_read(plan->arena, host, user, &have, err) < 0) ||
        plan_password(args, have.hash, plan, work, err) < 0)
        return -1;
    if (work->hash)
        have.days[SHADOW_DATE].set = false; /* which the change moves */
    for (size_t i = 0; i < SHADOW_FIELDS; i++)
        if (plan_change_number(plan, ageing[i].name, have.days[i], args->days[i]))
            WORDS_ADD(&work->chage, ageing[i].option, arena_printf(plan->arena, "%" PRId64, args->days[i].value));
    return 0;
}

int shadow_apply(struct arena *arena, struct host *host, const struct shadow_work *work, struct error *err)
{
    if (work->lock && accounts_tool(arena, host, ARGV("usermod", work->lock, work->user), NULL, err) < 0)
        return -1;
    if (work->hash && shadow_set_hash(arena, host, work->user, work->hash, err) < 0)
        return -1;
    return user_tool(arena, host, "chage", &work->chage, work->user, err);
}
