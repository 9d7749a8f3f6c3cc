/* Writes a diagnosis. */
#pragma once

#include "analysis/why.h"
#include "base/buffer.h"
#include "out/json.h"
#include "out/output.h"

/* Fits one screen. */
void why_write_text(const struct output *out, const struct diagnosis *diagnosis);
/* Schema 1, as docs/why.md describes it. */
void why_write_json(FILE *file, const struct diagnosis *diagnosis);
void why_put_json(struct json *json, const char *key, const struct diagnosis *diagnosis);
/* Appends "./job ran 1.42 s: 94% kernel, 6% user, 0% waiting". */
void word_headline(struct buffer *into, const struct diagnosis *diagnosis);
