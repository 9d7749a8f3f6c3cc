#include "source/pieces.h"

const struct copied *piece_next(struct bytes *series)
{
	if (!series->size)
		return NULL;
	const struct copied *piece = (const struct copied *)series->data;
	*series = bytes_after(*series, sizeof *piece + (piece->size + 7ULL) / 8 * 8);
	return piece;
}

static void put_padded(struct buffer *series, struct bytes bytes)
{
	buffer_put(series, bytes.data, bytes.size);
	buffer_put(series, &(uint64_t){ 0 }, -series->size % 8);
}

void piece_put(struct buffer *series, enum copied_kind kind, uint64_t key, struct bytes bytes)
{
	buffer_put(series, &(struct copied){ key, bytes.size, kind }, sizeof(struct copied));
	put_padded(series, bytes);
}

void piece_extend(struct buffer *series, size_t at, struct bytes more)
{
	struct copied *piece = (struct copied *)(series->data + at);
	series->size = at + sizeof *piece + piece->size;
	piece->size += more.size;
	put_padded(series, more);
}
