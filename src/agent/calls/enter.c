/* What happens at each call and return. The frames here serve only to time calls and to copy their outputs:
 * if they are wrong, the program is not. */
#include "agent/calls/hooks.h"

/* What the thread's latest dlopen and dlsym were for. */
static __thread struct {
	bool plugin;
	const struct object *seeker;
	const char *name;
} loading;

static const struct object *caller_of(uintptr_t return_address)
{
	for (const struct stub *stub; (stub = stub_at(return_address));)
		return_address = stub->return_address;
	return object_at(return_address);
}

/* For a hook that others reach too. */
static bool is_meant(const struct entry_state *state)
{
	const struct object *caller = object_at(state->return_address);
	bool is_other = caller && !hook_belongs_to(state->hook, caller);
	if (state->hook->purpose.flags & HOOK_BY_POINTER)
		return is_other && caller->is_caller;
	return !is_other || !follows_named_call(state->return_address);
}

static void role_at_entry(const struct entry_state *state)
{
	enum hook_role role = state->hook->purpose.role;
	const struct object *caller = caller_of(state->return_address);
	if (role == ROLE_DLOPEN)
		loading.plugin = caller && caller->origin != ORIGIN_OTHER;
	if (role == ROLE_DLSYM) {
		loading.seeker = caller && caller->is_caller ? caller : NULL;
		loading.name = (const char *)state->arguments[1];
	}
	struct seat *seat = role == ROLE_LOADER || role == ROLE_EXIT ? seat_take() : NULL;
	if (!seat)
		return;
	/* A child of posix_spawn has its parent's seat. */
	if (role == ROLE_EXIT && SYS(getpid) == seat->lane->who.pid)
		capture_exit(seat, state->arguments[0]);
	if (role == ROLE_LOADER && objects_update(seat, loading.plugin ? ORIGIN_PLUGIN : ORIGIN_OTHER))
		loading.plugin = false;
	seat_leave(seat);
}

static void role_at_return(enum hook_role role, uint64_t result)
{
	if (role == ROLE_VFORK)
		return (int)result == 0 ? seats_lend() : seats_take_back();
	loading.plugin = false;
	struct seat *seat = result ? seat_take() : NULL;
	if (!seat)
		return;
	if (role == ROLE_DLOPEN)
		objects_settle(seat);
	else if (loading.seeker)
		objects_add_pointer(seat, TAKE(loading.seeker), loading.name, result);
	seat_leave(seat);
}

/* The calls whose return addresses lay below `place` were left by a jump or an exception. */
static void drop_frames_below(struct call_books *books, uintptr_t place)
{
	while (books->depth && books->frames[books->depth - 1].place < place)
		books->counters[books->frames[--books->depth].function].open--;
}

static bool is_loop(const struct call_books *books, struct hook_purpose purpose, uintptr_t place)
{
	const struct call_frame *top = &books->frames[books->depth - 1];
	return purpose.flags & HOOK_LOOPS && books->depth && top->place == place &&
	       top->function == purpose.function;
}

/* `flags` says how the return will be seen. `inherited` is true if the caller jumped here from a hooked call.
 */
static void open_call(struct seat *seat, const struct entry_state *state, unsigned flags, bool inherited)
{
	struct call_books *books = seat->own;
	struct hook_purpose purpose = state->hook->purpose;
	uintptr_t place = (uintptr_t)&state->return_address;
	drop_frames_below(books, inherited ? place : place + 1);
	if (inherited && is_loop(books, purpose, place))
		return;
	struct call_counter *counter = &books->counters[purpose.function];
	struct call_frame *frame = NULL;
	if (LIKELY(books->depth < FRAMES_MAX && !(flags & LIBRARY_UNWATCHED))) {
		frame = &books->frames[books->depth++];
		frame->place = place;
		frame->function = purpose.function;
		frame->tail = flags & LIBRARY_TAIL;
		counter->open++;
	}
	if (!settings()->counts_only)
		return capture_entry(seat, state, frame, inherited ? flags | LIBRARY_TAIL : flags);
	counter->count++;
	if (frame)
		frame->start = cycles_now();
}

