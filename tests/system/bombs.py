"""Sites that would take all time or memory, but for a limit. Each is its files, and two parts of its refusal."""

ALL = {"data/common.yaml": "site::all: [a]\n"}
DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))
BRACKETS = "[" * 200_000


def in_data(text, limit):
    return {"data/common.yaml": text}, "data/common.yaml:", limit


def in_class(text, limit):
    return {**ALL, "classes/a.sls": text, "../outside": "x: test.nop"}, "classes/a.sls:", limit


BOMBS = {
    "brackets in data": in_data(f"a: {BRACKETS}", "deeper than 128 levels"),
    "brackets in a class": in_class(f"a: {BRACKETS}", "deeper than 128 levels"),
    "brackets in a template": in_class("{{ " + BRACKETS + " }}", "limit of 100"),
    "brackets in a type": in_class("{% param a: " + "Array[" * 200_000 + " %}", "more than 32 deep"),
    "brackets in facts": ({**ALL, "facts/default.json": BRACKETS}, "facts/default.json:", "deeper than 128 levels"),
    "doubling aliases": in_data(DOUBLING, "more than 256 MiB"),
    "doubling aliases in a class": in_class(DOUBLING, "more than 256 MiB"),
    "a cyclic alias": in_data("a: &a [*a]", "alias"),
    "doubling lookups": (
        {
            "data/common.yaml": "site::all: ['%{lookup(\"a59\")}']\na0: xx\n"
            + "".join(f'a{i}: \'%{{lookup("a{i - 1}")}}%{{lookup("a{i - 1}")}}\'\n' for i in range(1, 60))
        },
        "data/common.yaml:",
        "longer than 16 MiB",
    ),
    "an endless macro": in_class("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "limit of 200 calls"),
    "a forking macro": in_class(
        "{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(90) }}", "than the limit of"
    ),
    "nested loops": in_class(
        "{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}", "than the limit of"
    ),
    "nested loops over one list": in_class(
        "{% set r = range(100000) | list %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "than the limit of",
    ),
    "a huge string": in_class("{{ 'x' * 10 ** 11 }}", "limit of 32 MiB"),
    "a huge list": in_class("{{ [0] * 10 ** 11 }}", "than the limit of"),
    "a list that holds itself": in_class("{% set l = [] %}{% do l.append(l) %}{{ l }}", "limit of 128"),
    "a slow regular expression": in_class("{{ ('a' * 99 ~ '!') | regex_match('(a|aa)+$') }}", "limit"),
    "an include from above the site": in_class("{% include '../../outside' %}", "outside"),
    "an include by an absolute path": in_class("{% include '/etc/passwd' %}", "/etc/passwd"),
}
