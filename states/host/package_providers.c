#include "states/host/package_providers.h"

#include "common/process.h"

#define NAME "(?P<name>[^\\s:]+)"
#define ARCH "(?P<arch>\\w+)"
#define VERSION "(?P<version>\\S+)"
#define LINES "(?:.+\\n)*?" /* of one paragraph */

#define APT_GET                                                                                                        \
    "apt-get", "-q", "-y", "-o", "APT::Cmd::Pattern-Only=true", "-o", "DPkg::Options::=--force-confdef", "-o",         \
        "DPkg::Options::=--force-confold"
/* A question does not write the cache. */
#define APT_CACHE "apt-cache", "-o", "APT::Cmd::Pattern-Only=true", "-o", "Dir::Cache::pkgcache="
#define APT_REPOSITORIES "/etc/apt/{sources.list,trusted.gpg,{sources.list.d,trusted.gpg.d,keyrings}/*}"
#define APT_RELEASE ARGV("-o", "APT::Default-Release={value}")

#define RPM_FORMAT "%{NAME} %{ARCH} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n"
#define RPM_LINE "^" NAME " " ARCH " (?:0:)?" VERSION "$"
#define RPM_DATABASE(holds) "{{/var/lib,/usr/lib/sysimage}/rpm/{rpmdb.sqlite,Packages,Packages.db}," holds "}"
#define RPM_BUSY "can't create transaction lock.*temporarily unavailable"
#define OVER_RPM                                                                                                       \
    .rules = VERSION_RPM, .arch_separator = ".", .native = "rpm", .suffix = ".rpm", .verify = ARGV("rpm", "-V"),       \
    .installed = { ARGV("rpm", "-qa", "--qf", RPM_FORMAT), .pattern = RPM_LINE },                                      \
    .inspect = { ARGV("rpm", "-qp", "--nosignature", "--qf", RPM_FORMAT), .pattern = RPM_LINE },                       \
    .provides = { ARGV("rpm", "-q", "--qf", RPM_FORMAT, "--whatprovides"), .pattern = RPM_LINE,                        \
                  .nothing = "no package provides|is not owned by any package|file /.*: No such file" }

/* Left to themselves, dnf and yum wait for their own locks without end. */
#define YUM(tool) tool, "-y", "--setopt=exit_on_lock=True"
#define YUM_BUSY "already locked by|holding the yum lock|" RPM_BUSY
/* A long name puts the rest on the next line. */
#define YUM_LIST(...)                                                                                                  \
    {                                                                                                                  \
        ARGV(__VA_ARGS__), .nothing = "No matching",                                                                   \
                           .pattern = "^" NAME "\\.(?!src\\b)" ARCH "\\s+(?P<version>\\S+-\\S+)\\s+\\S"                \
    }
#define YUM_OPTION(...)                                                                                                \
    {                                                                                                                  \
        ARGV(__VA_ARGS__), ARGV(__VA_ARGS__)                                                                           \
    }
#define LIKE_YUM(tool, locks)                                                                                          \
    OVER_RPM, .name = (tool), .program = "/usr/bin/" tool, .systems = "rhel fedora centos", .busy = YUM_BUSY,          \
              .database = RPM_DATABASE(locks), .repositories = "/etc/yum.repos.d/*.repo", .format = REPOSITORY_YUM,    \
              .holds = { .file = (locks), .pattern = "^(?:\\d+:)?(?P<name>[^#!\\s]\\S*)-[^\\s-]+-[^\\s-]+$" },         \
              .offered = YUM_LIST(YUM(tool), "-q", "--disableplugin=versionlock", "list", "--showduplicates"),         \
              .candidate = YUM_LIST(YUM(tool), "-q", "--disableplugin=versionlock", "list"),                           \
              .options = { [OPTION_FROM_REPO] = YUM_OPTION("--disablerepo=*", "--enablerepo={value}"),                 \
                           [OPTION_DISABLE_REPO] = YUM_OPTION("--disablerepo={value}"),                                \
                           [OPTION_ENABLE_REPO] = YUM_OPTION("--enablerepo={value}"),                                  \
                           [OPTION_DISABLE_EXCLUDES] = YUM_OPTION("--disableexcludes={value}"),                        \
                           [OPTION_SETTINGS] = YUM_OPTION("--setopt={value}"),                                         \
                           [OPTION_SKIP_RECOMMENDED] = { ARGV("--setopt=install_weak_deps=False") },                   \
                           [OPTION_DOWNLOAD_ONLY] = { ARGV("--downloadonly") },                                        \
                           [OPTION_SKIP_VERIFY] = { ARGV("--nogpgcheck") } },                                          \
              .downloads = "/var/cache/{dnf/*,libdnf5/*,yum/*/*/*}/packages/{name}-*.rpm",                             \
              .pinned = "{name}-{version}{arch}", .hold = { ARGV(YUM(tool), "versionlock", "add") }

