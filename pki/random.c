#include "pki/random.h"

#include "common/daemon.h"

#include <sodium.h>
#include <stdio.h>

void pki_init(void)
{
    memory_keep_private();
    if (sodium_init() < 0) {
        fputs("reeve: libsodium cannot start\n", stderr);
        abort();
    }
}

void random_fill(void *out, size_t size)
{
    randombytes_buf(out, size);
}

int64_t random_below(int64_t bound)
{
    return bound > 0 ? randombytes_uniform((uint32_t)MIN(bound, UINT32_MAX)) : 0;
}

struct id id_new(void)
{
    struct id id;
    uint8_t bits[sizeof id.text / 2];
    random_fill(bits, sizeof bits);
    sodium_bin2hex(id.text, sizeof id.text, bits, sizeof bits);
    return id;
}

bool id_parse(const char *text, struct id *out)
{
    size_t length = sizeof out->text - 1;
    if (!text || strlen(text) != length || strspn(text, "0123456789abcdef") != length)
        return false;
    memcpy(out->text, text, sizeof out->text);
    return true;
}
