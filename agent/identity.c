#include "agent/identity.h"

#include "common/fileio.h"
#include "common/log.h"
#include "common/msgpack.h"
#include "common/utf8.h"
#include "pki/checked.h"
#include "pki/encoding.h"
#include "proto/enrolment.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "reeve-identity:"
#define SIZE_LIMIT KIB(64)
enum { IDENTITY_FORMAT = 1, CHECKSUM_BYTES = 4 };

/* The enrolment is written last, so that a state directory which has it has the keys too. */
static const struct part {
    const char *folder, *name;
} parts[] = { { KEYS_FOLDER, BOX_KEY_FILE }, { KEYS_FOLDER, CURVE_KEY_FILE }, { ".", ENROLMENT_FILE } };

static int read_part(int state_dir, const struct part *part, struct buf *out, struct error *err)
{
    AUTO_FREE char *path = xprintf("%s/%s", part->folder, part->name);
    return file_read(state_dir, path, SIZE_LIMIT, out, err);
}

int identity_save(int state_dir, const char *path, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO(buf_wipe) struct buf packed = { 0 };
    AUTO(buf_wipe) struct buf line = { 0 };
    struct value *record = msgpack_record(arena, IDENTITY_FORMAT);
    for (size_t i = 0; i < COUNT(parts); i++) {
        AUTO(buf_wipe) struct buf content = { 0 };
        if (read_part(state_dir, &parts[i], &content, err) < 0)
            return -1;
        map_set_binary(record, parts[i].name, buf_bytes(&content));
    }
    msgpack_write(record, &packed);
    checked_add_sum(&packed, CHECKSUM_BYTES);
    buf_add_text(&line, PREFIX);
    base64_encode(buf_bytes(&packed), BASE64_URL, &line);
    buf_add_char(&line, '\n');

    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is there already, and is not a regular file", path);
    AUTO_CLOSE int dir = open(dirname(arena_strdup(arena, path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_errno(err, errno, "writing %s", path);
    return file_replace(dir, basename(arena_strdup(arena, path)), buf_bytes(&line), err);
}

static int parse(struct arena *arena, struct bytes text, struct value **out, struct error *err)
{
    AUTO(buf_wipe) struct buf packed = { 0 };
    if (utf16_marked(text))
        return error_set(err, UTF16_REFUSAL);
    const char *line = utf8_skip_bom(text).data;
    line += strspn(line, " \t\r\n");
    if (!starts_with(line, PREFIX))
        return error_set(err, "an identity starts with '" PREFIX "'; make one with --save-identity");
    if (!base64_decode(bytes_of(line + strlen(PREFIX)), BASE64_URL, &packed) ||
        !checked_strip_sum(&packed, CHECKSUM_BYTES))
        return error_set(err, "the identity is mistyped or cut short; copy it again");
    return msgpack_read_record(arena, buf_bytes(&packed), "identity", IDENTITY_FORMAT, out, err);
}

static int check_same(int state_dir, const struct value *identity, struct error *err)
{
    AUTO(buf_wipe) struct buf key = { 0 };
    if (read_part(state_dir, &parts[0], &key, err) < 0)
        return -1;
    if (!bytes_equal(buf_bytes(&key), map_bytes(identity, parts[0].name)))
        return error_set(err, "the state directory has another identity; to replace it, use --scrub first");
    return 0;
}

int identity_adopt(int state_dir, const char *path, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO(buf_wipe) struct buf text = { 0 };
    const bool joined = faccessat(state_dir, ENROLMENT_FILE, F_OK, 0) == 0;
    struct value *identity = NULL;
    struct stat status;
    if (file_read(AT_FDCWD, path, SIZE_LIMIT, &text, err) < 0)
        return joined && err->errnum == ENOENT ? 0 : -1;
    if (parse(arena, (struct bytes){ buf_text(&text), text.length }, &identity, err) < 0 ||
        (joined && check_same(state_dir, identity, err) < 0))
        return error_wrap(err, "%s", path);
    if (stat(path, &status) == 0 && status.st_mode & S_IROTH)
        log_warning("every user can read %s, and so act as this node; give it mode 0600", path);
    for (size_t i = 0; i < COUNT(parts) && !joined; i++) {
        AUTO_CLOSE int folder = dir_ensure(state_dir, parts[i].folder, err);
        if (folder < 0 || file_replace(folder, parts[i].name, map_bytes(identity, parts[i].name), err) < 0)
            return -1;
    }
    return 0;
}
