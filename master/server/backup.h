/*
 * backup.h - streams a consistent copy of the master's state to an operator, who may be unable to read its directory.
 *
 * Revisions and keys change only on the surveyor's thread. So one quick task there fixes the moment: it begins a read
 * of the database, and links the files into a staging directory. A reader thread does the rest.
 */
#pragma once

#include "master/server/master.h"

extern const struct service backup_service;
