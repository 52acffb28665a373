/* deploy_requests.h - an operator asks about deploys. */
#pragma once

#include "master/server/master.h"

handler on_deploy_follow, on_deploy_list, on_revision_list, on_leftovers;
