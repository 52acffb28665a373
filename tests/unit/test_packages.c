#include "states/host/package_cache.h"
#include "states/validate.h"
#include "tests/unit/check.h"

TEST(arguments_that_are_refused)
{
    static const struct {
        const char *function, *name, *args, *error;
    } cases[] = {
        { "pkg.installed", "-y", "{}", "a package's name" },
        { "pkg.removed", "lib*", "{}", "a package's name" },
        { "pkg.purged", "p", "{'pkgs': ['a b']}", "a package's name" },
        { "pkg.installed", "p", "{'version': '=>1'}", "a version must be" },
        { "pkg.installed", "p", "{'sources': {'p': 'p.deb'}}", "absolute path" },
        { "pkg.installed", "p", "{'pkg_verify': [{'ignore': 'doc'}]}", "ignore_types" },
        { "pkg.latest", "p", "{'pkgs': [{'a': '1'}]}", "no versions" },
        { "pkgrepo.managed", "r", "{'humanname': 'a\\ngpgcheck=0'}", "one line" },
        { "pkgrepo.managed", "r", "{'keyid': 'ABCDEF01'}", "needs 'keyserver'" },
        { "pkgrepo.managed", "r", "{'enabled': 1, 'disabled': true}", "contradict" },
        { "pkgrepo.managed", "r", "{'key_url': 'http://localhost/k', 'allow_insecure_key': false}", "not https" },
        { "pkgrepo.absent", "ppa:a/../b", "{}", "OWNER/NAME" },
        { "pkgrepo.absent", "r", "{'copr': '--hub/x'}", "OWNER/NAME" },
        { "pkgrepo.managed", "ppa:a/b", "{'ppa_auth': 'me:pw'}", "give 'keyid'" },
        { "pkgrepo.managed", "ppa:a/b", "{'ppa_auth': 'me:a b', 'keyid': 'ABCDEF01'}", "USER:PASSWORD" },
        { "pkg.installed", "p", "{'downloadonly': true, 'hold': true}", "'downloadonly' excludes" },
        { "pkg.installed", "p", "{'root': '/mnt'}", "in a chroot" },
        { "pkg.removed", "p", "{'inclusion_detection': true}", "patterns, patches and products" },
        { "pkgrepo.managed", "r", "{'gpgchek': 1}", "did you mean 'gpgcheck'" },
        { "pkgrepo.managed", "r", "{'human_name': 'R'}", "did you mean 'humanname'" },
        { "pkgrepo.managed", "r", "{'ip_reslove': 4}", "did you mean 'ip_resolve'" },
        { "pkgrepo.managed", "r", "{'onlyf': 'true'}", "did you mean 'onlyif'" },
        { "pkgrepo.managed", "r", "{'requires': ['other']}", "did you mean 'require'" },
        { "pkgrepo.managed", "r", "{'throttle': {'a': 1}}", "'throttle' must be" },
        { "pkg.latest", "p", "{'debconf': 'answers'}", "absolute path" },
        { "git.latest", "--upload-pack=x", "{'target': '/t'}", "dash" },
        { "git.latest", "http://localhost/r", "{'target': '/t', 'https_user': 'u'}", "https URL" },
        { "git.latest", "/r", "{'target': '/t', 'mirror': true, 'rev': 'v1'}", "bare clone" },
        { "pip.installed", "--pre", "{}", "dash" },
        { "alternatives.install", "pager", "{'link': '/l', 'path': '/p'}", "'priority' is required" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct state state = { .function = cases[i].function, .name = cases[i].name };
        state.args = from_json(arena, cases[i].args);
        CHECK_FAILS(state_validate(arena, &state, err), cases[i].error);
    }
}

TEST(rare_settings_and_those_of_plugins_are_accepted)
{
    struct state state = { .function = "pkgrepo.managed", .name = "r" };
    state.args =
        from_json(arena, "{'gpgcakey': 'file:/k', 'proxy_sslverify': 0, 'keepcache': 1, 'bucket_region': 'x'}");
    CHECK_OK(state_validate(arena, &state, err));
}

TEST(a_lock_is_waited_out_once)
{
    struct host *host;
    CHECK_OK(host_open(arena, NULL, &host, err));
    host->packages->provider = &(struct provider){ .busy = "locked" };
    host->packages->lock_wait = 1;
    const char *const *locked_out = ARGV("sh", "-c", "echo locked by 7 >&2; exit 1");
    CHECK_FAILS(package_tool_run(arena, host, locked_out, err), "after the wait for it");
    CHECK_OK(package_tool_run(arena, host, ARGV("true"), err)); /* as a question does, which takes no lock */
    CHECK_FAILS(package_tool_run(arena, host, locked_out, err), "an earlier wait for it ran out");
    CHECK(host->packages->lock_wait == 0);
}
