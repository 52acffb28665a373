#include "states/module.h"
#include "tests/unit/check.h"

static bool is_of_files(const char *function)
{
    return starts_with(function, "file.") || starts_with(function, "ini.") || starts_with(function, "archive.");
}

/* The manual says that all of these take runas, and that clean keeps what they manage. */
TEST(functions_for_files_take_runas_and_claim_their_paths)
{
    AUTO_BUF struct buf without_runas = { 0 }, without_claim = { 0 };
    for (const struct state_type *const *type = state_types; *type; type++) {
        const char *function = (*type)->function;
        if ((is_of_files(function) || starts_with(function, "acl.") || starts_with(function, "ssh_auth.")) &&
            !(*type)->takes_runas)
            buf_printf(&without_runas, " %s", function);
        if (is_of_files(function) && !(*type)->claim)
            buf_printf(&without_claim, " %s", function);
    }
    CHECK_TEXT(buf_text(&without_runas), "");
    CHECK_TEXT(buf_text(&without_claim), " file.absent file.missing");
}
