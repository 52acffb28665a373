#include "master/server/task.h"

#include "common/thread.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BACKGROUND_NICENESS = 5 };

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct task_list queue;
    bool stopping;
    struct mailbox *mailbox;
    struct store *store;
    size_t count;
    pthread_t threads[];
};

struct task *task_new(struct master *master, void (*done)(struct task *task))
{
    struct arena *arena = arena_new();
    struct task *task = NEW(arena, struct task);
    task->master = master;
    task->arena = arena;
    task->done = done;
    return task;
}

void task_add_change(struct task *task, enum statement statement, const struct value *parameters)
{
    PUSH(task->arena, task->changes, task->change_count, (struct change){ statement, parameters });
}

void task_free(struct task *task)
{
    struct arena *arena = task->arena;
    arena_free(&arena);
}

void task_list_add(struct task_list *list, struct task *task)
{
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

static struct task *task_list_take(struct task_list *list)
{
    struct task *task = list->first;
    if (task)
        list->first = task->next;
    return task;
}

void task_list_free(struct task_list *list)
{
    for (struct task *task; (task = task_list_take(list));)
        task_free(task);
}

void task_list_finish(struct task_list *list)
{
    /* A done function may add to the list; those tasks are for another time. */
    struct task_list due = { TAKE(list->first) };
    for (struct task *task; (task = task_list_take(&due));) {
        if (task->done)
            task->done(task);
        task_free(task);
    }
}

int mailbox_open(struct mailbox *mailbox, struct error *err)
{
    *mailbox = (struct mailbox){ .lock = PTHREAD_MUTEX_INITIALIZER, .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
    return mailbox->fd < 0 ? error_errno(err, errno, "eventfd") : 0;
}

void mailbox_close(struct mailbox *mailbox)
{
    task_list_free(&mailbox->tasks);
    close_fd(&mailbox->fd);
}

static void mailbox_post(struct mailbox *mailbox, struct task_list *tasks)
{
    pthread_mutex_lock(&mailbox->lock);
    for (struct task *task; (task = task_list_take(tasks));)
        task_list_add(&mailbox->tasks, task);
    eventfd_write(mailbox->fd, 1);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_deliver(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct task_list finished = { TAKE(mailbox->tasks.first) };
    eventfd_read(mailbox->fd, &(eventfd_t){ 0 });
    pthread_mutex_unlock(&mailbox->lock);
    task_list_finish(&finished);
}

/* The writer gets all the tasks that wait, others get one. An empty list means "stop". */
static struct task_list await_tasks(struct workers *workers)
{
    struct task_list taken = { 0 };
    pthread_mutex_lock(&workers->lock);
    while (!workers->queue.first && !workers->stopping)
        pthread_cond_wait(&workers->changed, &workers->lock);
    if (workers->store)
        taken.first = TAKE(workers->queue.first);
    else if (!workers->stopping)
        task_list_add(&taken, task_list_take(&workers->queue));
    pthread_mutex_unlock(&workers->lock);
    return taken;
}

static void commit_group(struct store *store, struct task *first)
{
    struct error err;
    int result = store_begin(store, &err);
    for (struct task *task = first; task && result == 0; task = task->next) {
        unsigned before = store_change_count(store);
        task->result = store_apply(store, task->changes, task->change_count, &task->err);
        task->rows = store_change_count(store) - before;
    }
    if (result == 0 && store_commit(store, &err) == 0)
        return;
    for (struct task *task = first; task; task = task->next) {
        if (task->result == 0)
            task->err = err;
        task->result = -1;
    }
}

static void *serve(void *context)
{
    struct workers *workers = context;
    if (!workers->store) /* in a storm, handshakes and operators go first */
        setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + BACKGROUND_NICENESS);
    for (struct task_list tasks; (tasks = await_tasks(workers)).first;) {
        if (workers->store)
            commit_group(workers->store, tasks.first);
        else
            tasks.first->result = tasks.first->work(tasks.first, &tasks.first->err);
        mailbox_post(workers->mailbox, &tasks);
    }
    return NULL;
}

static int start(size_t count, struct store *store, struct mailbox *mailbox, struct workers **out, struct error *err)
{
    AUTO(workers_stop) struct workers *workers = xalloc(sizeof(*workers) + count * sizeof(pthread_t));
    *workers =
        (struct workers){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .mailbox = mailbox, .store = store };
    for (; workers->count < count; workers->count++)
        if (thread_start(serve, workers, &workers->threads[workers->count], err) < 0)
            return -1;
    *out = TAKE(workers);
    return 0;
}

int workers_start(size_t count, struct mailbox *mailbox, struct workers **out, struct error *err)
{
    return start(count, NULL, mailbox, out, err);
}

int writer_start(struct store *store, struct mailbox *mailbox, struct workers **out, struct error *err)
{
    return start(1, store, mailbox, out, err);
}

void workers_submit(struct workers *workers, struct task *task)
{
    pthread_mutex_lock(&workers->lock);
    task_list_add(&workers->queue, task);
    pthread_cond_signal(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
}

void workers_stop(struct workers **workers)
{
    AUTO_FREE struct workers *self = TAKE(*workers);
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < self->count; i++)
        pthread_join(self->threads[i], NULL);
    task_list_free(&self->queue);
    store_close(&self->store);
}
