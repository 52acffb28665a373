#include "common/view.h"
#include "master/template/template.h"
#include "tests/unit/check.h"

#include <pthread.h>

/* The host: files, parameters and variables that a test sets up. */
struct site {
    struct arena *arena;
    struct value *files, *params, *variables;
};

static int load(void *self, const char *name, const struct template **out, struct error *err)
{
    struct site *site = self;
    const struct value *source = map_get(site->files, name);
    *out = NULL;
    return source ? template_parse(site->arena, name, source->string, out, err) : 0;
}

static int given_param(void *self, const struct template_param *param, struct value **out, struct error *err)
{
    *out = map_get(((struct site *)self)->params, param->name);
    return value_is(*out, VALUE_NULL) ? error_set(err, "no data for %s", param->name) : 0;
}

/* shout(text, extra): a new string, the text with "!" after it; or extra itself. It quotes the text when it fails. */
static int call_shout(void *self, struct arena *arena, struct value **args, struct value **out, struct error *err)
{
    (void)self;
    if (value_is(args[1], VALUE_NULL))
        return error_set(err, "cannot shout %s", value_text(args[0]));
    *out = args[1] ? args[1] : value_string(arena, arena_printf(arena, "%s!", value_text(args[0])));
    return 0;
}

/* Its variables are the secret `s`, the map `d` that holds it, and shout(). */
static struct site *site_new(struct arena *arena)
{
    static const char *const parameters[] = { "text", "extra", NULL };
    static const struct template_function shout = { "shout", parameters, 1, call_shout };
    struct site *site = NEW(arena, struct site);
    *site = (struct site){ arena, value_map(arena), value_map(arena), from_json(arena, "{'d': {'user': 'bob'}}") };
    struct value *secret = value_copy_secret(arena, value_string(arena, "hunter2"));
    map_set(site->variables, "s", secret);
    map_set(map_get(site->variables, "d"), "password", secret);
    struct value *frozen = map_get(site->variables, "d");
    map_set(site->variables, "d", view_open(arena, value_freeze(frozen), NEW(arena, struct trace)));
    map_set(site->variables, "shout", template_function(arena, &shout, NULL));
    return site;
}

static int render(struct site *site, const char *source, struct text *out, struct error *err)
{
    const struct template *template;
    struct template_host host = { site, load, given_param };
    if (template_parse(site->arena, "top.sls", bytes_of(source), &template, err) < 0)
        return -1;
    return template_render(site->arena, template, "app/top.sls", &host, site->variables, out, err);
}

/* The output with each secret span between < and >, or the formatted error. */
static const char *shown(struct site *site, const char *source)
{
    struct error err;
    struct text text = { 0 };
    AUTO_BUF struct buf out = { 0 };
    if (render(site, source, &text, &err) < 0)
        error_format(&err, &out);
    for (size_t i = 0; i < text.span_count; i++) {
        const struct text_span *span = &text.spans[i];
        size_t end = i + 1 < text.span_count ? span[1].offset : text.bytes.length;
        buf_printf(&out, span->secret ? "<%.*s>" : "%.*s", (int)(end - span->offset), text.bytes.data + span->offset);
    }
    return arena_strdup(site->arena, buf_text(&out));
}

#define CHECK_RENDERS(source, want) CHECK_TEXT(shown(site_new(arena), source), want)

static void check_refused(struct pos pos, const char *source, const char *part)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error err;
    struct text text;
    check_fails(pos, render(site_new(arena), source, &text, &err), &err, part);
    if (strcasestr(err.message, "hunter") || strcasestr(err.notes, "hunter"))
        check_failed(pos, "the error quotes the secret");
}

#define CHECK_REFUSED(source, part) check_refused(HERE, source, part)

