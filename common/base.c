#include "common/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static void *must(void *memory)
{
    if (!memory) {
        fputs("reeve: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xalloc(size_t size)
{
    return must(calloc(1, MAX(size, 1)));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return must(reallocarray(memory, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
    return must(strdup(text));
}

char *xprintf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}

void *take_pointer(void *address)
{
    void *taken;
    memcpy(&taken, address, sizeof taken);
    memset(address, 0, sizeof taken);
    return taken;
}

int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

void free_pointer(void *address)
{
    free(take_pointer(address));
}

void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(take_fd(fd));
    errno = saved;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && streq(text + length - tail, suffix);
}
