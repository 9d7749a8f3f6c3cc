/* bpf. Each command uses its own members of one union, as many as the given size holds. */
#include "syscall/calls/common.h"

#include <linux/bpf.h>

struct member {
	const char *name; /* NULL ends a list. */
	size_t offset, size;
	value_printer *print;
	const struct names *symbols, *flags; /* With none of the three, it is an array of characters. */
};

/* clang-format off */
#define MEMBER(name_, path, ...) \
	{ .name = #name_, .offset = offsetof(union bpf_attr, path), .size = sizeof((union bpf_attr *)0)->path, __VA_ARGS__ }
#define M(name, ...) MEMBER(name, name, __VA_ARGS__)
#define M_IN(group, name, ...) MEMBER(name, group.name, __VA_ARGS__)
/* clang-format on */

static void put_kernel_version(struct printer *p, uint64_t value)
{
	put_wordf(p, "KERNEL_VERSION(%lu, %lu, %lu)", value >> 16, value >> 8 & 0xff, value & 0xff);
}

static const struct member map_creation[] = {
	M(map_type, .symbols = &bpf_map_types),
	M(key_size, put_uint),
	M(value_size, put_uint),
	M(max_entries, put_uint),
	M(map_flags, .flags = &bpf_map_flags),
	M(inner_map_fd, print_fd),
	M(map_name, NULL),
	M(map_ifindex, put_uint),
	M(btf_fd, print_fd),
	M(btf_key_type_id, put_uint),
	M(btf_value_type_id, put_uint),
	M(btf_vmlinux_value_type_id, put_uint),
	M(map_extra, put_uint),
	{ 0 },
};
static const struct member element[] = {
	M(map_fd, print_fd),
	M(key, put_address),
	M(value, put_address),
	M(flags, .symbols = &bpf_update_modes),
	{ 0 },
};
static const struct member key_only[] = { M(map_fd, print_fd), M(key, put_address), { 0 } };
static const struct member key_and_next[] = {
	M(map_fd, print_fd), M(key, put_address), M(next_key, put_address), { 0 }
};
static const struct member map_only[] = { M(map_fd, print_fd), { 0 } };
static const struct member program[] = {
	M(prog_type, .symbols = &bpf_program_types),
	M(insn_cnt, put_uint),
	M(insns, put_address),
	M(license, put_text_at),
	M(log_level, put_uint),
	M(log_size, put_uint),
	M(log_buf, put_address),
	M(kern_version, put_kernel_version),
	M(prog_flags, .flags = &bpf_program_flags),
	M(prog_name, NULL),
	M(prog_ifindex, put_uint),
	M(expected_attach_type, .symbols = &bpf_attach_types),
	M(prog_btf_fd, print_fd),
	M(func_info_rec_size, put_uint),
	M(func_info, put_address),
	M(func_info_cnt, put_uint),
	M(line_info_rec_size, put_uint),
	M(line_info, put_address),
	M(line_info_cnt, put_uint),
	M(attach_btf_id, put_uint),
	M(attach_prog_fd, print_fd),
	M(fd_array, put_address),
	{ 0 },
};
static const struct member pinned[] = {
	M(pathname, put_path_at), M(bpf_fd, print_fd), M(file_flags, .flags = &bpf_map_flags), { 0 }
};
static const struct member attachment[] = {
	M(target_fd, print_fd),
	M(attach_bpf_fd, print_fd),
	M(attach_type, .symbols = &bpf_attach_types),
	M(attach_flags, .flags = &bpf_attach_flags),
	M(replace_bpf_fd, print_fd),
	{ 0 },
};
static const struct member next_id[] = {
	M(start_id, put_uint), M(next_id, put_uint), M(open_flags, .flags = &bpf_map_flags), { 0 }
};
static const struct member types[] = {
	M(btf, put_address),       M(btf_log_buf, put_address), M(btf_size, put_uint),
	M(btf_log_size, put_uint), M(btf_log_level, put_uint),  { 0 },
};
static const struct member object_info[] = {
	M_IN(info, bpf_fd, print_fd), M_IN(info, info_len, put_uint), M_IN(info, info, put_address), { 0 }
};
static const struct member tracepoint[] = { M_IN(raw_tracepoint, name, put_text_at),
					    M_IN(raw_tracepoint, prog_fd, print_fd),
					    { 0 } };
static const struct member new_link[] = {
	M_IN(link_create, prog_fd, print_fd),
	M_IN(link_create, target_fd, print_fd),
	M_IN(link_create, attach_type, .symbols = &bpf_attach_types),
	M_IN(link_create, flags, put_hex),
	{ 0 },
};

static const struct {
	const struct member *members;
	const char *group;
} layouts[] = {
	[BPF_MAP_CREATE] = { map_creation, NULL },
	[BPF_MAP_LOOKUP_ELEM] = { element, NULL },
	[BPF_MAP_UPDATE_ELEM] = { element, NULL },
	[BPF_MAP_LOOKUP_AND_DELETE_ELEM] = { element, NULL },
	[BPF_MAP_DELETE_ELEM] = { key_only, NULL },
	[BPF_MAP_GET_NEXT_KEY] = { key_and_next, NULL },
	[BPF_MAP_FREEZE] = { map_only, NULL },
	[BPF_PROG_LOAD] = { program, NULL },
	[BPF_OBJ_PIN] = { pinned, NULL },
	[BPF_OBJ_GET] = { pinned, NULL },
	[BPF_PROG_ATTACH] = { attachment, NULL },
	[BPF_PROG_GET_NEXT_ID] = { next_id, NULL },
	[BPF_MAP_GET_NEXT_ID] = { next_id, NULL },
	[BPF_BTF_LOAD] = { types, NULL },
	[BPF_OBJ_GET_INFO_BY_FD] = { object_info, "info" },
	[BPF_RAW_TRACEPOINT_OPEN] = { tracepoint, "raw_tracepoint" },
	[BPF_LINK_CREATE] = { new_link, "link_create" },
};

static void put_member(struct printer *p, const struct member *member, const char *bytes)
{
	uint64_t value = 0;
	memcpy(&value, bytes, MIN(member->size, sizeof value));
	field(p, member->name);
	if (member->print)
		member->print(p, value);
	else if (member->symbols)
		put_symbol(p, member->symbols, value);
	else if (member->flags)
		put_flags(p, member->flags, value);
	else
		put_chars(p, bytes, member->size);
}

static void print_attributes(struct printer *p, uint64_t value)
{
	uint32_t command = p->call->args[0], size = p->call->args[2];
	union bpf_attr given;
	if (command >= COUNT_OF(layouts) || !layouts[command].members) {
		put_address(p, value);
		return;
	}
	if (!fetch_sized(p, value, &given, sizeof given, 1))
		return;
	struct_begin(p);
	if (layouts[command].group) {
		field(p, layouts[command].group);
		struct_begin(p);
	}
	for (const struct member *member = layouts[command].members; member->name && member->offset < size;
	     member++)
		put_member(p, member, (const char *)&given + member->offset);
	if (layouts[command].group)
		struct_end(p);
	struct_end(p);
}

#define ATTRIBUTES(...) SIZED_IN("uattr", print_attributes, 2, __VA_ARGS__), UINT("size")
#define WITH_TEXT(member)                                                                               \
	ATTRIBUTES(.also = COPY(COPY_INDIRECT, AT_ENTRY, .length_at = offsetof(union bpf_attr, member), \
				.unit = 256))

static const struct variant command_list[] = {
	VARIANT(BPF_MAP_CREATE, { ATTRIBUTES() }, .result = RET_FD),
	VARIANT(BPF_BTF_LOAD, { ATTRIBUTES() }, .result = RET_FD),
	VARIANT(BPF_LINK_CREATE, { ATTRIBUTES() }, .result = RET_FD),
	VARIANT(BPF_PROG_LOAD, { WITH_TEXT(license) }, .result = RET_FD),
	VARIANT(BPF_OBJ_PIN, { WITH_TEXT(pathname) }),
	VARIANT(BPF_OBJ_GET, { WITH_TEXT(pathname) }, .result = RET_FD),
	VARIANT(BPF_RAW_TRACEPOINT_OPEN, { WITH_TEXT(raw_tracepoint.name) }, .result = RET_FD),
};
static const struct variants commands = VARIANTS(0, UINT32_MAX, command_list, NULL);

static const struct call_row rows[] = {
	ROW(321, bpf, 0, IS_DESC, RET_INT, { SYMBOL("cmd", bpf_commands), ATTRIBUTES() },
	    .variants = &commands),
};

FAMILY(bpf, rows);
