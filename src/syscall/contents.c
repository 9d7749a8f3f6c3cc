/* What a call names and moves, for the filters and dumps of the views. */
#include "syscall/print.h"

#include <sys/socket.h>

#include "syscall/copied.h"
#include "syscall/shape.h"

typedef void visitor(void *context, struct bytes bytes);

struct bytes call_memory(const struct call *call, uint64_t address)
{
	return copied_memory((struct bytes[]){ call->exit, call->entry }, address, 1, &(size_t){ 0 });
}

void call_each_path(const struct call *call, visitor *visit, void *context)
{
	struct shape shape;
	shape_of_call(&shape, call);
	for (size_t i = 0; i < shape.count; i++) {
		if (shape.args[i]->copy.kind != COPY_PATH)
			continue;
		struct bytes path = call_memory(call, call->args[shape.registers[i]]);
		if (path.size && path.data[0])
			visit(context,
			      (struct bytes){ path.data, strnlen((const char *)path.data, path.size) });
	}
	struct cursor c = cursor_over(call->entry);
	struct copied head;
	for (struct bytes path; copied_next(&c, &head, &path);)
		if (head.kind == COPIED_FD && (int32_t)head.key >= 0)
			visit(context, path);
}

struct data_walk {
	struct printer memory;
	visitor *visit;
	void *context;
};

static void visit_data(struct data_walk *walk, uint64_t address, uint64_t size)
{
	struct bytes data = peek_bytes(&walk->memory, address, size);
	if (data.size)
		walk->visit(walk->context, data);
}

static void visit_vector(struct data_walk *walk, uint64_t address, uint64_t count, uint64_t total)
{
	uint64_t piece[2];
	for (; count && total && peek(&walk->memory, address, piece, sizeof piece); count--) {
		visit_data(walk, piece[0], MIN(piece[1], total));
		total -= MIN(piece[1], total);
		address += sizeof piece;
	}
}

static void visit_message(struct data_walk *walk, uint64_t address, uint64_t total)
{
	struct msghdr header;
	if (peek(&walk->memory, address, &header, sizeof header))
		visit_vector(walk, (uintptr_t)header.msg_iov, header.msg_iovlen, total);
}

void call_each_buffer(const struct call *call, visitor *visit, void *context)
{
	struct shape shape;
	shape_of_call(&shape, call);
	for (size_t i = 0; i < shape.count; i++) {
		const struct copy_step *step = &shape.args[i]->copy;
		bool input = !(step->moments & AT_SUCCESS);
		if (!input && call_failed(call))
			continue;
		struct data_walk walk = { { .call = call }, visit, context };
		walk.memory.memory[!input] = call->entry;
		walk.memory.memory[input] = call->exit;
		uint64_t address = call->args[shape.registers[i]];
		uint64_t total = input ? UINT64_MAX : (uint64_t)call->result;
		if (step->kind == COPY_DATA)
			visit_data(&walk, address, step_length(&walk.memory, step));
		else if (step->kind == COPY_IOVEC)
			visit_vector(&walk, address, step_length(&walk.memory, step), total);
		else if (step->kind == COPY_MSGHDR)
			visit_message(&walk, address, total);
	}
}
