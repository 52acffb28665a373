/* builtin_encoding.c - Salt's filters for base64 and hashes. */
#include "master/template/builtin.h"

#include "pki/checksum.h"
#include "pki/encoding.h"

BUILTIN(filter_base64_encode)
{
    AUTO_BUF struct buf out = { 0 };
    base64_encode(args[0]->string, BASE64_STANDARD, &out);
    return make_string(r, buf_bytes(&out));
}

BUILTIN(filter_base64_decode)
{
    AUTO_BUF struct buf out = { 0 };
    if (!base64_decode(args[0]->string, BASE64_STANDARD, &out))
        return fail(r, "base64_decode: the text is not base64");
    return make_string(r, buf_bytes(&out));
}

static struct value *make_hex(struct render *r, struct bytes data)
{
    AUTO_BUF struct buf out = { 0 };
    hex_encode(data, &out);
    return make_string(r, buf_bytes(&out));
}

enum { MD5, SHA1, SHA256, SHA512, STEPS_PER_HASH = 50 };

BUILTIN(filter_hash)
{
    static const char *const names[] = { [MD5] = "md5", [SHA1] = "sha1", [SHA256] = "sha256", [SHA512] = "sha512" };
    AUTO_BUF struct buf sum = { 0 };
    if (!spend(r, STEPS_PER_HASH) || checksum(names[variant], args[0]->string, &sum, r->err) < 0)
        return fail_here(r);
    return make_hex(r, buf_bytes(&sum));
}

/* With a third argument it checks a signature, which is in base64. */
BUILTIN(filter_hmac)
{
    AUTO_BUF struct buf sum = { 0 }, claimed = { 0 };
    if (!spend(r, STEPS_PER_HASH) || checksum_hmac("sha256", args[1]->string, args[0]->string, &sum, r->err) < 0)
        return fail_here(r);
    if (!args[2])
        return make_hex(r, buf_bytes(&sum));
    return make_bool(r, base64_decode(args[2]->string, BASE64_STANDARD, &claimed) &&
                            bytes_equal(buf_bytes(&claimed), buf_bytes(&sum)));
}

/* A version 5 UUID in Salt's namespace. */
BUILTIN(filter_uuid)
{
    AUTO_BUF struct buf name = { 0 }, sum = { 0 }, hex = { 0 };
    hex_decode(bytes_of("91633ebf1c865e33935a28061f4b480e"), &name);
    put(&name, args[0]->string);
    if (!spend(r, STEPS_PER_HASH) || checksum("sha1", buf_bytes(&name), &sum, r->err) < 0)
        return fail_here(r);
    sum.data[6] = (char)((sum.data[6] & 0x0f) | 0x50);
    sum.data[8] = (char)((sum.data[8] & 0x3f) | 0x80);
    hex_encode(buf_bytes(&sum), &hex);
    const char *h = buf_text(&hex);
    return make_string(r,
                       bytes_of(arena_printf(r->arena, "%.8s-%.4s-%.4s-%.4s-%.12s", h, h + 8, h + 12, h + 16, h + 20)));
}

BUILTIN(filter_is_hex)
{
    const char *text = value_text(args[0]);
    text = text && (starts_with(text, "0x") || starts_with(text, "0X")) ? text + 2 : text;
    return make_bool(r, text && *text && !text[strspn(text, "0123456789abcdefABCDEF")]);
}

const struct builtin encoding_filters[] = {
    { "base64_encode", filter_base64_encode, "s", { "instr" } },
    { "base64_decode", filter_base64_decode, "s", { "instr" } },
    { "md5", filter_hash, "s", { "instr" }, .variant = MD5 },
    { "sha1", filter_hash, "s", { "instr" }, .variant = SHA1 },
    { "sha256", filter_hash, "s", { "instr" }, .variant = SHA256 },
    { "sha512", filter_hash, "s", { "instr" }, .variant = SHA512 },
    { "hmac_compute", filter_hmac, "ss", { "string", "shared_secret" } },
    { "hmac", filter_hmac, "sss", { "string", "shared_secret", "challenge_hmac" } },
    { "uuid", filter_uuid, "s", { "val" } },
    { "is_hex", filter_is_hex, "v", { "value" } },
    { 0 },
};
