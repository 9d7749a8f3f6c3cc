#include "syscall/table.h"

#include "rec/event.h"
#include "syscall/compat.h"
#include "syscall/row.h"

#define USE(name) extern const struct family name##_family;
#include "syscall/calls/families.h"
#undef USE

static const struct family *const families[] = {
#define USE(name) &name##_family,
#include "syscall/calls/families.h"
#undef USE
};

struct syscall_desc syscall_table[CALL_NUMBERS];

__attribute__((constructor)) static void gather_rows(void)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const struct call_row *row = families[i]->rows;
		     row < families[i]->rows + families[i]->count; row++)
			syscall_table[row->number] = (struct syscall_desc){ row->name, row->traits, row };
}

static bool is_native(int32_t call)
{
	return call >= 0 && call < CALL_NUMBERS;
}

static bool is_compat(int32_t call)
{
	return is_native(call ^ CALL_COMPAT);
}

const struct call_row *row_of(int32_t number)
{
	if (is_native(number))
		return syscall_table[number].row;
	return is_compat(number) ? compat_row(number ^ CALL_COMPAT) : NULL;
}

uint32_t syscall_traits(int32_t call)
{
	return is_native(call) ? syscall_table[call].traits : 0;
}

uint32_t syscall_classes(int32_t call)
{
	const struct call_row *row = is_compat(call) ? compat_kin(call ^ CALL_COMPAT) : row_of(call);
	return row ? row->classes : 0;
}

const char *syscall_known_name(int32_t call)
{
	if (is_native(call))
		return syscall_table[call].name;
	return is_compat(call) ? compat_name(call ^ CALL_COMPAT) : NULL;
}

struct figure syscall_name(int32_t call)
{
	struct figure name;
	const char *known = syscall_known_name(call);
	if (known)
		*(char *)mempcpy(name.text, known, strnlen(known, sizeof name.text - 1)) = 0;
	else
		snprintf(name.text, sizeof name.text, "%ssyscall_%#x", is_compat(call) ? "i386_" : "",
			 is_compat(call) ? call ^ CALL_COMPAT : call);
	return name;
}
