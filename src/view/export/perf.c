/* A perf.data file. It holds addresses and no names, so perf needs the binaries. A recording keeps offsets in
 * files, so each file is given a place of its own in every process. */
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "view/export/export.h"
#include "view/wording.h"

#define FILES_BASE 0x100000000000U
#define FILE_ROOM 0x100000000U
#define KERNEL_BASE 0xffff800000000000U

enum {
	JIT_PIECE = 1 << 20,
	CHAIN_MAX = 8000, /* A record has less than 64 KiB. */
	BUILD_ID_BYTES = 20,
	FEATURE_EVENT_DESC = 12,
	SAMPLE_TYPE = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
		      PERF_SAMPLE_CALLCHAIN,
};

struct file_section {
	uint64_t offset, size;
};

struct file_head {
	char magic[8];
	uint64_t size, attr_size;
	struct file_section attrs, data, unused;
	uint64_t features[4];
	struct perf_event_attr attr;
	struct file_section ids;
};

struct writing {
	struct profile_observer observer;
	FILE *out; /* NULL while the size is measured. */
	uint64_t size;
	bool has_kernel;
	struct map mapped, comms;
	struct buffer record;
	VEC(uint64_t) chain;
};

static void writing_free(struct writing *w)
{
	map_free(&w->mapped);
	map_free(&w->comms);
	buffer_free(&w->record);
	VEC_FREE(&w->chain);
}

#define PUT(w, type, ...) buffer_put(&(w)->record, (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static void put_text(struct writing *w, const char *text)
{
	size_t length = strnlen(text, PATH_MAX);
	buffer_put(&w->record, text, length);
	buffer_put(&w->record, &(uint64_t){ 0 }, 8 - length % 8);
}

static void end_record(struct writing *w, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof header + w->record.size };
	if (w->out) {
		fwrite(&header, sizeof header, 1, w->out);
		fwrite(w->record.data, 1, w->record.size, w->out);
	}
	w->size += header.size;
	w->record.size = 0;
}

