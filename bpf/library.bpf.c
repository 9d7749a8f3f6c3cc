/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Library calls, seen from uprobes. It writes the records that the agent would. */
#include "abi/library_probes.h"
#include "ids.h"
#include "x86.h"

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
	RECORD_BYTES = 24 << 10,
	DESKS = 128,
	DESK_TRIES = 32,
	DESK_STRIDE = 37,
	PIECE_MAX = HIT_STRING_MAX + 8,
};

const volatile __u32 string_limit;
struct library_plan plans[FUNCTIONS_MAX];
__u64 lost;
bool stopped;

struct desk {
	__u64 taken;
	__u32 size; /* Of what is in `rest`. */
	struct format_scan scan;
	char format[FORMAT_BYTES];
	__u64 words[WORDS_MAX];
	struct probe_hit hit;
	__u8 record[sizeof(struct call_record)];
	__u8 rest[RECORD_BYTES + sizeof(struct copied) + PIECE_MAX];
};

/* The program may sleep, so one for each CPU would not do. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, DESKS);
	__type(key, __u32);
	__type(value, struct desk);
} desks SEC(".maps");

struct call_key {
	__u64 thread, place;
};

struct open_call {
	__u64 return_address;
	__u64 kept[RETURN_TAKES];
	__u32 function;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 15);
	__type(key, struct call_key);
	__type(value, struct open_call);
} open_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 8 << 20);
} hits SEC(".maps");

GLOBAL int copy(struct desk *desk, __u64 address, __u64 size, int is_text)
{
	__u64 at = desk ? desk->size : RECORD_BYTES;
	OPAQUE(at);
	OPAQUE(size);
	if (!desk || at >= RECORD_BYTES || size >= PIECE_MAX || !size || !address)
		return 0;
	struct copied *piece = (struct copied *)&desk->rest[at];
	/* For a text, the first byte brings its page in. */
	if (bpf_copy_from_user(piece + 1, is_text ? 1 : size, (void *)address) != 0)
		return 0;
	long length = is_text ? bpf_probe_read_user_str(piece + 1, size + 1, (void *)address) : (long)size;
	if (length <= 0)
		return 0;
	*piece = (struct copied){ address, length < (long)size ? length : size, COPIED_MEMORY };
	desk->size += sizeof *piece + ((piece->size + 7) & -8);
	return 0;
}

GLOBAL __u64 word_of(struct desk *desk, __u64 word)
{
	OPAQUE(word);
	return desk && word < WORDS_MAX ? desk->words[word] : 0;
}

static long scan_letter(__u64 at, struct desk **context)
{
	struct desk *desk = *context;
	char letter = desk->format[at % FORMAT_BYTES];
	enum format_find find = letter ? format_feed(&desk->scan, letter) : FOUND_TROUBLE;
	if (find == FOUND_ARGUMENT && letter == 's' && !desk->scan.wide)
		copy(desk, word_of(desk, desk->scan.word), string_limit + 1, true);
	return find == FOUND_TROUBLE;
}

GLOBAL int take(struct desk *desk, const struct take *step, __u64 address, __s64 count)
{
	if (!desk || !step)
		return 0;
	if (step->kind == TAKE_STRING)
		return copy(desk, address, string_limit + 1, true);
	if (step->kind == TAKE_BYTES)
		return copy(desk, address, count < string_limit ? count : string_limit, false);
	if (step->kind == TAKE_BLOCK)
		return copy(desk, address, step->length, false);
	if (step->kind != TAKE_FORMAT)
		return 0;
	copy(desk, address, string_limit < FORMAT_BYTES ? FORMAT_BYTES : string_limit + 1, true);
	desk->scan = format_scan_after(step->word);
	if (bpf_probe_read_user_str(desk->format, sizeof desk->format, (void *)address) > 0)
		bpf_loop(FORMAT_BYTES, scan_letter, &desk, 0);
	return 0;
}

INLINE void send(struct desk *desk, struct call_record record)
{
	__u64 size = desk->size;
	OPAQUE(size);
	record.head.size = sizeof record + size;
	record.head.time = bpf_ktime_get_ns();
	*(struct call_record *)desk->record = record;
	if (size > sizeof desk->rest ||
	    bpf_ringbuf_output(&hits, &desk->hit, sizeof desk->hit + sizeof record + size,
			       BPF_RB_NO_WAKEUP) != 0)
		__sync_fetch_and_add(&lost, 1);
}

