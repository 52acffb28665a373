#include "master/server/waves.h"

#include <ctype.h>

enum { MAX_LENGTH = 256 };

struct size {
    size_t number;
    bool percent;
};

/* Moves *text past the size, and the blanks around it. The number is 0 if there is none. */
static struct size read_size(const char **text)
{
    const char *start = *text + strspn(*text, " ");
    char *end = (char *)start;
    struct size size = { isdigit((unsigned char)*start) ? strtoull(start, &end, 10) : 0 };
    size.percent = *end == '%';
    *text = end + size.percent + strspn(end + size.percent, " ");
    return size;
}

int waves_check(const char *sizes, struct error *err)
{
    if (strlen(sizes) > MAX_LENGTH)
        return error_set(err, "--waves is too long; the last size repeats by itself");
    for (const char *at = sizes;; at++) {
        const char *start = at;
        struct size size = read_size(&at);
        if (size.number == 0 || (size.percent && size.number > 100) || (*at && *at != ','))
            return error_set(err, "--waves: '%.*s' is neither a count such as 10 nor a share from 1%% to 100%%",
                             (int)strcspn(start, ","), start);
        if (!*at)
            return 0;
    }
}

size_t wave_size(const char *sizes, int64_t wave, size_t total)
{
    if (!sizes)
        return total;
    struct size size = read_size(&sizes);
    for (; wave > 0 && *sizes == ','; wave--) {
        sizes++;
        size = read_size(&sizes);
    }
    return size.percent ? (total * size.number + 99) / 100 : size.number;
}
