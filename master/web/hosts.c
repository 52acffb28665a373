#include "master/web/hosts.h"

#include <arpa/inet.h>
#include <strings.h>

/* Of HOST or HOST:PORT. */
static bool parse_authority(struct bytes text, struct address *out)
{
    AUTO_FREE char *whole = xprintf("%.*s", (int)text.length, text.data);
    AUTO_FREE char *completed = xprintf("%s:80", whole);
    struct error ignored;
    return address_parse(whole, out, &ignored) == 0 || address_parse(completed, out, &ignored) == 0;
}

static bool parse_url(const char *url, struct address *out)
{
    if (!starts_with(url, "http://") && !starts_with(url, "https://"))
        return false;
    const char *authority = strstr(url, "//") + 2;
    return !strpbrk(url, "?# \t\n") && parse_authority((struct bytes){ authority, strcspn(authority, "/") }, out);
}

int web_check_url(const char *url, struct error *err)
{
    if (!parse_url(url, &(struct address){ 0 }))
        return error_set(err, "'%s' is not an address such as https://reeve.example.org/", url);
    return 0;
}

static bool is_address(const char *host)
{
    struct in6_addr room;
    return inet_pton(AF_INET, host, &room) == 1 || inet_pton(AF_INET6, host, &room) == 1;
}

bool host_is_ours(const struct web_settings *settings, const char *header)
{
    struct address asked, proxy = { 0 };
    if (!header || !parse_authority(bytes_of(header), &asked))
        return false;
    if (settings->url)
        parse_url(settings->url, &proxy);
    const char *const names[] = { "localhost", settings->listen.host, proxy.host,
                                  address_is_wildcard(&settings->listen) ? settings->advertised : "" };
    for (size_t i = 0; i < COUNT(names); i++)
        if (strcasecmp(asked.host, names[i]) == 0)
            return true;
    return is_address(asked.host);
}
