#include "source/sorter.h"

#include "base/radix.h"
#include "rec/format.h"
#include "rec/site.h"

/* A pointer in an event, and the size of what it points to. */
struct part {
	const void **pointer;
	size_t size;
};

enum {
	PARTS_MAX = 8
};

static size_t add_text(struct part *parts, size_t count, const char **text)
{
	if (*text)
		parts[count++] = (struct part){ (const void **)text, strlen(*text) + 1 };
	return count;
}

static size_t list_parts(struct event *event, struct capture *capture, struct part parts[PARTS_MAX])
{
	size_t count = 0;
	if (event->capture) {
		parts[count++] = (struct part){ (const void **)&capture->kernel,
						capture->kernel_count * sizeof(uint64_t) };
		parts[count++] = (struct part){ (const void **)&capture->user,
						capture->user_count * sizeof(uint64_t) };
		parts[count++] = (struct part){ (const void **)&capture->python.frames,
						capture->python.count * sizeof(struct python_frame) };
		parts[count++] = (struct part){ (const void **)&capture->memory.data, capture->memory.size };
	}
	count = add_text(parts, count, &event->comm);
	if (event->kind == EVENT_MAP)
		return add_text(parts, count, &event->map.path);
	for (const struct field *field = event_fields(event->kind); field && field->type != FIELD_END;
	     field++) {
		void *member = (char *)event + field->offset;
		struct bytes *bytes = member;
		if (field->type == FIELD_TEXT)
			count = add_text(parts, count, member);
		else if (field->type == FIELD_BYTES)
			parts[count++] = (struct part){ (const void **)&bytes->data, bytes->size };
	}
	return count;
}

/* In one allocation. */
static struct event *event_copy(const struct event *original)
{
	struct whole {
		struct event event;
		struct capture capture;
	} draft = { .event = *original };
	if (original->capture)
		draft.capture = *original->capture;

	struct part parts[PARTS_MAX];
	size_t count = list_parts(&draft.event, &draft.capture, parts), size = sizeof draft;
	for (size_t i = 0; i < count; i++)
		size += parts[i].size;
	struct whole *copy = xreallocarray(NULL, size, 1);
	char *at = (char *)(copy + 1);
	for (size_t i = 0; i < count; at += parts[i++].size)
		*parts[i].pointer = parts[i].size ? memcpy(at, *parts[i].pointer, parts[i].size) : NULL;
	draft.event.capture = original->capture ? &copy->capture : NULL;
	*copy = draft;
	return &copy->event;
}

static struct error *hold(struct event_sink *sink, const struct event *event)
{
	struct sorter *sorter = CONTAINER_OF(sink, struct sorter, sink);
	VEC_PUSH(&sorter->held, { event->time, event_copy(event) });
	sorter->sorted = false;
	if (event->kind == EVENT_MAP || (event->capture && event->capture->missing.inode))
		sorter->urgent_time = MAX(sorter->urgent_time, event->time);
	return NULL;
}

void sorter_init(struct sorter *sorter)
{
	*sorter = (struct sorter){ .sink.accept = hold };
}

static void sort(struct sorter *sorter)
{
	sorter->held.count -= sorter->released;
	if (sorter->released)
		memmove(sorter->held.items, sorter->held.items + sorter->released,
			sorter->held.count * sizeof(struct held));
	sorter->released = 0;
	VEC_SORT_BY(&sorter->held, time);
	sorter->sorted = true;
}

struct error *sorter_release(struct sorter *sorter, uint64_t time, struct event_sink *next)
{
	if (!sorter->sorted)
		sort(sorter);
	if (sorter->urgent_time <= time)
		sorter->urgent_time = 0;
	while (sorter->released < sorter->held.count && sorter->held.items[sorter->released].time <= time) {
		SCOPED(memory_drop) struct event *event = sorter->held.items[sorter->released++].event;
		TRY(next->accept(next, event));
	}
	return NULL;
}

void sorter_free(struct sorter *sorter)
{
	for (size_t i = sorter->released; i < sorter->held.count; i++)
		free(sorter->held.items[i].event);
	VEC_FREE(&sorter->held);
}
