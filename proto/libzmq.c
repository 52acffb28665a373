#include "proto/libzmq.h"

#include <dlfcn.h>

struct libzmq zmq;

#ifdef __SANITIZE_THREAD__
/* libzmq hands messages between its threads through atomics, which ThreadSanitizer sees only in code built for it. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libzmq.so\ncalled_from_lib:libsodium.so\nrace:libzmq.so\n";
}
#endif

int libzmq_load(struct error *err)
{
    if (zmq.socket)
        return 0;
    void *library = dlopen("libzmq.so.5", RTLD_LAZY);
    struct libzmq found;
    bool whole = library != NULL;
#define FIND(name) whole = whole && (found.name = dlsym(library, "zmq_" #name));
    LIBZMQ_FUNCTIONS(FIND)
#undef FIND
    if (!whole)
        return error_set(err, "loading ZeroMQ: %s", dlerror());
    zmq = found;
    return 0;
}
