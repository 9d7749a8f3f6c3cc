/* The printers behind the kinds of argument that rows are made of. */
#include "syscall/row.h"

#include <sys/uio.h>

const struct variant *variant_of(const struct call_row *row, const struct call *call)
{
	const struct variants *variants = row->variants;
	for (size_t i = 0; variants && i < variants->count; i++)
		if (variants->list[i].selector == (call->args[variants->selector_arg] & variants->mask))
			return &variants->list[i];
	return NULL;
}

uint64_t step_length(struct printer *p, const struct copy_step *step)
{
	uint32_t pointed = 0;
	switch (step->length) {
	case LENGTH_ARG:
		return p->call->args[step->length_at];
	case LENGTH_BITS:
		return ((uint32_t)p->call->args[step->length_at] + 63ULL) / 64;
	case LENGTH_RESULT:
		return MAX(p->call->result, 0);
	case LENGTH_POINTED:
		peek(p, p->call->args[step->length_at], &pointed, sizeof pointed);
		return pointed;
	default:
		return 1;
	}
}

void print_int(struct printer *p, uint64_t value)
{
	put_int(p, (int32_t)value);
}

void print_uint(struct printer *p, uint64_t value)
{
	put_uint(p, (uint32_t)value);
}

void print_long(struct printer *p, uint64_t value)
{
	put_int(p, (int64_t)value);
}

void print_hex32(struct printer *p, uint64_t value)
{
	put_hex(p, (uint32_t)value);
}

void print_mode(struct printer *p, uint64_t value)
{
	put_octal(p, (uint16_t)value);
}

void print_selector(struct printer *p, uint64_t value)
{
	const struct variant *variant = variant_of(p->row, p->call);
	if (variant && variant->name)
		put_word(p, variant->name);
	else
		put_symbol(p, &(struct names){ .unknown = p->row->variants->unknown }, (uint32_t)value);
}

void print_symbol(struct printer *p, uint64_t value)
{
	/* A negative constant stands in the list with its sign extended. */
	bool negative = name_of(p->arg->names, (int64_t)(int32_t)value);
	put_symbol(p, p->arg->names, negative ? (uint64_t)(int32_t)value : (uint32_t)value);
}

void print_flags(struct printer *p, uint64_t value)
{
	put_flags(p, p->arg->names, (uint32_t)value);
}

void print_flags64(struct printer *p, uint64_t value)
{
	put_flags(p, p->arg->names, value);
}

void print_fd(struct printer *p, uint64_t value)
{
	put_fd(p, (int32_t)value);
}

void print_dirfd(struct printer *p, uint64_t value)
{
	put_dirfd(p, (int32_t)value);
}

bool is_unwritten(const struct printer *p)
{
	return p->arg->copy.moments == AT_SUCCESS && call_failed(p->call);
}

void print_bytes(struct printer *p, uint64_t value)
{
	if (is_unwritten(p))
		put_address(p, value);
	else
		put_data_at(p, value, step_length(p, &p->arg->copy));
}

void print_iovec(struct printer *p, uint64_t value)
{
	uint64_t total = p->arg->copy.moments & AT_ENTRY ? UINT64_MAX : (uint64_t)p->call->result;
	if (is_unwritten(p))
		put_array_at(p, value, (uint32_t)step_length(p, &p->arg->copy), sizeof(struct iovec),
			     item_iovec_bare);
	else
		put_iovec_at(p, value, step_length(p, &p->arg->copy), total);
}

void print_struct(struct printer *p, uint64_t value)
{
	if (is_unwritten(p))
		put_address(p, value);
	else
		put_struct_at(p, value, p->arg->copy.unit, p->arg->item);
}

void print_array(struct printer *p, uint64_t value)
{
	const struct copy_step *step = &p->arg->copy;
	if (is_unwritten(p))
		put_address(p, value);
	else
		put_array_at(p, value, (uint32_t)step_length(p, step), step->unit, p->arg->item);
}
