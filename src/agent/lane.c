#include <linux/futex.h>
#include <sys/prctl.h>
#include <time.h>

#include "agent/agent.h"
#include "base/clock.h"

enum {
	CLAIM_TRIES = 4
};

__thread struct agent_thread agent_thread;

bool agent_heard(void)
{
	return __atomic_load_n(&agent.area->recorder, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

uint64_t agent_now(void)
{
	struct timespec now = { 0 };
	if (agent.read_clock)
		agent.read_clock(CLOCK_MONOTONIC, &now);
	else
		SYS(clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static void ring_doorbell(void)
{
	__atomic_add_fetch(&agent.area->doorbell, 1, __ATOMIC_SEQ_CST);
	SYS(futex, &agent.area->doorbell, FUTEX_WAKE, 1);
}

/* Waits a while for sonde to change the word. False if it has gone, and the process is then left alone. */
static bool await_change(const uint32_t *word, uint32_t value)
{
	static const struct timespec patience = { .tv_nsec = 50 * MILLISECOND };
	if (!agent_heard()) {
		agent.process->unwatched = true;
		agent.process->image = 0;
		return false;
	}
	SYS(futex, word, FUTEX_WAIT, value, &patience);
	return true;
}

static uint64_t ring_fill(const struct agent_lane *lane)
{
	return lane->head - __atomic_load_n(&lane->tail, __ATOMIC_ACQUIRE);
}

static bool ring_is_full(const struct agent_lane *lane)
{
	return ring_fill(lane) > agent.layout.ring_bytes - AGENT_RECORD_MAX;
}

static __attribute__((noinline)) bool await_room(struct agent_lane *lane)
{
	while (ring_is_full(lane)) {
		__atomic_store_n(&lane->starved, 1, __ATOMIC_SEQ_CST);
		ring_doorbell();
		if (!await_change(&lane->starved, 1))
			return false;
	}
	return true;
}

void *record_begin(struct seat *seat)
{
	struct agent_lane *lane = seat->lane;
	if (!LIKELY(!ring_is_full(lane)) && !await_room(lane))
		return NULL;
	return seat->ring + (lane->head & (agent.layout.ring_bytes - 1));
}

void record_commit(struct seat *seat, struct agent_record *record, size_t size)
{
	record->size = (size + 7) & -8;
	__atomic_store_n(&seat->lane->head, seat->lane->head + record->size, __ATOMIC_RELEASE);
}

size_t agent_ask(struct seat *seat, size_t size)
{
	struct agent_lane *lane = seat->lane;
	lane->mail_size = size;
	__atomic_store_n(&lane->mail, MAIL_ASKED, __ATOMIC_SEQ_CST);
	ring_doorbell();
	while (__atomic_load_n(&lane->mail, __ATOMIC_ACQUIRE) == MAIL_ASKED)
		if (!await_change(&lane->mail, MAIL_ASKED))
			return 0;
	return lane->mail_size;
}

void agent_note(enum agent_obstacle obstacle, const char *program)
{
	struct agent_area *area = agent.area;
	size_t length = MIN(strlen(program), sizeof area->notes->program - 1);
	for (const struct agent_note *note = area->notes; note < area->notes + AGENT_NOTES; note++)
		if (note->obstacle == obstacle && !note->program[length] &&
		    memcmp(note->program, program, length) == 0)
			return;
	uint32_t number = __atomic_fetch_add(&area->note_count, 1, __ATOMIC_RELAXED);
	if (number >= AGENT_NOTES)
		return;
	memcpy(area->notes[number].program, program, length);
	__atomic_store_n(&area->notes[number].obstacle, obstacle, __ATOMIC_RELEASE);
}

static uint32_t new_image(void)
{
	return __atomic_add_fetch(&agent.area->images, 1, __ATOMIC_RELAXED);
}

static uint32_t parent_image;

/* The first use after exec or fork. Of several threads, one wins. */
static void meet_process(void)
{
	uint32_t none = 0, pid = SYS(getpid);
	if (pid != agent.pid && !agent.layout.follow) {
		agent.process->unwatched = true;
		return;
	}
	uint32_t image = new_image();
	if (!__atomic_compare_exchange_n(&agent.process->image, &none, image, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST))
		return;
	parent_image = agent.image;
	agent.image = image;
	agent.pid = pid;
	/* A process whose parent has no id here is the first of its line in a pid namespace. */
	agent.foreign |= SYS(getppid) == 0;
}

static int claim_free_lane(void)
{
	for (uint32_t number = 0; number < agent.layout.lane_count; number++) {
		uint32_t vacant = LANE_FREE, *state = &area_lane(agent.area, &agent.layout, number)->state;
		if (__atomic_load_n(state, __ATOMIC_RELAXED) != LANE_FREE ||
		    !__atomic_compare_exchange_n(state, &vacant, LANE_TAKEN, false, __ATOMIC_ACQUIRE,
						 __ATOMIC_RELAXED))
			continue;
		uint32_t used = agent.area->lanes_used;
		while (used <= number &&
		       !__atomic_compare_exchange_n(&agent.area->lanes_used, &used, number + 1, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			continue;
		return (int)number;
	}
	return -1;
}

/* sonde frees the lanes of threads that have ended. */
static int claim_lane(void)
{
	int number = claim_free_lane();
	for (int tries = 0; number < 0 && tries < CLAIM_TRIES; tries++) {
		ring_doorbell();
		if (!await_change(&agent.area->lanes_used, agent.layout.lane_count))
			break;
		number = claim_free_lane();
	}
	return number;
}

static void sit_down(struct seat *seat, uint32_t image)
{
	seat->lane = NULL;
	seat->image = image;
	int number = claim_lane();
	if (number < 0)
		return;
	seat->mail = area_mail(agent.area, &agent.layout, number);
	seat->ring = area_ring(agent.area, &agent.layout, number);
	seat->own = area_own(agent.area, &agent.layout, number);
	seat->lane = area_lane(agent.area, &agent.layout, number);
	seat->lane->who = (struct agent_identity){
		.pid = SYS(getpid),
		.tid = SYS(gettid),
		.parent = SYS(getppid),
		.image = image,
		.parent_image = agent_thread.borrower ? agent.image : parent_image,
		.foreign = agent.foreign,
		.level = seat->level,
	};
	SYS(prctl, PR_GET_NAME, seat->lane->who.comm);
	struct agent_record *hello = record_begin(seat);
	if (!hello)
		return;
	*hello = (struct agent_record){ .kind = RECORD_HELLO, .time = agent_now() };
	record_commit(seat, hello, sizeof *hello);
}

/* A handler runs deeper in the stack than what it interrupts, or on a stack of its own. A user that is
 * neither was left by a jump out of a handler. */
static bool is_interrupted(const struct seat *seat, uintptr_t stack)
{
	enum {
		ON_SIGNAL_STACK = 1
	};
	struct {
		void *start;
		int flags;
		size_t size;
	} other = { 0 };
	if (!seat->busy || stack < seat->busy)
		return seat->busy;
	SYS(sigaltstack, NULL, &other);
	return other.flags & ON_SIGNAL_STACK && seat->busy - (uintptr_t)other.start >= other.size;
}

__attribute__((noinline)) struct seat *seat_find(uintptr_t stack)
{
	if (!agent.area || (agent_thread.borrower && !agent.layout.follow))
		return NULL;
	if (!agent.process->image && !agent.process->unwatched)
		meet_process();
	if (agent.process->unwatched)
		return NULL;
	uint32_t image = agent_thread.borrower ? agent_thread.borrower : agent.process->image;
	for (uint32_t level = 0; level < SEAT_LEVELS; level++) {
		struct seat *seat = &agent_thread.seats[level];
		if (is_interrupted(seat, stack))
			continue;
		seat->busy = stack;
		seat->level = level;
		SIGNAL_FENCE();
		if (seat->image != image)
			sit_down(seat, image);
		if (seat->lane)
			return seat;
		seat_leave(seat);
		break;
	}
	__atomic_add_fetch(&agent.area->lost, 1, __ATOMIC_RELAXED);
	return NULL;
}

void seats_lend(void)
{
	if (!agent_thread.borrower)
		memcpy(agent_thread.kept, agent_thread.seats, sizeof agent_thread.kept);
	memset(agent_thread.seats, 0, sizeof agent_thread.seats);
	agent_thread.borrower = new_image();
}

void seats_take_back(void)
{
	if (agent_thread.borrower)
		memcpy(agent_thread.seats, agent_thread.kept, sizeof agent_thread.kept);
	agent_thread.borrower = 0;
}
