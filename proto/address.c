#include "proto/address.h"

#include <arpa/inet.h>
#include <stdio.h>

int address_parse(const char *text, struct address *out, struct error *err)
{
    static const char host_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_%:";
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : "";
    bool bracketed = colon && text[0] == '[' && colon[-1] == ']';
    const char *host = text + bracketed;
    size_t length = colon ? (size_t)(colon - host) - bracketed : 0, digits = strspn(port, "0123456789");
    unsigned long number = strtoul(port, NULL, 10);
    if (length == 0 || length >= sizeof out->host || strspn(host, host_characters) < length ||
        (!bracketed && memchr(host, ':', length)) || digits == 0 || port[digits] || number > UINT16_MAX)
        return error_set(err, "'%s' is not HOST:PORT, such as 10.0.0.1:7460 or [::1]:7460", text);
    *out = (struct address){ .port = (unsigned)number };
    memcpy(out->host, host, length);
    return 0;
}

int address_check(const char *text, struct error *err)
{
    return address_parse(text, &(struct address){ 0 }, err);
}

struct address_text address_format(const struct address *address)
{
    struct address_text out;
    snprintf(out.text, sizeof out.text, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host, address->port);
    return out;
}

bool address_is_wildcard(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    return (inet_aton(address->host, &v4) && v4.s_addr == INADDR_ANY) ||
           (inet_pton(AF_INET6, address->host, &v6) == 1 && IN6_IS_ADDR_UNSPECIFIED(&v6));
}

int address_resolve(const struct address *address, size_t choice, struct buf *out, struct error *err)
{
    struct addrinfo *found;
    int problem = getaddrinfo(address->host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (problem)
        return error_set(err, "resolving %s: %s", address->host, gai_strerror(problem));
    size_t count = 1;
    for (const struct addrinfo *each = found->ai_next; each; each = each->ai_next)
        count++;
    const struct addrinfo *chosen = found;
    for (choice %= count; choice > 0 && chosen->ai_next; choice--)
        chosen = chosen->ai_next;
    struct address numeric = { .port = address->port };
    /* Writing an address as digits cannot fail. */
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric.host, sizeof numeric.host, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    buf_printf(out, "tcp://%s", address_format(&numeric).text);
    return 0;
}
