/* Writes the accounts into the recording. */
#include "source/heap/books.h"

#include <math.h>

void books_init(struct books *books, uint64_t interval)
{
	*books = (struct books){ .interval = interval, .heaps = MAP_OF(uint32_t, struct heap *) };
	trails_init(&books->trails);
}

void books_free(struct books *books)
{
	MAP_EACH(struct heap *, heap, &books->heaps)
		heap_drop(heap);
	map_free(&books->heaps);
	trails_free(&books->trails);
}

struct error *books_begin(struct books *books, struct writer *writer)
{
	struct event heading = { .kind = EVENT_SAMPLE, .time = clock_now(), .call = NO_CALL };
	books->writer = writer;
	for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++) {
		heading.sample.counter = heap_counter(POOL_BLOCKS, measure);
		TRY(writer_add(writer, &heading, NULL));
	}
	return NULL;
}

struct heap *books_heap(struct books *books, uint32_t number, uint32_t pid, const char *comm)
{
	struct heap **known = map_put(&books->heaps, &number, NULL);
	if (*known)
		return *known;
	struct heap *heap = *known = NEW(struct heap);
	heap->pid = pid;
	heap->moving = MAP_OF(uint32_t, struct block);
	snprintf(heap->comm, sizeof heap->comm, "%.*s", (int)sizeof heap->comm - 1, comm);
	for (size_t pool = 0; pool < HEAP_POOLS; pool++)
		heap->pools[pool].by_stack = MAP_OF(uint64_t, uint32_t);
	heap->pools[POOL_BLOCKS].interval = books->interval;
	return heap;
}

/* Where one account's figures go. */
struct entry {
	struct writer *writer;
	struct event event;
	struct trail trail;
	enum heap_pool pool;
	bool sampled;
};

static struct entry entry_of(struct books *books, const struct heap *heap, enum heap_pool pool,
			     const struct account *account, uint64_t time)
{
	return (struct entry){
		.writer = books->writer,
		.event = { .kind = EVENT_SAMPLE,
			   .time = time,
			   .pid = heap->pid,
			   .tid = heap->pid,
			   .comm = heap->comm,
			   .call = NO_CALL },
		.trail = trails_get(&books->trails, account->trail),
		.pool = pool,
		.sampled = heap->pools[pool].interval,
	};
}

/* Takes the whole part out of `amount`. An estimate is written in as many pieces as it rests on, from which
 * a reader can tell its noise. */
static struct error *write_amount(struct entry *entry, enum heap_measure measure, double *amount, double hits)
{
	uint64_t left = llround(MAX(*amount, 0)), pieces = entry->sampled ? llround(MAX(hits, 1)) : 1;
	*amount -= (double)left;
	entry->event.sample.counter = heap_counter(entry->pool, measure);
	for (pieces = MIN(pieces, left); pieces; pieces--) {
		entry->event.sample.period = left / pieces;
		left -= left / pieces;
		TRY(writer_add(entry->writer, &entry->event, &entry->trail));
	}
	return NULL;
}

static struct error *write_flow(struct entry *entry, struct account *account)
{
	double hits = account->new_hits, calls = MAX(account->calls, 1);
	account->hits += account->new_hits;
	account->new_hits = 0;
	TRY(write_amount(entry, HEAP_BYTES, &account->bytes, hits));
	TRY(write_amount(entry, HEAP_CALLS, &account->calls, hits));
	return write_amount(entry, HEAP_SHORT_LIVED, &account->short_lived,
			    hits * MIN(1, account->short_lived / calls));
}

static struct error *write_holding(struct entry *entry, const struct pool *pool, struct account *account,
				   bool replaced)
{
	double peak = account->peaks == pool->peaks ? account->at_peak : account->held_bytes;
	double per_hit = (double)MAX(pool->interval, 1),
	       hits = MIN(account->hits, account->held_bytes / per_hit);
	TRY(write_amount(entry, HEAP_PEAK, &peak, MIN(account->hits, peak / per_hit)));
	if (replaced)
		return NULL;
	TRY(write_amount(entry, HEAP_UNFREED_BYTES, &account->held_bytes, hits));
	return write_amount(entry, HEAP_UNFREED, &account->held_blocks, hits);
}

static struct error *flush_pool(struct books *books, struct heap *heap, enum heap_pool kind, uint64_t time)
{
	struct pool *pool = &heap->pools[kind];
	VEC_EACH(number, &pool->changed) {
		struct entry entry = entry_of(books, heap, kind, &pool->accounts.items[*number], time);
		TRY(write_flow(&entry, &pool->accounts.items[*number]));
	}
	pool->changed.count = 0;
	return NULL;
}

struct error *books_flush(struct books *books)
{
	uint64_t now = clock_now();
	MAP_EACH(struct heap *, heap, &books->heaps)
		for (enum heap_pool pool = 0; pool < HEAP_POOLS; pool++)
			TRY(flush_pool(books, *heap, pool, now));
	TRY(writer_add(books->writer, &(struct event){ .kind = EVENT_TICK, .time = now }, NULL));
	return writer_flush(books->writer);
}

struct error *books_close(struct books *books, uint32_t number)
{
	struct heap *const *known = map_find(&books->heaps, &number);
	if (!known)
		return NULL;
	SCOPED(heap_drop) struct heap *heap = *known;
	map_remove(&books->heaps, &number);
	uint64_t now = clock_now();
	for (enum heap_pool kind = 0; kind < HEAP_POOLS; kind++) {
		const struct pool *pool = &heap->pools[kind];
		VEC_EACH(account, &pool->accounts) {
			if (!account->new_hits && !account->short_lived && !account->held_blocks &&
			    !account->at_peak)
				continue;
			struct entry entry = entry_of(books, heap, kind, account, now);
			TRY(write_flow(&entry, account));
			TRY(write_holding(&entry, pool, account, heap->replaced));
		}
	}
	return NULL;
}

struct error *books_close_all(struct books *books)
{
	for (const void *heap; (heap = map_next(&books->heaps, NULL));)
		TRY(books_close(books, *(const uint32_t *)map_key_of(&books->heaps, heap)));
	return NULL;
}

struct error *books_note(struct books *books, const char *text)
{
	struct event note = { .kind = EVENT_NOTE, .time = clock_now(), .note.text = text };
	return writer_add(books->writer, &note, NULL);
}

struct error *books_loss(struct books *books, const char *what, uint64_t count)
{
	struct event loss = { .kind = EVENT_LOSS, .time = clock_now(), .loss = { what, count } };
	return count ? writer_add(books->writer, &loss, NULL) : NULL;
}
