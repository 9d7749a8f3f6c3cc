/* The report of `sonde doctor`. */
#pragma once

#include "analysis/checkup.h"
#include "out/output.h"

void checkup_write_text(const struct checkup *checkup, const struct output *out);
void checkup_write_json(const struct checkup *checkup, const struct output *out);
