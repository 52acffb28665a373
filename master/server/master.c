/* master.c - the network thread's loop. It never blocks but to wait for the next event. */
#include "master/server/master.h"

#include "master/server/client.h"
#include "master/server/dispatch.h"
#include "master/server/enrol.h"
#include "master/server/jobs.h"
#include "master/server/sessions.h"

/* So that a flood of frames leaves time for all else. */
enum { FRAMES_PER_TURN = 256 };
#define SWEEP_INTERVAL SECONDS(10)

enum { FD_STOP, FD_MAILBOX, FD_CONTROL, FD_CLIENTS };

void master_log_write_failure(struct task *task)
{
    if (task->result < 0)
        log_limited(&task->master->store_warnings, "writing to the database: %s", task->err.message);
}

void master_write(struct master *master, struct task *task)
{
    if (!task->done)
        task->done = master_log_write_failure;
    workers_submit(master->writer, task);
}

static void serve_network(struct master *master)
{
    for (int connection; listener_next_hangup(master->listener, &connection);)
        session_doubt(master, connection);
    struct arrival arrival;
    for (int i = 0; i < FRAMES_PER_TURN && listener_receive(master->listener, &arrival); i++)
        dispatch_arrival(master, &arrival);
}

void master_serve(struct master *master, int stop_fd)
{
    struct pollfd fds[FD_CLIENTS + MAX_CLIENTS];
    for (int64_t next_sweep = 0;;) {
        if (clock_steady() >= next_sweep) {
            sessions_sweep(master);
            invitations_sweep(master);
            next_sweep = clock_steady() + SWEEP_INTERVAL;
        }
        int64_t next_job = jobs_tend(master), next_survey = survey_tend(master);

        size_t clients = clients_to_poll(master, fds + FD_CLIENTS);
        fds[FD_STOP] = (struct pollfd){ stop_fd, POLLIN };
        fds[FD_MAILBOX] = (struct pollfd){ master->mailbox.fd, POLLIN };
        fds[FD_CONTROL] = (struct pollfd){ master->control, clients < MAX_CLIENTS ? POLLIN : 0 };
        listener_wait(master->listener, fds, FD_CLIENTS + clients, MIN(next_sweep, MIN(next_job, next_survey)));
        if (fds[FD_STOP].revents)
            return;

        serve_network(master);
        clients_serve(master, fds + FD_CLIENTS);
        if (fds[FD_CONTROL].revents)
            client_accept(master);
        if (fds[FD_MAILBOX].revents)
            mailbox_deliver(&master->mailbox);
    }
}
