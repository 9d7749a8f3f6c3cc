#include "source/library/engine.h"

#include <sys/wait.h>

void event_name_function(struct event *event, const struct traced_function *function)
{
	event->library.symbol = function->symbol;
	event->library.callee = function->callee;
	event->library.caller = function->caller;
	event->library.prototype = function->prototype;
	event->library.flags = function->flags;
}

bool event_from_record(struct event *event, const struct roster *roster, const struct call_record *record)
{
	struct cursor c = cursor_over((struct bytes){ (const uint8_t *)record, record->head.size });
	cursor_bytes(&c, sizeof *record);
	const struct traced_function *function = c.failed ? NULL : roster_function(roster, record->function);
	if (!function)
		return false;
	event->kind = record->head.kind == RECORD_ENTRY ? EVENT_LIBRARY_ENTER : EVENT_LIBRARY_EXIT;
	event->time = record->head.time;
	event_name_function(event, function);
	event->library.flags |= record->flags;
	event->library.place = record->place;
	event->library.words = cursor_array(&c, record->word_count, sizeof *record->words);
	event->library.data = cursor_bytes(&c, cursor_left(&c));
	return !c.failed;
}

uint32_t status_of(const struct target *target, pid_t pid)
{
	siginfo_t info = { 0 };
	if (!target->from_exec || pid != launch_pid(target->launch) ||
	    waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
		return STATUS_UNKNOWN;
	if (info.si_code == CLD_EXITED)
		return W_EXITCODE(info.si_status, 0);
	return info.si_status | (info.si_code == CLD_DUMPED ? WCOREFLAG : 0);
}
