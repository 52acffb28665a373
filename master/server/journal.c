#include "master/server/journal.h"

const struct service journal_service = { 0 };
