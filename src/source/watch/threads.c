/* The watched threads, and the small things that every part uses. */
#include "source/watch/internal.h"

struct watched *watched_find(const struct watch *watch, uint32_t tid)
{
	struct watched *const *thread = map_find(&watch->threads, &tid);
	return thread ? *thread : NULL;
}

struct watched *watched_add(struct watch *watch, uint32_t pid, uint32_t tid, uint64_t time)
{
	struct watched **thread = map_put(&watch->threads, &tid, NULL);
	if (!*thread)
		*thread = NEW(struct watched);
	(*thread)->pid = pid;
	(*thread)->tid = tid;
	(*thread)->gathered = (typeof((*thread)->gathered)){ .born = time, .since = time };
	return *thread;
}

void watched_remove(struct watch *watch, struct watched *thread)
{
	map_remove(&watch->threads, &thread->tid);
	map_remove(&watch->mapped, &thread->tid);
	VEC_EACH(sight, &thread->wait.sights)
		sight_free(*sight);
	VEC_FREE(&thread->wait.sights);
	ticks_forget(thread);
	free(thread);
}

struct party party_of(const struct watch *watch, const struct person *person)
{
	return (struct party){ person->pid, person->tid, person->comm, watched_find(watch, person->tid) };
}

struct person person_of(uint32_t pid, uint32_t tid, const char *comm)
{
	struct person person = { .pid = pid, .tid = tid };
	memcpy(person.comm, comm, strnlen(comm, sizeof person.comm - 1));
	return person;
}

void stack_keep(struct kept_stack *kept, const struct capture *capture)
{
	kept->capture = capture && capture->outcome == UNWIND_MORE ? *capture : (struct capture){ 0 };
	kept->memory.size = kept->python.size = 0;
	buffer_put(&kept->memory, kept->capture.memory.data, kept->capture.memory.size);
	buffer_put(&kept->python, kept->capture.python.frames,
		   kept->capture.python.count * sizeof(struct python_frame));
}

void stack_discard(struct kept_stack *kept)
{
	buffer_free(&kept->memory);
	buffer_free(&kept->python);
	*kept = (struct kept_stack){ 0 };
}

bool stack_lend(const struct kept_stack *kept, const uint64_t *mark, struct capture *out)
{
	*out = (struct capture){ 0 };
	if (kept) {
		*out = kept->capture;
		out->memory = buffer_bytes(&kept->memory);
		out->python.frames = (const void *)kept->python.data;
	}
	out->kernel = mark;
	out->kernel_count = mark != NULL;
	return mark || out->outcome == UNWIND_MORE;
}

static void pass(struct watch *watch, struct event_sink *sink, const struct event *event)
{
	if (!watch->failure)
		watch->failure = sink->accept(sink, event);
}

void watch_gather(struct watch *watch, const struct event *event)
{
	pass(watch, &watch->gather, event);
}

void watch_emit(struct watch *watch, const struct event *event)
{
	pass(watch, watch->out, event);
}

void watch_note(struct watch *watch, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	size_t known = watch->notes.strings.count;
	strpool_intern(&watch->notes, text);
	if (watch->notes.strings.count > known)
		watch_emit(watch,
			   &(struct event){ .kind = EVENT_NOTE, .time = clock_now(), .note.text = text });
}
