/* cmd_secret.c - reeve secret keygen, seal and rekey. */
#include "common/fileio.h"
#include "common/log.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/cli/rewrite.h"
#include "master/data/rekey.h"
#include "pki/sealed_value.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#define SITE_KEY "secret.pub"
#define MAX_KEY_BYTES KIB(64)
#define MAX_SECRET_BYTES MIB(8)

struct settings {
    struct site_settings site;
    const char *to;
    bool raw;
};
#define AT(field) offsetof(struct settings, field)

static const char *site_key_path(const struct invocation *call)
{
    const struct settings *settings = call->settings;
    return arena_printf(call->arena, "%s/" SITE_KEY, settings->site.dir);
}

static int write_durably(int fd, struct bytes content, struct error *err)
{
    if (fd_write_all(fd, content, err) < 0)
        return -1;
    return fsync(fd) < 0 ? error_errno(err, errno, "sync") : 0;
}

static int create_file(const char *path, mode_t mode, struct bytes content, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return error_errno(err, errno, "creating %s", path);
    if (write_durably(fd, content, err) == 0)
        return 0;
    unlink(path);
    return error_wrap(err, "writing %s", path);
}

static int check_outside(const char *path, const char *site, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(path), *dir = realpath(dirname(copy), NULL), *top = realpath(site, NULL);
    if (!top)
        return error_errno(err, errno, "opening the site %s", site);
    if (dir && starts_with(dir, top) && (dir[strlen(top)] == '/' || !dir[strlen(top)]))
        return error_set(err, "%s is inside the site; keep the private key out of it, as in /etc/reeve/secret.key",
                         path);
    return 0;
}

static int keygen(const struct invocation *call, struct error *err)
{
    const char *site = ((const struct settings *)call->settings)->site.dir;
    const char *path = value_text(value_at(call->operands, 0));
    if (site && check_outside(path, site, err) < 0)
        return -1;
    bool first = site && access(site_key_path(call), F_OK) < 0;
    const char *public_path = first ? site_key_path(call) : arena_printf(call->arena, "%s.pub", path);

    AUTO(buf_wipe) struct buf private = { 0 };
    AUTO_BUF struct buf public = { 0 };
    struct public_key key;
    sealing_key_generate(&key, &private);
    sealing_key_write_public(&key, &public);
    if (create_file(path, 0600, buf_bytes(&private), err) < 0)
        return -1;
    if (create_file(public_path, 0644, buf_bytes(&public), err) < 0) {
        unlink(path);
        return -1;
    }
    struct key_id id = key_id_of(&key);
    struct value *answer = value_map(call->arena);
    map_set_text(answer, "key", id.text);
    map_set_text(answer, "private", path);
    map_set_text(answer, "public", public_path);
    if (call->json)
        print_json(answer);
    else
        printf("Made the key %s. Its private half is %s, and its public half %s.\n", id.text, path, public_path);
    if (site && !first)
        log_info("the site has a key already; 'reeve secret rekey --to %s' moves it to this one", public_path);
    return EXIT_OK;
}

/* The key that --to names, else the site's. */
static int read_recipient(const struct invocation *call, struct public_key *out, struct error *err)
{
    const struct settings *settings = call->settings;
    if (!settings->to && !settings->site.dir)
        return error_set(err, "name the site with --site DIR, or a public key with --to FILE");
    const char *path = settings->to ? settings->to : site_key_path(call);
    AUTO(buf_wipe) struct buf text = { 0 };
    if (file_read(AT_FDCWD, path, MAX_KEY_BYTES, &text, err) < 0)
        return err->errnum == ENOENT && !settings->to ? error_note(err, "Make a key with 'reeve secret keygen'.") : -1;
    return sealing_key_read_public(path, buf_bytes(&text), out, err);
}

static int read_secret(struct buf *out, struct error *err)
{
    struct termios normal, silent;
    bool typed = tcgetattr(STDIN_FILENO, &normal) == 0;
    if (typed) {
        silent = normal;
        silent.c_lflag &= ~(tcflag_t)ECHO;
        tcsetattr(STDIN_FILENO, TCSANOW, &silent);
        log_info("type the secret, which is not shown; then Enter and Ctrl-D");
    }
    int status = fd_read_all(STDIN_FILENO, MAX_SECRET_BYTES, out, err);
    if (typed)
        tcsetattr(STDIN_FILENO, TCSANOW, &normal);
    return status < 0 ? error_wrap(err, "standard input") : 0;
}

static int seal_input(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    AUTO(buf_wipe) struct buf input = { 0 };
    AUTO_BUF struct buf sealed = { 0 };
    struct public_key key;
    /* The parser's own refusal would print the operand. */
    if (value_count(call->operands) > 0)
        return error_set(err, "give the secret on standard input: other users can see a command's arguments");
    if (read_recipient(call, &key, err) < 0 || read_secret(&input, err) < 0)
        return -1;
    struct bytes plain = buf_bytes(&input);
    if (!settings->raw && plain.length > 0 && plain.data[plain.length - 1] == '\n')
        plain.length -= plain.length > 1 && plain.data[plain.length - 2] == '\r' ? 2 : 1;
    if (plain.length == 0)
        return error_set(err, "standard input is empty, so there is nothing to seal");
    if (seal_text(&key, plain, true, &sealed, err) < 0)
        return -1;
    if (call->json)
        print_json(value_bytes(call->arena, buf_bytes(&sealed)));
    else
        puts(buf_text(&sealed));
    return EXIT_OK;
}

