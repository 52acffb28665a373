#include "master/cli/cluster_site.h"

#include "master/data/rekey.h"
#include "master/data/scan.h"
#include "pki/authority.h"
#include "pki/encoding.h"
#include "pki/random.h"
#include "pki/sealed_value.h"

struct secrets {
    struct public_key sealing;
    struct bytes certificate, certificate_key;
};

static int add_random(const struct secrets *secrets, struct buf *out, struct error *err)
{
    char random[48];
    AUTO(buf_wipe) struct buf text = { 0 };
    random_fill(random, sizeof random);
    base64_encode(BYTES(random), BASE64_STANDARD, &text);
    explicit_bzero(random, sizeof random);
    return seal_text(&secrets->sealing, buf_bytes(&text), true, out, err);
}

static int add_certificate_key(const struct secrets *secrets, struct buf *out, struct error *err)
{
    return seal_text(&secrets->sealing, secrets->certificate_key, true, out, err);
}

static int add_certificate(const struct secrets *secrets, struct buf *out, struct error *err)
{
    (void)err;
    buf_add_char(out, '|');
    for (const char *line = secrets->certificate.data; *line; line = strchr(line, '\n') + 1)
        buf_printf(out, "\n  %.*s", (int)strcspn(line, "\n"), line);
    return 0;
}

static const struct {
    const char *mark;
    int (*add)(const struct secrets *secrets, struct buf *out, struct error *err);
} blanks[] = {
    { "RANDOM_SECRET", add_random },
    { "AUTHORITY_KEY", add_certificate_key },
    { "AUTHORITY_CERTIFICATE", add_certificate },
};

static int fill_blanks(struct arena *arena, const struct secrets *secrets, struct tree_file *file, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    for (const char *at = file->content.data; *at;) {
        size_t i = 0;
        while (i < COUNT(blanks) && !starts_with(at, blanks[i].mark))
            i++;
        if (i == COUNT(blanks))
            buf_add_char(&text, *at++);
        else if (blanks[i].add(secrets, &text, err) < 0)
            return -1;
        else
            at += strlen(blanks[i].mark);
    }
    file->content = bytes_of(arena_strdup(arena, buf_text(&text)));
    return 0;
}

int cluster_site_make(struct arena *arena, struct tree *files, struct buf *private_key, struct error *err)
{
    const char *pattern;
    AUTO_BUF struct buf certificate = { 0 }, public_key = { 0 };
    AUTO(buf_wipe) struct buf certificate_key = { 0 };
    if (scan_installed_path(arena, "cluster", &pattern, err) < 0 ||
        scan_directory(arena, pattern, "", files, err) < 0 || authority_make(&certificate, &certificate_key, err) < 0)
        return -1;
    struct secrets secrets = { .certificate = buf_bytes(&certificate), .certificate_key = buf_bytes(&certificate_key) };
    sealing_key_generate(&secrets.sealing, private_key);
    for (size_t i = 0; i < files->count; i++)
        if (fill_blanks(arena, &secrets, &files->files[i], err) < 0)
            return -1;
    sealing_key_write_public(&secrets.sealing, &public_key);
    tree_add(arena, files, (struct tree_file){ "secret.pub", bytes_of(arena_strdup(arena, buf_text(&public_key))) });
    return 0;
}
