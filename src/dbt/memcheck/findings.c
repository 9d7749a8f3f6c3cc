/* Counts errors, and words those that are new. */
#include <sys/mman.h>

#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/suppressions.h"
#include "out/text.h"

struct label {
	struct block block;
	char *text; /* NULL once it is discarded. */
};

static struct map contexts; /* The findings, by a hash of what makes them equal. */
static VEC(struct label) labels;

struct finding *finding_begin(struct dbt_thread *thread, const char *kind, const char *category,
			      const char *detail)
{
	if (state_of(thread)->muted)
		return NULL;
	struct callers *stack = callers_of(thread);
	uint64_t key[] = { callers_top_hash(stack), hash_bytes(kind, strlen(kind)),
			   hash_bytes(category, strlen(category)),
			   detail ? hash_bytes(detail, strlen(detail)) : 0 };
	if (!contexts.key_size)
		contexts = MAP_OF(key, struct finding *);
	bool fresh;
	struct finding **slot = map_put(&contexts, key, &fresh);
	if (fresh) {
		*slot = NEW(struct finding);
		**slot = (struct finding){ .kind = kind,
					   .detail = detail ? xstrdup(detail) : NULL,
					   .stack = stack,
					   .thread = thread->number,
					   .is_error = true };
		snprintf((*slot)->category, sizeof(*slot)->category, "%s", category);
		(*slot)->suppressed =
			suppressions_match(memcheck.config->suppressions, *slot, LEAK_KINDS, callers_named);
	}
	struct finding *finding = *slot;
	struct memcheck_outcome *outcome = &memcheck.outcome;
	finding->count++;
	++*(finding->suppressed ? &outcome->suppressed_errors : &outcome->errors);
	*(finding->suppressed ? &outcome->suppressed_contexts : &outcome->contexts) += fresh;
	return fresh && !finding->suppressed ? finding : NULL;
}

void finding_note(struct finding *finding, struct callers *stack, const char *format, ...)
{
	if (finding->note_count < NOTES_MAX)
		finding->notes[finding->note_count++] = (struct finding_note){ FORMATTED(format), stack };
}

void finding_show(struct finding *finding)
{
	VEC_PUSH(&memcheck.outcome.findings, finding);
	memcheck.config->audience->found(finding);
}

void findings_forget(void)
{
	struct memcheck_outcome *outcome = &memcheck.outcome;
	map_free(&contexts);
	outcome->findings.count = 0;
	outcome->errors = outcome->contexts = outcome->suppressed_errors = outcome->suppressed_contexts = 0;
}

uint64_t label_add(struct dbt_thread *thread, uint64_t start, uint64_t size, const char *text)
{
	VEC_PUSH(&labels,
		 (struct label){ { start, size, callers_number(callers_of(thread)), 0, 0 }, xstrdup(text) });
	return labels.count - 1;
}

bool label_remove(uint64_t handle)
{
	if (handle >= labels.count || !labels.items[handle].text)
		return false;
	free(TAKE(labels.items[handle].text));
	return true;
}

static void note_block(struct finding *finding, uint64_t address, const struct block *block, const char *noun,
		       const char *fate)
{
	uint64_t end = block->start + block->size;
	uint64_t distance = address < block->start ? block->start - address
						   : address - (address < end ? block->start : end);
	finding_note(finding, callers_by_number(block->freed ? block->freed : block->allocated),
		     "Address 0x%lx is %s bytes %s a %s of size %s %s", address, figure_count(distance).text,
		     address < block->start ? "before"
		     : address < end        ? "inside"
					    : "after",
		     noun, figure_count(block->size).text, fate);
	if (block->freed)
		finding_note(finding, callers_by_number(block->allocated), "Block was alloc'd at");
}

/* Variables may lie beyond the file's last mapping, so the search is by the code before them. */
static bool note_variable(struct finding *finding, uint64_t address)
{
	const struct dbt_region *code = NULL;
	for (const struct dbt_region *region = dbt_region_from(0); region && region->start <= address;
	     region = dbt_region_from(region->end))
		code = region->file ? region : code;
	struct link_addr start;
	if (!code || !image_link_addr(code->file->binary.image, (struct file_off){ code->offset }, &start))
		return false;
	SCOPED(memory_drop)
	char *name = image_variable_name(code->file->binary.image,
					 (struct link_addr){ start.value + address - code->start });
	if (!name)
		return false;
	char *plus = strrchr(name, '+');
	finding_note(finding, NULL, "Address 0x%lx is %lu bytes inside data symbol \"%.*s\"", address,
		     plus ? strtoul(plus + 1, NULL, 16) : 0,
		     (int)(plus ? (size_t)(plus - name) : strlen(name)), name);
	return true;
}

