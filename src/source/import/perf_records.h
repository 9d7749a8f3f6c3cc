/* The records of a perf.data in the order of the file, with the compressed ones expanded. */
#pragma once

#include <zstd.h>

#include "source/import/perf_header.h"

struct perf_records {
	struct input *input;
	uint64_t offset; /* Of the current record, or of the compressed one that holds it. */
	uint64_t next, end;
	struct error *damage; /* Why they ended early, or NULL. */

	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool expanding;
	struct buffer plain;
	size_t plain_at;
};

struct perf_records perf_records_of(struct input *input, const struct perf_header *header);
/* A whole record, valid until the next call. Empty at the end. */
struct bytes perf_records_next(struct perf_records *records);
void perf_records_free(struct perf_records *records);