TEST(what_is_made_from_a_secret_is_secret)
{
    CHECK_RENDERS("a{{ s }}b{{ 'x' ~ s ~ 1 }}{{ s + '!' }}{{ s[0] }}{{ s[1:3] }}{{ s == 'x' }}",
                  "a<hunter2>b<xhunter21><hunter2!><h><un><False>");
    CHECK_RENDERS("{{ s|upper }}{{ s|length }}{{ s.split('t')[1] }}{{ 'a'|replace('a', s) }}{{ s|base64_encode }}",
                  "<HUNTER2><7><er2><hunter2><aHVudGVyMg==>");
    CHECK_RENDERS("{{ '%s' % s }}{{ '{0[password]}'.format(d) }}{{ [1, s]|join }}{{ '-'.join([s]) }}",
                  "<hunter2><hunter2><1hunter2><hunter2>");
    CHECK_RENDERS("{{ [s] }}{{ {s: 1}|json }}{{ d|yaml }}",
                  "<['hunter2']><{\"hunter2\": 1}><{password: hunter2, user: bob}>");
    CHECK_RENDERS("{% for c in s[:2] %}{{ c }},{% endfor %}{{ -(s[-1]|int * 2) }}", "<h>,<u>,<-4>");
    CHECK_RENDERS("{% for i in [1] if i %}{{ '{}{.length}'.format(s, loop) }}{% endfor %}", "<hunter21>");
    CHECK_RENDERS("{% filter upper %}a{{ s }}{% endfilter %}{{ ([s]|json|load_json)[0] }}", "<AHUNTER2><hunter2>");
    CHECK_RENDERS("{{ shout(s) }}{{ shout('a') }}", "<hunter2!>a!");
}

TEST(what_is_only_passed_on_keeps_its_own_secrecy)
{
    CHECK_RENDERS("{{ d.user }}{{ d.get('user', s) }}{{ d.get('no', s) }}{{ 'a'|default(s) }}{{ d|traverse('user') }}",
                  "bobbob<hunter2>abob");
    CHECK_RENDERS("{% for k, v in d|dictsort %}{{ k }}={{ v }} {% endfor %}", "password=<hunter2> user=bob ");
    CHECK_RENDERS("{% for v in d.values()|map('upper') %}{{ v }}{% endfor %}", "BOB<HUNTER2>");
    CHECK_RENDERS(
        "{{ d|length }}{{ s is string }}{{ 'a' if s else 'b' }}{{ '%(user)s' % d }}{{ [d]|join(attribute='user') }}",
        "2Trueabobbob");
    CHECK_RENDERS("{{ shout(s, d).user }}{{ shout(s, ['a'])[0] }}{{ d.user }}", "bobabob");
    CHECK_RENDERS("{{ {}|set_dict_key_value('a:b', s)|first }}", "a");
}

TEST(captured_text_keeps_its_secret_parts_apart)
{
    CHECK_RENDERS("{% macro m(x) %}a{{ x }}b{% endmacro %}{{ m(s) }}{{ m(s)|trim }}", "a<hunter2>b<ahunter2b>");
    CHECK_RENDERS("{% load_yaml as y %}{u: bob, p: x{{ s }}}{% endload %}{{ y.u }}{{ y.p }}", "bob<xhunter2>");
}

TEST(errors_quote_no_secret)
{
    CHECK_REFUSED("{{ d[s] }}", "no key (a secret)");
    CHECK_REFUSED("{{ [1].index([s]) }}", "(a secret) is not in the list");
    CHECK_REFUSED("{{ raise('bad: ' ~ s) }}", "holds a secret");
    CHECK_REFUSED("{{ ('{' ~ s ~ '}').format() }}", "no value for field (a secret)");
    CHECK_REFUSED("{{ [1]|map(s)|list }}", "no filter");
    CHECK_REFUSED("{{ shout(**{s: 1}) }}", "takes no argument (a secret)");
    CHECK_REFUSED("{{ shout(s, none) }}", "withheld");
    CHECK_REFUSED("{{ shout('a', none) }}", "top.sls:1:4: cannot shout a");
    CHECK_REFUSED("{% include s %}", "cannot be a secret");
    CHECK_REFUSED("{{ s|load_json }}", "bad JSON");
    CHECK_REFUSED("{{ ('[' ~ s)|load_yaml }}", "top.sls:1");
}

