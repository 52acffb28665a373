#include "master/server/access.h"

const struct service access_service = { 0 };
