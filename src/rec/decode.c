#include "rec/decode.h"

#include "rec/format.h"
#include "rec/site.h"

static struct cursor take_section(struct cursor *c)
{
	struct cursor section = cursor_over(cursor_bytes(c, cursor_uleb(c)));
	section.failed = c->failed;
	return section;
}

/* A number below `limit`; otherwise 0, and the cursor fails. */
static uint64_t take_below(struct cursor *c, uint64_t limit)
{
	uint64_t value = cursor_uleb(c);
	c->failed |= value >= limit;
	return c->failed ? 0 : value;
}

/* The length of a list whose items take at least a byte each. */
static uint64_t take_count(struct cursor *c)
{
	return take_below(c, cursor_left(c));
}

/* Fails the cursor, and keeps the reason, if a table of that many entries is more than any recorder writes.
 */
static bool has_room(struct decoder *d, struct cursor *c, uint64_t entries)
{
	if (entries > TABLE_ENTRIES_MAX) {
		d->excess = EXCESS_ENTRIES;
		c->failed = true;
	}
	return !c->failed;
}

static const char *take_text(const struct decoder *d, struct cursor *c)
{
	uint64_t number = take_below(c, d->strings.count + 1);
	return number ? d->strings.items[number - 1] : NULL;
}

static const char *take_text_or_empty(const struct decoder *d, struct cursor *c)
{
	const char *text = take_text(d, c);
	return text ? text : strpool_intern(&d->names->strings, "");
}

static struct bytes take_bytes(const struct decoder *d, struct cursor *c)
{
	uint64_t place = take_below(c, d->data.size + 1);
	if (!place)
		return (struct bytes){ 0 };
	struct cursor data = cursor_over(d->data);
	cursor_seek(&data, place - 1);
	struct bytes bytes = cursor_bytes(&data, cursor_uleb(&data));
	c->failed |= data.failed;
	return bytes;
}

static bool read_strings(struct decoder *d, struct cursor c)
{
	while (cursor_left(&c) && has_room(d, &c, d->strings.count + 1))
		VEC_PUSH(&d->strings, strpool_intern(&d->names->strings, cursor_string(&c)));
	return !c.failed;
}

struct late_name {
	const char *function;
	uint64_t offset;
};

static void apply_late_name(const struct decoder *d, struct function *function, struct frame *frame)
{
	const struct late_name *late =
		map_find(&d->late_names, (uint64_t[]){ (uintptr_t)function->module->path, frame->address });
	if (!late || frame->symbol_offset != frame->address)
		return;
	function->name = late->function;
	frame->symbol_offset = late->offset;
}

static void read_site(struct decoder *d, struct cursor *c)
{
	uint64_t module = take_below(c, d->modules.count);
	struct frame frame = { .address = cursor_uleb(c) };
	frame.symbol_offset = cursor_uleb(c);
	uint32_t flags = cursor_uleb(c) & SITE_UNOPTIMISED ? FUNCTION_UNOPTIMISED : 0;
	uint64_t count = take_below(c, INLINE_DEPTH_MAX + 1);
	c->failed |= count == 0;
	for (uint64_t i = 0; i < count && !c->failed; i++) {
		struct function function = { .name = take_text(d, c),
					     .module = d->modules.items[module],
					     .flags = flags };
		apply_late_name(d, &function, &frame);
		frame.function = names_function(d->names, function, frame.address - frame.symbol_offset);
		frame.file = take_text(d, c);
		frame.line = cursor_uleb(c);
		frame.inlined = i > 0;
		VEC_PUSH(&d->frames, names_frame(d->names, frame));
	}
	VEC_PUSH(&d->site_ends, d->frames.count);
}

static bool read_sites(struct decoder *d, struct cursor c)
{
	for (uint64_t left = take_count(&c); left && has_room(d, &c, left); left--) {
		struct module module = { .kind = take_below(&c, MODULE_SCRIPT + 1) };
		module.path = take_text_or_empty(d, &c);
		module.build_id = take_text(d, &c);
		VEC_PUSH(&d->modules, names_module(d->names, module));
	}
	for (uint64_t left = take_count(&c); left && has_room(d, &c, d->frames.count + left); left--)
		read_site(d, &c);
	return !c.failed;
}

