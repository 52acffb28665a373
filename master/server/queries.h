/* queries.h - what operators ask about results and the audit trail. Each request becomes an inquiry. */
#pragma once

#include "master/server/master.h"

handler on_results, on_audit, on_sql;
