/* builtin.c - finding a filter, test, method or global function by name. */
#include "master/template/builtin.h"

#include "common/suggest.h"

static const struct builtin *const *const tables[] = {
    [BUILTIN_FILTER] =
        (const struct builtin *const[]){ list_filters, string_filters, json_filters, yaml_filters, case_filters,
                                         layout_filters, text_filters, number_filters, map_filters, set_filters,
                                         itertools_filters, regex_filters, encoding_filters, network_filters, NULL },
    [BUILTIN_TEST] = (const struct builtin *const[]){ value_tests, case_tests, regex_tests, NULL },
    [BUILTIN_GLOBAL] = (const struct builtin *const[]){ global_functions, NULL },
};

/* Filters of Jinja's and Salt's that are left out on purpose. */
static const struct {
    const char *names, *reason;
} refusals[] = {
    { " random rand_str random_hash random_str random_sample random_shuffle strftime date_format gen_mac ",
      "it would give another catalog each time; put the value in data" },
    { " which list_files is_bin_file is_text_file is_empty file_hashsum get_uid dns_check http_query connection_check ",
      "templates render on the master, which reads only facts and data for them" },
};

const struct builtin *builtin_in(const struct builtin *table, struct bytes name)
{
    for (; name.length && table->name; table++)
        if (*table->name == *name.data && bytes_equal(bytes_of(table->name), name))
            return table;
    return NULL;
}

const struct builtin *builtin_find(enum builtin_kind kind, struct bytes name)
{
    const struct builtin *found = NULL;
    for (const struct builtin *const *table = tables[kind]; *table && !found; table++)
        found = builtin_in(*table, name);
    return found;
}

const struct builtin *method_find(const struct value *owner, struct bytes name)
{
    if (value_is_container(owner))
        return builtin_in(owner->type == VALUE_MAP ? map_methods : owner->tuple ? tuple_methods : list_methods, name);
    if (owner->type != VALUE_STRING)
        return NULL;
    const struct builtin *found = builtin_in(string_methods, name);
    return found ? found : builtin_in(case_methods, name);
}

void builtin_unknown(enum builtin_kind kind, const struct value *name, struct error *err)
{
    struct suggestion suggestion = { .word = name->secret ? "(a secret)" : name->string.data };
    AUTO_FREE char *word = xprintf(" %s ", suggestion.word);
    for (size_t i = 0; kind == BUILTIN_FILTER && i < COUNT(refusals); i++) {
        if (strstr(refusals[i].names, word)) {
            error_fill(err, ERROR_OTHER, (struct pos){ 0 }, "there is no filter '%s': %s", suggestion.word,
                       refusals[i].reason);
            return;
        }
    }
    for (const struct builtin *const *table = tables[kind]; *table; table++)
        for (const struct builtin *row = *table; row->name; row++)
            suggest_offer(&suggestion, row->name);
    error_fill(err, ERROR_OTHER, (struct pos){ 0 }, "there is no %s '%s'%s", kind == BUILTIN_FILTER ? "filter" : "test",
               suggestion.word, suggest_hint(&suggestion));
}
