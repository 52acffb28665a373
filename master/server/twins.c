#include "master/server/twins.h"

#include "master/server/sessions.h"

#define WARNING_INTERVAL HOURS(1)
#define WARNING_LIFE HOURS(24)

void twins_note_displacement(struct member *member, const struct route *route)
{
    if (member->link.greeted && !route_equal(&member->link.route, route))
        member->sightings.displaced = member->link.route;
}

/* Moves the process to the front, and returns whether it has come back after another. */
static bool comes_back(struct sightings *sightings, struct id process)
{
    size_t place = 0;
    while (place + 1 < COUNT(sightings->processes) && !streq(sightings->processes[place].text, process.text))
        place++;
    bool back = place > 0 && streq(sightings->processes[place].text, process.text);
    memmove(sightings->processes + 1, sightings->processes, place * sizeof process);
    sightings->processes[0] = process;
    return back;
}

static void raise_warning(struct master *master, struct member *member)
{
    struct task *task = task_new(master, NULL);
    struct value *row = member_parameters(task->arena, member);
    log_warning("%s: %s. Run 'reeve-agent --scrub' on the copy, and join it under a name of its own", member->name,
                twins_warning(task->arena, member));
    map_set_int(row, "wall", member->sightings.twice);
    task_add_change(task, SQL_SET_SEEN_TWICE, row);
    master_write(master, task);
    member->sightings.next_warning = clock_steady() + WARNING_INTERVAL;
}

void twins_note_greeting(struct master *master, struct member *member, const struct value *alive)
{
    struct sightings *sightings = &member->sightings;
    struct id process;
    if (id_parse(map_text(alive, "process"), &process) && comes_back(sightings, process)) {
        sightings->twice = clock_wall();
        if (clock_steady() >= sightings->next_warning)
            raise_warning(master, member);
    }
    /* If the displaced agent lives, this brings it back at once. Known twins would only chase each other. */
    if (route_is_set(&sightings->displaced) && clock_steady() >= sightings->next_warning &&
        !route_equal(&sightings->displaced, &member->link.route))
        send_plain(master, &sightings->displaced, MSG_RESET, NULL);
    sightings->displaced = (struct route){ 0 };
}

const char *twins_warning(struct arena *arena, const struct member *member)
{
    int64_t twice = member->sightings.twice;
    if (clock_wall() - twice > WARNING_LIFE)
        return NULL;
    return arena_printf(arena, "two hosts used this key at once, last at %.19sZ", timestamp_of(twice).text);
}
