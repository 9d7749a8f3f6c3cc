#include "source/import/perf_header.h"

#include <inttypes.h>

#include "out/text.h"
#include "source/import/perf_formats.h"
#include "source/perf/decode.h"

enum {
	PIPE_HEADER_BYTES = 16,
	FILE_HEADER_BYTES = 104,
	SECTION_BYTES = 16, /* An offset and a size. */
	SECTION_CONTENTS_MAX = 256 << 20,
	COUNTERS_MAX = 1 << 16,
	IDS_MAX = 1 << 22,
	BUILD_ID_BYTES = 20,
	BUILD_ID_HAS_SIZE = 1 << 15,
	UPDATE_NAME = 2,
};

enum feature {
	FEATURE_FORMATS = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPUS = 7,
	FEATURE_COMMAND = 11,
	FEATURE_EVENTS = 12,
	FEATURE_STAT = 19,
	FEATURE_FOLDER = 24,
};

struct section {
	uint64_t offset, size;
};

struct error *perf_damage(const struct input *input, uint64_t offset, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *reason = xvasprintf(format, args);
	va_end(args);
	return error_new("%s is damaged at offset %" PRIu64 ": %s", input->name, offset, reason);
}

static struct section read_section(struct cursor *c)
{
	uint64_t offset = cursor_u64(c);
	return (struct section){ offset, cursor_u64(c) };
}

/* The cursor has failed if the section is not all there. */
static struct cursor open_section(struct input *input, struct section section)
{
	struct bytes bytes = input_read(input, section.offset, MIN(section.size, SECTION_CONTENTS_MAX));
	return (struct cursor){ .bytes = bytes, .failed = bytes.size != section.size };
}

static const char *read_text(struct perf_header *header, struct cursor *c)
{
	struct cursor padded = cursor_over(cursor_bytes(c, cursor_u32(c)));
	return strpool_intern(&header->strings, cursor_string(&padded));
}

/* Until the file gives its own, which one whose recorder was killed never does. */
static const char *plain_name(struct perf_header *header, const struct perf_event_attr *attr)
{
	const char *known = counter_generic_name(attr->type, attr->config);
	SCOPED(memory_drop)
	char *name = known ? xstrdup(known) : xasprintf("event-%u-0x%llx", attr->type, attr->config);
	return strpool_intern(&header->strings, name);
}

static void add_counter(struct perf_header *header, struct bytes stored)
{
	struct perf_event_attr attr = { 0 };
	memcpy(&attr, stored.data, MIN(stored.size, sizeof attr));
	struct sample_layout layout = { attr.sample_type, attr.read_format, attr.branch_sample_type,
					attr.sample_regs_user };
	VEC_PUSH(&header->counters, { .attr = attr, .layout = layout, .name = plain_name(header, &attr) });
}

static void add_ids(struct perf_header *header, struct cursor *c)
{
	while (cursor_left(c) && header->by_id.count < IDS_MAX)
		*(size_t *)map_put(&header->by_id, &(uint64_t){ cursor_u64(c) }, NULL) =
			header->counters.count - 1;
}

static void read_build_id(struct perf_header *header, uint16_t misc, struct cursor *c)
{
	cursor_u32(c); /* A process id, for guests. */
	struct bytes id = cursor_bytes(c, BUILD_ID_BYTES);
	uint8_t size = cursor_u32(c);
	const char *path = strpool_intern(&header->strings, cursor_string(c));
	if (c->failed)
		return;
	id = (struct bytes){ arena_copy(&header->strings.arena, id.data, id.size),
			     misc & BUILD_ID_HAS_SIZE ? MIN(size, id.size) : id.size };
	bool in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (in_kernel && (text_starts(path, "[kernel") || text_starts(text_basename(path), "vmlinux")))
		header->kernel.build_id = id;
	*(struct bytes *)map_put(&header->build_ids, &path, NULL) = id;
}

static void read_build_ids(struct perf_header *header, struct cursor *c)
{
	while (cursor_left(c)) {
		struct perf_event_header entry = decode_header(c);
		struct cursor body = cursor_over(cursor_bytes(c, entry.size - sizeof entry));
		read_build_id(header, entry.misc, &body);
		c->failed |= body.failed;
	}
}

static void read_release(struct perf_header *header, struct cursor *c)
{
	header->kernel.release = read_text(header, c);
}

static void read_cpus(struct perf_header *header, struct cursor *c)
{
	cursor_u32(c); /* Those that could be online. */
	header->cpus = cursor_u32(c);
}

