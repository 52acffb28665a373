/* pkg_arguments.c - the arguments of pkg.installed and pkg.latest, and the options that they give a provider. */
#include "states/host/staging.h"
#include "states/modules/names.h"
#include "states/modules/pkg_install.h"

#define FIELD(name) offsetof(struct install_args, name)
const struct arg_spec pkg_latest_args[] = {
    { "", ARG_GROUP, FIELD(packages), .group = package_name_args },
    { "refresh", ARG_MAYBE, FIELD(refresh),
      "Whether the lists must be refreshed first. By default it is tried, and for the latest version it must "
      "succeed." },
    { "cache_valid_time", ARG_SECONDS, FIELD(cache_valid_time), "With apt, lists this young are not refreshed." },
    { "fromrepo", ARG_TEXT, FIELD(fromrepo), "The repository to install from; with apt, the release to prefer." },
    { "enablerepo", ARG_TEXT, FIELD(enablerepo), "With dnf and yum, more repositories to use.", ARG_LIST },
    { "disablerepo", ARG_TEXT, FIELD(disablerepo), "With dnf and yum, repositories to leave out.", ARG_LIST },
    { "disableexcludes", ARG_TEXT, FIELD(disableexcludes), "With dnf and yum, whose excludes to disregard, or all." },
    { "hold", ARG_MAYBE, FIELD(hold), "Whether the packages are held at their versions." },
    { "update_holds", ARG_FLAG, FIELD(update_holds), "A held package may be changed. It stays held." },
    { "only_upgrade", ARG_FLAG, FIELD(only_upgrade), "Fail rather than install a package that is not there." },
    { "resolve_capabilities", ARG_FLAG, FIELD(resolve_capabilities), "A name may be what another package provides." },
    { "install_recommends", ARG_FLAG, FIELD(install_recommends),
      "If false, apt, dnf and zypper leave out recommended packages.", ARG_DEFAULT_ON },
    { "no_recommends", ARG_FLAG, FIELD(no_recommends), "The opposite." },
    { "skip_verify", ARG_FLAG, FIELD(skip_verify),
      "Accept packages that are not signed. pacman and ALT's apt go by their own configuration." },
    { "force_conf_new", ARG_FLAG, FIELD(force_conf_new), "With dpkg, a new version replaces changed configuration." },
    { "force_yes", ARG_FLAG, FIELD(force_yes),
      "apt may change held packages, remove essential ones and accept unsigned ones." },
    { "debconf", ARG_TEXT, FIELD(debconf),
      "With dpkg, a file for debconf-set-selections, read before an installation: a URL or a path." },
    { "setopt", ARG_TEXT, FIELD(setopt),
      "With dnf and yum, settings as NAME=VALUE, in a list or with commas between them.", ARG_LIST },
    { "allowvendorchange", ARG_FLAG, FIELD(allowvendorchange),
      "With zypper, a package may be replaced by another vendor's." },
    { "novendorchange", ARG_FLAG, FIELD(novendorchange), "If false, the same.", ARG_DEFAULT_ON },
    { "sysupgrade", ARG_FLAG, FIELD(sysupgrade),
      "With pacman, an installation from a repository upgrades the whole system." },
    { "ignore_repo_failure", ARG_FLAG, FIELD(unused), "No effect: a repository that zypper skips is never a failure." },
    { "diff_attr", ARG_ANY, FIELD(unused_value), "No effect: a change is always the old version and the new." },
    { "downloadonly", ARG_FLAG, FIELD(downloadonly),
      "What would be installed is only fetched into the package manager's cache, unless it is there." },
    { "watch_flags", ARG_FLAG, FIELD(unused), "No effect: it is for Gentoo." },
    { "report_reboot_exit_codes", ARG_FLAG, FIELD(unused), "No effect: it is for Windows." },
    { 0 },
};

