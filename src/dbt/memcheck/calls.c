/* Checks what system calls read, and makes defined what they write, by the table that `sonde trace` prints
 * from. */
#include <linux/ioctl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "dbt/memcheck/internal.h"
#include "syscall/shape.h"

enum {
	TEXT_MAX = 128 << 10,
	GUESS_MAX = 4096,
	SYSCALL_SIZE = 2,
};

static const enum reg argument_registers[] = { RDI, RSI, RDX, R10, R8, R9 };

/* One step of one call, before or after it. */
struct visit {
	struct dbt_thread *thread;
	struct call call;
	struct shape shape;
	const struct arg *arg;
	bool done;
	uint64_t budget; /* How much more the call has written. */
};

static void touch(struct visit *visit, uint64_t start, uint64_t size, bool must_be_defined, const char *part)
{
	if (!start || !size)
		return;
	if (visit->done) {
		if (is_shadowed(start, size))
			shadow_define(start, size);
		return;
	}
	char parameter[96];
	snprintf(parameter, sizeof parameter, "%s(%s%s)", visit->shape.row->name, visit->arg->name, part);
	report_range(visit->thread, start, size, must_be_defined, parameter);
}

/* `used` has a bit for each byte. */
static void check_members(struct visit *visit, uint64_t start, uint64_t used)
{
	for (unsigned at = 0, size; start && !visit->done && used >> at; at += size) {
		at += __builtin_ctzll(used >> at);
		size = __builtin_ctzll(~(used >> at));
		touch(visit, start + at, size, true, "");
	}
}

static uint64_t word_at(uint64_t address, size_t size)
{
	uint64_t word = 0;
	return dbt_read(&word, address, size) ? word : 0;
}

static void touch_text(struct visit *visit, uint64_t start, const char *part)
{
	uint64_t size = 0;
	while (size < TEXT_MAX && word_at(start + size, 1))
		size++;
	touch(visit, start, size + 1, true, part);
}

static void touch_buffers(struct visit *visit, uint64_t vector, uint64_t count, bool are_read,
			  const char *part)
{
	struct iovec buffer;
	if (!visit->done)
		touch(visit, vector, MIN(count, COPY_VECTOR_MAX) * sizeof buffer, true, "");
	for (uint64_t i = 0;
	     i < MIN(count, COPY_VECTOR_MAX) && dbt_read(&buffer, vector + i * sizeof buffer, sizeof buffer);
	     i++) {
		uint64_t size = MIN(buffer.iov_len, visit->budget);
		touch(visit, (uintptr_t)buffer.iov_base, size, are_read, part);
		visit->budget -= size;
	}
}

/* Names and control messages have padding. */
static void touch_message(struct visit *visit, uint64_t address, bool is_read)
{
	struct msghdr message;
	if (!dbt_read(&message, address, sizeof message))
		return;
	check_members(visit, address, message_members);
	touch_buffers(visit, (uintptr_t)message.msg_iov, message.msg_iovlen, is_read, ".msg_iov[0]");
	if (!visit->done)
		return;
	touch(visit, address, sizeof message, false, "");
	touch(visit, (uintptr_t)message.msg_name, MIN(message.msg_namelen, sizeof(struct sockaddr_storage)),
	      false, "");
	touch(visit, (uintptr_t)message.msg_control, message.msg_controllen, false, "");
}

static void touch_messages(struct visit *visit, uint64_t address, uint64_t count, bool are_read)
{
	for (uint64_t i = 0; i < MIN(count, COPY_VECTOR_MAX); i++, address += sizeof(struct mmsghdr)) {
		uint64_t length = address + offsetof(struct mmsghdr, msg_len);
		visit->budget = visit->done ? word_at(length, sizeof(unsigned)) : UINT64_MAX;
		touch(visit, length, sizeof(unsigned), false, "");
		touch_message(visit, address, are_read);
	}
}

static uint64_t length_of(struct visit *visit, const struct copy_step *step)
{
	uint64_t given = visit->call.args[step->length_at % 6];
	uint32_t *room = &state_of(visit->thread)->room;
	switch (step->length) {
	case LENGTH_ARG:
		return step->kind == COPY_DATA ? given : (uint32_t)MAX((int32_t)given, 0);
	case LENGTH_BITS:
		return ((uint32_t)given + 63ULL) / 64;
	case LENGTH_RESULT:
		return visit->done ? MAX(visit->call.result, 0) : 0;
	case LENGTH_POINTED:
		if (!visit->done)
			*room = word_at(given, sizeof *room);
		return visit->done ? MIN(word_at(given, sizeof *room), *room) : 0;
	default:
		return step->length == LENGTH_TWO ? 2 : 1;
	}
}