static void go_on_watched(struct entry_state *state, const struct stub *stub)
{
	if (LIKELY(!(state->hook->purpose.flags & HOOK_KNOWS_CALLER)))
		return go_on_from(state, stub);
	/* The loader takes code that belongs to no object for the program's. */
	const struct object *caller = caller_of(state->return_address);
	uintptr_t return_at = (caller ? caller : main_object())->return_at;
	if (return_at)
		go_on_disguised(state, stub, return_at);
	else
		go_on(state);
}

void on_entry(struct entry_state *state)
{
	struct hook_purpose purpose = state->hook->purpose;
	if (purpose.flags & (HOOK_BY_POINTER | HOOK_SHARED) && !is_meant(state))
		return go_on(state);
	struct seat *seat = purpose.function ? seat_take() : NULL;
	if (!seat && !purpose.role)
		return go_on(state);

	/* A chain of tail calls may have no end, so it shares the first one's stub. */
	bool inherited = stub_at(state->return_address);
	unsigned flags = purpose.flags & HOOK_UNWATCHED ? LIBRARY_UNWATCHED : 0;
	if (inherited && !flags && !purpose.role && !(purpose.flags & HOOK_KNOWS_CALLER))
		flags = LIBRARY_TAIL;
	const struct stub *stub = flags ? NULL : stub_for(state->return_address, purpose);
	if (!stub && !flags) {
		flags = LIBRARY_UNWATCHED;
		__atomic_add_fetch(&settings()->untimed, 1, __ATOMIC_RELAXED);
	}
	if (seat) {
		open_call(seat, state, flags, inherited);
		seat_leave(seat);
	}
	if (purpose.role)
		role_at_entry(state);
	if (stub)
		go_on_watched(state, stub);
	else
		go_on(state);
}

static bool has_frame_at(const struct call_books *books, uintptr_t place)
{
	if (books->depth == FRAMES_MAX && place < books->frames[FRAMES_MAX - 1].place)
		return false;
	for (size_t depth = books->depth; depth; depth--)
		if (books->frames[depth - 1].place == place)
			return true;
	return false;
}

/* A return has no frame if it is the second, as of setjmp and fork, or comes on another stack or thread. */
static void close_calls(struct seat *seat, const struct return_state *state, uint32_t function)
{
	bool counts_only = settings()->counts_only;
	uint64_t now = counts_only ? cycles_now() : 0;
	struct call_books *books = seat->own;
	uintptr_t place = (uintptr_t)&state->in_stub;
	if (has_frame_at(books, place))
		drop_frames_below(books, place);
	while (books->depth && books->frames[books->depth - 1].place == place) {
		const struct call_frame *frame = &books->frames[books->depth - 1];
		if (!frame->tail && frame->function != function)
			break;
		struct call_counter *counter = &books->counters[frame->function];
		books->depth--;
		if (!--counter->open && now > frame->start)
			counter->cycles += now - frame->start;
		if (!counts_only)
			capture_return(seat, state, frame->function, frame);
		if (!frame->tail)
			return;
	}
	if (!counts_only)
		capture_return(seat, state, function, NULL);
}

void on_return(struct return_state *state)
{
	struct hook_purpose purpose = stub_at(state->in_stub)->purpose;
	if (purpose.role)
		role_at_return(purpose.role, state->rax);
	struct seat *seat = purpose.function ? seat_take() : NULL;
	if (!seat)
		return;
	close_calls(seat, state, purpose.function);
	seat_leave(seat);
}

void agent_main(void)
{
	struct seat *seat = seat_take();
	if (!seat)
		return;
	if (stubs_prepare()) {
		objects_update(seat, ORIGIN_MAIN);
		objects_settle(seat);
	} else {
		agent_note(OBSTACLE_NO_PATCHING, agent.program);
	}
	seat_leave(seat);
}
