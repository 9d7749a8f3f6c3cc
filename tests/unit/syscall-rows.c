/* What must hold for every row of the table. */
#include "unit.h"

#include "base/alloc.h"
#include "rec/event.h"
#include "syscall-support.h"
#include "syscall/plans.h"
#include "syscall/row.h"
#include "syscall/table.h"

enum {
	BASE = 0x10000,
	MEMORY_SIZE = 1024,
	ROUNDS = 60,
};

static void assert_sane(const struct copy_plan *plan, const char *name)
{
	for (const struct copy_step *step = plan->steps; step < plan->steps + PLAN_STEPS && step->kind;
	     step++) {
		bool by_argument = step->length == LENGTH_ARG || step->length == LENGTH_BITS ||
				   step->length == LENGTH_POINTED;
		bool by_result = step->length == LENGTH_RESULT || step->kind == COPY_NEW_FD;
		bool sized =
			step->kind == COPY_BLOCK || step->kind == COPY_INDIRECT || step->kind == COPY_FDS;
		if (step->arg > 5 || !step->moments || (by_result && step->moments != AT_SUCCESS) ||
		    (by_argument && (step->length_at > 5 || step->length_at == step->arg)) ||
		    (sized && !step->unit))
			fail_msg("step %td of %s makes no sense", step - plan->steps, name);
	}
}

TEST(every_call_has_a_row_with_a_sane_plan)
{
	for (int32_t call = 0; call <= 471; call++) {
		if (call > 336 && call < 424)
			continue;
		assert_non_null(syscall_table[call].name);
		struct copy_plan plan = syscall_plan(call);
		assert_sane(&plan, syscall_table[call].name);
	}
}

TEST(variants_are_sorted_distinct_and_reachable)
{
	size_t count;
	const struct plan_variant *all = syscall_variants(&count);
	assert_true(count > 20);
	for (const struct plan_variant *variant = all; variant < all + count; variant++) {
		const char *name = syscall_table[variant->call & ~CALL_COMPAT].name;
		assert_sane(&variant->plan, name);
		assert_int_equal(variant->selector & ~syscall_plan(variant->call).selector_mask, 0);
		if (variant > all && variant[-1].call >= variant->call &&
		    variant[-1].selector >= variant->selector)
			fail_msg("%s has selector %#x twice or out of order", name, variant->selector);
	}
}

/* Each of these gives the end of a piece of JSON, or NULL if it is malformed. */
static const char *skip_value(const char *at);

static const char *skip_string(const char *at)
{
	if (*at++ != '"')
		return NULL;
	while (*at != '"') {
		if (*at == '\\' && (!*++at || !strchr("\"\\ntu", *at)))
			return NULL;
		if (!text_printable(at))
			return NULL;
		at += text_printable(at);
	}
	return at + 1;
}

static const char *skip_members(const char *at, char close)
{
	for (bool first = true; at && *at != close; first = false) {
		if (!first && !text_starts(at, ", "))
			return NULL;
		at += first ? 0 : 2;
		if (close == '}') {
			at = skip_string(at);
			if (!at || !text_starts(at, ": "))
				return NULL;
			at += 2;
		}
		at = skip_value(at);
	}
	return at ? at + 1 : NULL;
}

static const char *skip_value(const char *at)
{
	if (*at == '{' || *at == '[')
		return skip_members(at + 1, *at == '{' ? '}' : ']');
	if (text_starts(at, "null") || text_starts(at, "true"))
		return at + 4;
	if (*at == '"')
		return skip_string(at);
	at += *at == '-';
	size_t digits = strspn(at, "0123456789");
	return digits == 1 || (digits && *at != '0') ? at + digits : NULL;
}

