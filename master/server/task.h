/*
 * task.h - work that the network thread hands to other threads, and gets back.
 *
 * The network thread alone touches the master's state. A task carries what its work needs, frozen and kept alive
 * through its arena. Its done function runs back on the network thread, and then the task is freed.
 */
#pragma once

#include "master/store/store.h"

#include <pthread.h>

struct master;

struct task {
    struct task *next;
    struct master *master;
    struct arena *arena;
    void *data;
    int (*work)(struct task *task, struct error *err);
    void (*done)(struct task *task); /* may be NULL */
    struct change *changes;          /* the work of a task for the writer */
    size_t change_count;
    size_t rows; /* that those changes added, changed or dropped */
    int result;
    struct error err;
};

struct task *task_new(struct master *master, void (*done)(struct task *task));
void task_add_change(struct task *task, enum statement statement, const struct value *parameters);
void task_free(struct task *task);

/* First in, first out. Start with { 0 }. */
struct task_list {
    struct task *first, *last;
};
void task_list_add(struct task_list *list, struct task *task);
void task_list_free(struct task_list *list);

/* Calls done on each task and frees it. */
void task_list_finish(struct task_list *list);

/* Where finished tasks wait. fd is readable while there are any. */
struct mailbox {
    pthread_mutex_t lock;
    struct task_list tasks;
    int fd;
};
int mailbox_open(struct mailbox *mailbox, struct error *err);
void mailbox_close(struct mailbox *mailbox);
void mailbox_deliver(struct mailbox *mailbox);

struct workers;

/* Threads that call each task's work. */
int workers_start(size_t count, struct mailbox *mailbox, struct workers **out, struct error *err);

/* One thread that owns store, applies each task's changes in order, and commits all that are waiting at once. */
int writer_start(struct store *store, struct mailbox *mailbox, struct workers **out, struct error *err);

void workers_submit(struct workers *workers, struct task *task);

/* The writer first commits all that it was given. Other workers drop what they have not begun. */
void workers_stop(struct workers **workers);
