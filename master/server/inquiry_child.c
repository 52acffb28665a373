/* inquiry_child.c - the process that answers an inquiry. Its orders come from spawn, in inquiry.c. */
#include "common/fileio.h"
#include "common/msgpack.h"
#include "master/server/answers.h"
#include "master/server/inquiry.h"
#include "proto/control.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 5 };

/* The client's socket does not block. */
static int send_all(struct bytes stream)
{
    while (stream.length > 0) {
        poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, -1);
        ssize_t wrote = write(STDOUT_FILENO, stream.data, stream.length);
        if (wrote < 0 && errno != EAGAIN)
            return -1;
        stream = (struct bytes){ stream.data + MAX(wrote, 0), stream.length - (size_t)MAX(wrote, 0) };
    }
    return 0;
}

/* The database is closed before any of the answer is sent, so a client that reads slowly holds nothing back. */
static int write_answer(struct arena *arena, const struct value *orders, struct buf *stream, struct error *err)
{
    AUTO(store_close) struct store *store = NULL;
    struct query_result found;
    if (store_open_reader(map_text(orders, "state_dir"), &store, err) < 0 || store_limit_memory(store, err) < 0 ||
        answer_find(store, arena, map_int(orders, "type", 0), map_get(orders, "question"), &found, err) < 0)
        return -1;
    struct value *notice = value_map(arena);
    map_set_text(notice, "text", found.notice);
    if (found.notice && control_write(MSG_NOTICE, notice, stream, err) < 0)
        return -1;
    FOR_EACH_ITEM(item, found.items)
        if (control_write(MSG_ITEM, item, stream, err) < 0)
            return -1;
    return control_write(MSG_DONE, found.summary, stream, err);
}

int inquiry_main(void)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf input = { 0 };
    AUTO_BUF struct buf stream = { 0 };
    struct value *orders;
    struct error err;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "reeve-query");
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    if (fd_read_all(STDIN_FILENO, MIB(64), &input, &err) < 0 ||
        msgpack_read(arena, buf_bytes(&input), &orders, &err) < 0 || getppid() != map_int(orders, "master", 0))
        return EXIT_FAILURE;
    if (write_answer(arena, orders, &stream, &err) < 0) {
        struct value *summary = value_map(arena);
        map_set_text(summary, "error", err.message);
        buf_truncate(&stream, 0);
        control_write(MSG_DONE, summary, &stream, &err);
    }
    return send_all(buf_bytes(&stream)) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
