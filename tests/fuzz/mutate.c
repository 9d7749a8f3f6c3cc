/* Changes a recording on the inside of a chunk, and makes its sizes and its checksum right again. */
#include <zstd.h>

#include "base/vec.h"
#include "rec/format.h"
#include "target.h"

enum {
	PLAIN_BYTES_MAX = 1 << 20,
	GROWTH_BYTES = 256,
	SECTIONS = 6,
};

static size_t below(size_t limit)
{
	return random() % limit;
}

static void change_bytes(struct bytes bytes, byte_mutator *mutate_bytes, struct buffer *out)
{
	size_t start = out->size;
	buffer_put(out, bytes.data, bytes.size);
	buffer_extend(out, GROWTH_BYTES);
	out->size = start + mutate_bytes(out->data + start, bytes.size, bytes.size + GROWTH_BYTES);
}

/* Replaces one LEB128 number, which keeps those after it in their places. */
static void change_number(struct bytes numbers, struct buffer *out)
{
	size_t start = below(numbers.size);
	while (start && numbers.data[start - 1] & 0x80)
		start--;
	struct cursor c = { numbers, .at = start };
	uint64_t old = cursor_uleb(&c), power = 1ULL << below(64);
	uint64_t choices[] = { 0,     old + 1,   old - 1, below(32),  below(512),
			       power, power - 1, -power,  old ^ power };
	buffer_put(out, numbers.data, start);
	buffer_uleb(out, choices[below(COUNT_OF(choices))]);
	buffer_put(out, numbers.data + c.at, numbers.size - c.at);
}

static void change_section(struct bytes chunk, byte_mutator *mutate_bytes, struct buffer *out)
{
	/* Strings, run, sites, stacks, events and data, by how much code each leads to. */
	static const size_t weighted[] = { 0, 0, 1, 2, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5 };
	struct cursor c = cursor_over(chunk);
	struct bytes sections[SECTIONS];
	for (size_t i = 0; i < SECTIONS; i++)
		sections[i] = cursor_bytes(&c, cursor_uleb(&c));
	size_t chosen = weighted[below(COUNT_OF(weighted))];
	chosen -= chosen == SECTIONS - 1 && !sections[chosen].size;

	SCOPED(buffer_free) struct buffer changed = { 0 };
	if (chosen && chosen < SECTIONS - 1 && sections[chosen].size && below(4))
		change_number(sections[chosen], &changed);
	else
		change_bytes(sections[chosen], mutate_bytes, &changed);
	sections[chosen] = buffer_bytes(&changed);
	for (size_t i = 0; i < SECTIONS; i++) {
		buffer_uleb(out, sections[i].size);
		buffer_put(out, sections[i].data, sections[i].size);
	}
}

static void change_chunk(struct bytes frame, byte_mutator *mutate_bytes, struct buffer *out)
{
	static uint8_t plain[PLAIN_BYTES_MAX], packed[ZSTD_COMPRESSBOUND(PLAIN_BYTES_MAX + 2 * GROWTH_BYTES)];
	static ZSTD_CCtx *zstd;
	zstd = zstd ? zstd : ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);

	size_t size = ZSTD_decompress(plain, sizeof plain, frame.data, frame.size);
	SCOPED(buffer_free) struct buffer changed = { 0 };
	change_section((struct bytes){ plain, ZSTD_isError(size) ? 0 : size }, mutate_bytes, &changed);
	uint32_t packed_size = ZSTD_compress2(zstd, packed, sizeof packed, changed.data, changed.size);
	buffer_put(out, &packed_size, sizeof packed_size);
	buffer_put(out, packed, packed_size);
}

void mutate_recording(struct bytes input, byte_mutator *mutate_bytes, struct buffer *out)
{
	SCOPED(vec_drop) VEC(struct bytes) frames = { 0 };
	struct cursor c = cursor_over(input);
	cursor_bytes(&c, FILE_HEADER_BYTES);
	while (cursor_left(&c)) {
		cursor_bytes(&c, MAGIC_BYTES);
		struct bytes frame = cursor_bytes(&c, cursor_u32(&c));
		if (frame.size)
			VEC_PUSH(&frames, frame);
	}
	if (!frames.count || !below(32)) {
		change_bytes(input, mutate_bytes, out);
		return;
	}
	struct bytes frame = frames.items[below(frames.count)];
	size_t start = frame.data - input.data;
	buffer_put(out, input.data, start - sizeof(uint32_t));
	change_chunk(frame, mutate_bytes, out);
	buffer_put(out, frame.data + frame.size, input.size - start - frame.size);
}
