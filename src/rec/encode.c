#include "rec/encode.h"

#include "rec/format.h"

/* With these limits a chunk stays far below CHUNK_BYTES_MAX. */
enum {
	EVENT_BYTES_FULL = 512 << 10,
	STACKS_FULL = 1 << 16,
	SITES_FULL = 1 << 13,
	TEXT_BYTES_MAX = 4096
};

struct stack_key {
	uint32_t caller, site;
};

struct chunk *chunk_new(void)
{
	struct chunk *chunk = NEW(struct chunk);
	chunk->sites = MAP_OF(struct site, uint32_t);
	chunk->stacks = MAP_OF(struct stack_key, uint32_t);
	return chunk;
}

void chunk_drop(struct chunk **chunk)
{
	if (!*chunk)
		return;
	strpool_free(&(*chunk)->strings);
	map_free(&(*chunk)->sites);
	map_free(&(*chunk)->stacks);
	buffer_free(&(*chunk)->events);
	buffer_free(&(*chunk)->data);
	VEC_FREE(&(*chunk)->recent);
	free(TAKE(*chunk));
}

bool chunk_full(const struct chunk *chunk)
{
	return chunk->events.size + chunk->data.size >= EVENT_BYTES_FULL ||
	       chunk->stacks.count >= STACKS_FULL || chunk->sites.count >= SITES_FULL;
}

/* The key's place in the order of first use. */
static uint32_t index_of(struct map *map, const void *key)
{
	bool fresh;
	uint32_t *index = map_put(map, key, &fresh);
	if (fresh)
		*index = map->count - 1;
	return *index;
}

static void put_text(struct chunk *chunk, struct buffer *out, const char *text)
{
	buffer_uleb(out, text ? strpool_number(&chunk->strings, text, TEXT_BYTES_MAX) + 1 : 0);
}

/* Successive stacks mostly share their outer frames, and those need no look-up. */
static uint32_t intern_trail(struct chunk *chunk, const struct trail *trail)
{
	uint32_t stack = trail->cut ? STACK_CUT_MARK : STACK_NONE;
	size_t shared = chunk->recent_cut == trail->cut ? chunk->recent.count : 0;
	VEC_RESERVE(&chunk->recent, trail->count);
	for (size_t depth = 0; depth < trail->count; depth++) {
		const struct site *site = &trail->sites[trail->count - 1 - depth];
		struct recent_site *recent = &chunk->recent.items[depth];
		if (depth >= shared || memcmp(&recent->site, site, sizeof *site) != 0) {
			struct stack_key key = { stack, index_of(&chunk->sites, site) };
			*recent = (struct recent_site){ *site, STACK_FIRST + index_of(&chunk->stacks, &key) };
			shared = 0;
		}
		stack = recent->stack;
	}
	chunk->recent.count = trail->count;
	chunk->recent_cut = trail->cut;
	return stack;
}

static void put_bytes(struct chunk *chunk, struct bytes bytes)
{
	buffer_uleb(&chunk->events, bytes.size ? chunk->data.size + 1 : 0);
	if (!bytes.size)
		return;
	buffer_uleb(&chunk->data, bytes.size);
	buffer_put(&chunk->data, bytes.data, bytes.size);
}

static void put_field(struct chunk *chunk, const struct event *event, const struct field *field)
{
	const void *member = (const char *)event + field->offset;
	struct buffer *out = &chunk->events;
	switch (field->type) {
	case FIELD_BOOL:
		return buffer_uleb(out, *(const bool *)member);
	case FIELD_U32:
		return buffer_uleb(out, *(const uint32_t *)member);
	case FIELD_U64:
		return buffer_uleb(out, *(const uint64_t *)member);
	case FIELD_I32:
		return buffer_sleb(out, *(const int32_t *)member);
	case FIELD_I64:
		return buffer_sleb(out, *(const int64_t *)member);
	case FIELD_TEXT:
		return put_text(chunk, out, *(const char *const *)member);
	case FIELD_BYTES:
		return put_bytes(chunk, *(const struct bytes *)member);
	case FIELD_END:
		return;
	}
}