static const char *place_of(struct arena *arena, const struct text *text, const char *part)
{
    struct pos pos = text_pos(text, (size_t)(strstr(text->bytes.data, part) - text->bytes.data));
    return arena_printf(arena, "%s:%u:%u", pos.file, pos.line, pos.column);
}

TEST(spans_lead_back_through_includes_and_macros)
{
    struct site *site = site_new(arena);
    map_set_text(site->files, "part", "one\r\n  two\r\n");
    map_set_text(site->files, "lib", "\n{% macro m() -%}\n\n three{% endmacro %}");
    struct text text;
    CHECK_OK(render(site, "{% from 'lib' import m %}{# é\n #}{% include 'part' %}\n{{ m() }}\né{{ 'a\nfour' }} five\n",
                    &text, err));
    CHECK_TEXT(place_of(arena, &text, "two"), "part:2:3");
    CHECK_TEXT(place_of(arena, &text, "three"), "lib:4:2");
    CHECK_TEXT(place_of(arena, &text, "four"), "top.sls:4:5");
    CHECK_TEXT(place_of(arena, &text, "five"), "top.sls:5:10");
}

TEST(errors_name_the_place_and_the_chain)
{
    struct site *site = site_new(arena);
    map_set_text(site->files, "part", "{% from 'lib' import m %}\n{{ m() }}");
    map_set_text(site->files, "lib", "{% macro m() %}\n  {{ d.usr }}{% endmacro %}");
    map_set_text(site->files, "bad.yaml", "{% set a = 1 %}\na: 1\na: 2\n");
    CHECK_TEXT(shown(site, "\n\n{% include 'part' %}"),
               "lib:2:8: undefined: a map has no key 'usr'; did you mean 'user'?\n"
               "in macro 'm', from part:2\nin include of 'part', from top.sls:3");
    CHECK(starts_with(shown(site, "{% import_yaml 'bad.yaml' as y %}"), "bad.yaml:3:1: "));
    CHECK_RENDERS("{% for a in b %}\n{% endif %}",
                  "top.sls:2:4: expected 'endfor' for the 'for' on line 1, not 'endif'");
    CHECK_RENDERS("\n{% if a %}", "top.sls:2:4: this 'if' has no 'endif'");
    CHECK_RENDERS("{{ 1|uper }}", "top.sls:1:6: there is no filter 'uper'; did you mean 'upper'?");
    CHECK_REFUSED("{{ [1]|random }}", "another catalog each time");
    CHECK_REFUSED("{{ 'a'|indent(frist=true) }}", "did you mean 'first'?");
}

static bool was_listed(const struct trace *trace)
{
    bool listed = trace->listed;
    for (const struct trace *child = trace->children; child; child = child->next)
        listed |= was_listed(child);
    return listed;
}

TEST(looking_up_a_key_does_not_list_the_map)
{
    struct site *site = site_new(arena);
    struct trace trace = { 0 };
    map_set(site->variables, "x",
            view_open(arena, value_freeze(from_json(arena, "{'a': {'b': 1, 'c': 2}, 'z': 3}")), &trace));
    CHECK_TEXT(
        shown(site,
              "{{ x.a.b }} {{ x['a'].get('no', 0) }} {{ 'b' in x.a }} {{ 'b' in x.a.keys() }} {{ x.a is mapping }} "
              "{{ (x.a|default({})).b }} {{ x.no is defined }} {{ x|traverse('a:b') }} {{ shout('', x).a.b }}"),
        "1 0 True True True 1 False 1 1");
    CHECK(!was_listed(&trace));
    CHECK_TEXT(shown(site, "{{ x.a|length }}"), "2");
    CHECK(was_listed(&trace) && !trace.listed);
}

