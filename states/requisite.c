#include "states/requisite.h"

const struct requisite requisites[] = {
    { "require", RELATION_REQUIRE, RELATION_NONE },
    { "require_in", RELATION_NONE, RELATION_REQUIRE },
    { "require_any", RELATION_REQUIRE_ANY, RELATION_NONE },
    { "watch", RELATION_WATCH, RELATION_NONE },
    { "watch_in", RELATION_NONE, RELATION_WATCH },
    { "watch_any", RELATION_WATCH_ANY, RELATION_NONE },
    { "onchanges", RELATION_ONCHANGES, RELATION_NONE },
    { "onchanges_in", RELATION_NONE, RELATION_ONCHANGES },
    { "onchanges_any", RELATION_ONCHANGES_ANY, RELATION_NONE },
    { "onfail", RELATION_ONFAIL, RELATION_NONE },
    { "onfail_in", RELATION_NONE, RELATION_ONFAIL },
    { "onfail_any", RELATION_ONFAIL, RELATION_NONE },
    { "onfail_all", RELATION_ONFAIL_ALL, RELATION_NONE },
    { "prereq", RELATION_PREREQ, RELATION_PREREQUIRED },
    { "prereq_in", RELATION_PREREQUIRED, RELATION_PREREQ },
    { "listen", RELATION_LISTEN, RELATION_NONE },
    { "listen_in", RELATION_NONE, RELATION_LISTEN },
    { "use", RELATION_USE, RELATION_NONE },
    { "use_in", RELATION_NONE, RELATION_USE },
    { "after", RELATION_AFTER, RELATION_NONE },
    { "before", RELATION_NONE, RELATION_AFTER },
    { 0 },
};

const struct requisite *requisite_find(const char *name)
{
    for (const struct requisite *requisite = requisites; requisite->name; requisite++)
        if (streq(requisite->name, name))
            return requisite;
    return NULL;
}
