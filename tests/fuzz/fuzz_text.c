/* The small languages that users write. What follows a form feed is what the input is tried on. */
#include "common/hostrange.h"
#include "common/json.h"
#include "common/yaml.h"
#include "master/compile/types.h"
#include "master/data/target.h"
#include "tests/fuzz/fuzz.h"

/* Aliases can make a short text stand for more than is quick to write out. */
#define SMALL KIB(64)

FUZZ(yaml)
{
    for (enum yaml_dialect dialect = YAML_HIERA; dialect <= YAML_PYTHON; dialect++) {
        AUTO_BUF struct buf text = { 0 };
        struct value *value;
        if (yaml_read(arena, input, "input", dialect, &value, err) < 0 || value_weight(value, SMALL) > SMALL)
            continue;
        json_write(value, false, &text);
        yaml_write(value, true, &text);
    }
}

FUZZ(type)
{
    const struct type *type;
    struct value *value;
    struct mismatch mismatch;
    if (type_parse(arena, fuzz_section(arena, &input).data, &type, err) < 0 ||
        json_read(arena, input, "input", &value, err) < 0)
        return;
    if (type_accepts(arena, type, value, &mismatch))
        REQUIRE(value_equal(type_conceal(arena, type, value), value));
    else
        REQUIRE(mismatch.value && mismatch.path && mismatch.expected && mismatch.found);
}

FUZZ(target)
{
    static const char about[] =
        "[[\"login\", \"gpu\"], [\"a.b\"], {\"os\": {\"family\": \"Debian\"}, \"n\": [1, true]}]";
    const char *text = fuzz_section(arena, &input).data;
    const struct target *target, *opposite;
    int inverse;
    struct value *known;
    REQUIRE(json_read(arena, bytes_of(about), "", &known, err) == 0);
    const struct candidate node = { input.data, value_at(known, 0), value_at(known, 1), value_at(known, 2),
                                    value_at(known, 0) };
    if (target_parse(arena, text, true, &target, err) < 0)
        return;
    const int matches = target_matches(target, &node, err);
    if (matches >= 0 && target_parse(arena, arena_printf(arena, "not ( %s )", text), false, &opposite, err) == 0 &&
        (inverse = target_matches(opposite, &node, err)) >= 0)
        REQUIRE(inverse != matches);
}

FUZZ(hostrange)
{
    struct hostrange range, back;
    AUTO_BUF struct buf folded = { 0 };
    struct value *names = value_list(arena);
    if (hostrange_parse(arena, fuzz_section(arena, &input).data, &range, err) < 0)
        return;
    hostrange_has(&range, input.data);
    FOR_EACH_ENTRY(name, unused, range.names)
        list_add(names, name);
    if (value_count(names) == 0 || value_count(names) > 1000)
        return;
    hostrange_fold(names, &folded);
    REQUIRE(hostrange_parse(arena, folded.data, &back, err) == 0 && value_count(back.names) == value_count(names));
    FOR_EACH_ITEM(name, names)
        REQUIRE(hostrange_has(&back, value_text(name)));
}
