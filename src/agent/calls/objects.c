/* Keeps a list of the loaded objects, and asks sonde what to hook in each. */
#include "agent/calls/hooks.h"

enum {
	POINTER_BATCH = 64
};

/* Changed under the lock, and read without it. */
static struct object objects[OBJECTS_MAX];
static uint32_t object_count;
static bool started;
static __thread bool holding;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-declaration): names of libc and the linker
extern char __libc_single_threaded __attribute__((weak));
extern Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden")));
// NOLINTEND(bugprone-reserved-identifier,readability-redundant-declaration)

#define OBJECTS_EACH(object) \
	for (struct object *object = objects; (object) < objects + object_count; (object)++)

/* False in a signal handler that has interrupted the holder. */
static bool lock(void)
{
	if (holding)
		return false;
	holding = true;
	while (__atomic_test_and_set(&agent.process->locked, __ATOMIC_ACQUIRE))
		SYS(sched_yield);
	return true;
}

static void unlock(void)
{
	__atomic_clear(&agent.process->locked, __ATOMIC_RELEASE);
	holding = false;
}

struct object *object_at(uintptr_t address)
{
	OBJECTS_EACH(object)
		if (address >= object->start && address < object->end)
			return object;
	return NULL;
}

const struct object *main_object(void)
{
	return objects;
}

static struct question *begin_question(const struct seat *seat, enum question_kind kind,
				       const struct object *object)
{
	struct question *question = memset(seat->mail, 0, offsetof(struct question, text));
	question->kind = kind;
	question->file = object->file;
	question->origin = object->origin;
	return question;
}

static size_t put_text(struct question *question, const char *text)
{
	size_t length = MIN(strlen(text), sizeof question->text - 1);
	memcpy(question->text, text, length);
	return offsetof(struct question, text) + length;
}

static void identify(struct seat *seat, struct object *object)
{
	struct question *question = begin_question(seat, ASK_FILE, object);
	question->address = (uintptr_t)object->map->l_ld;
	if (agent_ask(seat, put_text(question, object == objects ? agent.program : object->map->l_name)))
		object->file = *(uint32_t *)seat->mail;
}

static const struct order_sheet *ask_orders(struct seat *seat, const struct object *object)
{
	struct question *question = begin_question(seat, ASK_ORDERS, object);
	question->first = object->next_order;
	for (uint32_t i = 0; i < object_count; i++)
		question->files[i] = objects[i].file;
	size_t size =
		agent_ask(seat, offsetof(struct question, files) + object_count * sizeof *question->files);
	return size ? (const struct order_sheet *)seat->mail : NULL;
}

static void hook_object(struct seat *seat, struct object *object)
{
	object->hooked = true;
	const struct order_sheet *sheet = object->file ? ask_orders(seat, object) : NULL;
	if (!sheet)
		return;
	object->start = object->bias + sheet->start;
	object->end = object->bias + sheet->end;
	object->return_at = sheet->return_at ? object->bias + sheet->return_at : 0;
	object->is_caller = sheet->is_caller;
	object->order_count = sheet->total;
	uint32_t end = sheet->total - sheet->pointers;
	struct patching patching;
	patching_begin(&patching, object, sheet->hooks);
	while (sheet) {
		for (uint32_t i = 0; i < sheet->count && object->next_order < end; i++, object->next_order++)
			patching_obey(&patching, &sheet->orders[i]);
		sheet = object->next_order < end ? ask_orders(seat, object) : NULL;
	}
	patching_end(&patching);
}

/* The loader appears in each namespace, under one address. */
static struct object *object_of(const struct link_map *map)
{
	OBJECTS_EACH(object)
		if (object->map && object->dynamic == map->l_ld)
			return object;
	return NULL;
}

