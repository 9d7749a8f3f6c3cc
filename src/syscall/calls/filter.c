/* Classic BPF, the language of socket and seccomp filters. */
#include "syscall/calls/common.h"

#include <linux/seccomp.h>

static void put_operation(struct printer *p, uint16_t code)
{
	static const struct names none, *const details[] = {
		[BPF_LD] = &filter_loads,    [BPF_LDX] = &filter_loads,      [BPF_ST] = &none,
		[BPF_STX] = &none,           [BPF_ALU] = &filter_arithmetic, [BPF_JMP] = &filter_jumps,
		[BPF_RET] = &filter_returns, [BPF_MISC] = &filter_moves,
	};
	flags_begin(p);
	flags_word(p, name_of(&filter_classes, BPF_CLASS(code)));
	flags_end(p, flags_known(p, details[BPF_CLASS(code)], code - BPF_CLASS(code)));
}

static void put_verdict(struct printer *p, uint64_t value)
{
	const char *action = name_of(&seccomp_actions, value & SECCOMP_RET_ACTION_FULL);
	flags_begin(p);
	if (action)
		flags_word(p, action);
	flags_end(p, action ? value & SECCOMP_RET_DATA : value);
}

static void put_instruction(struct printer *p, const struct sock_filter *code, value_printer *put_returned)
{
	bool jumps = code->jt || code->jf;
	put_prefix(p, jumps ? "BPF_JUMP(" : "BPF_STMT(");
	if (in_json(p))
		array_begin(p);
	put_operation(p, code->code);
	(BPF_CLASS(code->code) == BPF_RET ? put_returned : put_hex)(p, code->k);
	if (jumps) {
		put_hex(p, code->jt);
		put_hex(p, code->jf);
	}
	if (in_json(p))
		array_end(p);
	put_suffix(p, ")");
}

static void item_socket_instruction(struct printer *p, const void *item)
{
	put_instruction(p, item, put_hex);
}

static void item_seccomp_instruction(struct printer *p, const void *item)
{
	put_instruction(p, item, put_verdict);
}

static void put_program(struct printer *p, const struct sock_fprog *program, item_printer *instruction)
{
	struct_begin(p);
	FIELD(p, put_uint, program, len);
	field(p, "filter");
	if (p->options->verbose)
		put_array_at(p, (uintptr_t)program->filter, program->len, sizeof *program->filter,
			     instruction);
	else
		put_address(p, (uintptr_t)program->filter);
	struct_end(p);
}

void item_socket_filter(struct printer *p, const void *item)
{
	put_program(p, item, item_socket_instruction);
}

void item_seccomp_filter(struct printer *p, const void *item)
{
	put_program(p, item, item_seccomp_instruction);
}