const struct arg_spec pkg_installed_args[] = {
    { "", ARG_GROUP, .group = pkg_latest_args },
    { "version", ARG_TEXT, FIELD(packages.version),
      "Such as 1.2-3, 1.2*, '>=1.2, <2, !=1.5' or latest. By default any will do. No effect with sources." },
    { "sources", ARG_PAIRS, FIELD(sources),
      "Package files as NAME: SOURCE, from salt://, http(s), ftp or a path. Each must be at its file's version." },
    { "allow_updates", ARG_FLAG, FIELD(allow_updates), "A version newer than an exact one will do." },
    { "", ARG_GROUP, FIELD(packages), .group = package_version_args },
    { "reinstall", ARG_FLAG, FIELD(reinstall), "Install the packages again, in every run." },
    { "pkg_verify", ARG_ANY, FIELD(pkg_verify),
      "Install a package again if its files were changed: true, or a list of the next two. Not with pacman." },
    { "ignore_types", ARG_TEXT, FIELD(ignore_types), "The files that pkg_verify disregards.", ARG_LIST,
      "config, doc, ghost, license, readme" },
    { "verify_options", ARG_WORD, FIELD(verify_options), "Options of rpm -V for it, such as nodeps.", ARG_LIST },
    { "skip_suggestions", ARG_FLAG, FIELD(unused), "No effect: no other names are looked for." },
    { 0 },
};

int pkg_installed_validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct install_args *args = bound;
    if (args->packages.pkgs && args->sources)
        return error_set(err, "'pkgs' and 'sources' exclude each other");
    if (args->packages.pkgs && args->packages.version && *args->packages.version)
        return error_set(err, "with 'pkgs', give each version as NAME: VERSION");
    if (args->downloadonly &&
        (args->sources || args->hold != MAYBE_UNSET || args->reinstall || args->debconf || args->resolve_capabilities))
        return error_set(
            err, "'downloadonly' excludes 'sources', 'hold', 'reinstall', 'debconf' and 'resolve_capabilities'");
    if (args->fromrepo && *args->fromrepo == '-')
        return error_set(err, "'fromrepo' cannot start with a dash");
    if (args->debconf && !source_is_valid(args->debconf))
        return error_set(err, "'debconf' must be a URL or an absolute path");
    struct value *files = value_map(arena);
    FOR_EACH_ENTRY(name, source, args->sources) {
        if (!value_text(source) || !source_is_valid(value_text(source)))
            return error_set(err, "each of 'sources' must be NAME: SOURCE, with a URL or an absolute path");
        map_put(files, name, value_null(arena));
    }
    if (package_verify_validate(arena, args, err) < 0)
        return -1;
    return packages_validate(args->sources ? files : packages_declared(arena, &args->packages),
                             args->resolve_capabilities, err);
}

int pkg_latest_validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct install_args *args = bound;
    FOR_EACH_ITEM(version, args->packages.pkgs)
        if (value_text(version) && !streq(value_text(version), LATEST))
            return error_set(err, "'pkgs' takes no versions here; use pkg.installed");
    return pkg_installed_validate(arena, bound, err);
}

/* One to a line. A comma that no NAME= follows is part of a value. */
static const char *settings_of(struct arena *arena, const struct value *setopt)
{
    char *text = arena_strdup(arena, names_join(arena, setopt));
    for (char *comma = text; (comma = strchr(comma, ',')); comma++)
        if (comma[1 + strcspn(comma + 1, ",=")] == '=')
            *comma = '\n';
    return *text ? text : NULL;
}

struct package_options install_options(struct arena *arena, const struct install_args *args)
{
    return (struct package_options){ {
        [OPTION_FROM_REPO] = args->fromrepo && *args->fromrepo ? args->fromrepo : NULL,
        [OPTION_DISABLE_REPO] = value_count(args->disablerepo) > 0 ? names_join(arena, args->disablerepo) : NULL,
        [OPTION_ENABLE_REPO] = value_count(args->enablerepo) > 0 ? names_join(arena, args->enablerepo) : NULL,
        [OPTION_DISABLE_EXCLUDES] = args->disableexcludes,
        [OPTION_SKIP_RECOMMENDED] = !args->install_recommends || args->no_recommends ? "" : NULL,
        [OPTION_SKIP_VERIFY] = args->skip_verify ? "" : NULL,
        [OPTION_NEW_CONFIG] = args->force_conf_new ? "" : NULL,
        [OPTION_FORCE] = args->force_yes ? "" : NULL,
        [OPTION_SETTINGS] = settings_of(arena, args->setopt),
        [OPTION_VENDOR_CHANGE] = args->allowvendorchange || !args->novendorchange ? "" : NULL,
        [OPTION_DOWNLOAD_ONLY] = args->downloadonly ? "" : NULL,
        [OPTION_SYSTEM_UPGRADE] = args->sysupgrade && !args->sources ? "" : NULL,
    } };
}