static void add_object(struct seat *seat, const struct link_map *map, enum object_origin origin)
{
	struct object *object = objects;
	while (object < objects + object_count && object->map)
		object++;
	if (object == objects + OBJECTS_MAX)
		return (void)__atomic_add_fetch(&settings()->unpatched, 1, __ATOMIC_RELAXED);
	*object = (struct object){ .map = map,
				   .dynamic = map->l_ld,
				   .bias = map->l_addr,
				   .origin = origin,
				   .late = started,
				   .present = true,
				   .loader = thread_pointer() };
	object_count += object == objects + object_count;
	identify(seat, object);
}

/* From version 2 on, the namespaces of dlmopen follow. */
static const struct r_debug *next_namespace(const struct r_debug *space)
{
	return space->r_version >= 2 ? *(const struct r_debug *const *)(space + 1) : NULL;
}

static bool loader_is_consistent(void)
{
	for (const struct r_debug *space = agent.loader; space; space = next_namespace(space))
		if (space->r_state != RT_CONSISTENT)
			return false;
	return true;
}

bool objects_update(struct seat *seat, enum object_origin origin)
{
	if (!loader_is_consistent() || !lock())
		return false;
	OBJECTS_EACH(object)
		object->present = false;
	for (const struct r_debug *space = agent.loader; space; space = next_namespace(space))
		for (const struct link_map *map = space->r_map; map; map = map->l_next) {
			struct object *known = object_of(map);
			if (known) {
				known->present = true;
			} else if (map->l_ld != _DYNAMIC) {
				add_object(seat, map, origin);
				origin = ORIGIN_OTHER;
			}
		}
	OBJECTS_EACH(object)
		if (!object->present) {
			hooks_free(object);
			*object = (struct object){ .hooked = true };
		}
	OBJECTS_EACH(object)
		if (!object->hooked)
			hook_object(seat, object);
	unlock();
	return true;
}

/* A library that came with dlopen is taken to run only through pointers that have passed here. */
static void hook_pointer(struct seat *seat, const struct object *holder, uintptr_t address, uint32_t symbol,
			 const char *name)
{
	struct object *callee = object_at(address);
	if (!callee || callee == holder)
		return;
	struct question *question = begin_question(seat, ASK_POINTER, holder);
	question->callee = callee->file;
	question->address = address - callee->bias;
	question->symbol = symbol;
	question->in_use = started && !callee->late && !(&__libc_single_threaded && __libc_single_threaded);
	const struct order_sheet *sheet = (const struct order_sheet *)seat->mail;
	if (!agent_ask(seat, put_text(question, name)))
		return;
	const struct order *entry = &sheet->orders[sheet->count - 1];
	if (entry_is_hooked(callee, entry))
		return;
	struct patching patching;
	patching_begin(&patching, callee, sheet->hooks);
	for (uint32_t i = 0; i < sheet->count; i++)
		patching_obey(&patching, &sheet->orders[i]);
	patching_end(&patching);
}

static void settle(struct seat *seat, struct object *object)
{
	for (const struct order_sheet *sheet;
	     object->next_order < object->order_count && (sheet = ask_orders(seat, object));) {
		struct {
			uintptr_t address;
			uint32_t symbol;
		} batch[POINTER_BATCH];
		uint32_t count = MIN(sheet->count, POINTER_BATCH);
		for (uint32_t i = 0; i < count; i++) {
			memcpy(&batch[i].address, (void *)(object->bias + sheet->orders[i].address),
			       sizeof(uintptr_t));
			batch[i].symbol = sheet->orders[i].symbol;
		}
		for (uint32_t i = 0; i < count; i++)
			hook_pointer(seat, object, batch[i].address, batch[i].symbol, "");
		object->next_order += count;
	}
}

void objects_settle(struct seat *seat)
{
	if (!lock())
		return;
	OBJECTS_EACH(object)
		if (object->loader == thread_pointer())
			settle(seat, object);
	started = true;
	unlock();
}

void objects_add_pointer(struct seat *seat, const struct object *holder, const char *name, uintptr_t address)
{
	if (!lock())
		return;
	hook_pointer(seat, holder, address, 0, name);
	unlock();
}