void chunk_add(struct chunk *chunk, const struct event *event, const struct trail *trail)
{
	const struct field *fields = event_fields(event->kind);
	struct buffer *out = &chunk->events;
	if (!fields)
		return;
	size_t field_count = 0;
	while (fields[field_count].type != FIELD_END)
		field_count++;

	buffer_uleb(out, event->kind);
	buffer_sleb(out, (int64_t)(event->time - chunk->time));
	chunk->time = event->time;
	buffer_uleb(out, event->cpu);
	buffer_uleb(out, event->pid);
	buffer_uleb(out, event->tid);
	put_text(chunk, out, event->comm);
	buffer_uleb(out, trail ? intern_trail(chunk, trail) : STACK_NONE);
	buffer_uleb(out, field_count);
	for (size_t i = 0; i < field_count; i++)
		put_field(chunk, event, &fields[i]);
}

static void put_run(struct chunk *chunk, const struct run_info *run, struct buffer *out)
{
	buffer_uleb(out, run->flags);
	buffer_uleb(out, run->hz);
	buffer_uleb(out, run->cpus);
	buffer_uleb(out, run->start);
	buffer_uleb(out, run->start_date);
	put_text(chunk, out, run->kernel_release);
	buffer_uleb(out, run->command_count);
	for (uint32_t i = 0; i < run->command_count; i++)
		put_text(chunk, out, run->command[i]);
	buffer_uleb(out, run->pid_count);
	for (uint32_t i = 0; i < run->pid_count; i++)
		buffer_uleb(out, run->pids[i]);
	buffer_uleb(out, run->start_date_fraction);
	buffer_uleb(out, run->string_limit);
	buffer_uleb(out, run->fd_detail);
}

static void put_modules(struct chunk *chunk, struct map *modules, struct buffer *out)
{
	MAP_EACH(uint32_t, index, &chunk->sites)
		index_of(modules, &((const struct site *)map_key_of(&chunk->sites, index))->module);
	buffer_uleb(out, modules->count);
	MAP_EACH(uint32_t, index, modules) {
		const struct module *module = *(const struct module *const *)map_key_of(modules, index);
		buffer_uleb(out, module->kind);
		put_text(chunk, out, module->path);
		put_text(chunk, out, module->build_id);
	}
}

static void put_sites(struct chunk *chunk, struct namer *namer, struct buffer *out)
{
	SCOPED(map_free) struct map modules = MAP_OF(const struct module *, uint32_t);
	put_modules(chunk, &modules, out);
	buffer_uleb(out, chunk->sites.count);
	MAP_EACH(uint32_t, index, &chunk->sites) {
		const struct site *site = map_key_of(&chunk->sites, index);
		struct site_names names;
		namer->name(namer, *site, &names);
		buffer_uleb(out, index_of(&modules, &site->module));
		buffer_uleb(out, site->address);
		buffer_uleb(out, names.symbol_offset);
		buffer_uleb(out, names.unoptimised ? SITE_UNOPTIMISED : 0);
		buffer_uleb(out, names.count);
		for (uint32_t i = names.count; i--;) {
			put_text(chunk, out, names.names[i].function);
			put_text(chunk, out, names.names[i].file);
			buffer_uleb(out, names.names[i].line);
		}
	}
}

static void put_stacks(const struct chunk *chunk, struct buffer *out)
{
	buffer_uleb(out, chunk->stacks.count);
	MAP_EACH(uint32_t, index, &chunk->stacks) {
		const struct stack_key *key = map_key_of(&chunk->stacks, index);
		/* The caller is most often the entry just before, and equal distances compress well. */
		buffer_uleb(out, STACK_FIRST + *index - key->caller);
		buffer_uleb(out, key->site);
	}
}

static void put_section(struct buffer *out, const struct buffer *section)
{
	buffer_uleb(out, section->size);
	buffer_put(out, section->data, section->size);
}

void chunk_finish(struct chunk *chunk, const struct run_info *run, struct namer *namer, struct buffer *out)
{
	struct buffer strings = { 0 }, about = { 0 }, sites = { 0 }, stacks = { 0 };
	put_run(chunk, run, &about);
	put_sites(chunk, namer, &sites);
	put_stacks(chunk, &stacks);
	for (const char *text; (text = namer->next_warning(namer));)
		chunk_add(chunk,
			  &(struct event){ .kind = EVENT_NOTE, .time = chunk->time, .note.text = text },
			  NULL);
	VEC_EACH(text, &chunk->strings.strings)
		buffer_put(&strings, *text, strlen(*text) + 1);

	struct buffer *sections[] = { &strings, &about, &sites, &stacks, &chunk->events, &chunk->data };
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		put_section(out, sections[i]);
		buffer_free(sections[i]);
	}
}
