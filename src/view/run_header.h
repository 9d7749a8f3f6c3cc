/* What was recorded and where, as the comment that perf's --header prints. */
#pragma once

#include "rec/event.h"

void run_header_put(FILE *out, const struct run_info *run);
