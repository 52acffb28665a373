/*
 * simulator.c - a swarm that takes orders on standard input, and answers each with a line of counts in JSON.
 *
 *   connect   all agents dial at once, and join if they have not
 *   run N     each makes N more runs, one after another
 *   alive N   each says ALIVE N more times, as it would in N minutes
 *   fetch X   from now on they fetch as with --objects X
 *   count     nothing
 */
#include "tests/bench/swarm.h"

#include "agent/facts.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/options.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define TICK 50

struct settings {
    const char *join, *objects, *relay_join, *state_dir;
    int64_t first, count;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    { "join", OPTION_TEXT, AT(join), "STRING", "A join string with a use for each agent. Required." },
    { "first", OPTION_COUNT, AT(first), "N", "The number in the first agent's name, as in node0001. Default: 1." },
    { "count", OPTION_COUNT, AT(count), "N", "How many agents. Default: 1." },
    { "objects", OPTION_TEXT, AT(objects), "all|shared|none", "What agents fetch; shared is once for the swarm." },
    { "relay-join", OPTION_TEXT, AT(relay_join), "STRING", "Be a relay, with the agents behind it." },
    { "state-dir", OPTION_TEXT, AT(state_dir), "DIR", "For that relay's keys." },
    { 0 },
};

static struct key_pair new_pair(void)
{
    struct secret seed;
    struct key_pair pair;
    random_fill(&seed, sizeof seed);
    key_pair_from_seed(&seed, &pair);
    return pair;
}

static bool choose_fetching(struct swarm *swarm, const char *word)
{
    static const char *const words[] = { [FETCH_ALL] = "all", [FETCH_SHARED] = "shared", [FETCH_NONE] = "none" };
    for (swarm->fetching = 0; swarm->fetching < COUNT(words); swarm->fetching++)
        if (starts_with(word, words[swarm->fetching]))
            return true;
    return false;
}

static int swarm_open(struct swarm *swarm, const struct settings *settings, struct error *err)
{
    struct value *facts;
    if (!settings->join || !choose_fetching(swarm, settings->objects) || !settings->relay_join != !settings->state_dir)
        return error_set(err, "it needs --join, --objects from the list, and --relay-join with --state-dir");
    if (token_parse(settings->join, &swarm->token, err) < 0 || facts_gather(swarm->arena, NULL, &facts, err) < 0)
        return -1;
    token_derive_keys(&swarm->token, &swarm->token_keys);
    swarm->keys.root = swarm->token.master.root;
    swarm->facts = facts;
    swarm->process = id_new();
    swarm->count = (size_t)settings->count;
    swarm->drones = NEW_ARRAY(swarm->arena, struct drone, swarm->count);
    for (size_t i = 0; i < swarm->count; i++) {
        struct drone *drone = &swarm->drones[i];
        *drone = (struct drone){ .box = new_pair(), .curve = new_pair(), .wake = NEVER };
        snprintf(drone->name, sizeof drone->name, "node%04" PRId64, settings->first + (int64_t)i);
    }
    if (!settings->relay_join)
        return wire_direct_open(swarm, err);
    return wire_relayed_open(swarm, settings->state_dir, settings->relay_join, swarm->drones[0].name, err);
}

static void obey(struct swarm *swarm, const char *order)
{
    const struct counts *counts = &swarm->counts;
    if (starts_with(order, "fetch "))
        choose_fetching(swarm, order + strlen("fetch "));
    for (struct drone *drone = swarm->drones; !starts_with(order, "count") && drone < swarm->drones + swarm->count;
         drone++) {
        if (starts_with(order, "connect") && drone->wake == NEVER)
            drone->wake = 0;
        if (starts_with(order, "run "))
            drone->runs_owed += strtol(order + strlen("run "), NULL, 10);
        if (starts_with(order, "alive "))
            drone->alives_owed += strtol(order + strlen("alive "), NULL, 10);
    }
    printf("{\"online\": %" PRId64 ", \"runs\": %" PRId64 ", \"changed\": %" PRId64 ", \"objects\": %" PRId64
           ", \"retries\": %" PRId64 ", \"refusals\": %" PRId64 ", \"reconnects\": %" PRId64 ", \"alives\": %" PRId64
           "}\n",
           counts->online, counts->runs, counts->changed, counts->objects, counts->retries, counts->refusals,
           counts->reconnects, counts->alives);
    fflush(stdout);
}

static void swarm_serve(struct swarm *swarm)
{
    char order[64];
    setvbuf(stdin, NULL, _IONBF, 0); /* so that poll tells the truth */
    for (int64_t next_tick = 0;;) {
        if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) > 0) {
            if (!fgets(order, sizeof order, stdin))
                return;
            obey(swarm, order);
            next_tick = starts_with(order, "count") ? next_tick : 0;
        }
        if (clock_steady() >= next_tick) {
            const int64_t now = clock_steady();
            for (struct drone *drone = swarm->drones; drone < swarm->drones + swarm->count; drone++)
                if (now >= drone->wake || drone->runs_owed + drone->alives_owed > 0)
                    drone_tend(swarm, drone);
            next_tick = clock_steady() + TICK;
        }
        swarm->wire->serve(swarm, next_tick);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    static struct swarm swarm; /* it lasts as long as the process */
    static const struct usage usage = { "simulator", "", .summary = "Simulates agents against a real master.",
                                        .options = options };
    struct settings settings = { .objects = "all", .first = 1, .count = 1 };
    struct value *operands;
    struct error err;
    pki_init();
    swarm.arena = arena_new();
    int parsed = options_parse(swarm.arena, &usage, argv + 1, &settings, &operands, &err);
    if (parsed < 0 || (parsed == OPTIONS_PARSED && swarm_open(&swarm, &settings, &err) < 0)) {
        log_error(&err);
        return 2;
    }
    if (parsed == OPTIONS_PARSED)
        swarm_serve(&swarm);
    return 0;
}
