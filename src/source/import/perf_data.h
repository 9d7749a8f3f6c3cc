/* Reads perf's own files: records -> events -> tracker -> names. */
#pragma once

#include "rec/reader.h"
#include "source/import/input.h"

bool perf_data_begins(struct bytes head);
/* Takes the input over. */
struct error *perf_data_open(struct input **input, struct recording **out);
