/* New fields go at the end of a row: readers skip fields that they do not know, and zero those that an
 * older file lacks. */
#include "rec/format.h"

#define MEMBER(member) (((struct event *)0)->member)
// clang-format off
#define FIELD(member) {                                                                                \
	_Generic(MEMBER(member), bool: FIELD_BOOL, uint32_t: FIELD_U32, int32_t: FIELD_I32,            \
		 uint64_t: FIELD_U64, int64_t: FIELD_I64, const char *: FIELD_TEXT,                    \
		 struct bytes: FIELD_BYTES),                                                           \
	offsetof(struct event, member) }
// clang-format on
#define ROW(...) ((const struct field[]){ __VA_ARGS__, { FIELD_END, 0 } })
#define OBJECT FIELD(object.kind), FIELD(object.name), FIELD(object.id), FIELD(object.flags), FIELD(object.fd)
#define PARTY(who) \
	FIELD(who.pid), FIELD(who.tid), FIELD(who.comm), FIELD(who.watched) // NOLINT: a member path
#define LIBRARY_CALL                                                                                   \
	FIELD(library.symbol), FIELD(library.callee), FIELD(library.caller), FIELD(library.prototype), \
		FIELD(library.flags), FIELD(library.place), FIELD(library.words), FIELD(library.data)

static const struct field *const rows[] = {
	[EVENT_NOTE] = ROW(FIELD(note.text)),
	[EVENT_LOSS] = ROW(FIELD(loss.what), FIELD(loss.count)),
	[EVENT_SAMPLE] = ROW(FIELD(sample.counter), FIELD(sample.period), FIELD(call), FIELD(sample.calls),
			     FIELD(sample.faults), FIELD(sample.record)),
	[EVENT_TASK] = ROW(FIELD(task.parent_pid), FIELD(task.parent_tid), FIELD(task.found)),
	[EVENT_EXEC] = ROW(FIELD(exec.old_tid)),
	[EVENT_EXIT] = ROW(FIELD(exit.wait_status)),
	[EVENT_LEAVE] = ROW(FIELD(leave.reason), FIELD(leave.flags), FIELD(leave.holder), PARTY(leave.next),
			    FIELD(call), OBJECT),
	[EVENT_ENTER] = ROW(FIELD(enter.queued), PARTY(enter.waker), PARTY(enter.previous), OBJECT,
			    FIELD(enter.asked)),
	[EVENT_CALL] = ROW(FIELD(call), FIELD(returned.result), OBJECT),
	[EVENT_CALL_SUM] = ROW(FIELD(call), FIELD(sum.count), FIELD(sum.total), FIELD(sum.error), OBJECT,
			       FIELD(sum.delay)),
	[EVENT_HOLDER] = ROW(FIELD(holder.tie), PARTY(holder.party), OBJECT, FIELD(holder.delay)),
	[EVENT_END] = ROW(FIELD(end.reason), FIELD(end.wait_status), FIELD(end.probe_time),
			  FIELD(end.recorder_time), FIELD(end.throttled), FIELD(end.quota)),
	[EVENT_SYSCALL_ENTER] =
		ROW(FIELD(call), FIELD(syscall.args[0]), FIELD(syscall.args[1]), FIELD(syscall.args[2]),
		    FIELD(syscall.args[3]), FIELD(syscall.args[4]), FIELD(syscall.args[5]),
		    FIELD(syscall.data), FIELD(syscall.found), FIELD(syscall.injected)),
	[EVENT_SYSCALL_EXIT] = ROW(FIELD(call), FIELD(syscall.result), FIELD(syscall.data),
				   FIELD(syscall.injected), FIELD(syscall.delayed)),
	[EVENT_SYSCALL_TOTAL] = ROW(FIELD(call), FIELD(total.count), FIELD(total.errors), FIELD(total.time),
				    FIELD(total.shortest), FIELD(total.longest), FIELD(total.squares)),
	[EVENT_SIGNAL] = ROW(FIELD(signal.number), FIELD(signal.info)),
	[EVENT_STOP] = ROW(FIELD(signal.number)),
	[EVENT_FAULT] = ROW(FIELD(fault.pc), FIELD(fault.address), FIELD(fault.major), FIELD(fault.path),
			    FIELD(fault.offset)),
	[EVENT_TICK] = ROW({ FIELD_END, 0 }),
	[EVENT_FORMAT] =
		ROW(FIELD(format.counter), FIELD(format.text), FIELD(format.strings), FIELD(format.stacks)),
	[EVENT_KERNEL_NAME] =
		ROW(FIELD(kernel_name.address), FIELD(kernel_name.offset), FIELD(kernel_name.function)),
	[EVENT_LIBRARY_ENTER] = ROW(LIBRARY_CALL),
	[EVENT_LIBRARY_EXIT] = ROW(LIBRARY_CALL),
	[EVENT_LIBRARY_TOTAL] = ROW(FIELD(library.symbol), FIELD(library.callee), FIELD(library.caller),
				    FIELD(library.flags), FIELD(library.count), FIELD(library.time)),
	[EVENT_LATE_NAME] = ROW(FIELD(late_name.module), FIELD(late_name.address), FIELD(late_name.offset),
				FIELD(late_name.function)),
	[EVENT_COMMAND] = ROW(FIELD(command.words)),
	[EVENT_READING] = ROW(FIELD(reading.subject), FIELD(reading.kind), FIELD(reading.value)),
	[EVENT_OOM_KILL] = ROW(FIELD(oom_kill.peak)),
	[EVENT_USER] = ROW(FIELD(user.id)),
};

const struct field *event_fields(uint64_t kind)
{
	return kind < COUNT_OF(rows) ? rows[kind] : NULL;
}