TEST(frozen_data_is_not_changed)
{
    struct site *site = site_new(arena);
    map_set(site->variables, "l", value_freeze(from_json(arena, "[{}]")));
    CHECK(strstr(shown(site, "{% do l.append(1) %}"), "cannot be changed"));
    CHECK(strstr(shown(site, "{{ l[0]|set_dict_key_value('a', 1) }}"), "cannot be changed"));
    CHECK_TEXT(shown(site, "{% do d.update(user='ann') %}{{ d.user }}"), "ann");
}

TEST(params_keep_their_type_default_and_doc)
{
    const struct template *template;
    CHECK_OK(
        template_parse(arena, "f",
                       bytes_of("{% param a: Struct[{'k]' => Pattern[/=%}\\/[/]}] = {'k': 1}  -%} {# One\n  two. #}\n"
                                "{% param b: Integer %}\n{# Not its doc. #}{% param c='x' %}"),
                       &template, err));
    size_t count;
    const struct template_param *params = template_params(template, &count);
    CHECK_INT(count, 3);
    CHECK_TEXT(params[0].type, "Struct[{'k]' => Pattern[/=%}\\/[/]}]");
    CHECK_TEXT(params[0].default_text, "{'k': 1}");
    CHECK_TEXT(params[0].doc, "One two.");
    CHECK_TEXT(params[1].type, "Integer");
    CHECK(params[1].pos.line == 3 && !params[1].doc && !params[1].default_text && !params[2].type);
}

TEST(params_take_the_hosts_value_or_their_default)
{
    struct site *site = site_new(arena);
    site->params = from_json(arena, "{'a': 5, 'broken': null}");
    map_set_text(site->files, "other", "{% param a = 1 %}");
    CHECK_TEXT(shown(site, "{% param a = nope.x %}{% param b = a + 1 %}{{ a }}{{ b }}"), "56");
    CHECK_TEXT(shown(site, "\n{% param broken %}"), "top.sls:2:4: no data for broken");
    CHECK(strstr(shown(site, "{% param a = 1 %}{% include 'other' %}"), "only a class's own file"));
    CHECK_REFUSED("{% param a %}", "no value and no default");
    CHECK_REFUSED("{% param a %}{% param a %}", "declared twice");
    CHECK_REFUSED("{% if 1 %}{% param a %}{% endif %}", "top level");
    CHECK_REFUSED("{% param a: = 1 %}", "expected a type");
}

TEST(imports_know_their_place)
{
    struct site *site = site_new(arena);
    map_set_text(site->variables, "tpldir", "app");
    map_set_text(site->files, "lib/x/m",
                 "{% set at = tpldir %}{% set l = [tplfile, tpldot] %}{% import './n' as n %}{% set t = n|string %}");
    map_set_text(site->files, "lib/x/n", "N");
    CHECK_TEXT(shown(site, "{% import '../lib/x/m' as m %}{{ m.at }} {{ m.t }} {% do m.l.append(1) %}"
                           "{% from 'lib/x/m' import l %}{{ l }} {% from 'lib/x/m' import at with context %}{{ at }}"),
               "lib/x N ['lib/x/m', 'lib.x', 1] app");
    CHECK_REFUSED("{% include '../../etc/passwd' ignore missing %}", "leads out of");
}

TEST(only_a_file_that_renders_to_itself_is_plain)
{
    static const char *const sources[] = {
        "", "a {x}\n", "a\r\n", "a{# b #}", "\xef\xbb\xbf", "{% raw %}a{% endraw %}"
    };
    for (size_t i = 0; i < COUNT(sources); i++) {
        const struct template *template;
        CHECK_OK(template_parse(arena, "f", bytes_of(sources[i]), &template, err));
        CHECK_INT(template_is_plain(template), i < 2);
    }
}