static const struct stack *stack_numbered(struct decoder *d, uint64_t number)
{
	if (number >= STACK_FIRST)
		return d->stacks.items[number - STACK_FIRST];
	return number == STACK_CUT_MARK ? names_cut_mark(d->names) : NULL;
}

static size_t site_start(const struct decoder *d, uint64_t site)
{
	return site ? d->site_ends.items[site - 1] : 0;
}

/* Two bytes can stand for a site of many inlined frames, so they are counted before any is made. */
static bool stacks_fit(struct decoder *d, struct cursor c)
{
	uint64_t levels = 0;
	for (uint64_t left = take_count(&c); left && has_room(d, &c, levels + left); left--) {
		cursor_uleb(&c);
		uint64_t site = take_below(&c, d->site_ends.count);
		levels += c.failed ? 0 : d->site_ends.items[site] - site_start(d, site);
	}
	return !c.failed;
}

static bool read_stacks(struct decoder *d, struct cursor c)
{
	if (!stacks_fit(d, c))
		return false;
	for (uint64_t left = take_count(&c); left; left--) {
		uint64_t number = STACK_FIRST + d->stacks.count;
		uint64_t distance = take_below(&c, number + 1), site = take_below(&c, d->site_ends.count);
		if (c.failed || distance == 0)
			return false;
		const struct stack *stack = stack_numbered(d, number - distance);
		for (size_t i = site_start(d, site); i < d->site_ends.items[site]; i++) {
			if (stack && stack->depth == STACK_DEPTH_MAX) {
				d->excess = EXCESS_DEPTH;
				return false;
			}
			stack = names_stack(d->names, stack, d->frames.items[i]);
		}
		VEC_PUSH(&d->stacks, stack);
	}
	return !c.failed;
}

bool decoder_begin(struct decoder *d, struct bytes chunk)
{
	d->strings.count = d->modules.count = d->frames.count = d->site_ends.count = d->stacks.count = 0;
	d->time = 0;
	struct cursor c = cursor_over(chunk), strings = take_section(&c);
	d->about = take_section(&c);
	struct cursor sites = take_section(&c), stacks = take_section(&c);
	d->events = take_section(&c);
	d->data = cursor_left(&c) ? take_section(&c).bytes : (struct bytes){ 0 };
	return !c.failed && read_strings(d, strings) && read_sites(d, sites) && read_stacks(d, stacks);
}

bool decoder_run(struct decoder *d, struct run_info *run)
{
	struct cursor c = d->about;
	run->flags = cursor_uleb(&c) & ~(RUN_IMPORTED | RUN_FLAT | RUN_NO_CPU | RUN_SUMS);
	run->hz = cursor_uleb(&c);
	run->cpus = cursor_uleb(&c);
	run->start = cursor_uleb(&c);
	run->start_date = cursor_uleb(&c);
	run->kernel_release = take_text_or_empty(d, &c);

	run->command_count = take_count(&c);
	if (!has_room(d, &c, run->command_count))
		return false;
	const char **command = arena_alloc(&d->names->arena, run->command_count * sizeof(char *));
	for (uint32_t i = 0; i < run->command_count; i++)
		command[i] = take_text_or_empty(d, &c);
	run->command = command;

	run->pid_count = take_count(&c);
	if (!has_room(d, &c, run->pid_count))
		return false;
	uint32_t *pids = arena_alloc(&d->names->arena, run->pid_count * sizeof *pids);
	for (uint32_t i = 0; i < run->pid_count; i++)
		pids[i] = cursor_uleb(&c);
	run->pids = pids;
	if (cursor_left(&c)) {
		run->start_date_fraction = cursor_uleb(&c);
		run->string_limit = cursor_uleb(&c);
		run->fd_detail = cursor_uleb(&c);
	}
	return !c.failed;
}