#define ZYPPER "zypper", "--non-interactive", "--no-refresh"
#define ZYPPER_INSTALL ZYPPER, "install", "--auto-agree-with-licenses", "--oldpackage"

#define PACMAN "pacman", "--noconfirm", "--noprogressbar"
#define PACMAN_LINE "^" NAME " " VERSION "$"
#define PACMAN_OFFER "^\\S+ " NAME " " VERSION
#define PACMAN_IGNORE "^[ \\t]*IgnorePkg[ \\t]*="

#define ALT_HOLDS "/etc/apt/apt.conf.d/reeve-holds.conf"
#define ALT_VERSION "(?P<version>(?:\\d+:)?\\w[^\\s:@]*)" /* without the tag and the time of the build */

const struct provider providers[] = {
    {
        .name = "apt",
        .program = "/usr/bin/apt-get",
        .systems = "debian ubuntu",
        .environment = ARGV("DEBIAN_FRONTEND", "noninteractive", "APT_LISTCHANGES_FRONTEND", "none",
                            "APT_LISTBUGS_FRONTEND", "none", "UCF_FORCE_CONFFOLD", "1", "NEEDRESTART_MODE", "l"),
        .busy = "Could not get lock|locked by another process",
        .rules = VERSION_DEBIAN,
        .arch_separator = ":",
        .native = "dpkg",
        .database = "/var/lib/dpkg/status",
        .repositories = APT_REPOSITORIES,
        .lists = "/var/lib/apt/lists",
        .format = REPOSITORY_APT,
        /* W and t only wait for triggers. */
        .installed = { ARGV("dpkg-query", "-W", "-f", "${db:Status-Abbrev} ${Package} ${Architecture} ${Version}\n"),
                       .pattern = "^.(?:[iWt] |(?P<residue>c.)|(?P<broken>[^n].)) " NAME " " ARCH " " VERSION "$" },
        .holds = { .file = "/var/lib/dpkg/status",
                   .pattern = "^Package: " NAME "\\n(?:\\w+: yes\\n)*Status: hold " LINES "Architecture: " ARCH },
        .offered = { ARGV(APT_CACHE, "madison"),
                     .pattern = "^ *" NAME "(?::" ARCH ")? \\| +" VERSION " \\| .*(?<!Sources)$" },
        .candidate = { ARGV(APT_CACHE, "policy"),
                       .pattern = "^" NAME "(?::" ARCH ")?:\\n.*\\n +Candidate: (?!\\()" VERSION },
        .inspect = { ARGV("dpkg-deb", "-W", "--showformat", "${Package} ${Architecture} ${Version}\n"),
                     .pattern = "^" NAME " " ARCH " " VERSION "$" },
        .provides = { ARGV("dpkg-query", "-W", "-f", "${db:Status-Abbrev} ${Package} ${Provides}\n"), .whole = true,
                      .pattern = "^.[iWt]  " NAME " (?:.*, )?{regex}(?:[ ,]|$)" },
        .verify = ARGV("dpkg", "--verify"),
        .preseed = ARGV("debconf-set-selections"),
        .refresh = ARGV("apt-get", "-q", "update"),
        .verbs = {
            [PACKAGE_INSTALL] = ARGV(APT_GET, "--allow-downgrades", "install"),
            [PACKAGE_REINSTALL] = ARGV(APT_GET, "--reinstall", "install"),
            [PACKAGE_REMOVE] = ARGV(APT_GET, "remove"),
            [PACKAGE_PURGE] = ARGV(APT_GET, "purge"),
        },
        .options = {
            [OPTION_FROM_REPO] = { APT_RELEASE, APT_RELEASE },
            [OPTION_SKIP_RECOMMENDED] = { ARGV("--no-install-recommends") },
            [OPTION_DOWNLOAD_ONLY] = { ARGV("--download-only") },
            [OPTION_SKIP_VERIFY] = { ARGV("--allow-unauthenticated") },
            [OPTION_NEW_CONFIG] = { ARGV("-o", "DPkg::Options::=--refuse-confdef,confold", "-o",
                                         "DPkg::Options::=--force-confnew") },
            [OPTION_FORCE] = { ARGV("--allow-remove-essential", "--allow-change-held-packages",
                                    "--allow-unauthenticated") },
        },
        .pinned = "{name}{arch}={version}",
        .suffix = ".deb",
        .downloads = "/var/cache/apt/archives/{name}_*.deb",
        .hold = { ARGV("apt-mark", "hold") },
        .unhold = { ARGV("apt-mark", "unhold") },
    },
    {
        OVER_RPM,
        .name = "apt-rpm",
        .program = "/usr/bin/apt-get",
        .systems = "altlinux",
        .busy = "Could not get lock|" RPM_BUSY,
        .database = RPM_DATABASE(ALT_HOLDS),
        .repositories = APT_REPOSITORIES,
        .lists = "/var/lib/apt/lists",
        .format = REPOSITORY_APT,
        .holds = { .file = ALT_HOLDS, .pattern = "^RPM::Hold:: .* // " NAME "$" },
        .offered = { ARGV("apt-cache", "show"), .nothing = "No packages found",
                     .pattern = "^Package: " NAME "\\n" LINES "Version: " ALT_VERSION },
        .candidate = { ARGV("apt-cache", "policy"), .pattern = "^" NAME ":\\n.*\\n +Candidate: " ALT_VERSION },
        .refresh = ARGV("apt-get", "-q", "update"),
        .verbs = {
            [PACKAGE_INSTALL] = ARGV("apt-get", "-q", "-y", "install"),
            [PACKAGE_DOWNGRADE] = ARGV("apt-get", "-q", "-y", "--force-yes", "install"),
            [PACKAGE_REINSTALL] = ARGV("apt-get", "-q", "-y", "--reinstall", "install"),
            [PACKAGE_REMOVE] = ARGV("apt-get", "-q", "-y", "remove"),
        },
        .options = {
            [OPTION_FROM_REPO] = { APT_RELEASE, APT_RELEASE },
            [OPTION_FORCE] = { ARGV("--force-yes") },
            [OPTION_DOWNLOAD_ONLY] = { ARGV("--download-only") },
        },
        .downloads = "/var/cache/apt/archives/{name}_*.rpm",
        .pinned = "{name}={version}",
        .hold = { .pattern = "\\Z", .replacement = "RPM::Hold:: \"^{regex}$\"; // {name}\n" },
        .unhold = { .pattern = "^RPM::Hold:: .* // {regex}\\n", .replacement = "" },
    },
    {
        LIKE_YUM("dnf", "/etc/dnf/plugins/versionlock.list"),
        .refresh = ARGV(YUM("dnf"), "-q", "makecache", "--refresh"),
        .verbs = {
            [PACKAGE_INSTALL] = ARGV(YUM("dnf"), "install"),
            [PACKAGE_REINSTALL] = ARGV(YUM("dnf"), "reinstall"),
            [PACKAGE_REMOVE] = ARGV(YUM("dnf"), "--setopt=clean_requirements_on_remove=False", "remove"),
        },
        .unhold = { ARGV(YUM("dnf"), "versionlock", "delete") },
    },
    {
        LIKE_YUM("yum", "/etc/yum/pluginconf.d/versionlock.list"),
        .notices = { 100 }, /* there are updates */
        .expire = ARGV(YUM("yum"), "-q", "clean", "expire-cache"),
        .refresh = ARGV(YUM("yum"), "-q", "check-update"), /* makecache would fetch the lists of files too */
        .verbs = {
            [PACKAGE_INSTALL] = ARGV(YUM("yum"), "install"),
            [PACKAGE_DOWNGRADE] = ARGV(YUM("yum"), "downgrade"),
            [PACKAGE_REINSTALL] = ARGV(YUM("yum"), "reinstall"),
            [PACKAGE_REMOVE] = ARGV(YUM("yum"), "remove"),
        },
        .unhold = { .pattern = "^(?:\\d+:)?{regex}-[^\\s-]+-[^\\s-]+$\\n?", .replacement = "" },
    },
    {
        OVER_RPM,
        .name = "zypper",
        .program = "/usr/bin/zypper",
        .systems = "suse opensuse sles",
        .busy = "System management is locked|" RPM_BUSY,
        .notices = { 102, 103, 106 }, /* reboot, restart zypper, a repository was skipped */
        .database = RPM_DATABASE("/etc/zypp/locks"),
        .repositories = "/etc/zypp/repos.d/*.repo",
        .format = REPOSITORY_ZYPPER,
        .holds = { .file = "/etc/zypp/locks", .pattern = "^solvable_name: " NAME "$" },
        .offered = { ARGV(ZYPPER, "--xmlout", "search", "--details", "--match-exact", "--type", "package"),
                     .nothing = "No matching items",
                     .pattern = "<solvable [^>]*name=\"(?P<name>[^\"]+)\"[^>]* edition=\"(?P<version>[^\"]+)\" arch=\"" ARCH },
        .candidate = { ARGV(ZYPPER, "info", "--type", "package"), .nothing = "not found",
                       .pattern = "^Name +: " NAME "\\nVersion +: " VERSION "\\nArch +: " ARCH },
        .refresh = ARGV("zypper", "--non-interactive", "refresh"),
        .verbs = {
            [PACKAGE_INSTALL] = ARGV(ZYPPER_INSTALL),
            [PACKAGE_REINSTALL] = ARGV(ZYPPER_INSTALL, "--force"),
            [PACKAGE_REMOVE] = ARGV(ZYPPER, "remove"),
        },
        .options = {
            [OPTION_FROM_REPO] = { ARGV("--from", "{value}"), ARGV("--repo", "{value}") },
            [OPTION_SKIP_RECOMMENDED] = { ARGV("--no-recommends") },
            [OPTION_SKIP_VERIFY] = { ARGV("--no-gpg-checks"), .early = true },
            [OPTION_VENDOR_CHANGE] = { ARGV("--allow-vendor-change") },
            [OPTION_DOWNLOAD_ONLY] = { ARGV("--download-only") },
        },
        .downloads = "/var/cache/zypp/packages/*/{,*/,*/*/}{name}-*.rpm",
        .pinned = "{name}{arch}={version}",
        .hold = { ARGV(ZYPPER, "addlock") },
        .unhold = { ARGV(ZYPPER, "removelock") },
    },
    {
        .name = "pacman",
        .program = "/usr/bin/pacman",
        .systems = "arch",
        .busy = "unable to lock database",
        .rules = VERSION_PACMAN,
        .database = "{/var/lib/pacman/local,/etc/pacman.conf}",
        .repositories = "/etc/pacman{.conf,.d/*list}",
        .format = REPOSITORY_PACMAN,
        .installed = { ARGV("pacman", "-Q"), .pattern = PACMAN_LINE },
        .holds = { .file = "/etc/pacman.conf", .pattern = "(?:" PACMAN_IGNORE "|\\G(?!\\A))[ \\t]*(?P<name>[^\\s#]+)" },
        .offered = { ARGV("pacman", "-Sl"), .whole = true, .pattern = PACMAN_OFFER },
        .candidate = { ARGV("pacman", "-Sl"), .whole = true, .first_counts = true, .pattern = PACMAN_OFFER },
        .inspect = { ARGV("pacman", "-Qp"), .pattern = PACMAN_LINE },
        .provides = { ARGV("pacman", "-Q"), .nothing = "was not found", .pattern = PACMAN_LINE },
        .refresh = ARGV(PACMAN, "-Sy"),
        .verbs = {
            [PACKAGE_INSTALL] = ARGV(PACMAN, "-S"),
            [PACKAGE_INSTALL_FILE] = ARGV(PACMAN, "-U"),
            [PACKAGE_REINSTALL_FILE] = ARGV(PACMAN, "-U"),
            [PACKAGE_REMOVE] = ARGV(PACMAN, "-R"),
            [PACKAGE_PURGE] = ARGV(PACMAN, "-R", "--nosave"),
        },
        .options = {
            [OPTION_FROM_REPO] = { .query = ARGV("{value}") },
            [OPTION_SYSTEM_UPGRADE] = { ARGV("-u") },
            [OPTION_DOWNLOAD_ONLY] = { ARGV("--downloadonly") },
        },
        .downloads = "/var/cache/pacman/pkg/{name}-*.pkg.tar{,.gz,.xz,.zst,.bz2,.lz4}",
        .pinned = "{name}={version}",
        .repo_prefix = "{value}/",
        .suffix = "",
        .hold = { .pattern = "^\\[options\\].*\\n", .replacement = "\\g<0>IgnorePkg = {name}\n" },
        .unhold = { .pattern = PACMAN_IGNORE "[ \\t]*{regex}[ \\t]*\\n|(" PACMAN_IGNORE ".*?)(?<![^\\s=]){regex}(?: |$)",
                    .replacement = "\\1" },
    },
    { 0 },
};
