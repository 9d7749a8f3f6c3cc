#include "source/library/orders.h"

#include "os/proc.h"

typedef VEC(struct order) order_list;

struct sheet {
	order_list hooks, patches, pointers;
	const struct code_segment *segment; /* Of the last patch. */
	bool is_caller;
};

struct moved_site {
	uint32_t host, at;
};

void planner_init(struct planner *planner, struct roster *roster, const struct agent_link *link)
{
	*planner =
		(struct planner){ .roster = roster, .link = link, .sheets = MAP_OF(uint64_t, struct sheet) };
	roster->changes_returns = true;
}

static void sheet_free(struct sheet *sheet)
{
	VEC_FREE(&sheet->hooks);
	VEC_FREE(&sheet->patches);
	VEC_FREE(&sheet->pointers);
}

void planner_free(struct planner *planner)
{
	MAP_EACH(struct sheet, sheet, &planner->sheets)
		sheet_free(sheet);
	map_free(&planner->sheets);
	strpool_free(&planner->unhooked);
	strpool_free(&planner->unfollowed);
}

void planner_conclude(struct planner *planner)
{
	roster_warn_of(planner->roster, &planner->unhooked,
		       "only direct calls from the same file were seen of", "");
	roster_warn_of(planner->roster, &planner->unfollowed, "calls through pointers to",
		       " are missing, if there were any");
}

static uint32_t add_hook(struct sheet *sheet, struct hook_purpose purpose, struct resume_code resume)
{
	VEC_PUSH(&sheet->hooks,
		 { .kind = ORDER_HOOK, .hook = sheet->hooks.count, .purpose = purpose, .resume = resume });
	return sheet->hooks.count - 1;
}

static void add_patch(struct sheet *sheet, const struct file_code *code, struct order order)
{
	const struct code_segment *segment = segment_at(code, order.address);
	if (!segment)
		return;
	if (segment != sheet->segment)
		VEC_PUSH(&sheet->patches, { segment->start, ORDER_SEGMENT, .size = segment->bytes.size });
	sheet->segment = segment;
	const uint8_t *old = segment->bytes.data + (order.address - segment->start);
	memcpy(order.old, old, sizeof order.old);
	memcpy(order.old_padding, old - order.hop, sizeof order.old_padding);
	VEC_PUSH(&sheet->patches, order);
}

/* `moved` may be NULL. */
static bool add_entry(struct sheet *sheet, const struct file_code *code, struct chosen_entry entry,
		      bool in_use, struct map *moved)
{
	struct prologue prologue;
	if (!prologue_plan(code, entry.address, entry.size, in_use, &prologue))
		return false;
	entry.purpose.flags |= prologue.loops ? HOOK_LOOPS : 0;
	uint32_t hook = add_hook(sheet, entry.purpose, prologue.resume);
	add_patch(sheet, code, (struct order){ entry.address, ORDER_ENTRY, hook, .hop = prologue.hop });
	if (moved && prologue.slot_site)
		*(struct moved_site *)map_put(moved, &prologue.slot_site, NULL) =
			(struct moved_site){ hook, prologue.slot_site_at };
	return true;
}

/* A function whose start cannot be moved is hooked where it is called directly. */
static void add_entries(struct planner *planner, struct sheet *sheet, const struct file_code *code,
			const struct choice *choice, struct map *moved)
{
	SCOPED(map_free) struct map stubborn = MAP_OF(uint64_t, uint32_t);
	VEC_EACH(entry, &choice->entries) {
		if (!(entry->purpose.function || entry->purpose.role) ||
		    add_entry(sheet, code, *entry, false, moved))
			continue;
		strpool_intern(&planner->unhooked, entry->symbol);
		*(uint32_t *)map_put(&stubborn, &entry->address, NULL) =
			add_hook(sheet, entry->purpose, resume_at((struct link_addr){ entry->address }));
	}
	SCOPED(vec_drop) code_site_list after = sites_after_calls(code, &stubborn);
	VEC_EACH(site, &after)
		add_patch(sheet, code,
			  (struct order){ .address = site->address - JUMP_BYTES,
					  .kind = ORDER_DIRECT,
					  .hook = site->value });
}

static void add_imports(struct sheet *sheet, const struct file_code *code, const struct choice *choice,
			const struct map *moved)
{
	SCOPED(memory_drop) struct {
		uint32_t hook; /* Plus one. */
		bool loaded;
	} *uses = xcalloc(choice->imports.count + 1, sizeof *uses);
	VEC_EACH(site, &choice->sites) {
		const struct chosen_import *chosen = &choice->imports.items[site->value];
		uses[site->value].loaded |= site->kind == SITE_LOAD;
		if (site->kind == SITE_LOAD)
			continue;
		if (!uses[site->value].hook)
			uses[site->value].hook =
				add_hook(sheet, chosen->purpose, resume_through(chosen->import.slot)) + 1;
		uint32_t hook = uses[site->value].hook - 1;
		const struct moved_site *now = map_find(moved, &site->address);
		if (now)
			VEC_PUSH(&sheet->patches, { now->at, ORDER_MOVED, hook, .host = now->host });
		else
			add_patch(sheet, code,
				  (struct order){ .address = site->address,
						  .kind = site->kind == SITE_CALL ? ORDER_CALL : ORDER_JUMP,
						  .hook = hook });
	}
	VEC_EACH(chosen, &choice->imports)
		if (chosen->import.in_data || uses[chosen - choice->imports.items].loaded)
			VEC_PUSH(&sheet->pointers, { chosen->import.slot.value, ORDER_POINTER,
						     .symbol = chosen->import.symbol });
}

