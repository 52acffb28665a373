/* master.c - the network thread's loop. It never blocks but to wait for the next event. */
#include "master/server/master.h"

#include "master/server/access.h"
#include "master/server/backup.h"
#include "master/server/client.h"
#include "master/server/deploys.h"
#include "master/server/dispatch.h"
#include "master/server/expiry.h"
#include "master/server/inquiry.h"
#include "master/server/jobs.h"
#include "master/server/journal.h"
#include "master/server/mirror.h"
#include "master/server/pauses.h"
#include "master/server/retention.h"
#include "master/server/sessions.h"
#include "master/server/thrift.h"
#include "master/server/trunks.h"
#include "master/server/website.h"

/* So that a flood of frames leaves time for all else. */
enum { FRAMES_PER_TURN = 256, KNOCKS_PER_TURN = 4096, TURN_TIME = 20 };

enum { FD_STOP, FD_MAILBOX, FD_CONTROL, FD_CLIENTS };

const struct service *const services[SERVICE_COUNT] = {
    [SERVICE_ACCESS] = &access_service,       [SERVICE_EXPIRY] = &expiry_service,
    [SERVICE_PAUSES] = &pauses_service,       [SERVICE_DEPLOYS] = &deploys_service,
    [SERVICE_RETENTION] = &retention_service, [SERVICE_INQUIRIES] = &inquiry_service,
    [SERVICE_JOURNAL] = &journal_service,     [SERVICE_BACKUP] = &backup_service,
    [SERVICE_MIRROR] = &mirror_service,       [SERVICE_THRIFT] = &thrift_service,
    [SERVICE_WEBSITE] = &website_service,
};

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
    struct knock knock;
    for (int i = 0; i < KNOCKS_PER_TURN && listener_next_knock(master->listener, &knock); i++)
        listener_answer(master->listener, &knock,
                        dispatch_knock(master, &knock.key, &(struct route){ 0 }, knock.address));
    for (uint64_t connection; listener_next_hangup(master->listener, &connection);)
        session_doubt(master, connection);
    struct arrival arrival;
    const int64_t end = clock_steady() + TURN_TIME;
    for (int i = 0; i < FRAMES_PER_TURN && clock_steady() < end && listener_receive(master->listener, &arrival); i++)
        dispatch_arrival(master, &arrival);
}

void master_serve(struct master *master)
{
    struct pollfd fds[FD_CLIENTS + MAX_CLIENTS];
    for (;;) {
        int64_t next = jobs_tend(master);
        for (size_t i = 0; i < SERVICE_COUNT; i++) {
            int64_t due = services[i]->tend ? services[i]->tend(master) : NEVER;
            next = MIN(next, due);
        }
        const int64_t next_waiter = waiters_tend(&master->waiters, master);
        int64_t next_survey = survey_tend(master); /* last, since the others may outdate it */
        trunks_flush(master);

        size_t clients = clients_to_poll(master, fds + FD_CLIENTS);
        fds[FD_STOP] = (struct pollfd){ master->stop_fd, POLLIN };
        fds[FD_MAILBOX] = (struct pollfd){ master->mailbox.fd, POLLIN };
        fds[FD_CONTROL] = (struct pollfd){ master->control, clients < MAX_CLIENTS ? POLLIN : 0 };
        listener_wait(master->listener, NULL, fds, FD_CLIENTS + clients, MIN(next, MIN(next_waiter, next_survey)));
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
