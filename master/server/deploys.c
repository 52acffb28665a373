#include "master/server/deploys.h"

const struct service deploys_service = { 0 };

const struct edition *edition_of(const struct master *master, const struct member *member)
{
    (void)member;
    return master->survey.edition;
}

bool member_up_to_date(const struct master *master, const struct member *member)
{
    return streq(member->revision, edition_of(master, member)->revision->id.text);
}

void deploys_note_arrival(struct master *master, struct member *member)
{
    (void)master, (void)member;
}

void deploys_note_report(struct master *master, struct member *member, const struct report *report)
{
    (void)master, (void)member, (void)report;
}

void deploys_note_outcome(struct master *master, const char *job, const struct value *outcome)
{
    (void)master, (void)job, (void)outcome;
}

void deploys_forget_node(struct master *master, const struct member *member)
{
    (void)master, (void)member;
}
