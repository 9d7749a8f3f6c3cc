/* Sorts the blocks in use by what points to them. */
#include <sys/mman.h>

#include "base/bisect.h"
#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/suppressions.h"
#include "out/text.h"

#define NO_LEADER SIZE_MAX

struct mark {
	uint64_t indirect; /* The bytes of the lost blocks that it leads to. */
	enum leak_kind kind;
	bool pending;
};

struct record {
	enum leak_kind kind;
	uint32_t stack;
	struct amount direct;
	uint64_t indirect;
};

static struct {
	block_list blocks; /* By address. */
	struct mark *marks;
	VEC(size_t) pending;
	bool from_reachable; /* What is being scanned is so itself. */
	size_t leader;       /* The lost block from which the scan began, if it did from one. */
} search;

static size_t block_holding(uint64_t address)
{
	const struct block *blocks = search.blocks.items;
	const struct block *last = VEC_LAST(&search.blocks);
	if (address < blocks->start || address > last->start + last->size)
		return SIZE_MAX;
	size_t at = BISECT(i, search.blocks.count, blocks[i].start <= address) - 1;
	return address - blocks[at].start < MAX(blocks[at].size, 1) ? at : SIZE_MAX;
}

static bool points_to_methods(uint64_t address)
{
	uint64_t table, method;
	if (!dbt_read(&table, address, sizeof table) || !dbt_read(&method, table, sizeof method))
		return false;
	const struct dbt_region *region = dbt_region_from(method);
	return region && region->start <= method && region->file;
}

/* Pointers into a block that are as good as one to its start: past the count of a new[] or a stored length,
 * past the header of an old std::string, and to a second base class. */
static bool is_usual_interior(const struct block *block, uint64_t address)
{
	uint64_t offset = address - block->start, words[3];
	if (offset % sizeof *words || !dbt_read(words, block->start, MIN(offset, sizeof words)))
		return false;
	if (offset == sizeof *words && words[0] && (block->size - offset) % words[0] == 0)
		return true;
	if (offset == sizeof words && words[0] <= words[1] && sizeof words + words[1] + 1 == block->size)
		return true;
	return points_to_methods(block->start) && points_to_methods(address);
}

static void promote(size_t index, enum leak_kind kind)
{
	struct mark *mark = &search.marks[index];
	mark->kind = kind;
	if (!mark->pending)
		VEC_PUSH(&search.pending, index);
	mark->pending = true;
}

static void visit_pointer(uint64_t address)
{
	size_t index = block_holding(address);
	if (index == SIZE_MAX || search.marks[index].kind == LEAK_REACHABLE)
		return;
	const struct block *block = &search.blocks.items[index];
	struct mark *mark = &search.marks[index];
	if (search.leader == NO_LEADER) {
		if (search.from_reachable && (address == block->start || is_usual_interior(block, address)))
			promote(index, LEAK_REACHABLE);
		else if (mark->kind == LEAK_DEFINITE)
			promote(index, LEAK_POSSIBLE);
	} else if (mark->kind == LEAK_DEFINITE && index != search.leader) {
		search.marks[search.leader].indirect += block->size + mark->indirect;
		mark->indirect = 0;
		promote(index, LEAK_INDIRECT);
	}
}

static void scan_pending(void)
{
	while (search.pending.count) {
		size_t index = search.pending.items[--search.pending.count];
		search.marks[index].pending = false;
		search.from_reachable = search.marks[index].kind == LEAK_REACHABLE;
		words_visit(search.blocks.items[index].start, search.blocks.items[index].size, visit_pointer);
	}
}

static int by_address(const void *left, const void *right)
{
	const struct block *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->size, a->size);
}

/* A block from which the program has carved others stands aside for them. */
static void gather_blocks(void)
{
	slabs_list(&search.blocks);
	custom_list(&search.blocks);
	VEC_SORT(&search.blocks, by_address);
	size_t kept = 0;
	VEC_EACH(block, &search.blocks)
		if (block == VEC_LAST(&search.blocks) || block[1].start >= block->start + block->size)
			search.blocks.items[kept++] = *block;
	search.blocks.count = kept;
}

static void mark_blocks(void)
{
	search.marks = xcalloc(search.blocks.count, sizeof *search.marks);
	search.from_reachable = true;
	search.leader = NO_LEADER;
	roots_visit(&search.blocks, visit_pointer);
	scan_pending();
	for (search.leader = 0; search.leader < search.blocks.count; search.leader++) {
		if (search.marks[search.leader].kind != LEAK_DEFINITE)
			continue;
		promote(search.leader, LEAK_DEFINITE);
		scan_pending();
	}
}