static void read_command(struct perf_header *header, struct cursor *c)
{
	for (uint32_t left = cursor_u32(c); left && !c->failed; left--)
		VEC_PUSH(&header->command, read_text(header, c));
}

static void set_name(struct perf_counter *counter, const char *name)
{
	counter->named |= *name != '\0';
	counter->name = *name ? name : counter->name;
}

static void read_names(struct perf_header *header, struct cursor *c)
{
	uint32_t count = cursor_u32(c), attr_size = cursor_u32(c);
	for (size_t i = 0; i < MIN(count, header->counters.count); i++) {
		cursor_bytes(c, attr_size);
		uint32_t ids = cursor_u32(c);
		const char *name = read_text(header, c);
		cursor_array(c, ids, sizeof(uint64_t));
		set_name(&header->counters.items[i], name);
	}
}

static const struct {
	const char *what;
	void (*read)(struct perf_header *header, struct cursor *c);
} features[] = {
	[FEATURE_FORMATS] = { "formats of the tracepoints", perf_formats_read },
	[FEATURE_BUILD_IDS] = { "build ids", read_build_ids },
	[FEATURE_RELEASE] = { "kernel's release", read_release },
	[FEATURE_CPUS] = { "number of CPUs", read_cpus },
	[FEATURE_COMMAND] = { "command line", read_command },
	[FEATURE_EVENTS] = { "names of the events", read_names },
};

static bool is_readable(uint64_t feature)
{
	return feature < COUNT_OF(features) && features[feature].read;
}

static void add_note(struct perf_header *header, struct error *err)
{
	VEC_PUSH(&header->notes, strpool_intern(&header->strings, err->message));
	error_free(err);
}

static struct error *check_processor(const struct input *input, uint64_t offset, const char *arch)
{
	if (!*arch || text_starts(arch, "x86") || (arch[0] == 'i' && strstr(arch, "86")))
		return NULL;
	return error_new("%s is from another kind of processor: offset %" PRIu64
			 " says %s, and sonde reads x86",
			 input->name, offset, arch);
}

/* The samples can do without any feature, so a damaged one is only noted. */
static struct error *read_feature(struct perf_header *header, const struct input *input, uint64_t feature,
				  uint64_t offset, struct cursor c)
{
	header->counts_only |= feature == FEATURE_STAT;
	if (feature == FEATURE_FOLDER)
		return error_hint(
			error_new("%s is one part of a folder from perf record --threads", input->name),
			"such folders are not read: record without --threads");
	if (feature == FEATURE_ARCH)
		return check_processor(input, offset, read_text(header, &c));
	if (!is_readable(feature))
		return NULL;
	features[feature].read(header, &c);
	if (c.failed)
		add_note(header,
			 perf_damage(input, offset + c.at, "the %s cannot be read", features[feature].what));
	return NULL;
}

/* After the records lies a section for each bit that is set. */
static struct error *read_features(struct perf_header *header, struct input *input, uint64_t present)
{
	for (uint64_t at = header->data_end; present; present &= present - 1, at += SECTION_BYTES) {
		uint64_t feature = __builtin_ctzll(present);
		struct cursor entry = open_section(input, (struct section){ at, SECTION_BYTES });
		struct section section = read_section(&entry);
		if (entry.failed) {
			add_note(header,
				 perf_damage(input, input->size,
					     "it ends before its build ids and the names of its events"));
			break;
		}
		if (!is_readable(feature) && feature != FEATURE_ARCH)
			section.size = 0;
		TRY(read_feature(header, input, feature, section.offset, open_section(input, section)));
	}
	return NULL;
}

/* Each is a perf_event_attr, and then the section with its ids. */
static struct error *read_counters(struct perf_header *header, struct input *input, struct section all,
				   uint64_t each)
{
	if (each < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || !all.size || all.size % each ||
	    all.size / each > COUNTERS_MAX)
		return perf_damage(input, PIPE_HEADER_BYTES,
				   "%" PRIu64 " bytes cannot be a list of events of %" PRIu64 " bytes each",
				   all.size, each);
	for (uint64_t done = 0, id_bytes = 0; done < all.size; done += each) {
		uint64_t at = all.offset + done;
		struct cursor c = open_section(input, (struct section){ at, each });
		struct bytes attr = cursor_bytes(&c, each - SECTION_BYTES);
		if (c.failed)
			return perf_damage(input, at, "the list of events lies past the end of the file");
		add_counter(header, attr);
		c = open_section(input, read_section(&c));
		add_ids(header, &c);
		id_bytes += c.bytes.size;
		if (c.failed || id_bytes > input->size)
			return perf_damage(input, at + each - SECTION_BYTES,
					   "an event's ids do not fit in the file");
	}
	return NULL;
}

