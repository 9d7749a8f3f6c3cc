/* The tracker's part in Python stacks: weaves in the frames that came with a capture, and where none did,
 * reads them from the process and checks them against the capture. */
#pragma once

#include "base/lists.h"
#include "source/processes.h"
#include "source/remote.h"

struct pythons {
	/* Put it before the sorter where samples come without Python frames: it reads them at once. */
	struct event_sink prompt;
	struct event_sink *after_prompt;
	uint64_t latest; /* The time of the last sample that it read frames for. */

	bool wanted;
	struct processes *processes;
	struct python_codes codes;
	struct remote_memory memory;
	struct python_reading reading;
	uint32_t
		read_tid; /* Whose the reading is, when it began, and whether the thread was then runnable. */
	uint64_t read_time;
	bool read_runnable;
	site_list woven;
	uint64_t samples, missed; /* In the interpreter's loop; and of those, without Python frames. */
	text_list notes;          /* Not yet passed on. */
	bool told_of_delay, told_of_overflow;
};

void pythons_init(struct pythons *pythons, struct processes *processes);
void pythons_free(struct pythons *pythons);
/* Looks for an interpreter in all that a process has mapped. Otherwise it is found by its first frame. */
void pythons_search(struct pythons *pythons, struct process *process);
/* The event's trail with its Python frames, valid until the next call. */
struct trail pythons_weave(struct pythons *pythons, const struct event *event, struct trail native);
/* The frames of a thread that is blocked or paused, valid until the next reading. */
struct python_capture pythons_read_still(struct pythons *pythons, const struct event *event);
/* What the user should be told before this event, each thing once; or NULL. */
const char *pythons_next_note(struct pythons *pythons, const struct event *event);
/* How long the recorder may sleep and still be there when the next sample of Python code comes. */
uint64_t pythons_pause(const struct pythons *pythons, uint64_t now, uint32_t hz);
