/* api.h - the routes under /api/v1. docs/web.md describes them. */
#pragma once

#include "master/web/visit.h"

#define API_PREFIX "/api/v1/"

/* Adds a JSON object to out. */
int api_answer(struct visit *visit, struct buf *out, struct error *err);