/* The answers are Jinja 3.1's. */
TEST(loops_see_changes_as_in_jinja)
{
    CHECK_RENDERS(
        "{% set seen = [] %}{% for x in [1, 2, 1] if x not in seen %}{% do seen.append(x) %}{{ x }}{% endfor %}", "12");
    CHECK_RENDERS("{% set m = {'a': 1, 'b': 2} %}{% for k, v in m.items() %}{% do m.update(b=9) %}{{ v }}{% endfor %}",
                  "19");
    CHECK_RENDERS("{% for x in [1] %}{% break %}{% else %}else{% endfor %}", "else");
    CHECK_RENDERS("{% set g = [1, 2, 3]|select %}{{ 2 in g }} {{ g|list }} {{ {true: 'on'}[1] }}", "True [3] on");
}

/* The answers are those of Python's ipaddress, hashlib, uuid and shlex. */
TEST(salts_filters)
{
    CHECK_RENDERS("{{ ['::0001', 'x', '10.0.0.5/255.255.255.0', '8.8.8.8']|ipaddr }}",
                  "['10.0.0.5/24', '8.8.8.8', '::1']");
    CHECK_RENDERS("{{ ['10.1.1.1', '8.8.8.8']|ipv4('private') }} {{ '1.2.3'|is_ip }} {{ 'fe80::1'|is_ipv6('ll') }}",
                  "['10.1.1.1'] False True");
    CHECK_RENDERS("{{ '10.0.0.5/30'|network_hosts }} {{ '10.0.0.0/8'|network_size }} {{ '10.0.0.1'|ip_host }}",
                  "['10.0.0.5', '10.0.0.6'] 16777216 10.0.0.1/32");
    CHECK_RENDERS("{{ {'eth0': ['10.0.0.1', '::1']}|filter_by_networks(['10.0.0.0/8']) }}", "{'eth0': ['10.0.0.1']}");
    CHECK_RENDERS("{{ ['1.2.3.4/0024', '1.2.3.4/33', '1.2.3.4/', '1.2.3.4/255.0.255.0', '::1/ffff::']|ipaddr }}",
                  "['1.2.3.4/24']");
    CHECK_RENDERS("{{ '/'|path_join('../a/', './b') }} {{ 'a'|path_join('../..') }} {{ 'a'|path_join('..') }}",
                  "/a/b .. .");
    CHECK_RENDERS("{{ 'a'|md5 }} {{ 'example'|uuid }}",
                  "0cc175b9c0f1b6a831c399e269772661 9ade8beb-355a-50d8-9011-1c99848a7719");
    CHECK_RENDERS("{{ 'a'|hmac_compute('k') }}", "78da91511e675587f5b9df78bedebaf5560da2abb88162ee875dcdf744951d9e");
    CHECK_RENDERS("{{ \"it's\"|quote }} {{ '/etc/'|path_join('/a', 'b/../c') }} {{ '2 GiB'|human_to_bytes }}",
                  "'it'\"'\"'s' /etc/a/c 2147483648");
    CHECK_RENDERS("{{ 'aHTTPPort'|to_snake_case }} {{ 'a_b'|to_camelcase }} {{ ['b', 'a', 'b', 1, true]|unique }}",
                  "a_http_port aB ['b', 'a', 1]");
}

TEST(integers_do_not_wrap)
{
    CHECK_RENDERS("{{ (-9223372036854775807 - 1) % -1 }} {{ (-2) ** 63 }}", "0 -9223372036854775808");
    CHECK_REFUSED("{{ 9223372036854775807 + 1 }}", "64 bits");
    CHECK_REFUSED("{{ (-2) ** 63 // -1 }}", "64 bits");
    CHECK_REFUSED("{{ ((-2) ** 63)|abs }}", "64 bits");
    CHECK_REFUSED("{{ 2 ** 63 }}", "64 bits");
    CHECK_REFUSED("{{ 9223372036854775808 }}", "64 bits");
    CHECK_REFUSED("{{ '9223372036854775808'|int }}", "64 bits");
    CHECK_REFUSED("{{ 1e19|int }}", "64 bits");
}

