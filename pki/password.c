#include "pki/password.h"

#include "pki/random.h"

#include <crypt.h>

/* NULL if the setting is not one that the library knows. */
static const char *hash_with(struct arena *arena, const char *plain, const char *setting)
{
    AUTO_FREE struct crypt_data *state = xalloc(sizeof(*state));
    const char *hash = crypt_rn(plain, setting, state, sizeof(*state));
    const char *copy = hash && *hash == '$' ? arena_strdup(arena, hash) : NULL;
    explicit_bzero(state, sizeof(*state));
    return copy;
}

int password_hash(struct arena *arena, const char *plain, const char *old, const char **out, struct error *err)
{
    const char *hash = old ? hash_with(arena, plain, old) : NULL;
    if (!hash || !streq(hash, old))
        hash = hash_with(arena, plain, arena_printf(arena, "$6$%s", id_new().text));
    if (!hash)
        return error_set(err, "the password cannot be hashed");
    *out = hash;
    return 0;
}