GLOBAL int enter(struct desk *desk, __u64 function, __u64 place)
{
	if (!desk)
		return 0;
	const struct library_plan *plan = &plans[function % FUNCTIONS_MAX];
	__u32 words = plan->words;
	for (int i = 0; i < ENTRY_TAKES; i++)
		words = plan->at_entry[i].kind == TAKE_FORMAT ? WORDS_MAX : words;
	desk->size = words * sizeof(__u64);
	for (int word = 0; word < WORDS_MAX; word++)
		((volatile __u64 *)desk->rest)[word] = desk->words[word];
	for (int i = 0; i < ENTRY_TAKES; i++) {
		const struct take *step = &plan->at_entry[i];
		take(desk, step, word_of(desk, step->word), (__s64)word_of(desk, step->length));
	}

	struct call_key key = { desk->hit.tid, place };
	struct open_call call = { desk->hit.return_address, .function = function };
	for (int i = 0; i < RETURN_TAKES; i++)
		call.kept[i] = word_of(desk, plan->at_return[i].word);
	const struct open_call *before = bpf_map_lookup_elem(&open_calls, &key);
	bool is_tail =
		before && before->return_address == call.return_address && before->function != function;
	bpf_map_update_elem(&open_calls, &key, &call, BPF_ANY);
	send(desk, (struct call_record){
			   { .kind = RECORD_ENTRY }, place, function, is_tail ? LIBRARY_TAIL : 0, words });
	return 0;
}

/* The place may also be reached by a jump. */
GLOBAL int leave(struct desk *desk, __u64 place, __u64 address)
{
	if (!desk)
		return 0;
	struct call_key key = { desk->hit.tid, place };
	const struct open_call *found = bpf_map_lookup_elem(&open_calls, &key);
	if (!found || found->return_address != address)
		return 0;
	struct open_call call = *found;
	bpf_map_delete_elem(&open_calls, &key);
	const struct library_plan *plan = &plans[call.function % FUNCTIONS_MAX];
	__u64 result = ((__u64 *)desk->rest)[RESULT_INTEGER];
	desk->size = RESULT_FLOAT * sizeof(__u64);
	for (int i = 0; i < RETURN_TAKES; i++) {
		const struct take *step = &plan->at_return[i];
		take(desk, step, step->word == WORD_RESULT ? result : call.kept[i], (__s64)result);
	}
	send(desk, (struct call_record){ { .kind = RECORD_RETURN }, place, call.function, 0, RESULT_FLOAT });
	return 0;
}

INLINE struct desk *take_desk(void)
{
	for (__u32 tries = 0; tries < DESK_TRIES; tries++) {
		__u32 number = (bpf_get_smp_processor_id() + tries * DESK_STRIDE) % DESKS;
		struct desk *desk = bpf_map_lookup_elem(&desks, &number);
		if (desk && __sync_val_compare_and_swap(&desk->taken, 0, 1) == 0)
			return desk;
	}
	__sync_fetch_and_add(&lost, 1);
	return NULL;
}

SEC("uprobe.s")
int hit(struct user_regs *regs)
{
	struct desk *desk = stopped ? NULL : take_desk();
	if (!desk)
		return 0;
	__u64 cookie = bpf_get_attach_cookie(regs), task = bpf_get_current_task();
	desk->hit.pid = visible_process_id(task);
	desk->hit.tid = visible_id(task);
	desk->hit.bias = regs->ip - (cookie >> COOKIE_ADDRESS_SHIFT);
	bpf_get_current_comm(desk->hit.comm, sizeof desk->hit.comm);
	if (cookie & COOKIE_RETURNED) {
		result_words(regs, (__u64 *)desk->rest);
		leave(desk, regs->sp - sizeof(__u64), regs->ip);
	}
	if (cookie & (COOKIE_ENTERED | COOKIE_JUMPING)) {
		argument_words(regs, regs->sp + sizeof(__u64), desk->words);
		bpf_probe_read_user(&desk->hit.return_address, sizeof(__u64), (void *)regs->sp);
	}
	if (cookie & COOKIE_ENTERED)
		enter(desk, (__u16)cookie, regs->sp);
	if (cookie & COOKIE_JUMPING)
		enter(desk, (__u16)(cookie >> COOKIE_IMPORT_SHIFT), regs->sp);
	if (cookie & COOKIE_CALLING) {
		argument_words(regs, regs->sp, desk->words);
		desk->hit.return_address = regs->ip + SITE_BYTES;
		enter(desk, (__u16)(cookie >> COOKIE_IMPORT_SHIFT), regs->sp - sizeof(__u64));
	}
	__sync_lock_test_and_set(&desk->taken, 0);
	return 0;
}

SEC("raw_tp")
int identify(void *context)
{
	(void)context;
	note_own_namespace();
	return 0;
}
