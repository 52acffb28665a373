#include "master/server/retention.h"

const struct service retention_service = { 0 };