static const char *repeated(struct arena *arena, const char *before, const char *part, int count, const char *after)
{
    AUTO_BUF struct buf out = { 0 };
    for (int i = 0; i < count; i++)
        buf_add_text(&out, part);
    return arena_printf(arena, "%s%s%s", before, buf_text(&out), after);
}

static void *go_deep(void *arena)
{
    CHECK_REFUSED(repeated(arena, "{{ ", "[", 200000, ""), "limit of 100 levels");
    CHECK_REFUSED(repeated(arena, "{{ ", "not ", 1000, "1 }}"), "limit of 100 levels");
    CHECK_REFUSED(repeated(arena, "{{ ", "-", 1000, "1 }}"), "limit of 100 levels");
    CHECK_REFUSED(repeated(arena, "", "{% if 1 %}", 1000, ""), "limit of 100 levels");
    CHECK_REFUSED(repeated(arena, "{{ 1", "|int", 10000, " }}"), "limit of 2500 levels");
    CHECK_REFUSED(repeated(arena, "", "{{1}}", 400000, ""), "limit of 1000000 tokens");
    CHECK_REFUSED("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "limit of 200 calls");
    CHECK_REFUSED(repeated(arena, "{% macro m() %}{{ ", "shout(", 90,
                           repeated(arena, "m()", ")", 90, " }}{% endmacro %}{{ m() }}")),
                  "limit of 2500 levels");
    CHECK_REFUSED("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "limit of 200 calls");
    CHECK_REFUSED("{% block a %}{{ self.a() }}{% endblock %}", "limit of 200 calls");
    CHECK_REFUSED("{% set l = [] %}{% do l.append(l) %}{{ l|map(*['map'] * 2600) }}", "limit of 2500 levels");
    struct site *site = site_new(arena);
    map_set_text(site->files, "again", "{% import 'again' as a %}");
    map_set_text(site->files, "child", "{% extends 'child' %}");
    CHECK(strstr(shown(site, "{% include 'again' %}"), "limit of 200 calls"));
    CHECK(strstr(shown(site, "{% include 'child' %}"), "limit of 200 levels"));
    return NULL;
}

TEST(depth_is_limited_within_a_threads_stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, MIB(8)) == 0);
    CHECK(pthread_create(&thread, &attributes, go_deep, arena) == 0 && pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
}

TEST(work_and_size_are_limited)
{
    CHECK_REFUSED("{% set r = range(100000) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
                  "limit of 50000000 steps");
    CHECK_REFUSED("{% set l = [] %}{% for a in range(99) %}{% do l.append('x' * 10**7) %}{% endfor %}",
                  "limit of 256 MiB");
    CHECK_REFUSED("{{ range(10**10) }}", "limit of 100000 items");
    CHECK_REFUSED("{{ 'x' * 10**11 }}", "limit of 32 MiB");
    CHECK_REFUSED("{{ '%99999999999s' % 1 }}", "limit of 32 MiB");
    CHECK_REFUSED("{{ 'x'|center(10**11) }}", "limit of 32 MiB");
    CHECK_REFUSED("{% set x = 'x' * 10**6 %}{{ x|replace('x', x) }}", "limit of 32 MiB");
    CHECK_REFUSED("{% set x = 'x' * 10**6 %}{% for a in range(99) %}{{ x }}{% endfor %}", "limit of 32 MiB");
}

TEST(a_list_that_holds_itself_or_doubles_is_refused)
{
    static const char *const uses[] = { "l", "l|json", "l|yaml", "l == m", "l|flatten", "shout('', l)" };
    const char *cycles = "{% set l, m = [], [] %}{% do l.extend([l, l]), m.extend([m, m]) %}";
    for (size_t i = 0; i < COUNT(uses); i++)
        CHECK_REFUSED(arena_printf(arena, "%s{{ %s }}", cycles, uses[i]), "holds itself");
    CHECK_REFUSED(repeated(arena, "{% set l = 1 %}", "{% set l = [l, l] %}", 60, "{{ shout('', l) }}"),
                  "limit of 64 MiB");
}
