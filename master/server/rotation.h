/* rotation.h - new working keys for a master that goes on serving. */
#pragma once

#include "master/server/master.h"

handler on_key_rotate;
