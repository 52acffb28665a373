#include "common/version.h"

#include <fnmatch.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static int sign(int64_t number)
{
    return (number > 0) - (number < 0);
}

static bool is_in(char c, const char *set)
{
    return c && strchr(set, c);
}

/* These two compare the runs at which both texts start, and move past them. */
static int compare_numbers(const char **a, const char **b)
{
    const char *x = *a + strspn(*a, "0"), *y = *b + strspn(*b, "0");
    size_t x_length = strspn(x, DIGITS), y_length = strspn(y, DIGITS);
    *a = x + x_length;
    *b = y + y_length;
    return x_length == y_length ? memcmp(x, y, x_length) : x_length < y_length ? -1 : 1;
}

static int compare_words(const char **a, const char **b)
{
    size_t a_length = strspn(*a, LETTERS), b_length = strspn(*b, LETTERS);
    int order = memcmp(*a, *b, MIN(a_length, b_length));
    *a += a_length;
    *b += b_length;
    return order ? order : sign((int64_t)a_length - (int64_t)b_length);
}

/* A tilde comes before the end, that before letters, and those before all else. */
static int debian_weight(char c)
{
    return c == '~' ? -1 : !c || is_in(c, DIGITS) ? 0 : is_in(c, LETTERS) ? c : (unsigned char)c + 256;
}

static int compare_debian(const char *a, const char *b)
{
    int order = 0;
    while (!order && (*a || *b)) {
        for (; debian_weight(*a) || debian_weight(*b); a++, b++)
            if (*a != *b)
                return debian_weight(*a) - debian_weight(*b);
        order = compare_numbers(&a, &b);
    }
    return order;
}

/* Skips what is in no class, and gives the rank of what is next. */
static int rpm_rank(const char **text)
{
    static const char *const oldest_first[] = { "~", "" /* the end */, "^", LETTERS, DIGITS };
    for (;; ++*text)
        for (int rank = 0; rank < (int)COUNT(oldest_first); rank++)
            if (**text ? is_in(**text, oldest_first[rank]) : !*oldest_first[rank])
                return rank;
}

static int compare_rpm(const char *a, const char *b)
{
    for (;;) {
        int order = rpm_rank(&a) - rpm_rank(&b);
        if (order || !*a)
            return order;
        if (is_in(*a, DIGITS))
            order = compare_numbers(&a, &b);
        else if (is_in(*a, LETTERS))
            order = compare_words(&a, &b);
        else
            a++, b++;
        if (order)
            return order;
    }
}

/* 1.0rc < 1.0 < 1.0.a < 1.0.1 */
static int compare_pacman(const char *a, const char *b)
{
    while (*a && *b) {
        size_t a_gap = strcspn(a, DIGITS LETTERS), b_gap = strcspn(b, DIGITS LETTERS);
        a += a_gap;
        b += b_gap;
        if (!*a || !*b)
            break;
        if (a_gap != b_gap)
            return a_gap < b_gap ? -1 : 1;
        if (is_in(*a, DIGITS) != is_in(*b, DIGITS))
            return is_in(*a, DIGITS) ? 1 : -1;
        int order = is_in(*a, DIGITS) ? compare_numbers(&a, &b) : compare_words(&a, &b);
        if (order)
            return order;
    }
    return *a ? (is_in(*a, LETTERS) ? -1 : 1) : *b ? (is_in(*b, LETTERS) ? 1 : -1) : 0;
}

const char *version_without_epoch(const char *version)
{
    size_t digits = strspn(version, DIGITS);
    return version[digits] == ':' ? version + digits + 1 : version;
}

/* Cuts the release off version. */
static const char *take_release(char *version)
{
    char *dash = strrchr(version, '-');
    if (dash)
        *dash = '\0';
    return dash ? dash + 1 : "";
}

int version_compare(enum version_rules rules, const char *a, const char *b)
{
    static int (*const comparers[])(const char *, const char *) = {
        [VERSION_DEBIAN] = compare_debian,
        [VERSION_RPM] = compare_rpm,
        [VERSION_PACMAN] = compare_pacman,
    };
    AUTO_FREE char *x = xstrdup(version_without_epoch(a)), *y = xstrdup(version_without_epoch(b));
    const char *x_epoch = streq(x, a) ? "" : a, *y_epoch = streq(y, b) ? "" : b;
    const char *x_release = take_release(x), *y_release = take_release(y);
    int order = compare_numbers(&x_epoch, &y_epoch);
    if (!order)
        order = comparers[rules](x, y);
    if (!order && (rules == VERSION_DEBIAN || (*x_release && *y_release)))
        order = comparers[rules](x_release, y_release);
    return sign(order);
}

struct condition {
    const char *version;
    bool older, same, newer; /* which meet it */
};

/* Cuts the next condition off *rest, which is NULL after the last. */
static struct condition take_condition(char **rest)
{
    static const struct {
        const char *sign;
        bool older, same, newer;
    } operators[] = {
        { "<=", true, true, false },  { ">=", false, true, true }, { "!=", true, false, true },
        { "==", false, true, false }, { "<", true, false, false }, { ">", false, false, true },
        { "=", false, true, false },  { "", false, true, false },
    };
    char *text = strsep(rest, ",");
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    size_t i = 0;
    while (!starts_with(text, operators[i].sign))
        i++;
    text += strlen(operators[i].sign);
    return (struct condition){ text + strspn(text, " "), operators[i].older, operators[i].same, operators[i].newer };
}

bool version_conditions_valid(const char *conditions)
{
    AUTO_FREE char *copy = xstrdup(conditions);
    for (char *rest = copy; rest;) {
        struct condition condition = take_condition(&rest);
        const char *allowed =
            condition.older == condition.newer ? DIGITS LETTERS "+-._:~^*?" : DIGITS LETTERS "+-._:~^";
        if (!*condition.version || condition.version[strspn(condition.version, allowed)])
            return false;
    }
    return true;
}

static bool meets(struct version_test test, const char *version, struct condition condition, bool alone)
{
    bool equality = condition.older == condition.newer;
    const char *wanted = condition.version;
    if (test.epoch == EPOCH_NEVER || (test.epoch == EPOCH_IF_GIVEN && equality && !strchr(wanted, ':'))) {
        version = version_without_epoch(version);
        wanted = version_without_epoch(wanted);
    }
    int order = fnmatch(wanted, version, 0) == 0 ? 0 : version_compare(test.rules, version, wanted);
    if (order == 0 && strpbrk(wanted, "*?") && fnmatch(wanted, version, 0) != 0)
        order = 1; /* RPM's rules skip a wildcard, so that 1 is the same as 1.* */
    if (order > 0 && test.or_newer && alone && equality && condition.same)
        return true;
    return order < 0 ? condition.older : order == 0 ? condition.same : condition.newer;
}

bool version_meets(struct version_test test, const char *version, const char *conditions)
{
    AUTO_FREE char *copy = xstrdup(conditions);
    for (char *rest = copy; rest;)
        if (!meets(test, version, take_condition(&rest), !strchr(conditions, ',')))
            return false;
    return true;
}
