"""reeve doc: classes and functions, from their declarations."""

from support import contains, reeve, reeve_json, same, write_files

PARAMS = "{% param port: Integer[1, 9] = 4 + 1 %} {# Its port. #}\n{% param any %}\n"


def test_a_class(tmp):
    heads = [
        "# Serves\n# pages. And more.\n#\n#   indented\n\n# not this\n",
        "\ufeff#!jinja|yaml\r\n# vim: ft=sls\r\n# Serves\r\n# pages. And more.\r\n#\r\n#   indented\r\n",
        "{#- Serves\n    pages. And more.\n\n      indented -#}\n",
        "{#\n  Serves\n  pages. And more.\n\n    indented\n#}\n",
    ]
    parameters = [
        {"name": "port", "type": "Integer[1, 9]", "default": "4 + 1", "required": False, "description": "Its port."},
        {"name": "any", "type": "Any", "default": None, "required": True, "description": None},
    ]
    for head in heads:
        write_files(tmp, {"classes/web/server/init.sls": head + PARAMS})
        page = reeve_json("doc", "web.server", "--site", tmp)
        same((page["name"], page["summary"], page["parameters"]), ("web::server", "Serves pages.", parameters))
        same(page["description"], "Serves\npages. And more.\n\n  indented")
    text = reeve("doc", "web::server", "--site", tmp).stdout
    contains(text, "web::server::NAME", "port: Integer[1, 9] (default: 4 + 1)\n      Its port.", "any: Any (required)")


def test_a_function(tmp):
    page = reeve_json("doc", "file.managed")
    arguments = {each["name"]: each for each in page["parameters"]}
    same((arguments["replace"]["default"], arguments["makedirs"]["default"]), ("true", "false"))
    contains(arguments["dir_mode"]["type"], "octal")
    assert "user" in arguments and "watch_in" in page["requisites"] and "onlyif" in page["global_arguments"]
    contains(reeve("doc", "file.managed").stdout, "  dir_mode: an octal", "Requisites:\n  require, ", "unless")


def test_all_that_is_listed_has_a_page(tmp):
    listing = reeve_json("doc")
    assert listing["classes"] and listing["functions"]
    for item in listing["classes"] + listing["functions"]:
        page = reeve_json("doc", item["name"])
        assert page["summary"] and all(each["description"] for each in page["parameters"]), item["name"]
    contains(reeve("doc").stdout, "profile::ssh::base  ", "file.managed  ")


def test_unknown_and_broken(tmp):
    contains(reeve("doc", "file.manged", status=2).stderr, "did you mean 'file.managed'?")
    contains(reeve("doc", "profile::ssh::bse", status=2).stderr, "did you mean 'profile::ssh::base'?")
    write_files(tmp, {"classes/a.sls": "# Broken.\n{% if %}\n"})
    contains(reeve("doc", "a", "--site", tmp, status=2).stderr, "classes/a.sls:2")
    same(reeve_json("doc", "--site", tmp)["classes"][0], {"name": "a", "summary": "Broken."})
