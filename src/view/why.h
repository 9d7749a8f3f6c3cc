/* Writes a diagnosis. */
#pragma once

#include "analysis/why.h"
#include "out/output.h"

/* Fits one screen. */
void why_write_text(const struct output *out, const struct diagnosis *diagnosis);
/* Schema 1, as docs/why.md describes it. */
void why_write_json(FILE *file, const struct diagnosis *diagnosis);
