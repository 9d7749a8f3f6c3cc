/* Turns the records of entries and exits into events. */
#include "source/ebpf/trace.h"

static void put_fd(const struct engine *engine, struct traced_thread *thread, const struct copied *piece,
		   struct buffer *into)
{
	struct buffer *known = &thread->fds[piece->key % TRACE_KNOWN_FDS];
	if (piece->kind == PIECE_FD) {
		known->size = 0;
		fd_spell((const struct trace_fd *)(piece + 1), engine->config->fd_detail > 1, known);
	}
	buffer_put(into, known->data, known->size);
}

void pieces_convert(struct engine *engine, struct traced_thread *thread, struct bytes pieces,
		    struct buffer *into)
{
	size_t last = 0;
	into->size = 0;
	for (const struct copied *piece; (piece = piece_next(&pieces));) {
		if (piece->kind == PIECE_MORE) {
			piece_extend(into, last, piece_bytes(piece));
		} else if (piece->kind < PIECE_MORE) {
			last = into->size;
			piece_put(into, piece->kind, piece->key, piece_bytes(piece));
		} else if (piece->kind != PIECE_UNREAD && thread) {
			put_fd(engine, thread, piece, into);
		}
	}
}

struct bytes pieces_collect(struct engine *engine, struct traced_thread *thread,
			    const struct trace_head *head, struct bytes pieces)
{
	if (!(head->flags & TRACE_RAW))
		return pieces;
	if (thread->parts.size) {
		buffer_put(&thread->parts, pieces.data, pieces.size);
		pieces = buffer_bytes(&thread->parts);
		thread->parts.size = 0;
	}
	pieces_convert(engine, thread, pieces, &engine->data);
	return buffer_bytes(&engine->data);
}

static struct bytes merged(struct engine *engine, struct bytes first, struct bytes second)
{
	if (!second.size)
		return first;
	engine->merged.size = 0;
	gaps_merge(first, second, &engine->merged);
	return buffer_bytes(&engine->merged);
}

/* Loads the table that the kernel side lacked, so that later stacks need not be copied. */
static void take_stack(struct engine *engine, struct traced_thread *thread, struct capture *capture)
{
	unwinder_capture(&engine->unwinder, (const struct probe_record *)thread->stack.data, capture);
	thread->stack.size = 0;
	if (capture->outcome != UNWIND_MORE)
		return;
	struct process *process = processes_get(&engine->processes, thread->pid);
	struct run_addr next = { unwind_lookup_address(&capture->regs) };
	unwinder_offer(&engine->unwinder, capture->missing,
		       processes_find_code(&engine->processes, process, next));
}

void call_entered(struct engine *engine, struct traced_thread *thread, struct bytes record,
		  struct bytes repair)
{
	const struct trace_enter *entry = (const struct trace_enter *)record.data;
	struct bytes data = pieces_collect(engine, thread, &entry->head, bytes_after(record, sizeof *entry));
	bool found = entry->head.flags & TRACE_FOUND;
	if (found && thread->in_call)
		return; /* The census saw it. */
	struct event event = {
		.kind = EVENT_SYSCALL_ENTER,
		.time = entry->head.time,
		.call = trace_call(&entry->head),
		.syscall = { .data = merged(engine, data, repair), .found = found },
	};
	memcpy(event.syscall.args, entry->args, sizeof entry->args);
	struct capture capture;
	if (thread->stack.size) {
		take_stack(engine, thread, &capture);
		event.capture = &capture;
	}
	thread->in_call = true;
	thread->has_gaps = entry->head.flags & TRACE_UNREAD && !repair.size;
	thread_emit(engine, thread, &event);
}

void call_left(struct engine *engine, struct traced_thread *thread, struct bytes record)
{
	const struct trace_exit *exit = (const struct trace_exit *)record.data;
	struct bytes data = pieces_collect(engine, thread, &exit->head, bytes_after(record, sizeof *exit));
	if (exit->head.flags & TRACE_KILLED && !thread->signals.count) {
		thread->killed = *exit;
		return;
	}
	if (thread->has_gaps)
		data = merged(engine, data, buffer_bytes(&thread->retried));
	struct event event = {
		.kind = EVENT_SYSCALL_EXIT,
		.time = exit->head.time,
		.call = trace_call(&exit->head),
		.syscall = { .result = exit->result, .data = data },
	};
	thread_emit(engine, thread, &event);
	thread->in_call = thread->has_gaps = false;
	thread->retried.size = 0;
	thread_show_signals(engine, thread);
}