static struct sheet make_sheet(struct planner *planner, struct library_file *file,
			       const struct question *question, size_t file_count)
{
	SCOPED(vec_drop) library_file_list loaded = { 0 };
	SCOPED(map_free) struct map moved = MAP_OF(uint64_t, struct moved_site);
	for (size_t i = 0; i < file_count; i++)
		if (roster_file(planner->roster, question->files[i]))
			VEC_PUSH(&loaded, roster_file(planner->roster, question->files[i]));
	SCOPED(choice_free)
	struct choice choice = roster_choose(planner->roster, file, question->origin, &loaded);
	struct sheet sheet = { .is_caller = choice.is_caller };
	add_entries(planner, &sheet, &file->code, &choice, &moved);
	add_imports(&sheet, &file->code, &choice, &moved);
	return sheet;
}

static size_t write_sheet(const struct sheet *sheet, const struct library_file *file, size_t first,
			  struct order_sheet *out)
{
	const size_t capacity = (AGENT_MAIL_BYTES - sizeof *out) / sizeof *out->orders;
	struct order_sheet head = { .start = UINT64_MAX,
				    .return_at = return_instruction(&file->code, file->binary.image),
				    .is_caller = sheet->is_caller,
				    .hooks = sheet->hooks.count,
				    .pointers = sheet->pointers.count };
	VEC_EACH(segment, &file->binary.image->segments)
		if (segment->p_type == PT_LOAD) {
			head.start = MIN(head.start, segment->p_vaddr);
			head.end = MAX(head.end, segment->p_vaddr + segment->p_memsz);
		}
	const order_list *parts[] = { &sheet->hooks, &sheet->patches, &sheet->pointers };
	for (size_t part = 0; part < COUNT_OF(parts); part++) {
		for (size_t i = first - MIN(first, head.total);
		     i < parts[part]->count && head.count < capacity; i++)
			out->orders[head.count++] = parts[part]->items[i];
		head.total += parts[part]->count;
	}
	*out = head;
	return sizeof head + head.count * sizeof *out->orders;
}

static size_t answer_orders(struct planner *planner, struct library_file *file,
			    const struct question *question, size_t size, void *answer)
{
	bool fresh;
	struct sheet *sheet =
		map_put(&planner->sheets,
			&(uint64_t){ (uint64_t)file->number * ORIGIN_COUNT + question->origin }, &fresh);
	if (fresh)
		*sheet = make_sheet(planner, file, question,
				    (size - offsetof(struct question, files)) / sizeof *question->files);
	return write_sheet(sheet, file, question->first, answer);
}

static size_t answer_pointer(struct planner *planner, struct library_file *holder,
			     const struct question *question, void *answer)
{
	struct library_file *callee = roster_file(planner->roster, question->callee);
	if (!callee)
		return 0;
	const char *symbol = question->symbol ? symbol_table_name(&holder->linkage.dynamic, question->symbol)
					      : question->text;
	struct library_name name = library_name_of(holder, question->origin);
	struct chosen_entry entry =
		roster_choose_pointer(planner->roster, &name, callee, question->address, symbol);
	SCOPED(sheet_free) struct sheet sheet = { 0 };
	if (entry.purpose.function && !add_entry(&sheet, &callee->code, entry, question->in_use, NULL))
		strpool_intern(&planner->unfollowed, symbol);
	return sheet.hooks.count ? write_sheet(&sheet, callee, 0, answer) : 0;
}

struct search {
	const struct agent_link *link;
	uint64_t address;
	bool has_area;
	struct image_query query;
	char *path;
};

static struct error *try_mapping(void *context, const struct proc_mapping *mapping)
{
	struct search *search = context;
	search->has_area |= agent_link_is_area(search->link, mapping);
	if (search->path || search->address < mapping->start || search->address >= mapping->end)
		return NULL;
	search->query.path = search->path = xstrdup(mapping->path);
	search->query.start.value = mapping->start;
	search->query.size = mapping->end - mapping->start;
	search->query.inode = mapping->inode;
	search->query.device = mapping->device;
	return NULL;
}

/* The agent checks each order against the code, so a path that leads to another file here does no harm. */
static size_t answer_file(struct planner *planner, const struct agent_identity *who,
			  const struct question *question, uint32_t *answer)
{
	struct search search = { planner->link, question->address, .query.pid = (pid_t)who->pid };
	if (!who->foreign)
		error_ignore(proc_each_mapping(search.query.pid, try_mapping, &search));
	SCOPED(memory_drop) char *mapped = search.path;
	struct library_file *file = NULL;
	if (mapped && search.has_area)
		file = search.query.inode ? roster_open(planner->roster, &search.query) : NULL;
	else if (strchr(question->text, '/'))
		file = roster_open(
			planner->roster,
			&(struct image_query){ question->text, .reader = agent_link_user(planner->link) });
	*answer = file ? file->number : 0;
	return sizeof *answer;
}

size_t planner_answer(struct planner *planner, const struct agent_identity *who, struct bytes asked,
		      void *answer)
{
	SCOPED(memory_drop) struct question *question = NEW(struct question);
	if (asked.size < offsetof(struct question, text) || asked.size > sizeof *question)
		return 0;
	memcpy(question, asked.data, asked.size);
	if (question->kind != ASK_ORDERS)
		question->text[sizeof question->text - 1] = '\0';
	if (question->kind == ASK_FILE)
		return answer_file(planner, who, question, answer);
	struct library_file *file = roster_file(planner->roster, question->file);
	if (!file || question->origin >= ORIGIN_COUNT)
		return 0;
	return question->kind == ASK_ORDERS ? answer_orders(planner, file, question, asked.size, answer)
					    : answer_pointer(planner, file, question, answer);
}
