/* metrics.h - /metrics, in Prometheus's text format. */
#pragma once

#include "master/web/visit.h"

int metrics_answer(struct visit *visit, struct buf *out, struct error *err);