/* Pointers and small numbers lead deeper into a decoder than noise does. */
static uint64_t random_word(void)
{
	switch (random_below(8)) {
	case 0:
		return random_below(1UL << 32) << 32 | random_below(1UL << 32);
	case 1:
		return -random_below(600);
	case 2:
		return random_below(20) << 32 | random_below(20);
	case 3:
	case 4:
		return random_below(1UL << random_below(9));
	default:
		return BASE + random_below(MEMORY_SIZE) / (random_below(4) ? 8 : 1) * 8 % MEMORY_SIZE +
		       !random_below(8);
	}
}

/* It ends where its allocation does, so that the sanitizer sees a read past it. */
static struct bytes random_series(void)
{
	uint64_t words[MEMORY_SIZE / 8];
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = random_word();
	SCOPED(buffer_free) struct buffer series = { 0 };
	add_copy(&series, COPIED_FD, random_below(2), words, random_below(40));
	add_copy(&series, COPIED_FD_DETAIL, random_below(2), words + 8, random_below(40));
	add_copy(&series, COPIED_MEMORY, BASE, words, sizeof words);
	size_t size = random_below(10) ? series.size : 1 + random_below(series.size);
	return (struct bytes){ memcpy(xcalloc(1, size), series.data, size), size };
}

static void check_bytes(void *context, struct bytes bytes)
{
	(void)context;
	assert_in_range(bytes.size, 0, MEMORY_SIZE);
}

static void check_notations(const struct call *call)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	struct print_options options = { .string_limit = random_below(3) ? 32 : random_below(3),
					 .hex = random_below(3),
					 .fd_detail = random_below(3),
					 .verbose = random_below(2) };
	for (options.notation = NOTATION_STRACE; options.notation <= NOTATION_JSON; options.notation++) {
		const char *text = print_call(&line, call, &options), *end = text;
		if (options.notation == NOTATION_JSON)
			end = skip_value(text);
		else
			while (*end >= ' ' && *end < 0x7f)
				end++;
		if (end != text + line.size)
			fail_msg("%s: %s", syscall_name(call->number).text, text);
	}
	call_each_path(call, check_bytes, NULL);
	call_each_buffer(call, check_bytes, NULL);
}

static void try_random_calls(int32_t number, const struct variant *variant, int rounds)
{
	while (rounds--) {
		struct call call = { .number = number,
				     .result = (int64_t)random_word(),
				     .entry = random_series(),
				     .exit = random_series() };
		for (size_t i = 0; i < COUNT_OF(call.args); i++)
			call.args[i] = random_word();
		if (variant)
			call.args[row_of(number)->variants->selector_arg] = variant->selector;
		check_notations(&call);
		free((void *)call.entry.data);
		free((void *)call.exit.data);
	}
}

TEST(any_bytes_give_plain_text_and_valid_json)
{
	for (int32_t number = -1; number <= CALL_NUMBERS; number++) {
		const struct call_row *row = row_of(number);
		try_random_calls(number, NULL, ROUNDS);
		try_random_calls(number | CALL_COMPAT, NULL, ROUNDS / 10);
		for (size_t i = 0; row && row->variants && i < row->variants->count; i++)
			try_random_calls(number, &row->variants->list[i], ROUNDS / 3);
	}
}

TEST(any_siginfo_gives_valid_json)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	for (int round = 0; round < 5000; round++) {
		uint64_t info[16] = { random_below(70) | random_word() << 32, random_below(16) - 8 };
		for (size_t i = 2; i < COUNT_OF(info); i++)
			info[i] = random_word();
		line.size = 0;
		siginfo_print(&line, (struct bytes){ (uint8_t *)info, random_below(sizeof info) },
			      &(struct print_options){ .notation = NOTATION_JSON });
		const char *text = buffer_text(&line);
		assert_ptr_equal(skip_value(text), text + line.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_call_has_a_row_with_a_sane_plan),
		cmocka_unit_test(variants_are_sorted_distinct_and_reachable),
		cmocka_unit_test(any_bytes_give_plain_text_and_valid_json),
		cmocka_unit_test(any_siginfo_gives_valid_json),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
