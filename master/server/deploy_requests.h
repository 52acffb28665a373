/* deploy_requests.h - an operator starts, steers and asks about deploys. */
#pragma once

#include "master/server/master.h"

/* Each answers with the deploy's summary as soon as the change is stored. */
handler on_deploy, on_rollback, on_deploy_resume, on_deploy_abort;

handler on_deploy_follow, on_deploy_list, on_revision_list, on_leftovers;
