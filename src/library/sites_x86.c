#include <Zydis/Decoder.h>

#include "library/code.h"

enum {
	INDIRECT = 0xff,
	CALL_BY_RIP = 0x15,
	JUMP_BY_RIP = 0x25,
	LOAD = 0x8b,
	DIRECT_CALL = 0xe8,
	DIRECT_JUMP = 0xe9,
	RETURN = 0xc3,
};

struct file_code file_code_of(const struct image *image)
{
	struct file_code code = { .extents = extents_of(image) };
	VEC_EACH(segment, &image->segments) {
		struct cursor c = cursor_over(image->bytes);
		cursor_seek(&c, segment->p_offset);
		struct bytes bytes = cursor_bytes(&c, segment->p_filesz);
		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X && bytes.size)
			VEC_PUSH(&code.segments, { segment->p_vaddr, bytes, NULL });
	}
	return code;
}

void file_code_free(struct file_code *code)
{
	VEC_EACH(segment, &code->segments)
		free(segment->targets);
	VEC_FREE(&code->segments);
	extents_free(&code->extents);
}

struct code_segment *segment_at(const struct file_code *code, uint64_t address)
{
	VEC_EACH(segment, &code->segments)
		if (address - segment->start < segment->bytes.size)
			return segment;
	return NULL;
}

/* The value for what the 32 bits at `offset` lead to, or NULL. */
static const uint32_t *referent(const struct code_segment *segment, size_t offset, const struct map *wanted)
{
	int32_t distance;
	memcpy(&distance, segment->bytes.data + offset, sizeof distance);
	return map_find(wanted, &(uint64_t){ segment->start + offset + sizeof distance + distance });
}

/* Six bytes that spell such an instruction for one of these very slots are no accident, so nothing is
 * decoded.
 */
code_site_list sites_using(const struct file_code *code, const struct map *slots)
{
	code_site_list sites = { 0 };
	VEC_EACH(segment, &code->segments) {
		const uint8_t *bytes = segment->bytes.data;
		for (size_t at = 0; slots->count && at + SITE_BYTES <= segment->bytes.size; at++) {
			if ((bytes[at + 1] & 0xc7) != 5)
				continue;
			bool branches = bytes[at] == INDIRECT &&
					(bytes[at + 1] == CALL_BY_RIP || bytes[at + 1] == JUMP_BY_RIP);
			const uint32_t *value =
				branches || bytes[at] == LOAD ? referent(segment, at + 2, slots) : NULL;
			enum site_kind kind = !branches                      ? SITE_LOAD
					      : bytes[at + 1] == CALL_BY_RIP ? SITE_CALL
									     : SITE_JUMP;
			if (value)
				VEC_PUSH(&sites, { segment->start + at, kind, *value });
		}
	}
	return sites;
}

/* Decodes from the start of the function, or on from `*reached` if that is in it. */
static bool ends_a_call(const struct file_code *code, const struct code_segment *segment, uint64_t end,
			uint64_t *reached)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction = { 0 };
	struct span function;
	if (!extents_find(&code->extents, (struct link_addr){ end - 1 }, &function) ||
	    function.start < segment->start)
		return false;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (*reached = MAX(*reached, function.start); *reached < end; *reached += instruction.length) {
		size_t offset = *reached - segment->start;
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, segment->bytes.data + offset,
							      segment->bytes.size - offset, &instruction)))
			return false;
	}
	return *reached == end && instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
}

code_site_list sites_after_calls(const struct file_code *code, const struct map *targets)
{
	code_site_list sites = { 0 };
	VEC_EACH(segment, &code->segments) {
		uint64_t reached = 0;
		for (size_t at = 0; targets->count && at + JUMP_BYTES < segment->bytes.size; at++) {
			const uint32_t *value = segment->bytes.data[at] == DIRECT_CALL
							? referent(segment, at + 1, targets)
							: NULL;
			uint64_t end = segment->start + at + JUMP_BYTES;
			if (value && ends_a_call(code, segment, end, &reached))
				VEC_PUSH(&sites, { end, SITE_CALL, *value });
		}
	}
	return sites;
}

static bool follows(const struct code_segment *segment, uint64_t address, const char *bytes, size_t size)
{
	size_t offset = address - segment->start;
	return offset >= size && memcmp(segment->bytes.data + offset - size, bytes, size) == 0;
}

uint64_t stub_start(const struct file_code *code, uint64_t address)
{
	const struct code_segment *segment = segment_at(code, address);
	if (follows(segment, address, "\xf3\x0f\x1e\xfa\xf2", 5)) /* endbr64; bnd */
		return address - 5;
	if (follows(segment, address - 4, "\x41\xbb", 2) && address % 16 >= 6) /* mov $number, %r11d */
		address -= 6;
	return follows(segment, address, "\xf3\x0f\x1e\xfa", 4) ? address - 4 : address;
}

struct resume_code resume_through(struct link_addr slot)
{
	struct resume_code resume = { { INDIRECT, JUMP_BY_RIP }, { 2 } };
	memcpy(resume.bytes + 2, &(uint32_t){ slot.value - SITE_BYTES }, sizeof(uint32_t));
	return resume;
}

struct resume_code resume_at(struct link_addr function)
{
	struct resume_code resume = { { DIRECT_JUMP }, { 1 } };
	memcpy(resume.bytes + 1, &(uint32_t){ function.value - JUMP_BYTES }, sizeof(uint32_t));
	return resume;
}

/* .fini has no unwind rules, so an unwinder that meets this address stops, and is not misled. */
uint64_t return_instruction(const struct file_code *code, const struct image *image)
{
	struct image_section last = image_section(image, ".fini");
	if (last.bytes.size && last.bytes.data[last.bytes.size - 1] == RETURN)
		return last.address.value + last.bytes.size - 1;
	VEC_EACH(segment, &code->segments) {
		const uint8_t *found = memrchr(segment->bytes.data, RETURN, segment->bytes.size);
		if (found)
			return segment->start + (found - segment->bytes.data);
	}
	return 0;
}
