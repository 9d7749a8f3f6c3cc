/* Writes a call's words and the memory that they lead to. A pointer may lead nowhere, and that must not
 * fault here. */
#include <errno.h>

#include "agent/calls/hooks.h"

struct writing {
	uint8_t *at, *end;
	uintptr_t good_page; /* The last one found readable. */
};

/* The kernel reads the new mask before it looks at the first argument, and every sandbox allows this call. */
static bool is_readable(struct writing *writing, uintptr_t address)
{
	uintptr_t page = address & -PAGE_BYTES;
	if (!page ||
	    (page != writing->good_page && SYS(rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != -EINVAL))
		return false;
	writing->good_page = page;
	return true;
}

static const struct copied *copy(struct writing *writing, uintptr_t address, size_t wanted, bool is_text)
{
	struct copied *piece = (struct copied *)writing->at;
	uint8_t *bytes = (uint8_t *)(piece + 1);
	if (bytes > writing->end || !is_readable(writing, address))
		return NULL;
	size_t size = 0, limit = MIN(wanted, (size_t)(writing->end - bytes));
	while (size < limit && ((address + size) % PAGE_BYTES || is_readable(writing, address + size))) {
		bytes[size] = *(const uint8_t *)(address + size);
		if (!bytes[size++] && is_text)
			break;
	}
	*piece = (struct copied){ address, size, COPIED_MEMORY };
	for (writing->at = bytes + size; (uintptr_t)writing->at % sizeof(uint64_t);)
		*writing->at++ = 0;
	return piece;
}

/* `count` is the value of the step's length word. */
static void take(struct writing *writing, struct take step, uintptr_t address, int64_t count)
{
	size_t limit = settings()->string_limit;
	if (step.kind == TAKE_STRING)
		copy(writing, address, limit + 1, true);
	else if (step.kind == TAKE_BYTES && count > 0)
		copy(writing, address, MIN((size_t)count, limit), false);
	else if (step.kind == TAKE_BLOCK)
		copy(writing, address, step.length, false);
}

static uint64_t word_of(struct writing *writing, const struct entry_state *state, unsigned word)
{
	if (word < WORD_FLOATS)
		return state->arguments[word];
	if (word < WORD_STACK)
		return vector_word(word - WORD_FLOATS);
	const uint64_t *at = &state->on_stack[word - WORD_STACK];
	return word < WORDS_MAX && is_readable(writing, (uintptr_t)at) ? *at : 0;
}

/* Returns how many words the arguments take. */
static unsigned take_format(struct writing *writing, const struct entry_state *state, unsigned word)
{
	size_t limit = settings()->string_limit + 1;
	const struct copied *format =
		copy(writing, word_of(writing, state, word), MAX(limit, FORMAT_BYTES), true);
	struct format_scan scan = format_scan_after(word);
	unsigned words = 0;
	for (size_t i = 0; format && i < format->size; i++) {
		char letter = ((const char *)(format + 1))[i];
		enum format_find find = format_feed(&scan, letter);
		if (find == FOUND_TROUBLE)
			break;
		if (find == FOUND_ARGUMENT)
			words = MAX(words, scan.word + 1U + scan.longest);
		if (find == FOUND_ARGUMENT && letter == 's' && !scan.wide)
			copy(writing, word_of(writing, state, scan.word), limit, true);
	}
	return MIN(words, WORDS_MAX);
}

static struct writing begin_copies(struct call_record *record, const void *stack)
{
	return (struct writing){ (uint8_t *)&record->words[record->word_count],
				 (uint8_t *)record + AGENT_RECORD_MAX, (uintptr_t)stack & -PAGE_BYTES };
}

/* How many words there are is known only once a format has been copied, so its copies are then moved. */
static void drop_spare_words(struct call_record *record, struct writing *writing, unsigned words)
{
	__u64 *to = &record->words[words];
	for (const __u64 *from = &record->words[record->word_count]; (uint8_t *)from < writing->at;)
		*to++ = *from++;
	writing->at = (uint8_t *)to;
	record->word_count = words;
}

void capture_entry(struct seat *seat, const struct entry_state *state, struct call_frame *frame,
		   unsigned flags)
{
	uint32_t function = state->hook->purpose.function;
	const struct library_plan *plan = &settings()->plans[function];
	struct call_record *record = record_begin(seat);
	if (!record)
		return;
	*record = (struct call_record){
		{ .kind = RECORD_ENTRY }, (uintptr_t)&state->return_address, function, flags, WORDS_MAX
	};
	struct writing writing = begin_copies(record, &state->return_address);
	unsigned words = plan->words;
	for (const struct take *step = plan->at_entry; step < plan->at_entry + ENTRY_TAKES && step->kind;
	     step++) {
		if (step->kind == TAKE_FORMAT) {
			unsigned used = take_format(&writing, state, step->word);
			words = MAX(words, used);
		} else {
			int64_t count = step->kind == TAKE_BYTES
						? (int64_t)word_of(&writing, state, step->length)
						: 0;
			take(&writing, *step, word_of(&writing, state, step->word), count);
		}
	}
	drop_spare_words(record, &writing, words);
	for (unsigned word = 0; word < words; word++)
		record->words[word] = word_of(&writing, state, word);
	for (size_t i = 0; frame && i < RETURN_TAKES && plan->at_return[i].kind; i++)
		frame->kept[i] = word_of(&writing, state, plan->at_return[i].word);
	record->head.time = agent_now();
	record_commit(seat, &record->head, writing.at - (uint8_t *)record);
}

void capture_return(struct seat *seat, const struct return_state *state, uint32_t function,
		    const struct call_frame *frame)
{
	uint64_t now = agent_now();
	const struct library_plan *plan = &settings()->plans[function];
	struct call_record *record = record_begin(seat);
	if (!record)
		return;
	*record = (struct call_record){
		{ .kind = RECORD_RETURN, .time = now }, (uintptr_t)&state->in_stub, function, 0, RESULT_WORDS
	};
	record->words[RESULT_INTEGER] = state->rax;
	record->words[RESULT_INTEGER + 1] = state->arguments[2];
	record->words[RESULT_FLOAT] = vector_word(0);
	record->words[RESULT_FLOAT + 1] = vector_word(1);
	record->words[RESULT_ERRNO] = *agent_errno();
	struct writing writing = begin_copies(record, state);
	for (size_t i = 0; i < RETURN_TAKES && plan->at_return[i].kind; i++) {
		struct take step = plan->at_return[i];
		if (frame || step.word == WORD_RESULT)
			take(&writing, step, step.word == WORD_RESULT ? state->rax : frame->kept[i],
			     (int64_t)state->rax);
	}
	record_commit(seat, &record->head, writing.at - (uint8_t *)record);
}

void capture_exit(struct seat *seat, uint64_t status)
{
	struct call_record *record = record_begin(seat);
	if (!record)
		return;
	*record = (struct call_record){ { .kind = RECORD_EXIT, .time = agent_now() }, .word_count = 1 };
	record->words[0] = status;
	record_commit(seat, &record->head, sizeof *record + sizeof status);
}
