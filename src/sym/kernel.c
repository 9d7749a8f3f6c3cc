#include "sym/kernel.h"

#include <errno.h>
#include <sys/utsname.h>

#include "os/proc.h"
#include "sym/build_cache.h"
#include "sym/elf.h"
#include "sym/name.h"

enum {
	/* The list gives no sizes. A longer way to the next symbol crosses a hole, which code that was
	 * loaded later may fill. */
	FUNCTION_BYTES_MAX = 128 << 10,
	READ_BYTES = 64 << 10,
};

/* The value of a symbol that only ends the function before it. */
#define NOT_CODE UINT32_MAX

static bool is_function(char type, const char *name)
{
	return type && strchr("tTwW", type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0;
}

/* "ffffffff81000000 T name", then perhaps a tab and a module. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (!address || strnlen(rest, 4) < 4)
		return;
	char *name = rest + 3;
	size_t length = strcspn(name, " \t\r\n");
	name[length] = '\0';
	/* Each function may have such a symbol for the padding before it. */
	if (strncmp(name, "__pfx_", 6) == 0 || strncmp(name, "__cfi_", 6) == 0)
		return;
	bool code = is_function(rest[1], name);
	spans_add(&symbols->spans, address, 0, code ? symbols->names.size : NOT_CODE);
	if (code)
		buffer_put(&symbols->names, name, length + 1);
}

static void set_sizes(span_list *spans)
{
	uint64_t next = UINT64_MAX;
	for (size_t i = spans->count; i--;) {
		struct span *span = &spans->items[i];
		if (i + 1 < spans->count && span[1].start != span->start)
			next = span[1].start;
		span->size = span->value == NOT_CODE ? 0 : MIN(next - span->start, FUNCTION_BYTES_MAX);
	}
}

struct error *kernel_symbols_read(struct kernel_symbols *symbols, const char *path)
{
	SCOPED(memory_drop) char *block = xcalloc(READ_BYTES, 1);
	SCOPED(stream_drop) FILE *file = fopen(path, "re");
	if (!file)
		return error_errno(errno, "cannot read %s", path);
	setvbuf(file, block, _IOFBF, READ_BYTES);
	SCOPED(memory_drop) char *line = NULL;
	for (size_t room = 0; getline(&line, &room, file) > 0;)
		add_line(symbols, line);
	if (!symbols->spans.count)
		return error_new("%s shows this user no addresses (see the sysctl kernel.kptr_restrict)",
				 path);
	spans_sort(&symbols->spans);
	set_sizes(&symbols->spans);
	spans_index(&symbols->spans);
	return NULL;
}

static bool is_running(const struct kernel_origin *origin)
{
	struct utsname system;
	SCOPED(buffer_free) struct buffer notes = { 0 };
	if (origin->build_id.size && !error_ignore(file_read(&notes, "/sys/kernel/notes")) && notes.size)
		return memmem(notes.data, notes.size, origin->build_id.data, origin->build_id.size);
	return uname(&system) == 0 && (!*origin->release || strcmp(system.release, origin->release) == 0);
}

/* Each boot loads the kernel at another address. It moves as a whole, but its modules do not move with it. */
static void relocate(struct kernel_symbols *symbols, const struct kernel_origin *origin)
{
	VEC_EACH(span, &symbols->spans)
		if (origin->anchor_address && span->value != NOT_CODE &&
		    strcmp((const char *)symbols->names.data + span->value, origin->anchor) == 0)
			symbols->shift = span->start - origin->anchor_address;
}

static void forget_modules(struct kernel_symbols *symbols, const struct kernel_origin *origin)
{
	VEC_EACH(span, &symbols->spans)
		if (span->start - symbols->shift - origin->start >= origin->size)
			span->size = 0;
}

struct error *kernel_symbols_read_running(struct kernel_symbols *symbols, const struct kernel_origin *origin)
{
	if (origin && !is_running(origin))
		return error_new(
			"another kernel (%s) was recorded, and perf's cache has no list of its symbols; "
			"perf archive brings one along",
			origin->release);
	SCOPED(kernel_symbols_free) struct kernel_symbols running = { 0 };
	TRY(kernel_symbols_read(&running, "/proc/kallsyms"));
	if (origin)
		relocate(&running, origin);
	if (origin && running.shift)
		forget_modules(&running, origin);
	struct kernel_symbols former = *symbols;
	*symbols = running;
	running = former;
	return NULL;
}

void kernel_symbols_read_cached(struct kernel_symbols *symbols, const struct kernel_origin *origin)
{
	SCOPED(memory_drop) char *id = hex_of(origin->build_id);
	SCOPED(memory_drop) char *copy = build_cache_path(id, "kallsyms");
	if (!copy || error_ignore(kernel_symbols_read(symbols, copy)))
		return;
	relocate(symbols, origin);
	forget_modules(symbols, origin);
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset)
{
	const char *best = NULL;
	address += symbols->shift;
	SPANS_EACH(span, &symbols->spans, address) {
		const char *name = (const char *)symbols->names.data + span->value;
		if (!best || name_compare_aliases(name, best) < 0)
			best = name;
		*offset = address - span->start;
	}
	return best;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	VEC_FREE(&symbols->spans);
	buffer_free(&symbols->names);
}