static void put_mapping(struct writing *w, uint32_t pid, const struct module *module, uint64_t start,
			uint64_t size)
{
	bool fresh, in_kernel = module->kind == MODULE_KERNEL;
	map_put(&w->mapped, (uint64_t[]){ pid, start }, &fresh);
	if (!fresh)
		return;
	uint8_t id[4 + BUILD_ID_BYTES] = { 0 };
	for (const char *hex = module->build_id; hex && id[0] < BUILD_ID_BYTES && hex[0] && hex[1]; hex += 2)
		id[4 + id[0]++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	PUT(w, uint32_t, pid, pid);
	PUT(w, uint64_t, start, size, 0);
	buffer_put(&w->record, id, sizeof id);
	PUT(w, uint32_t, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	put_text(w, in_kernel                    ? "[kernel.kallsyms]_text"
		    : module->kind == MODULE_JIT ? "//anon"
						 : module->path);
	end_record(w, PERF_RECORD_MMAP2,
		   (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			   (id[0] ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
}

static uint64_t place_frame(struct writing *w, uint32_t pid, const struct frame *frame)
{
	const struct module *module = frame->function->module;
	uint64_t base = module->kind == MODULE_FILE ? FILES_BASE + (uint64_t)module->id * FILE_ROOM : 0;
	if (module->kind == MODULE_FILE)
		put_mapping(w, pid, module, base, FILE_ROOM);
	else if (module->kind == MODULE_KERNEL)
		put_mapping(w, UINT32_MAX, module, KERNEL_BASE, ~KERNEL_BASE);
	else if (module->kind == MODULE_JIT)
		put_mapping(w, pid, module, frame->address / JIT_PIECE * JIT_PIECE, JIT_PIECE);
	return base + frame->address;
}

/* A marker goes before the kernel's part and before the user's. Callers are return addresses. */
static void build_chain(struct writing *w, uint32_t pid, const struct stack *stack)
{
	uint64_t context = 0;
	w->chain.count = 0;
	STACK_EACH(level, stack) {
		const struct frame *frame = level->frame;
		if (frame->inlined || frame->function->flags & FUNCTION_CUT_MARK ||
		    frame->function->module->kind == MODULE_SCRIPT || w->chain.count >= CHAIN_MAX)
			continue;
		uint64_t wanted = frame_in_kernel(frame) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		bool is_caller = wanted == context;
		if (!is_caller)
			VEC_PUSH(&w->chain, context = wanted);
		VEC_PUSH(&w->chain, place_frame(w, pid, frame) + is_caller);
	}
}

static void see_cost(struct profile_observer *observer, const struct profile_key *key,
		     const struct event *sample, struct time_range when, struct cost cost)
{
	struct writing *w = CONTAINER_OF(observer, struct writing, observer);
	const char **comm = map_put(&w->comms, &key->tid, NULL);
	if (*comm != key->comm) {
		PUT(w, uint32_t, key->pid, key->tid);
		put_text(w, *comm = key->comm);
		end_record(w, PERF_RECORD_COMM, 0);
	}
	build_chain(w, key->pid, sample ? key->stack : profile_key_level(key));
	bool in_kernel = w->chain.count && w->chain.items[0] == PERF_CONTEXT_KERNEL;
	w->has_kernel |= in_kernel;
	PUT(w, uint64_t, w->chain.count ? w->chain.items[1] : 0);
	PUT(w, uint32_t, key->pid, key->tid);
	PUT(w, uint64_t, when.to, cost.weight, w->chain.count);
	buffer_put(&w->record, w->chain.items, w->chain.count * sizeof *w->chain.items);
	end_record(w, PERF_RECORD_SAMPLE, in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

static struct error *put_records(FILE *out, const struct export *export, struct file_head *head)
{
	SCOPED(writing_free)
	struct writing w = { { .cost = see_cost },
			     out,
			     .mapped = MAP_OF(uint64_t[2], bool),
			     .comms = MAP_OF(uint32_t, const char *) };
	TRY(export_replay(export, &w.observer));
	head->data.size = w.size;
	head->attr.exclude_kernel = !w.has_kernel; /* Or perf warns that the kernel's symbols were hidden. */
	return NULL;
}

/* The one feature: its place in the file, and then the event's description with its name. */
static void put_event_name(FILE *out, const struct file_head *head, const char *name)
{
	SCOPED(writing_free) struct writing w = { 0 };
	PUT(&w, uint32_t, 1, sizeof head->attr);
	buffer_put(&w.record, &head->attr, sizeof head->attr);
	PUT(&w, uint32_t, 0, (strnlen(name, PATH_MAX) / 8 + 1) * 8);
	put_text(&w, name);
	struct file_section place = { head->data.offset + head->data.size + sizeof place, w.record.size };
	fwrite(&place, sizeof place, 1, out);
	fwrite(w.record.data, 1, w.record.size, out);
}

struct error *export_perf(FILE *out, const struct export *export)
{
	struct section section = export->section;
	struct file_head head = {
		.magic = "PERFILE2",
		.size = offsetof(struct file_head, attr),
		.attr_size = sizeof head.attr + sizeof head.ids,
		.attrs = { offsetof(struct file_head, attr), sizeof head.attr + sizeof head.ids },
		.data.offset = sizeof head,
		.features = { 1 << FEATURE_EVENT_DESC },
		.attr = { .type = section_is_time(section) ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
			  .size = sizeof head.attr,
			  .sample_period = 1,
			  .sample_type = SAMPLE_TYPE },
	};
	TRY(put_records(NULL, export, &head));
	fwrite(&head, sizeof head, 1, out);
	TRY(put_records(out, export, &head));
	put_event_name(out, &head,
		       section.measure == MEASURE_CPU && section.counter ? section.counter
									 : measure_name(section.measure));
	return NULL;
}
