/* eBPF cannot read a page that the process has not touched yet. The call itself brings it in, so the memory
 * of such an entry is taken from the exit, from the new program's stack after an exec, or by sonde itself
 * from a thread that is still in the call. */
#include "base/clock.h"
#include "source/copy.h"
#include "source/ebpf/trace.h"
#include "syscall/table.h"

/* For how long, and for how many bytes of them, all later records wait for such a call to end. */
static const uint64_t call_patience = 30 * MILLISECOND, exec_patience = SECOND;
static const size_t held_bytes_max = 2 * (size_t)COPY_BYTES_MAX;

/* Maps the address of each piece of memory to its size. */
static struct map memory_sizes(struct bytes series)
{
	struct map sizes = MAP_OF(uint64_t, uint32_t);
	for (const struct copied *piece; (piece = piece_next(&series));) {
		uint32_t *size = piece->kind == COPIED_MEMORY ? map_put(&sizes, &piece->key, NULL) : NULL;
		if (size)
			*size = MAX(*size, piece->size);
	}
	return sizes;
}

static uint32_t size_at(const struct map *sizes, uint64_t address)
{
	const uint32_t *size = map_find(sizes, &address);
	return size ? *size : 0;
}

/* A piece was cut short only if it ends with its page. */
static bool is_whole(uint64_t address, uint32_t size)
{
	return size && (address + size) % PAGE_BYTES;
}

void gaps_merge(struct bytes first, struct bytes second, struct buffer *into)
{
	SCOPED(map_free) struct map had = memory_sizes(first);
	SCOPED(map_free) struct map offered = memory_sizes(second);
	for (const struct copied *piece; (piece = piece_next(&first));)
		if (piece->kind != COPIED_MEMORY || is_whole(piece->key, piece->size) ||
		    piece->size >= size_at(&offered, piece->key))
			piece_put(into, piece->kind, piece->key, piece_bytes(piece));
	for (const struct copied *piece; (piece = piece_next(&second));) {
		uint32_t size = size_at(&had, piece->key);
		if (piece->kind == COPIED_MEMORY && !is_whole(piece->key, size) && piece->size > size)
			piece_put(into, piece->kind, piece->key, piece_bytes(piece));
	}
}

typedef VEC(struct bytes) string_list;

struct image_strings {
	string_list strings;
	struct bytes entry; /* What was copied at the entry. */
	size_t word, limit;
	struct buffer *into;
};

static void split_strings(struct bytes series, string_list *strings)
{
	for (const struct copied *piece; (piece = piece_next(&series));) {
		struct bytes rest = piece_bytes(piece);
		for (const uint8_t *end; (end = memchr(rest.data, 0, rest.size));) {
			VEC_PUSH(strings, { rest.data, end + 1 - rest.data });
			rest = bytes_after(rest, VEC_LAST(strings)->size);
		}
	}
}

static struct bytes memory_at(struct bytes series, uint64_t address)
{
	for (const struct copied *piece; (piece = piece_next(&series));)
		if (piece->kind == COPIED_MEMORY && piece->key == address)
			return piece_bytes(piece);
	return (struct bytes){ 0 };
}

/* Pairs an array's pointers with the strings from `first` to before `end`, counting from the last: a script's
 * interpreter and its name have taken the place of the first argument. */
static void restore_array(const struct image_strings *image, uint64_t array, size_t first, size_t end)
{
	struct cursor pointers = cursor_over(memory_at(image->entry, array));
	size_t count = pointers.bytes.size / image->word - 1;
	for (size_t i = 0; count <= end - first && i < count; i++) {
		uint64_t address = cursor_uint(&pointers, image->word);
		struct bytes string = image->strings.items[end - count + i];
		string.size = MIN(string.size, image->limit);
		if (i > 0 || count == end - first)
			piece_put(image->into, COPIED_MEMORY, address, string);
	}
}

static void restore_exec(struct engine *engine, struct bytes record, struct bytes stack,
			 size_t argument_count)
{
	const struct trace_enter *entry = (const struct trace_enter *)record.data;
	const struct traced_thread *thread = thread_for(engine, entry->head.tid);
	SCOPED(buffer_free) struct buffer pieces = { 0 };
	buffer_put(&pieces, thread->parts.data, thread->parts.size);
	buffer_put(&pieces, entry + 1, record.size - sizeof *entry);
	pieces_convert(engine, NULL, buffer_bytes(&pieces), &engine->merged);
	SCOPED(vec_drop)
	struct image_strings image = {
		.entry = buffer_bytes(&engine->merged),
		.word = entry->head.flags & TRACE_COMPAT ? 4 : 8,
		.limit = engine->config->string_limit + (size_t)1,
		.into = &engine->repair,
	};
	split_strings(stack, &image.strings);
	if (image.strings.count <= argument_count)
		return;

	/* The path is followed by the two arrays. After a descriptor, the kernel has rewritten a relative
	 * one. */
	const __u64 *args = entry->args + (syscall_plan(trace_call(&entry->head)).steps[0].kind == COPY_FD);
	struct bytes path = *VEC_LAST(&image.strings);
	if (args == entry->args || !text_starts((const char *)path.data, "/dev/fd/"))
		piece_put(&engine->repair, COPIED_MEMORY, args[0], path);
	restore_array(&image, args[1], 0, argument_count);
	restore_array(&image, args[2], argument_count, image.strings.count - 1);
}

/* False if the thread's next record has not come yet. */
static bool repair_from_later(struct engine *engine, struct bytes entry, struct bytes later)
{
	const uint32_t tid = ((const struct trace_head *)entry.data)->tid;
	SCOPED(buffer_free) struct buffer pieces = { 0 };
	for (struct bytes record; (record = record_next(&later)).size;) {
		const struct trace_exit *next = (const struct trace_exit *)record.data;
		enum trace_kind kind = next->head.kind;
		if (kind < TRACE_PART || next->head.tid != tid || kind == TRACE_NAME || kind == TRACE_SIGNAL)
			continue;
		if (kind != TRACE_PART && kind != TRACE_RETRY && kind != TRACE_IMAGE)
			return true;
		struct bytes more =
			bytes_after(record, kind == TRACE_PART ? sizeof next->head : sizeof *next);
		buffer_put(&pieces, more.data, more.size);
		if (kind == TRACE_PART)
			continue;
		pieces_convert(engine, NULL, buffer_bytes(&pieces),
			       kind == TRACE_RETRY ? &engine->repair : &engine->data);
		if (kind == TRACE_IMAGE)
			restore_exec(engine, entry, buffer_bytes(&engine->data), next->result);
		return true;
	}
	return false;
}

bool gaps_seek_repair(struct engine *engine, struct bytes entry, struct bytes later, enum outlook outlook)
{
	const struct trace_enter *call = (const struct trace_enter *)entry.data;
	int32_t number = trace_call(&call->head);
	if (repair_from_later(engine, entry, later) || outlook == NO_MORE)
		return true;
	if (outlook == MORE_READY)
		return later.size > held_bytes_max;
	if (clock_now() - call->head.time <
	    (syscall_traits(number) & CALL_EXECS ? exec_patience : call_patience))
		return false;
	uint64_t args[COUNT_OF(call->args)];
	memcpy(args, call->args, sizeof args);
	struct bytes copy = copying_run(engine->copying, (pid_t)call->head.tid, number, args, NULL);
	buffer_put(&engine->repair, copy.data, copy.size);
	return true;
}
