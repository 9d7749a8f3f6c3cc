/* The engine that works inside a started command, through the agent in agent/heap. */
#include <signal.h>
#include <sys/resource.h>

#include "source/agent/link.h"
#include "source/heap/engine.h"
#include "source/heap/guide.h"

enum {
	RING_BYTES = 512 << 10,
	TABLE_BYTES = 512 << 20, /* Only what is used takes memory. */
	ADDRESS_SPACE_SHARE = 16,
};

extern const struct bytes heap_agent;

struct inside {
	struct heap_engine engine;
	struct agent_listener listener;
	struct agent_link *link;
	struct guide guide;
	uint64_t nonsense;
	size_t outliving; /* Processes that ran on. */

	/* Most records are like the one before. */
	uint32_t image;
	struct heap *heap;
	const struct pool *pool;
	uint64_t stack;
	uint32_t account;

	struct site sites[AGENT_RECORD_MAX / sizeof(uint64_t)];
};

#define INSIDE_OF(member) CONTAINER_OF(member, struct inside, member)

static struct heap *heap_of(struct inside *inside, const struct agent_identity *who)
{
	if (!inside->heap || inside->image != who->image)
		inside->heap = books_heap(&inside->engine.books, who->image, who->pid, who->comm);
	inside->image = who->image;
	return inside->heap;
}

static struct error *began(struct agent_listener *listener, const struct lane *lane, uint64_t time)
{
	(void)time;
	heap_of(INSIDE_OF(listener), &lane->who)->lanes++;
	return NULL;
}

static inline uint32_t account_for(struct inside *inside, struct pool *pool, const struct heap_record *record)
{
	if (inside->pool == pool && inside->stack == record->stack)
		return inside->account;
	uint32_t account = pool_account(pool, record->stack);
	if (account == NO_ACCOUNT) {
		size_t count = (record->head.size - sizeof *record) / sizeof *record->frames;
		struct trail trail = guide_trail(&inside->guide, record->frames, count, inside->sites);
		account = pool_open_account(pool, record->stack,
					    trails_keep(&inside->engine.books.trails, &trail));
	}
	inside->pool = pool;
	inside->stack = record->stack;
	return inside->account = account;
}

static struct error *take_record(struct agent_listener *listener, const struct lane *lane,
				 const struct agent_record *head)
{
	struct inside *inside = INSIDE_OF(listener);
	struct heap *heap = heap_of(inside, &lane->who);
	const struct heap_record *record = (const struct heap_record *)head;
	uint32_t step = head->kind;
	size_t needed = step <= HEAP_MAP     ? sizeof *record
			: step == HEAP_UNMAP ? offsetof(struct heap_record, stack)
					     : offsetof(struct heap_record, size);
	inside->engine.records++;
	if (head->size < needed || step < HEAP_ALLOC)
		inside->nonsense++;
	else if (step == HEAP_ALLOC)
		heap_allocate(heap, record->address, record->size,
			      account_for(inside, &heap->pools[POOL_BLOCKS], record));
	else if (step == HEAP_MAP)
		heap_map(heap, record->address, record->size,
			 account_for(inside, &heap->pools[POOL_MAPPINGS], record));
	else
		heap_release(heap, step, lane->who.tid, record->address,
			     step == HEAP_UNMAP ? record->size : 0);
	return NULL;
}

/* A child of fork has lanes only for those of its threads that have allocated. */
static struct error *ended(struct agent_listener *listener, const struct lane *lane, enum lane_end end)
{
	struct inside *inside = INSIDE_OF(listener);
	const struct agent_identity *who = &lane->who;
	struct heap *heap = heap_of(inside, who);
	heap->replaced |= end == LANE_REPLACED;
	heap->ended |= heap->replaced || who->tid == who->pid || kill((pid_t)who->pid, 0) != 0;
	if (--heap->lanes || !heap->ended)
		return NULL;
	inside->outliving += end == LANE_LEFT && !who->foreign;
	inside->heap = NULL;
	inside->pool = NULL;
	return books_close(&inside->engine.books, who->image);
}

static struct error *note(struct agent_listener *listener, const char *text)
{
	return books_note(&INSIDE_OF(listener)->engine.books, text);
}

static size_t answer(struct agent_listener *listener, const struct agent_identity *who, struct bytes question,
		     void *into)
{
	struct cursor c = cursor_over(question);
	struct heap_region region;
	if (!guide_answer(&INSIDE_OF(listener)->guide, who, cursor_u64(&c), &region))
		return 0;
	memcpy(into, &region, sizeof region);
	return sizeof region;
}

static struct error *start(struct heap_engine *engine, struct target *target)
{
	struct inside *inside = INSIDE_OF(engine);
	return agent_link_start(inside->link, target->launch, &inside->listener);
}

static struct error *drain(struct heap_engine *engine)
{
	return agent_link_drain(INSIDE_OF(engine)->link, clock_now());
}

static struct error *look_around(struct heap_engine *engine)
{
	struct inside *inside = INSIDE_OF(engine);
	TRY(agent_link_reap(inside->link));
	for (const char *text; (text = guide_warning(&inside->guide));)
		TRY(books_note(&engine->books, text));
	return NULL;
}

static struct error *stop(struct heap_engine *engine)
{
	struct inside *inside = INSIDE_OF(engine);
	TRY(agent_link_stop(inside->link));
	TRY(look_around(engine));
	if (inside->outliving)
		TRY(books_note(&engine->books,
			       "not every process had ended, and what those held is counted as not freed"));
	return books_loss(&engine->books, "allocations or frees",
			  agent_link_lost(inside->link) + inside->nonsense);
}

static void close_engine(struct heap_engine *engine)
{
	struct inside *inside = INSIDE_OF(engine);
	agent_link_drop(&inside->link);
	books_free(&engine->books);
	guide_free(&inside->guide);
	free(inside);
}

struct error *heap_agent_open(uint64_t interval, const char *user, struct heap_engine **out)
{
	static const struct heap_engine_ops ops = { start, drain, look_around, stop, close_engine };
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	getrlimit(RLIMIT_AS, &limit);
	size_t room = MIN(TABLE_BYTES, limit.rlim_cur / ADDRESS_SPACE_SHARE);
	struct agent_link *link = NULL;
	struct agent_spec spec = {
		.image = heap_agent,
		.settings_bytes = sizeof(struct heap_settings) + room,
		.ring_bytes = RING_BYTES,
		.own_bytes = sizeof(struct heap_path),
		.follow = true,
		.user = user,
		.instead = "start it yourself, and watch it from outside as root: sonde heap -p PID",
	};
	TRY(agent_link_open(&spec, &link));
	struct inside *inside = NEW(struct inside);
	inside->engine = (struct heap_engine){ .ops = &ops,
					       .hook = agent_link_hook(link),
					       .ready_fd = agent_link_ready_fd(link) };
	inside->listener = (struct agent_listener){ began, take_record, ended, note, answer };
	inside->link = link;
	guide_init(&inside->guide, link, room);
	inside->guide.settings->interval = interval;
	books_init(&inside->engine.books, interval);
	*out = &inside->engine;
	return NULL;
}
