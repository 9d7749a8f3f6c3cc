/* What the tool's files share. Functions need the translator's lock, but for helpers, which take it. */
#pragma once

#include "dbt/memcheck/memcheck.h"
#include "dbt/memcheck/track/step.h"

enum {
	RED_ZONE = 128 /* Below the stack pointer. */
};

struct memcheck {
	const struct memcheck_config *config;
	struct memcheck_outcome outcome;
};

extern struct memcheck memcheck;

struct thread_state {
	struct registers registers;
	unsigned muted;   /* How often it has asked that errors be ignored. */
	uint64_t args[6]; /* Of its system call. */
	uint32_t room;    /* What that call's pointed length was before. */
};

static inline struct thread_state *state_of(struct dbt_thread *thread)
{
	return dbt_tool_area(thread);
}

/* instrument.c */
void instrument_trace(struct emitter *e);
void instrument_instruction(struct emitter *e);
/* Borrows a register that holds SHADOW_DISTANCE, and that `e->insn` does not use. */
enum reg emit_shadow_distance(struct emitter *e);

/* frames.c: makes undefined what `e->insn` adds to the stack. */
void emit_new_frame(struct emitter *e);

/* callers.c */
struct callers *callers_of(const struct dbt_thread *thread);
struct callers *callers_at(uint64_t pc);
/* From 1. */
uint32_t callers_number(const struct callers *callers);
struct callers *callers_by_number(uint32_t number);
/* Equal for stacks whose first few frames are. */
uint64_t callers_top_hash(const struct callers *callers);
/* The code at some addresses has gone. */
void callers_forget_code(void);

enum origin_kind {
	ORIGIN_HEAP = 1,
	ORIGIN_STACK,
	ORIGIN_REQUEST,
	ORIGIN_KINDS
};

static inline uint32_t origin_make(enum origin_kind kind, const struct callers *callers)
{
	return callers_number(callers) * ORIGIN_KINDS + kind;
}

/* findings.c */
/* Counts an error at the thread's place. NULL unless it is new and to be shown; the caller then fills it in
 * and calls finding_show. `detail` may be NULL. */
struct finding *finding_begin(struct dbt_thread *thread, const char *kind, const char *category,
			      const char *detail);
void finding_note(struct finding *finding, struct callers *stack, const char *format, ...) PRINTF_LIKE(3, 4);
void finding_note_address(struct finding *finding, uint64_t address);
void finding_note_origin(struct finding *finding, uint32_t origin);
void finding_show(struct finding *finding);
void findings_forget(void);
void report_trouble(struct dbt_thread *thread, const struct trouble *trouble);
dbt_helper report_troubles;
/* Returns the address of the first byte that is forbidden or, if that matters, undefined; or 0. */
uint64_t report_range(struct dbt_thread *thread, uint64_t start, uint64_t size, bool must_be_defined,
		      const char *parameter);
/* Gives the description of a range for reports, and returns a handle. */
uint64_t label_add(struct dbt_thread *thread, uint64_t start, uint64_t size, const char *text);
bool label_remove(uint64_t handle);

/* shortcut.c: whether both ways of the branch at the thread's pc come to the same. */
bool branch_is_moot(struct dbt_thread *thread);

/* crash.c */
void report_crash(struct dbt_thread *thread, const siginfo_t *cause);

/* slabs.c */
enum allocator_family {
	FAMILY_MALLOC,
	FAMILY_NEW,
	FAMILY_NEW_ARRAY,
	FAMILY_CUSTOM
};

struct block {
	uint64_t start, size; /* `start` is 0 in a slot that has never been used. */
	uint32_t allocated;   /* These two number stacks. */
	uint32_t freed : 30;  /* 0 while it is in use. */
	uint32_t family : 2;
};

typedef VEC(struct block) block_list;

/* The new block's shadow is the caller's to set. NULL if there is no memory. */
struct block *slabs_allocate(uint64_t size, uint64_t alignment, bool zeroed);
/* The block in use that starts there, or NULL. */
struct block *slabs_find(uint64_t start);
/* For a block whose `freed` is set. */
void slabs_release(const struct block *block);
/* The block, perhaps freed, that the address is in or near; or NULL. */
const struct block *slabs_near(uint64_t address);
void slabs_list(block_list *in_use);

/* allocator.c */
void block_begin(struct dbt_thread *thread, struct block *block, enum allocator_family family, bool zeroed);
void block_end(struct dbt_thread *thread, struct block *block);
void make_undefined(uint64_t start, uint64_t size, uint32_t origin);
void report_invalid_free(struct dbt_thread *thread, uint64_t address);
struct replacement;
/* Each sets the result and returns true, or has the real function run. */
typedef bool replacer(struct dbt_thread *thread, const struct replacement *self);
replacer replace_malloc, replace_calloc, replace_realloc, replace_memalign, replace_posix_memalign,
	replace_valloc, replace_usable_size, replace_aligned_new, replace_free;

/* replace.c */
struct replacement {
	const char *symbol;
	replacer *run;
	enum allocator_family family;
};

void replacements_find(const struct dbt_region *region);
void replacements_forget(uint64_t start, uint64_t end);
void emit_replacement(struct emitter *e);
/* The symbol of the function that sonde replaces at an address, and its library; or NULL. */
const char *replaced_symbol(uint64_t pc, const char **module);
bool is_replacement_code(uint64_t pc);
/* Whether the code is the C library's or the loader's. */
bool is_system_code(uint64_t pc);

/* requests.c */
void request_serve(struct dbt_thread *thread, const uint64_t words[6], uint64_t *result);

/* custom.c: the blocks of the program's own allocators. */
/* False for a request that is not about them. */
bool custom_serve(struct dbt_thread *thread, const uint64_t words[6], uint64_t *result);
const struct block *custom_near(uint64_t address);
void custom_list(block_list *in_use);

/* calls.c */
void call_check(struct dbt_thread *thread);
void call_define(struct dbt_thread *thread, long number);

/* members.c. These have a bit for each byte that must be defined. */
extern const uint64_t message_members;
/* Of the struct or array element of that size which the call reads; 0 if it is not known. */
uint64_t members_used(int32_t number, uint32_t size);

/* roots.c */
typedef void word_visitor(uint64_t word);
/* Visits the aligned words that are defined. */
void words_visit(uint64_t start, uint64_t size, word_visitor *visit);
/* `blocks` are those in use, by address. */
void roots_visit(const block_list *blocks, word_visitor *visit);
void stacks_note_start(struct dbt_thread *thread);
void stacks_note_end(const struct dbt_thread *thread);
void stacks_forget(uint64_t start, uint64_t end);
/* The number of the thread whose stack it is, or 0. */
unsigned stack_owner(uint64_t address);

/* leaks.c */
void leaks_search(struct dbt_thread *thread, enum leak_check check, bool at_end);
