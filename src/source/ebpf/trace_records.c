/* Sends each record to the code that knows its kind. They come from sonde's own programs, so their layout is
 * trusted. */
#include "source/ebpf/trace.h"

static void spell_mapping(const struct trace_map *map, struct bytes pieces, struct buffer *path)
{
	static const char *const areas[] = { [AREA_PLAIN] = "//anon",
					     [AREA_HEAP] = "[heap]",
					     [AREA_STACK] = "[stack]",
					     [AREA_VDSO] = "[vdso]" };
	const struct copied *file = piece_next(&pieces);
	path->size = 0;
	if (file)
		fd_spell_path((const struct trace_fd *)(file + 1), path);
	else
		buffer_printf(path, "%s", areas[map->area]);
}

static void mapped(struct engine *engine, struct traced_thread *thread, struct bytes record)
{
	const struct trace_map *map = (const struct trace_map *)record.data;
	struct buffer *path = map->head.flags & TRACE_FAULTED ? &thread->faulted_path : &engine->data;
	spell_mapping(map, bytes_after(record, sizeof *map), path);
	if (map->head.flags & TRACE_FAULTED) {
		thread->faulted = *map;
		return;
	}
	struct event event = {
		.kind = EVENT_MAP,
		.time = map->head.time,
		.map = { map->start, map->end - map->start, map->offset, buffer_text(path), map->inode,
			 .device = map->device },
	};
	thread_emit(engine, thread, &event);
}

static void keep(struct buffer *buffer, struct bytes bytes)
{
	buffer->size = 0;
	buffer_put(buffer, bytes.data, bytes.size);
}

static void translate_own(struct engine *engine, struct bytes record)
{
	const struct trace_head *head = (const struct trace_head *)record.data;
	if (head->kind >= TRACE_NAME)
		return thread_noted(engine, (const struct trace_note *)head);
	struct traced_thread *thread = thread_for(engine, head->tid);
	switch (head->kind) {
	case TRACE_ENTER:
		call_entered(engine, thread, record, buffer_bytes(&engine->repair));
		engine->repair.size = 0;
		break;
	case TRACE_EXIT:
		call_left(engine, thread, record);
		break;
	case TRACE_PART:
		buffer_put(&thread->parts, head + 1, record.size - sizeof *head);
		break;
	case TRACE_RETRY:
		keep(&thread->retried,
		     pieces_collect(engine, thread, head, bytes_after(record, sizeof(struct trace_exit))));
		break;
	case TRACE_IMAGE:
		thread->parts.size = 0;
		break;
	default:
		mapped(engine, thread, record);
	}
}

static void translate_stack(struct engine *engine, struct bytes record)
{
	if (!unwinder_take(&engine->unwinder, record.data))
		keep(&thread_for(engine, ((const struct probe_record *)record.data)->tid)->stack, record);
}

void records_translate(struct engine *engine, struct bytes *records, enum outlook outlook)
{
	struct bytes later = *records;
	for (struct bytes record; !engine->failure && (record = record_next(&later)).size; *records = later) {
		const struct trace_head *head = (const struct trace_head *)record.data;
		if (head->kind < TRACE_PART)
			translate_stack(engine, record);
		else if (head->kind != TRACE_ENTER || !(head->flags & TRACE_UNREAD) ||
			 gaps_seek_repair(engine, record, later, outlook))
			translate_own(engine, record);
		else
			return;
	}
	*records = later;
}
