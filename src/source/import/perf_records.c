#include "source/import/perf_records.h"

#include "source/perf/decode.h"

enum {
	HEADER_BYTES = sizeof(struct perf_event_header),
	EXPANSION_BYTES = 128 << 10,
};

struct perf_records perf_records_of(struct input *input, const struct perf_header *header)
{
	return (struct perf_records){ .input = input, .next = header->data_start, .end = header->data_end };
}

static struct bytes stop(struct perf_records *records, const char *reason)
{
	records->damage = perf_damage(records->input, records->offset, "%s", reason);
	return (struct bytes){ 0 };
}

/* Two kinds are followed by data that their size leaves out. */
static uint64_t attachment_size(struct cursor c, uint32_t type)
{
	return type == PERF_OWN_TRACING_DATA ? cursor_u32(&c)
	       : type == PERF_OWN_AUXTRACE   ? cursor_u64(&c)
					     : 0;
}

static struct bytes next_stored(struct perf_records *records)
{
	records->offset = records->next;
	if (records->offset >= records->end)
		return (struct bytes){ 0 };
	struct cursor c = cursor_over(input_read(records->input, records->offset, HEADER_BYTES));
	if (records->end == UINT64_MAX && records->offset == records->input->size)
		return (struct bytes){ 0 };
	struct perf_event_header header = decode_header(&c);
	if (c.failed)
		return stop(records, "it is cut short");
	if (header.size < HEADER_BYTES || !header.type || header.type > UINT8_MAX)
		return stop(records, "no record has that type and size");

	c = cursor_over(input_read(records->input, records->offset, header.size));
	if (c.bytes.size < header.size)
		return stop(records, "it is cut short inside a record");
	decode_header(&c);
	uint64_t room = records->end - records->offset, attached = attachment_size(c, header.type);
	if (header.size > room || attached > room - header.size)
		return stop(records, "a record runs past the end of the records");
	records->next += header.size + attached;
	return c.bytes;
}

/* Empty if the expanded data does not hold a whole record yet. One may span two compressed records. */
static struct bytes next_expanded(struct perf_records *records)
{
	struct cursor c = { .bytes = buffer_bytes(&records->plain), .at = records->plain_at }, start = c;
	struct perf_event_header header = decode_header(&start);
	if (!start.failed && header.size < HEADER_BYTES)
		return stop(records, "compressed data holds a record with no size");
	if (!start.failed && header.type >= PERF_OWN_FIRST && header.type != PERF_OWN_FINISHED_ROUND)
		return stop(records, "compressed data holds a record that is not the kernel's");
	struct bytes record = cursor_bytes(&c, start.failed ? 0 : header.size);
	records->plain_at += record.size;
	return record;
}

static void expand(struct perf_records *records)
{
	struct buffer *plain = &records->plain;
	plain->size -= records->plain_at;
	if (plain->size)
		memmove(plain->data, plain->data + records->plain_at, plain->size);
	records->plain_at = 0;

	ZSTD_outBuffer room = { buffer_extend(plain, EXPANSION_BYTES), EXPANSION_BYTES, 0 };
	size_t result = ZSTD_decompressStream(records->zstd, &room, &records->packed);
	plain->size -= room.size - room.pos;
	records->expanding = records->packed.pos < records->packed.size || room.pos == room.size;
	if (ZSTD_isError(result))
		records->damage = perf_damage(records->input, records->offset,
					      "zstd cannot expand a record (%s)", ZSTD_getErrorName(result));
}

/* All the compressed records are pieces of one stream. */
static bool begin_expanding(struct perf_records *records, struct bytes record)
{
	struct cursor c = cursor_over(record);
	uint32_t type = decode_header(&c).type;
	if (type != PERF_OWN_COMPRESSED && type != PERF_OWN_COMPRESSED_PADDED)
		return false;
	struct bytes packed =
		cursor_bytes(&c, type == PERF_OWN_COMPRESSED ? cursor_left(&c) : cursor_u64(&c));
	if (!records->zstd)
		records->zstd = ZSTD_createDStream();
	if (c.failed || !records->zstd)
		stop(records, "a compressed record cannot be expanded");
	records->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
	records->expanding = packed.size;
	return true;
}

struct bytes perf_records_next(struct perf_records *records)
{
	while (!records->damage) {
		struct bytes record = next_expanded(records);
		if (record.size || records->damage)
			return record;
		if (records->expanding) {
			expand(records);
			continue;
		}
		record = next_stored(records);
		if (!record.size && !records->damage && records->plain_at < records->plain.size)
			return stop(records, "its compressed data ends inside a record");
		if (!begin_expanding(records, record))
			return record;
	}
	return (struct bytes){ 0 };
}

void perf_records_free(struct perf_records *records)
{
	error_free(records->damage);
	ZSTD_freeDStream(records->zstd);
	buffer_free(&records->plain);
}