void finding_note_address(struct finding *finding, uint64_t address)
{
	finding->address = address;
	VEC_EACH(label, &labels)
		if (label->text && address - label->block.start < label->block.size)
			return note_block(finding, address, &label->block, label->text, "client-defined");
	const struct block *block = custom_near(address);
	if (block || (block = slabs_near(address)))
		return note_block(finding, address, block, "block", block->freed ? "free'd" : "alloc'd");
	const struct dbt_region *region = dbt_region_from(address);
	unsigned owner = stack_owner(address);
	if (owner)
		finding_note(finding, NULL, "Address 0x%lx is on thread %u's stack", address, owner);
	else if (!region || region->start > address || region->reserved || region->stack)
		finding_note(finding, NULL, "Address 0x%lx is not stack'd, malloc'd or (recently) free'd",
			     address);
	else if (!note_variable(finding, address))
		finding_note(finding, NULL, "Address 0x%lx is in a %c%c%c %s segment", address,
			     region->protection & PROT_READ ? 'r' : '-',
			     region->protection & PROT_WRITE ? 'w' : '-',
			     region->protection & PROT_EXEC ? 'x' : '-',
			     region->anonymous ? "anonymous" : "mapped file");
}

void finding_note_origin(struct finding *finding, uint32_t origin)
{
	static const char *const makers[ORIGIN_KINDS] = { NULL, "heap allocation", "stack allocation",
							  "client request" };
	if (memcheck.config->track_origins && makers[origin % ORIGIN_KINDS])
		finding_note(finding, callers_by_number(origin / ORIGIN_KINDS),
			     "Uninitialised value was created by a %s", makers[origin % ORIGIN_KINDS]);
}

void report_trouble(struct dbt_thread *thread, const struct trouble *trouble)
{
	static const struct {
		const char *kind, *category, *what;
	} wordings[] = {
		[TROUBLE_READ] = { "InvalidRead", "Addr", "Invalid read of size " },
		[TROUBLE_WRITE] = { "InvalidWrite", "Addr", "Invalid write of size " },
		[TROUBLE_CONDITION] = { "UninitCondition", "Cond",
					"Conditional jump or move depends on uninitialised value(s)" },
		[TROUBLE_VALUE] = { "UninitValue", "Value", "Use of uninitialised value of size " },
	};
	__auto_type wording = &wordings[trouble->kind];
	char category[16];
	snprintf(category, sizeof category, "%s%.0u", wording->category, trouble->size);
	struct finding *finding = finding_begin(thread, wording->kind, category, NULL);
	if (!finding)
		return;
	finding->what = xasprintf("%s%.0u", wording->what, trouble->size);
	finding->size = trouble->size;
	if (trouble->kind == TROUBLE_READ || trouble->kind == TROUBLE_WRITE)
		finding_note_address(finding, trouble->address);
	else
		finding_note_origin(finding, trouble->origin);
	finding_show(finding);
}

void report_troubles(struct dbt_thread *thread, uint64_t argument)
{
	(void)argument;
	const struct registers *registers = &state_of(thread)->registers;
	dbt_lock(thread);
	for (unsigned i = 0; i < registers->trouble_count; i++)
		if (registers->troubles[i].kind != TROUBLE_CONDITION || !branch_is_moot(thread))
			report_trouble(thread, &registers->troubles[i]);
	dbt_unlock(thread);
}

/* How much of the range, from its start, is mapped. */
static uint64_t mapped_size(uint64_t start, uint64_t size)
{
	uint64_t at = start;
	for (const struct dbt_region *region; at - start < size && (region = dbt_region_from(at)) &&
					      region->start <= at && !region->reserved && region->protection;)
		at = region->end;
	return MIN(at - start, size);
}

uint64_t report_range(struct dbt_thread *thread, uint64_t start, uint64_t size, bool must_be_defined,
		      const char *parameter)
{
	uint64_t mapped = mapped_size(start, size), bad = mapped ? shadow_find_forbidden(start, mapped) : 0;
	bool forbidden = bad < size;
	if (!forbidden && (!must_be_defined || !size || (bad = shadow_find_nonzero(start, size)) == size))
		return 0;
	struct finding *finding = finding_begin(thread, parameter ? "SyscallParam" : "ClientCheck",
						parameter ? "Param" : "User", parameter);
	if (!finding)
		return start + bad;
	if (parameter)
		finding->what = xasprintf("Syscall param %s points to %s byte(s)", parameter,
					  forbidden ? "unaddressable" : "uninitialised");
	else
		finding->what = xasprintf("%s byte(s) found during client check request",
					  forbidden ? "Unaddressable" : "Uninitialised");
	finding_note_address(finding, start + bad);
	if (!forbidden && memcheck.config->track_origins)
		finding_note_origin(finding, *origin_of(start + bad));
	finding_show(finding);
	return start + bad;
}
