#include "source/import/perf_formats.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "probe/hits.h"

#define MAGIC "\x17\x08\x44tracing"

enum {
	TRIAL_SECONDS = 20,
	TRIAL_RECORD_BYTES = 4096,
};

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

struct event perf_format_event(const struct perf_header *header, const struct perf_counter *counter)
{
	return (struct event){
		.kind = EVENT_FORMAT,
		.format = { counter->name, counter->format, header->kernel_strings,
			    perf_counter_has_callers(counter) },
	};
}

static _Noreturn void use_formats(const struct perf_header *header)
{
	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
	alarm(TRIAL_SECONDS);
	uint8_t record[TRIAL_RECORD_BYTES];
	memset(record, 1, sizeof record);
	struct hit_reader reader = { 0 };
	struct buffer text = { 0 };
	VEC_EACH(counter, &header->counters) {
		struct event format = perf_format_event(header, counter);
		struct event hit = { EVENT_SAMPLE,
				     .sample = { counter->name, .record = { record, sizeof record } } };
		hit_reader_observe(&reader, &format);
		hit_word(&reader, &hit, &text);
	}
	_exit(0);
}

/* guard_run cannot catch a hang or an abort of libtraceevent, so a child process tries the formats first. */
static bool are_usable(const struct perf_header *header)
{
	int status = 0;
	pid_t child = fork();
	if (child == 0)
		use_formats(header);
	if (child > 0)
		waitpid(child, &status, 0);
	return status == 0;
}

void perf_formats_read(struct perf_header *header, struct cursor *c)
{
	const struct cursor start = *c;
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
	if (are_usable(header))
		return;
	VEC_EACH(counter, &header->counters)
		counter->format = (struct bytes){ 0 };
	*c = start;
	c->failed = true;
}
