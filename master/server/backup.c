#include "master/server/backup.h"

const struct service backup_service = { 0 };