static void read_field(struct decoder *d, const struct field *field, struct event *event)
{
	void *member = (char *)event + field->offset;
	struct cursor *c = &d->events;
	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)member = cursor_uleb(c);
		break;
	case FIELD_U32:
		*(uint32_t *)member = cursor_uleb(c);
		break;
	case FIELD_U64:
		*(uint64_t *)member = cursor_uleb(c);
		break;
	case FIELD_I32:
		*(int32_t *)member = (int32_t)cursor_sleb(c);
		break;
	case FIELD_I64:
		*(int64_t *)member = cursor_sleb(c);
		break;
	case FIELD_TEXT:
		*(const char **)member = take_text(d, c);
		break;
	case FIELD_BYTES:
		*(struct bytes *)member = take_bytes(d, c);
		break;
	case FIELD_END:
		cursor_uleb(c);
		break;
	}
}

/* Whether the texts that every user of such an event relies on are there, and its enums are in range. */
static bool complete(const struct event *event)
{
	if (event->object.kind > OBJECT_FUTEX || (event->object.kind != OBJECT_NONE && !event->object.name))
		return false;
	switch (event->kind) {
	case EVENT_NOTE:
		return event->note.text;
	case EVENT_LOSS:
		return event->loss.what;
	case EVENT_SAMPLE:
		return event->sample.counter;
	case EVENT_FORMAT:
		return event->format.counter;
	case EVENT_KERNEL_NAME:
		return event->kernel_name.function;
	case EVENT_LATE_NAME:
		return event->late_name.module && event->late_name.function;
	case EVENT_LEAVE:
		return event->leave.reason <= LEAVE_STOPPED;
	case EVENT_HOLDER:
		return event->holder.tie <= TIE_DOOR;
	case EVENT_LIBRARY_ENTER:
	case EVENT_LIBRARY_EXIT:
		return event->library.symbol && event->library.prototype;
	case EVENT_LIBRARY_TOTAL:
		return event->library.symbol;
	case EVENT_END:
		return event->end.reason <= END_DEADLOCK;
	default:
		return true;
	}
}

bool decoder_next(struct decoder *d, struct event *event)
{
	static const struct field unknown = { FIELD_END, 0 };
	struct cursor *c = &d->events;

	while (cursor_left(c)) {
		uint64_t kind = cursor_uleb(c);
		const struct field *fields = event_fields(kind), *field = fields ? fields : &unknown;
		memset(event, 0, sizeof *event);
		event->kind = kind;
		event->time = d->time += cursor_sleb(c);
		event->cpu = cursor_uleb(c);
		event->pid = cursor_uleb(c);
		event->tid = cursor_uleb(c);
		event->comm = take_text_or_empty(d, c);
		event->stack = stack_numbered(d, take_below(c, STACK_FIRST + d->stacks.count));
		for (uint64_t left = take_count(c); left && !c->failed; left--) {
			read_field(d, field, event);
			field += field->type != FIELD_END;
		}
		c->failed |= fields && !complete(event);
		if (fields && !c->failed)
			return true;
	}
	return false;
}

void decoder_take_late_names(struct decoder *d)
{
	d->late_names = MAP_OF(uint64_t[2], struct late_name);
	for (struct event event; decoder_next(d, &event);) {
		if (event.kind != EVENT_LATE_NAME)
			continue;
		uint64_t key[] = { (uintptr_t)event.late_name.module, event.late_name.address };
		*(struct late_name *)map_put(&d->late_names, key, NULL) =
			(struct late_name){ event.late_name.function, event.late_name.offset };
	}
}

void decoder_free(struct decoder *d)
{
	map_free(&d->late_names);
	VEC_FREE(&d->strings);
	VEC_FREE(&d->modules);
	VEC_FREE(&d->frames);
	VEC_FREE(&d->site_ends);
	VEC_FREE(&d->stacks);
}