static void check_socket_address(struct visit *visit, uint64_t start, uint64_t size)
{
	uint64_t family = word_at(start, sizeof(sa_family_t));
	uint64_t used = family == AF_INET    ? offsetof(struct sockaddr_in, sin_zero)
			: family == AF_INET6 ? sizeof(struct sockaddr_in6)
					     : sizeof(sa_family_t);
	if (family == AF_UNIX)
		while (used < MIN(size, sizeof(struct sockaddr_un)) && word_at(start + used++, 1))
			continue;
	touch(visit, start, MIN(size, used), true, "");
}

static void check_elements(struct visit *visit, uint64_t start, uint64_t count, uint32_t unit, uint64_t used)
{
	bool is_whole = used == (1ULL << unit) - 1;
	touch(visit, start, count * unit, is_whole, "");
	if (!is_whole)
		check_members(visit, start, used);
}

/* Of a struct that is not known, it checks the first byte: none starts with padding or an ignored member. */
static void check_block(struct visit *visit, const struct copy_step *step, uint64_t start, uint64_t length)
{
	int32_t number = visit->call.number;
	uint64_t size = length * step->unit;
	if (number == SYS_bind || number == SYS_connect || number == SYS_sendto)
		return check_socket_address(visit, start, size);
	if ((number == SYS_select || number == SYS_pselect6) && step->length == LENGTH_BITS)
		return touch(visit, start, ((uint32_t)visit->call.args[0] + 7ULL) / 8, true, "");
	if ((number == SYS_poll || number == SYS_ppoll) && step->unit == sizeof(struct pollfd)) {
		for (uint64_t i = 0; i < MIN(length, COPY_VECTOR_MAX); i++, start += step->unit)
			touch(visit, start,
			      (int32_t)word_at(start, sizeof(int)) < 0 ? sizeof(int)
								       : offsetof(struct pollfd, revents),
			      true, "");
		return;
	}
	uint64_t used = step->moments & AT_ENTRY ? members_used(number, step->unit) : 0;
	if (used)
		return check_elements(visit, start, length, step->unit, used);
	if (step->length != LENGTH_ONE)
		return touch(visit, start, visit->arg->item && (step->moments & AT_ENTRY) ? size : 0, false,
			     "");
	bool is_whole = visit->arg->item == item_timespec || visit->arg->item == item_timeval;
	touch(visit, start, size, false, "");
	if (step->moments == AT_ENTRY)
		touch(visit, start, is_whole ? size : 1, true, "");
}

/* The size of a buffer that the call fills is the argument after it. */
static uint64_t room_after(const struct visit *visit, unsigned index)
{
	bool has_size = index + 1 < visit->shape.count && !visit->shape.args[index + 1]->copy.kind;
	uint64_t size = has_size ? visit->call.args[visit->shape.registers[index + 1]] : 0;
	return size <= INT32_MAX ? size : 0;
}

static void touch_step(struct visit *visit, unsigned index, const struct copy_step *step)
{
	bool failed = visit->call.result < 0 && visit->call.result > -4096;
	bool is_read = step->moments & AT_ENTRY;
	if (visit->done ? !(step->moments & (failed ? AT_FAILURE : AT_SUCCESS)) : step->moments == AT_FAILURE)
		return;
	uint64_t start = visit->call.args[visit->shape.registers[index]], length = length_of(visit, step);
	visit->budget = visit->done ? (uint64_t)MAX(visit->call.result, 0) : UINT64_MAX;
	switch (step->kind) {
	case COPY_PATH:
	case COPY_TEXT:
		return visit->done || is_read ? touch_text(visit, start, "") : (void)0;
	case COPY_DATA:
		if (step->length == LENGTH_RESULT && room_after(visit, index))
			length = visit->done ? MIN(length, room_after(visit, index))
					     : room_after(visit, index);
		return touch(visit, start, length, is_read, "");
	case COPY_BLOCK:
		return visit->done ? touch(visit, start, length * step->unit, false, "")
				   : check_block(visit, step, start, length);
	case COPY_STRINGS:
		for (; start && word_at(start, sizeof start); start += sizeof start)
			touch_text(visit, word_at(start, sizeof start), "[i]");
		return;
	case COPY_IOVEC:
		return touch_buffers(visit, start, length, is_read, "[...]");
	case COPY_MSGHDR:
		return touch_message(visit, start, is_read);
	case COPY_MMSGHDR:
		return touch_messages(visit, start, length, is_read);
	case COPY_INDIRECT:
		return visit->done ? touch(visit, word_at(start + step->length_at, sizeof start), step->unit,
					   false, "")
				   : (void)0;
	}
}

static bool is_used(const struct visit *visit)
{
	const struct call *call = &visit->call;
	if (call->number == SYS_epoll_ctl && (int)call->args[1] == EPOLL_CTL_DEL && visit->arg->item)
		return false;
	return *visit->arg->name && (!visit->arg->shown || visit->arg->shown(call));
}

