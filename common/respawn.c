#include "common/respawn.h"

#include <errno.h>
#include <spawn.h>
#include <unistd.h>

int respawn(const char *flag, const char *what, const struct handover *fds, size_t fd_count, pid_t *out,
            struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < fd_count; i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i].ours, fds[i].theirs);
    char *const argv[] = { program_invocation_name, (char *)flag, NULL };
    int problem = posix_spawn(out, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return problem ? error_errno(err, problem, "starting %s", what) : 0;
}
