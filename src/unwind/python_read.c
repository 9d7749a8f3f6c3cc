#include "unwind/python.h"

#include "base/buffer.h"
#include "unwind/python_layouts.h"

enum {
	READINGS_MAX = 4
};

struct reader {
	struct python_walk walk;
	struct target_memory *memory;
	struct python_codes *codes;
	pid_t tid;
};

static bool python_read(struct python_walk *walk, void *into, __u64 size, __u64 address)
{
	struct target_memory *memory = CONTAINER_OF(walk, struct reader, walk)->memory;
	return !size || memory->read(memory, (struct run_addr){ address }, into, size);
}

static bool read_span(struct python_walk *walk, struct python_span span, size_t limit, struct buffer *into)
{
	size_t size = MIN(span.size, limit);
	return python_read(walk, buffer_extend(into, size), size, span.address);
}

static bool python_learn(struct python_walk *walk)
{
	struct python_codes *codes = CONTAINER_OF(walk, struct reader, walk)->codes;
	const struct python_code *code = &walk->code;
	if (python_codes_find(codes, code->id))
		return true;
	SCOPED(buffer_free) struct buffer name = { 0 }, file = { 0 }, lines = { 0 };
	if (!read_span(walk, code->name, PYTHON_NAME_BYTES, &name) ||
	    !read_span(walk, code->file, PYTHON_FILE_BYTES, &file) ||
	    !read_span(walk, code->lines, PYTHON_LINES_BYTES_MAX, &lines))
		return false;
	python_codes_add(codes, code, buffer_bytes(&name), buffer_bytes(&file), buffer_bytes(&lines));
	return true;
}

static bool python_is_thread(struct python_walk *walk, __u64 id)
{
	for (size_t i = 0; i < COUNT_OF(pthread_tid_offsets) && !walk->thread_id; i++) {
		pid_t tid;
		if (python_read(walk, &tid, sizeof tid, id + pthread_tid_offsets[i]) &&
		    tid == CONTAINER_OF(walk, struct reader, walk)->tid)
			walk->thread_id = id;
	}
	return id && id == walk->thread_id;
}

static struct python_memo *python_memo_for(struct python_walk *walk, __u64 key)
{
	return &CONTAINER_OF(walk, struct reader, walk)->codes->memos[key % PYTHON_MEMOS];
}

#define PYTHON_STEP static
#include "abi/python_step.h"

/* The frames alone, which takes far fewer reads than their code. False if the chain breaks off. */
static bool read_links(struct python_walk *walk, struct python_process process, python_link_list *links)
{
	struct target_memory *memory = CONTAINER_OF(walk, struct reader, walk)->memory;
	if (memory->forget)
		memory->forget(memory);
	python_begin(walk, &process.image->build, process.anchor.value);
	for (size_t turn = 0; turn < PYTHON_THREADS_MAX && !python_search(walk); turn++)
		continue;
	links->count = 0;
	while (walk->frame) {
		if (links->count == PYTHON_FRAMES_MAX || !python_step(walk))
			return false;
		VEC_PUSH(links, walk->link);
	}
	return true;
}

static uint64_t root_of(const python_link_list *links)
{
	return links->count ? VEC_LAST(links)->code : 0;
}

/* A generator that yields during the reading lets go of its callers, and the chain then seems to end there.
 * So one that does not end in the code `root` is read again, and the longest is kept. */
static bool read_rooted_links(struct python_walk *walk, struct python_process process, uint64_t root,
			      python_link_list *links)
{
	enum {
		TRIES_MAX = 8
	};
	bool whole = read_links(walk, process, links);
	bool moves = CONTAINER_OF(walk, struct reader, walk)->memory->forget;
	SCOPED(vec_drop) python_link_list again = { 0 };
	for (int tries = 1;
	     moves && tries < TRIES_MAX && root_of(links) != root && links->count < PYTHON_FRAMES_MAX;
	     tries++) {
		bool again_whole = read_links(walk, process, &again);
		if (again.count > links->count || (again.count && root_of(&again) == root)) {
			python_link_list former = *links;
			*links = again;
			again = former;
			whole = again_whole;
		}
	}
	return whole;
}

/* How many of the outermost frames run the same code in both. */
static size_t count_lasting(const python_link_list *a, const python_link_list *b)
{
	size_t count = 0;
	while (count < MIN(a->count, b->count) &&
	       a->items[a->count - 1 - count].code == b->items[b->count - 1 - count].code)
		count++;
	return count;
}

static void read_once(struct python_process process, struct target_memory *memory,
		      struct python_thread *thread, struct python_codes *codes,
		      struct python_reading *reading)
{
	struct reader reader = {
		{ .thread_id = thread->pointer, .hint = thread->hint }, memory, codes, thread->tid
	};
	struct python_walk *walk = &reader.walk;
	const python_link_list *links = &reading->links;
	reading->cut = !read_rooted_links(walk, process, thread->root, &reading->links);
	/* A running thread makes many calls in the time of one read. The innermost frame is one that it had
	 * in any case, but the others are its callers only if they last. */
	size_t fleeting = 0;
	if (memory->forget && links->count) {
		read_rooted_links(walk, process, root_of(links), &reading->second_look);
		fleeting = links->count - count_lasting(links, &reading->second_look);
	}
	*thread = (struct python_thread){ walk->thread_id, thread->tid, walk->hint, root_of(links) };

	reading->torn = fleeting > 1;
	reading->frames.count = reading->instruction = 0;
	for (size_t i = 0; i < links->count; i++) {
		if (reading->torn && i == 1) {
			VEC_PUSH(&reading->frames, { .code = PYTHON_UNREADABLE });
			i = fleeting - 1;
			continue;
		}
		walk->link = links->items[i];
		if (!python_name_frame(walk)) {
			reading->cut = true;
			break;
		}
		VEC_PUSH(&reading->frames, walk->found);
		if (!reading->instruction)
			reading->instruction = walk->instruction;
	}
}

/* A running thread may free a frame, or its code, between two reads, which spoils only that reading. */
void python_read_thread(struct python_process process, struct target_memory *memory,
			struct python_thread *thread, struct python_codes *codes,
			struct python_reading *reading)
{
	for (int tries = 0; tries < READINGS_MAX; tries++) {
		read_once(process, memory, thread, codes, reading);
		if (!reading->cut || !memory->forget || reading->links.count == PYTHON_FRAMES_MAX)
			return;
	}
}

void python_reading_free(struct python_reading *reading)
{
	VEC_FREE(&reading->frames);
	VEC_FREE(&reading->links);
	VEC_FREE(&reading->second_look);
}
