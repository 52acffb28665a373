/* test.check_pillar. The data stays on the master: the compiler sends only the type of each key that is asked about. */
#include "states/module.h"

enum demand { PRESENT, BOOLEAN, INTEGER, STRING, LISTING, DICTIONARY, DEMANDS };

struct args {
    const struct value *keys[DEMANDS], *found;
    bool verbose;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "present", ARG_TEXT, FIELD(keys[PRESENT]), "Keys, such as app:name, that must be set.", ARG_LIST },
    { "boolean", ARG_TEXT, FIELD(keys[BOOLEAN]), "Keys that must be booleans.", ARG_LIST },
    { "integer", ARG_TEXT, FIELD(keys[INTEGER]), "Keys that must be integers.", ARG_LIST },
    { "string", ARG_TEXT, FIELD(keys[STRING]), "Keys that must be strings.", ARG_LIST },
    { "listing", ARG_TEXT, FIELD(keys[LISTING]), "Keys that must be lists.", ARG_LIST },
    { "dictionary", ARG_TEXT, FIELD(keys[DICTIONARY]), "Keys that must be maps.", ARG_LIST },
    { "verbose", ARG_FLAG, FIELD(verbose), "The comment lists the keys and their types." },
    { DATA_TYPES_ARG, ARG_PAIRS, FIELD(found), "Set by the compiler: the type of each of those keys." },
    { 0 },
};

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)host;
    static const enum value_type types[DEMANDS] = {
        [BOOLEAN] = VALUE_BOOL, [INTEGER] = VALUE_INT,    [STRING] = VALUE_STRING,
        [LISTING] = VALUE_LIST, [DICTIONARY] = VALUE_MAP,
    };
    const struct args *args = bound;
    AUTO_BUF struct buf faults = { 0 };
    for (enum demand demand = 0; demand < DEMANDS; demand++) {
        FOR_EACH_ITEM(key, args->keys[demand]) {
            const char *found = map_text(args->found, value_text(key)), *wanted = value_type_name(types[demand]);
            if (!found)
                buf_printf(&faults, "; %s is not set", value_text(key));
            else if (demand != PRESENT && !streq(found, wanted))
                buf_printf(&faults, "; %s is %s, not %s", value_text(key), found, wanted);
        }
    }
    if (faults.length > 0)
        return error_set(err, "%s", buf_text(&faults) + strlen("; "));
    AUTO_BUF struct buf listing = { 0 };
    if (args->verbose)
        FOR_EACH_ENTRY(key, type, args->found)
            buf_printf(&listing, "\n%s is %s", value_text(key), value_text(type));
    return plan_conclude(plan, "the data has all of those keys%s", buf_text(&listing));
}

const struct state_type state_test_check_pillar = {
    .function = "test.check_pillar",
    .manages = MANAGES_NOTHING,
    .summary = "Fails unless the node's data has certain keys, of certain types.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_DATA_TYPES,
    .check = check,
};
