/* facts.c - gathers the facts, and reads those of the kernel, processors, memory, identity and SSH host keys. */
#include "agent/facts.h"

#include "agent/facts_source.h"
#include "common/table.h"
#include "pki/encoding.h"
#include "states/host/commands.h"

#include <errno.h>
#include <unistd.h>

static void add_kernel(const struct fact_source *source, struct value *facts)
{
    const char *release = source->kernel.release;
    char *version = arena_copy(source->arena, release, strspn(release, "0123456789."));
    fact_set(facts, "kernel", source->kernel.sysname);
    fact_set(facts, "kernelrelease", release);
    fact_set(facts, "kernelversion", version);
    char *dot = strchr(version, '.');
    if (dot)
        *strchrnul(dot + 1, '.') = '\0';
    fact_set(facts, "kernelmajversion", version);
    map_set_bool(facts, "fips_enabled", *fact_file(source, "/proc/sys/crypto/fips_enabled") == '1');
}

/* /proc/cpuinfo has a paragraph for each hardware thread. */
static void add_processors(const struct fact_source *source, struct value *facts)
{
    struct arena *arena = source->arena;
    struct value *processors = fact_group(arena, facts, "processors"), *models = value_list(arena);
    AUTO_TABLE struct table sockets = { 0 }, cores = { 0 };
    int64_t count = 0;
    for (char *paragraph = fact_file(source, "/proc/cpuinfo"), *end; paragraph; paragraph = end ? end + 2 : NULL) {
        end = strstr(paragraph, "\n\n");
        if (end)
            *end = '\0';
        const char *number = fact_field(arena, paragraph, "processor", ':');
        if (!number)
            continue;
        count++;
        const char *model = fact_field(arena, paragraph, "model name", ':');
        const char *socket = fact_field(arena, paragraph, "physical id", ':');
        const char *core = fact_field(arena, paragraph, "core id", ':');
        if (model)
            list_add(models, value_string(arena, model));
        socket = socket ? socket : "0";
        table_put(&sockets, bytes_of(socket), paragraph);
        table_put(&cores, bytes_of(arena_printf(arena, "%s/%s", socket, core ? core : number)), paragraph);
    }
    map_set_int(processors, "count", count ? count : sysconf(_SC_NPROCESSORS_ONLN));
    fact_set(processors, "isa", source->kernel.machine);
    map_set(processors, "models", models);
    if (sockets.count == 0 || cores.count == 0)
        return;
    map_set_int(processors, "physicalcount", (int64_t)sockets.count);
    map_set_int(processors, "cores", (int64_t)(cores.count / sockets.count));
    map_set_int(processors, "threads", count / (int64_t)cores.count);
}

static void add_memory_total(struct arena *arena, struct value *memory, const char *kind, const char *kibibytes)
{
    int64_t total = kibibytes ? strtoll(kibibytes, NULL, 10) : 0;
    if (total > 0 && total <= INT64_MAX / 1024)
        fact_set_size(arena, fact_group(arena, memory, kind), "total", total * 1024);
}

static void add_memory(const struct fact_source *source, struct value *facts)
{
    struct arena *arena = source->arena;
    const char *text = fact_file(source, "/proc/meminfo");
    struct value *memory = fact_group(arena, facts, "memory");
    add_memory_total(arena, memory, "system", fact_field(arena, text, "MemTotal", ':'));
    add_memory_total(arena, memory, "swap", fact_field(arena, text, "SwapTotal", ':'));
}

/* From the file alone, since the name service may be on the network. A record is name:password:id. */
static const char *account_name(const struct fact_source *source, const char *path, unsigned id)
{
    const char *wanted = arena_printf(source->arena, "%u", id);
    for (char *rest = fact_file(source, path), *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, ":");
        if (strsep(&line, ":") && line && streq(strsep(&line, ":"), wanted))
            return name;
    }
    return NULL;
}

static void add_identity(const struct fact_source *source, struct value *facts)
{
    struct value *identity = fact_group(source->arena, facts, "identity");
    map_set_int(identity, "gid", getegid());
    fact_set(identity, "group", account_name(source, "/etc/group", getegid()));
    map_set_bool(identity, "privileged", geteuid() == 0);
    map_set_int(identity, "uid", geteuid());
    fact_set(identity, "user", account_name(source, "/etc/passwd", geteuid()));
    fact_set(facts, "machine_id", fact_own_line(source, "/etc/machine-id"));
}

/* As records of DNS, whose numbers for algorithms and hashes are those of RFC 4255 and its successors. */
static void add_fingerprints(struct arena *arena, int algorithm, const char *key, struct value *entry)
{
    static const char *const hashes[] = { "sha1", "sha256" };
    AUTO_BUF struct buf raw = { 0 };
    if (!base64_decode(bytes_of(key), BASE64_STANDARD, &raw))
        return;
    for (size_t i = 0; i < COUNT(hashes); i++) {
        struct process sum = { ARGV(arena_printf(arena, "%ssum", hashes[i])), MINUTES(1), .input = buf_bytes(&raw) };
        struct bytes hex;
        struct error ignored;
        if (tool_run(arena, sum, &hex, &ignored) == 0)
            fact_set(fact_group(arena, entry, "fingerprints"), hashes[i],
                     arena_printf(arena, "SSHFP %d %zu %.*s", algorithm, i + 1, (int)strcspn(hex.data, " "), hex.data));
    }
}

static void add_ssh(const struct fact_source *source, struct value *facts)
{
    static const char *const algorithms[] = { "rsa", "dsa", "ecdsa", "ed25519" }; /* numbered from 1 */
    struct arena *arena = source->arena;
    struct value *ssh = value_map(arena);
    for (size_t i = 0; i < COUNT(algorithms); i++) {
        char *rest = fact_own_file(source, arena_printf(arena, "/etc/ssh/ssh_host_%s_key.pub", algorithms[i]));
        const char *type = strtok_r(rest, " \t\r\n", &rest), *key = strtok_r(NULL, " \t\r\n", &rest);
        if (!key)
            continue;
        struct value *entry = fact_group(arena, ssh, algorithms[i]);
        add_fingerprints(arena, (int)i + 1, key, entry);
        fact_set(entry, "key", key);
        fact_set(entry, "type", type);
    }
    if (value_count(ssh) > 0)
        map_set(facts, "ssh", ssh);
}

int facts_gather(struct arena *arena, const char *root, struct value **out, struct error *err)
{
    static void (*const gatherers[])(const struct fact_source *, struct value *) = {
        add_identity,         add_kernel,   facts_add_machine, add_memory,
        facts_add_networking, facts_add_os, add_processors,    add_ssh,
    };
    AUTO_ARENA struct arena *scratch = arena_new();
    struct host *host;
    if (host_open(scratch, root, &host, err) < 0)
        return -1;
    struct fact_source source = { .arena = arena, .root = host->root ? host : NULL };
    if (uname(&source.kernel) < 0)
        return error_errno(err, errno, "asking the kernel for its name");
    struct value *facts = value_map(arena);
    for (size_t i = 0; i < COUNT(gatherers); i++)
        gatherers[i](&source, facts);
    if (facts_add_site(arena, host, facts, err) < 0)
        return -1;
    *out = facts;
    return 0;
}
