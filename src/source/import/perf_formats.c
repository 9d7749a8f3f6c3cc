#include "source/import/perf_formats.h"

#define MAGIC "\x17\x08\x44tracing"

static struct bytes keep(struct perf_header *header, struct bytes bytes)
{
	const char *text = bytes.size ? (const char *)bytes.data : "";
	return (struct bytes){ (const uint8_t *)arena_strndup(&header->strings.arena, text, bytes.size),
			       bytes.size };
}

/* A format begins "name: NAME", and then "ID: NUMBER". */
static void add_format(struct perf_header *header, const char *system, struct bytes format)
{
	format = keep(header, format);
	const char *text = (const char *)format.data, *id = strstr(text, "\nID: "), *name = strchr(text, ' ');
	if (!id || name > id)
		return;
	VEC_EACH(counter, &header->counters) {
		if (counter->attr.type != PERF_TYPE_TRACEPOINT ||
		    counter->attr.config != strtoull(id + strlen("\nID: "), NULL, 10))
			continue;
		counter->format = format;
		if (!counter->named)
			counter->name = strpool_intern(&header->strings,
						       arena_printf(&header->strings.arena, "%s:%.*s", system,
								    (int)(id - name - 1), name + 1));
	}
}

static void read_system(struct perf_header *header, struct cursor *c, const char *system)
{
	for (uint32_t left = cursor_u32(c); left && !c->failed; left--)
		add_format(header, system, cursor_bytes(c, cursor_u64(c)));
}

static void skip_named_file(struct cursor *c)
{
	cursor_string(c);
	cursor_bytes(c, cursor_u64(c));
}

void perf_formats_read(struct perf_header *header, struct cursor *c)
{
	struct bytes magic = cursor_bytes(c, strlen(MAGIC));
	c->failed |= !magic.size || memcmp(magic.data, MAGIC, magic.size) != 0;
	cursor_string(c);   /* The version. */
	cursor_u16(c);      /* The byte order, and the size of a long. */
	cursor_u32(c);      /* The size of a page. */
	skip_named_file(c); /* header_page */
	skip_named_file(c); /* header_event */
	read_system(header, c, "ftrace");
	for (uint32_t left = cursor_u32(c); left && !c->failed; left--)
		read_system(header, c, cursor_string(c));
	cursor_bytes(c, cursor_u32(c)); /* Once the kernel's symbols. */
	header->kernel_strings = keep(header, cursor_bytes(c, cursor_u32(c)));
}
