#include "states/host/download.h"

#include "states/host/commands.h"
#include "states/host/scratch.h"

#define NOT_MODIFIED 304

bool url_is_remote(const char *url)
{
    return starts_with(url, "http://") || starts_with(url, "https://") || starts_with(url, "ftp://");
}

const char *url_shown(struct arena *arena, const char *url)
{
    const char *server = strstr(url, "://") + strlen("://"), *at = memrchr(server, '@', strcspn(server, "/"));
    const char *rest = at ? at + 1 : server;
    return arena_printf(arena, "%.*s%.*s", (int)(server - url), url, (int)strcspn(rest, "?#"), rest);
}

/* A line of curl's configuration, which unlike its arguments no other user can read. */
static void add_option(struct buf *config, const char *name, const char *value)
{
    buf_printf(config, "%s = \"", name);
    for (const char *c = value; *c; c++) {
        if ((unsigned char)*c < ' ' || (*c == ' ' && streq(name, "url")))
            buf_printf(config, "%%%02X", *c);
        else
            buf_printf(config, "%s%c", strchr("\\\"", *c) ? "\\" : "", *c);
    }
    buf_add_text(config, "\"\n");
}

/* What curl writes to its standard error: the headers of each response, and its own complaint. */
struct answer {
    long status;
    const char *etag, *complaint;
};

static struct answer read_answer(struct arena *arena, struct bytes text)
{
    struct answer answer = { .complaint = "curl failed" };
    char *rest = arena_copy(arena, text.data, text.length);
    for (const char *line; (line = strtok_r(rest, "\r\n", &rest));) {
        const char *value = line + strcspn(line, " ");
        if (starts_with(line, "HTTP/"))
            answer = (struct answer){ strtol(value, NULL, 10), NULL, answer.complaint };
        else if (starts_with(line, "220")) /* FTP's greeting, after a redirection */
            answer = (struct answer){ .complaint = answer.complaint };
        else if (strncasecmp(line, "etag: ", strlen("etag: ")) == 0)
            answer.etag = value + 1;
        else if (starts_with(line, "curl: "))
            answer.complaint = line;
    }
    return answer;
}

int download_fetch(struct arena *arena, struct download *download, struct error *err)
{
    AUTO(buf_wipe) struct buf config = { 0 };
    add_option(&config, "url", download->url);
    if (download->etag)
        add_option(&config, "header", arena_printf(arena, "If-None-Match: %s", download->etag));
    if (download->insecure)
        buf_add_text(&config, "insecure\n");
    int file = scratch_new(arena, err);
    struct process curl = {
        .argv =
            ARGV("curl", "--config", "-", "--silent", "--show-error", "--fail", "--globoff", "--location", "--proto",
                 "=http,https,ftp", "--connect-timeout", "30", "--speed-time", "60", "--dump-header", "/dev/stderr"),
        .timeout = COMMAND_TIMEOUT,
        .input = buf_bytes(&config),
        .output_file = &file,
    };
    struct process_result result;
    if (file < 0 || process_run(arena, &curl, &result, err) < 0)
        return error_wrap(err, "fetching %s", url_shown(arena, download->url));
    struct answer answer = read_answer(arena, result.err);
    if (result.status != 0)
        return error_set(err, "fetching %s: %s", url_shown(arena, download->url),
                         result.timed_out ? "it ran out of time" : answer.complaint);
    download->content = NULL;
    if (answer.status == NOT_MODIFIED && download->etag)
        return 0;
    if (answer.status >= 300)
        return error_set(err, "fetching %s: the status is %ld", url_shown(arena, download->url), answer.status);
    download->etag = answer.etag;
    return content_of_file(arena, file, &download->content, err);
}
