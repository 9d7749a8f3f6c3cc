#include <bpf/btf.h>

#include "probe/types.h"

static const struct btf_type *peeled(struct type type)
{
	const struct btf_type *at = btf__type_by_id(type.btf, type.id);
	while (btf_is_mod(at) || btf_is_typedef(at))
		at = btf__type_by_id(type.btf, at->type);
	return at;
}

static enum type_kind kind_of(const struct btf_type *type)
{
	if (btf_is_int(type))
		return btf_int_encoding(type) & BTF_INT_SIGNED ? TYPE_SIGNED : TYPE_UNSIGNED;
	return btf_is_any_enum(type)    ? TYPE_SIGNED
	       : btf_is_ptr(type)       ? TYPE_POINTER
	       : btf_is_array(type)     ? TYPE_ARRAY
	       : btf_is_composite(type) ? TYPE_RECORD
					: TYPE_UNKNOWN;
}

struct type btf_type_numbered(const struct btf *btf, uint32_t id)
{
	struct type type = { .btf = btf, .id = id, .size = MAX(btf__resolve_size(btf, id), 0) };
	type.kind = kind_of(peeled(type));
	type.is_char = strcmp(btf__name_by_offset(btf, peeled(type)->name_off), "char") == 0;
	return type;
}

static struct type target(struct subject *subject, struct type type)
{
	(void)subject;
	const struct btf_type *at = peeled(type);
	return btf_type_numbered(type.btf, btf_is_array(at) ? btf_array(at)->type : at->type);
}

static bool find_member(struct type type, const char *name, struct member *out, text_list *seen,
			unsigned depth)
{
	const struct btf_type *record = peeled(type);
	for (uint32_t i = 0; btf_is_composite(record) && i < btf_vlen(record); i++) {
		const char *own = btf__name_by_offset(type.btf, btf_members(record)[i].name_off);
		struct member member = { btf_type_numbered(type.btf, btf_members(record)[i].type),
					 btf_member_bit_offset(record, i),
					 btf_member_bitfield_size(record, i) };
		if (strcmp(own, name) == 0) {
			*out = member;
			return true;
		}
		if (*own) {
			VEC_PUSH(seen, own);
		} else if (find_member(member.type, name, out, seen, depth + 1)) {
			out->bit_offset += member.bit_offset;
			return true;
		}
	}
	return false;
}

static void spell(struct type type, struct buffer *into, unsigned depth)
{
	const struct btf_type *at = btf__type_by_id(type.btf, type.id);
	if (btf_is_ptr(at) || btf_is_mod(at) || btf_is_func_proto(at) || btf_is_array(at)) {
		spell(btf_type_numbered(type.btf, btf_is_array(at) ? btf_array(at)->type : at->type), into,
		      depth + 1);
		return buffer_printf(into, "%s",
				     btf_is_ptr(at)     ? "*"
				     : btf_is_array(at) ? "[]"
				     : btf_is_mod(at)   ? ""
							: "()");
	}
	const char *name = btf__name_by_offset(type.btf, at->name_off);
	bool is_struct = btf_is_struct(at) || btf_is_fwd(at);
	buffer_printf(into, "%s%s",
		      is_struct             ? "struct "
		      : btf_is_union(at)    ? "union "
		      : btf_is_any_enum(at) ? "enum "
					    : "",
		      *name     ? name
		      : type.id ? "{...}"
				: "void");
}

const struct type_reader btf_types = { target, find_member, spell };