struct error *perf_header_read(struct perf_header *header, struct input *input)
{
	*header = (struct perf_header){
		.data_start = PIPE_HEADER_BYTES,
		.data_end = UINT64_MAX,
		.by_id = MAP_OF(uint64_t, size_t),
		.build_ids = MAP_OF(const char *, struct bytes),
		.kernel.release = "",
	};
	struct cursor c = cursor_over(input_read(input, 0, PIPE_HEADER_BYTES));
	cursor_u64(&c);
	uint64_t size = cursor_u64(&c);
	if (size == PIPE_HEADER_BYTES)
		return NULL;
	if (!c.failed && size != FILE_HEADER_BYTES)
		return perf_damage(input, sizeof size, "no perf writes a header of %" PRIu64 " bytes", size);

	TRY(input_finish(input));
	c = open_section(input, (struct section){ PIPE_HEADER_BYTES, FILE_HEADER_BYTES - PIPE_HEADER_BYTES });
	uint64_t attr_size = cursor_u64(&c);
	struct section attrs = read_section(&c), data = read_section(&c);
	read_section(&c); /* Unused. */
	uint64_t present = cursor_u64(&c);
	if (c.failed)
		return perf_damage(input, input->size, "it ends inside its header");
	TRY(read_counters(header, input, attrs, attr_size));

	header->data_start = data.offset;
	header->unfinished = !data.size;
	if (header->unfinished)
		return NULL;
	if (__builtin_add_overflow(data.offset, data.size, &header->data_end))
		return perf_damage(input, PIPE_HEADER_BYTES + sizeof attr_size + SECTION_BYTES,
				   "the records have an impossible size");
	return read_features(header, input, present);
}

static void read_piped_counter(struct perf_header *header, struct cursor *c)
{
	struct cursor start = *c;
	cursor_u32(&start);
	struct bytes attr = cursor_bytes(c, cursor_u32(&start));
	c->failed |= attr.size < PERF_ATTR_SIZE_VER0 || header->counters.count == COUNTERS_MAX;
	if (c->failed)
		return;
	add_counter(header, attr);
	add_ids(header, c);
}

static void read_update(struct perf_header *header, struct cursor *c)
{
	uint64_t kind = cursor_u64(c);
	const size_t *place = map_find(&header->by_id, &(uint64_t){ cursor_u64(c) });
	if (kind == UPDATE_NAME && place)
		set_name(&header->counters.items[*place], strpool_intern(&header->strings, cursor_string(c)));
}

struct error *perf_header_add(struct perf_header *header, struct input *input, uint64_t offset,
			      struct bytes record)
{
	struct cursor c = cursor_over(record);
	struct perf_event_header start = decode_header(&c);
	if (start.type == PERF_OWN_FEATURE) {
		uint64_t feature = cursor_u64(&c);
		return read_feature(header, input, feature, offset, c);
	}
	if (start.type == PERF_OWN_TRACING_DATA) {
		struct section attached = { offset + start.size, cursor_u32(&c) };
		return read_feature(header, input, FEATURE_FORMATS, attached.offset,
				    open_section(input, attached));
	}
	if (start.type == PERF_OWN_ATTR)
		read_piped_counter(header, &c);
	else if (start.type == PERF_OWN_EVENT_UPDATE)
		read_update(header, &c);
	else if (start.type == PERF_OWN_BUILD_ID)
		read_build_id(header, start.misc, &c);
	if (c.failed)
		add_note(header, perf_damage(input, offset + c.at, "an event or a build id cannot be read"));
	return NULL;
}

const struct perf_counter *perf_header_counter(const struct perf_header *header, uint64_t id)
{
	/* The records that perf makes up for what was there already have the id 0. */
	if (header->counters.count <= 1 || !id)
		return header->counters.items;
	const size_t *place = map_find(&header->by_id, &id);
	return place ? &header->counters.items[*place] : NULL;
}

struct bytes perf_header_build_id(struct perf_header *header, const char *path)
{
	path = strpool_intern(&header->strings, path);
	const struct bytes *id = map_find(&header->build_ids, &path);
	return id ? *id : (struct bytes){ 0 };
}

void perf_header_free(struct perf_header *header)
{
	VEC_FREE(&header->counters);
	map_free(&header->by_id);
	map_free(&header->build_ids);
	VEC_FREE(&header->command);
	VEC_FREE(&header->notes);
	strpool_free(&header->strings);
}