static int by_size(const void *left, const void *right)
{
	const struct record *a = left, *b = right;
	uint64_t a_size = a->direct.bytes + a->indirect, b_size = b->direct.bytes + b->indirect;
	return a_size != b_size     ? COMPARE(a_size, b_size)
	       : a->kind != b->kind ? COMPARE(b->kind, a->kind)
				    : COMPARE(a->stack, b->stack);
}

static char *describe(const struct record *record, size_t number, size_t count)
{
	static const char *const fates[] = { "definitely lost", "indirectly lost", "possibly lost",
					     "still reachable" };
	SCOPED(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "%s", figure_count(record->direct.bytes + record->indirect).text);
	if (record->indirect)
		buffer_printf(&text, " (%s direct, %s indirect)", figure_count(record->direct.bytes).text,
			      figure_count(record->indirect).text);
	return xasprintf("%s bytes in %s blocks are %s in loss record %s of %s", buffer_text(&text),
			 figure_count(record->direct.blocks).text, fates[record->kind],
			 figure_count(number).text, figure_count(count).text);
}

static void report_record(const struct record *record, size_t number, size_t count, enum leak_check check)
{
	static const char *const kinds[] = { "Leak_DefinitelyLost", "Leak_IndirectlyLost",
					     "Leak_PossiblyLost", "Leak_StillReachable" };
	const struct memcheck_config *config = memcheck.config;
	struct memcheck_outcome *outcome = &memcheck.outcome;
	struct finding finding = {
		.kind = kinds[record->kind],
		.category = "Leak",
		.stack = callers_by_number(record->stack),
		.count = 1,
		.leaked = { record->direct.bytes + record->indirect, record->direct.blocks },
		.is_error = check == LEAK_CHECK_FULL && config->wrong_leaks & 1 << record->kind
	};
	finding.suppressed = suppressions_match(config->suppressions, &finding, record->kind, callers_named);
	struct amount *total = &outcome->leaks.kinds[finding.suppressed ? LEAK_SUPPRESSED : record->kind];
	total->bytes += record->direct.bytes;
	total->blocks += record->direct.blocks;
	*(finding.suppressed ? &outcome->suppressed_errors : &outcome->errors) += finding.is_error;
	*(finding.suppressed ? &outcome->suppressed_contexts : &outcome->contexts) += finding.is_error;
	if (finding.suppressed || check != LEAK_CHECK_FULL || !(config->shown_leaks & 1 << record->kind))
		return;
	finding.what = describe(record, number, count);
	finding.detail = xasprintf("match-leak-kinds: %s", leak_kind_names[record->kind]);
	finding_show(memcpy(NEW(struct finding), &finding, sizeof finding));
}

static void report_records(enum leak_check check)
{
	SCOPED(map_free) struct map grouped = MAP_OF(uint32_t[2], struct record);
	for (size_t i = 0; i < search.blocks.count; i++) {
		const struct block *block = &search.blocks.items[i];
		const struct mark *mark = &search.marks[i];
		struct record *record = map_put(&grouped, (uint32_t[]){ mark->kind, block->allocated }, NULL);
		*record = (struct record){ mark->kind,
					   block->allocated,
					   { record->direct.bytes + block->size, record->direct.blocks + 1 },
					   record->indirect + mark->indirect };
	}
	SCOPED(vec_drop) VEC(struct record) records = { 0 };
	MAP_EACH(struct record, record, &grouped)
		VEC_PUSH(&records, *record);
	VEC_SORT(&records, by_size);
	for (size_t i = 0; i < records.count; i++)
		report_record(&records.items[i], i + 1, records.count, check);
}

void leaks_search(struct dbt_thread *thread, enum leak_check check, bool at_end)
{
	struct memcheck_outcome *outcome = &memcheck.outcome;
	dbt_stop_others(thread);
	gather_blocks();
	outcome->heap.in_use = (struct amount){ 0, search.blocks.count };
	VEC_EACH(block, &search.blocks)
		outcome->heap.in_use.bytes += block->size;
	if (at_end)
		memcheck.config->audience->heap_summed(&outcome->heap);
	outcome->leaks = (struct leak_totals){ .check = check };
	if (check != LEAK_CHECK_NO && search.blocks.count) {
		mark_blocks();
		report_records(check);
	}
	if (check != LEAK_CHECK_NO && (outcome->heap.replaced || search.blocks.count))
		memcheck.config->audience->leaks_summed(&outcome->leaks);
	free(TAKE(search.marks));
	VEC_FREE(&search.blocks);
	VEC_FREE(&search.pending);
}