/* The table does not say how wide each is, but none has less than 32 bits. */
static void check_register(struct visit *visit, unsigned index)
{
	struct registers *registers = &state_of(visit->thread)->registers;
	enum reg reg = argument_registers[visit->shape.registers[index]];
	bool is_optional = visit->shape.row->variants && !visit->shape.variant &&
			   index > visit->shape.row->variants->selector_arg;
	if (!(uint32_t)registers->general[reg] || is_optional)
		return;
	/* The table has the kernel's names, and suppressions have valgrind's. */
	const char *name = strcmp(visit->arg->name, "error_code") == 0 ? "status" : visit->arg->name;
	SCOPED(memory_drop) char *parameter = xasprintf("%s(%s)", visit->shape.row->name, name);
	struct finding *finding = finding_begin(visit->thread, "SyscallParam", "Param", parameter);
	if (!finding)
		return;
	finding->what = xasprintf("Syscall param %s contains uninitialised byte(s)", parameter);
	finding_note_origin(finding, registers->origins[reg]);
	finding_show(finding);
}

/* For a pointer that the table does not follow: whatever is undefined there may have been an output. */
static void define_by_guess(uint64_t start)
{
	if (!is_shadowed(start, GUESS_MAX))
		return;
	shadow_define(start, shadow_find_forbidden(start, GUESS_MAX));
}

static void visit_arguments(struct visit *visit)
{
	shape_of_call(&visit->shape, &visit->call);
	const struct call_row *row = visit->shape.row;
	for (unsigned i = 0; i < visit->shape.count; i++) {
		const struct arg *arg = visit->arg = visit->shape.args[i];
		if (!visit->done && (!row->name || !is_used(visit)))
			continue;
		if (!visit->done)
			check_register(visit, i);
		touch_step(visit, i, &arg->copy);
		touch_step(visit, i, &arg->also);
		bool is_opaque =
			!arg->copy.kind && (arg->print == put_address ||
					    (arg->print == put_hex && (row->variants || !row->name)));
		if (visit->done && is_opaque && visit->call.result >= 0 &&
		    !(row->classes & (IS_MEMORY | IS_PROCESS)) && row->number != SYS_futex)
			define_by_guess(visit->call.args[visit->shape.registers[i]]);
	}
}

void call_check(struct dbt_thread *thread)
{
	struct visit visit = { .thread = thread, .call.number = (int32_t)thread->regs[RAX] };
	for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
		state_of(thread)->args[i] = visit.call.args[i] = thread->regs[argument_registers[i]];
	if (visit.call.number == SYS_rt_sigreturn)
		return;
	thread->pc -= SYSCALL_SIZE;
	visit_arguments(&visit);
	thread->pc += SYSCALL_SIZE;
}

/* What calls write that `trace` does not show. */
static void define_unshown(struct visit *visit)
{
	const uint64_t *args = visit->call.args;
	switch (visit->call.number) {
	case SYS_ioctl:
		return touch(visit, args[2], _IOC_DIR(args[1]) & _IOC_READ ? _IOC_SIZE(args[1]) : 0, false,
			     "");
	case SYS_poll:
	case SYS_ppoll:
		return touch(visit, args[0], (uint32_t)args[1] * sizeof(struct pollfd), false, "");
	case SYS_clone:
		touch(visit, args[2], args[0] & (CLONE_PARENT_SETTID | CLONE_PIDFD) ? sizeof(pid_t) : 0,
		      false, "");
		return touch(visit, args[3], args[0] & CLONE_CHILD_SETTID ? sizeof(pid_t) : 0, false, "");
	case SYS_madvise:
		if ((int)args[2] != MADV_DONTNEED)
			return;
		return slabs_near(args[0]) ? touch(visit, args[0], args[1], false, "")
					   : shadow_set(args[0], args[1], DEFINED);
	case SYS_mincore:
		return touch(visit, args[2], (args[1] + GUESS_MAX - 1) / GUESS_MAX, false, "");
	}
}

void call_define(struct dbt_thread *thread, long number)
{
	struct thread_state *state = state_of(thread);
	if (number == SYS_rt_sigreturn)
		return;
	struct visit visit = { .thread = thread,
			       .call = { .number = (int32_t)number, .result = (int64_t)thread->regs[RAX] },
			       .done = true };
	memcpy(visit.call.args, state->args, sizeof visit.call.args);
	visit_arguments(&visit);
	if (visit.call.result >= 0)
		define_unshown(&visit);
	registers_set(&state->registers, RAX, 0);
	registers_set(&state->registers, RCX, 0);
	registers_set(&state->registers, R11, 0);
}