/* The site's public key changes with its values, so that nothing more is sealed to the old one. */
static int write_site(const struct invocation *call, const struct public_key *key, const struct rekeyed *files,
                      size_t count, struct error *err)
{
    const char *dir = ((const struct settings *)call->settings)->site.dir, *key_path = site_key_path(call);
    struct rewrite *rewrites = NEW_ARRAY(call->arena, struct rewrite, count + 1), *next = rewrites;
    for (size_t i = 0; i < count; i++) {
        const char *path = files[i].file->path;
        if (files[i].values > 0)
            *next++ = (struct rewrite){ *path == '/' ? path : arena_printf(call->arena, "%s/%s", dir, path),
                                        files[i].file->content, files[i].content };
    }
    AUTO_BUF struct buf old = { 0 }, new = { 0 };
    sealing_key_write_public(key, &new);
    bool first = file_read(AT_FDCWD, key_path, MAX_KEY_BYTES, &old, err) < 0;
    if (first && (err->errnum != ENOENT || create_file(key_path, 0644, buf_bytes(&new), err) < 0))
        return -1;
    struct public_key current;
    if (!first && (sealing_key_read_public(key_path, buf_bytes(&old), &current, err) < 0 || !key_equal(&current, key)))
        *next++ = (struct rewrite){ key_path, buf_bytes(&old), buf_bytes(&new) };
    int status = rewrite_files(rewrites, (size_t)(next - rewrites), err);
    if (status < 0 && first)
        unlink(key_path);
    return status;
}

static int rekey(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const struct site *site;
    struct public_key key;
    struct rekeyed *files;
    size_t count, total = 0;
    if (local_site(call->arena, &settings->site, &site, err) < 0 || read_recipient(call, &key, err) < 0)
        return -1;
    if (rekey_site(call->arena, site, &key, &files, &count, err) < 0)
        return error_note(err, "No file was changed.");
    if (write_site(call, &key, files, count, err) < 0)
        return -1;

    struct key_id id = key_id_of(&key);
    struct value *answer = value_map(call->arena), *changed = value_map(call->arena);
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_ITEM(line, files[i].inert)
            log_warning("%s:%lld: this encrypted text is in a comment or is never read, so it keeps its old key",
                        files[i].file->path, (long long)line->integer);
        if (files[i].values > 0)
            map_set_int(changed, files[i].file->path, (int64_t)files[i].values);
        total += files[i].values;
    }
    map_set_text(answer, "key", id.text);
    map_set(answer, "files", changed);
    if (call->json)
        print_json(answer);
    else
        printf("Sealed %zu value%s in %zu file%s to the key %s.\n", total, total == 1 ? "" : "s", value_count(changed),
               value_count(changed) == 1 ? "" : "s", id.text);
    return EXIT_OK;
}

const struct command command_secret_keygen = {
    .name = "secret keygen",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Make a key pair for secrets in data.",
    .details = "FILE gets the private key, for --secret-key, and FILE.pub the public one. No file is overwritten.",
    .options =
        (const struct option_spec[]){
            { "site", OPTION_TEXT, AT(site.dir), "DIR",
              "Write the public key to DIR/" SITE_KEY ", if the site has none." },
            { 0 },
        },
    .settings_size = sizeof(struct settings),
    .run = keygen,
};

const struct command command_secret_seal = {
    .name = "secret seal",
    .max_operands = SIZE_MAX,
    .summary = "Encrypt standard input, and print a value for a data file.",
    .details = "It needs only the public key. One final newline is dropped.",
    .options =
        (const struct option_spec[]){
            { "site", OPTION_TEXT, AT(site.dir), "DIR", "Seal to DIR/" SITE_KEY "." },
            { "to", OPTION_TEXT, AT(to), "FILE", "Seal to this public key instead." },
            { "raw", OPTION_FLAG, AT(raw), NULL, "Keep a final newline, as a binary file needs." },
            { 0 },
        },
    .settings_size = sizeof(struct settings),
    .run = seal_input,
};

const struct command command_secret_rekey = {
    .name = "secret rekey",
    .summary = "Seal all of a site's encrypted values to one key.",
    .details = "It takes eyaml's PKCS7 values too, and needs their private keys. All files change, or none.",
    .options =
        (const struct option_spec[]){
            { "site", OPTION_TEXT, AT(site.dir), "DIR", "The site's directory." },
            { "to", OPTION_TEXT, AT(to), "FILE",
              "The new public key, which replaces DIR/" SITE_KEY ". Default: that one." },
            { "", OPTION_GROUP, AT(site.key_files), .group = key_option_specs },
            { 0 },
        },
    .settings_size = sizeof(struct settings),
    .run = rekey,
};
