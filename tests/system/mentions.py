"""Finds what a page names that does not exist: links, source files, make targets, commands and options."""

import fnmatch
import functools
import re
import shlex

from pages import COMMAND, Page
from support import ROOT, run

SOURCE_FOLDERS = ("common", "pki", "proto", "states", "agent", "master", "tests", "packaging", "docs", ".ci")
SOURCE_NAME = re.compile(r"\w[\w*/-]*\.(?:c|h|def)")
PROGRAMS = ("reeve", "reeve-master", "reeve-agent", "reeve-relay")
OPTION = re.compile(r"--[a-z][a-z0-9-]*")


def broken_links(page):
    for link in page.links():
        if "://" in link:
            continue
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        if not target.exists() or (anchor and anchor not in Page(target).anchors()):
            yield link


@functools.cache
def source_paths():
    return [path.relative_to(ROOT).as_posix() for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]


def missing_sources(page):
    """A path from the top of the tree must be there. A C file may also be named by the end of its path."""
    for span in page.spans:
        top, slash, rest = span.partition("/")
        if top in SOURCE_FOLDERS and slash and " " not in span:
            if rest and not fnmatch.filter(source_paths(), span.rstrip("/")):
                yield span
        elif SOURCE_NAME.fullmatch(span):
            if not fnmatch.filter(source_paths(), f"*/{span}"):
                yield span


def command_lines(page):
    yield from page.spans
    for block in page.blocks:
        if block.language == "console":
            yield from (command for command, _ in COMMAND.findall(block.body))
        elif block.language in ("sh", ""):
            yield from block.body.splitlines()


def invocations(page, programs):
    """The words of each simple command that starts with one of programs, up to any "--"."""
    start = re.compile(rf"(?:^|[|;&(] *|sudo )((?:{'|'.join(programs)}) .*)")
    for line in command_lines(page):
        while found := start.search(line):
            lexer = shlex.shlex(found[1], punctuation_chars=True)
            lexer.whitespace_split = True
            words = []
            for word in lexer:
                if word == "--" or word[0] in "|;&)":
                    break
                words.append(word)
            yield words
            line = found[1].partition(" ")[2]


def unknown_make_targets(page):
    rules = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets = " ".join(rules).split()
    for words in invocations(page, ["make"]):
        if any(re.fullmatch(r"[a-z][\w-]*", word) and word not in targets for word in words[1:2]):
            yield " ".join(words)


@functools.cache
def options_of(*command):
    listed = re.findall(rf"^  ({OPTION.pattern})", run(*command, "--help").stdout, re.MULTILINE)
    return {*listed, *(f"--no-{option[2:]}" for option in listed)}


@functools.cache
def subcommands():
    names = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", run("reeve", "--help").stdout, re.MULTILINE)
    return [("reeve", *name.split()) for name in names]


def all_commands():
    return [*subcommands(), *((program,) for program in PROGRAMS[1:])]


def unknown_commands(page):
    """Prose may also name a whole family, as in `reeve key`, or an option of every command, as in `reeve --help`."""
    for words in invocations(page, PROGRAMS):
        exact = [command for command in all_commands() if tuple(words[: len(command)]) == command]
        named = tuple(word for word in words if not word.startswith("--"))
        family = [command for command in subcommands() if command[: len(named)] == named]
        meant = [max(exact, key=len)] if exact else family
        options = {found[0] for word in words if (found := OPTION.match(word))} - {"--version"}
        if not any(options <= options_of(*command) for command in meant):
            yield " ".join(words)


def unknown_options(page):
    """Those in the first column of a table, which lists the options of some command."""
    for cell in re.findall(r"^\| (`--.*?) \|", page.prose, re.MULTILINE):
        for option in OPTION.findall(cell):
            if not any(option in options_of(*command) for command in all_commands()):
                yield option


CHECKS = (broken_links, missing_sources, unknown_make_targets, unknown_commands, unknown_options)


def faults(page):
    return [f"{page.path}: {check.__name__}: {found}" for check in CHECKS for found in check(page)]
