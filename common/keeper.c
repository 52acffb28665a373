#include "common/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILL_SWEEPS 3
#define MAX_SESSIONS 256 /* that are killed with one program */

struct sessions {
    pid_t leaders[MAX_SESSIONS];
    size_t count;
};

static bool is_in_sessions(const struct sessions *sessions, pid_t pid)
{
    pid_t leader = pid > 0 ? getsid(pid) : -1;
    for (size_t i = 0; i < sessions->count; i++)
        if (sessions->leaders[i] == leader)
            return true;
    return false;
}

/* 0 after the last. */
static pid_t next_process(DIR *processes)
{
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            return pid;
    }
    rewinddir(processes);
    return 0;
}

/* 0 if the process has gone. */
static pid_t parent_of(pid_t pid)
{
    char path[32], line[256] = "";
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *name_end = fd >= 0 && read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;
    return name_end && strlen(name_end) > strlen(") S ") ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

/* su and sudo give a command a session of its own. A daemon has one too, but its parent has gone. */
static void add_offspring(struct sessions *sessions, DIR *processes)
{
    for (size_t known = 0; known < sessions->count;) {
        known = sessions->count;
        for (pid_t pid; (pid = next_process(processes));)
            if (sessions->count < MAX_SESSIONS && getsid(pid) == pid && !is_in_sessions(sessions, pid) &&
                is_in_sessions(sessions, parent_of(pid)))
                sessions->leaders[sessions->count++] = pid;
    }
}

/* A shell may put its children in process groups of their own, so whole sessions are sought out. */
void kill_session(pid_t leader)
{
    struct sessions sessions = { { leader }, 1 };
    DIR *processes = opendir("/proc");
    if (processes)
        add_offspring(&sessions, processes); /* first, since the dead have no children */
    kill(leader, SIGKILL);
    kill(-leader, SIGKILL);
    if (!processes)
        return;
    for (int sweep = 0; sweep < KILL_SWEEPS; sweep++)
        for (pid_t pid; (pid = next_process(processes));)
            if (is_in_sessions(&sessions, pid))
                kill(pid, SIGKILL);
    closedir(processes);
}

void stand_apart(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
}

static _Noreturn void keep(int pipe)
{
    stand_apart();
    pid_t leader;
    char nothing;
    if (read(pipe, &leader, sizeof(leader)) == sizeof(leader) && read(pipe, &nothing, 1) == 0)
        kill_session(leader);
    _exit(0);
}

int keeper_start(struct keeper *keeper, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "making a pipe");
    AUTO_CLOSE int theirs = ends[0];
    *keeper = (struct keeper){ fork(), ends[1] };
    if (keeper->pid == 0) {
        close(keeper->pipe);
        keep(theirs);
    }
    return keeper->pid < 0 ? error_errno(err, errno, "starting a process") : 0;
}

void keeper_dismiss(struct keeper *keeper)
{
    if (keeper->pid > 0 && kill(keeper->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    close_fd(&keeper->pipe);
}

bool keeper_enlist(const struct keeper *keeper)
{
    const pid_t self = getpid();
    return write(keeper->pipe, &self, sizeof(self)) == sizeof(self);
}
