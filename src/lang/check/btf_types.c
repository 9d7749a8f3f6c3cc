/* From the kernel's description of a type to the script's. */
#include <bpf/btf.h>

#include "lang/check/catalog.h"

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return offset ? btf__name_by_offset(btf, offset) : NULL;
}

static const struct type *convert_record(struct catalog *catalog, const struct btf *btf, uint32_t id)
{
	const struct btf_type *from = btf__type_by_id(btf, id);
	struct type **known = map_put(&catalog->converted, (uint64_t[]){ (uintptr_t)btf, id }, NULL);
	if (*known)
		return *known;
	struct type *type = *known = type_new(catalog->arena, TYPE_STRUCT, 0);
	type->name = arena_printf(catalog->arena, "%s %s", btf_is_union(from) ? "union" : "struct",
				  name_at(btf, from->name_off) ?: "{...}");
	type->incomplete = true;
	type->btf = btf;
	type->btf_id = id;
	return type;
}

/* A type that is held, rather than pointed to, needs its size. */
static const struct type *convert_whole(struct catalog *catalog, const struct btf *btf, uint32_t id)
{
	const struct type *type = catalog_convert(catalog, btf, id);
	catalog_complete(catalog, type);
	return type;
}

const struct type *catalog_convert(struct catalog *catalog, const struct btf *btf, uint32_t id)
{
	const struct btf_type *from = btf__type_by_id(btf, id);
	switch (btf_kind(from)) {
	case BTF_KIND_INT:
		if (strcmp(name_at(btf, from->name_off) ?: "", "char") == 0)
			return &type_char;
		if (from->size > sizeof(uint64_t))
			return type_array(catalog->arena, &type_uint64, from->size / sizeof(uint64_t));
		return type_integer(from->size, btf_int_encoding(from) & BTF_INT_SIGNED);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return type_integer(from->size, btf_kflag(from));
	case BTF_KIND_FLOAT:
		return type_integer(from->size, false);
	case BTF_KIND_PTR:
		return type_pointer(catalog->arena, catalog_convert(catalog, btf, from->type));
	case BTF_KIND_ARRAY:
		return type_array(catalog->arena, convert_whole(catalog, btf, btf_array(from)->type),
				  btf_array(from)->nelems);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return convert_record(catalog, btf, id);
	case BTF_KIND_FWD:
		return catalog_record(catalog, btf_kflag(from) ? TAG_UNION : TAG_STRUCT,
				      name_at(btf, from->name_off));
	default:
		return btf_is_mod(from) || btf_is_typedef(from) ? catalog_convert(catalog, btf, from->type)
								: &type_void;
	}
}

void catalog_convert_fields(struct catalog *catalog, struct type *type)
{
	const struct btf_type *from = btf__type_by_id(type->btf, type->btf_id);
	struct field *fields = arena_alloc(catalog->arena, btf_vlen(from) * sizeof *fields);
	for (uint32_t i = 0; i < btf_vlen(from); i++) {
		const struct btf_member *member = &btf_members(from)[i];
		uint32_t bit = btf_member_bit_offset(from, i);
		fields[i] = (struct field){
			.name = name_at(type->btf, member->name_off),
			.type = convert_whole(catalog, type->btf, member->type),
			.offset = bit / 8,
			.first_bit = bit % 8,
			.bits = btf_member_bitfield_size(from, i),
		};
	}
	type->size = from->size;
	type->align = MAX(btf__align_of(type->btf, type->btf_id), 1);
	type->fields = fields;
	type->count = btf_vlen(from);
	type->incomplete = false;
}

static const struct btf_type *prototype_of(const struct btf *btf, uint32_t function)
{
	return btf__type_by_id(btf, btf__type_by_id(btf, function)->type);
}

const struct type *catalog_parameters(struct catalog *catalog, const struct btf *btf, uint32_t function,
				      uint32_t first)
{
	const struct btf_type *prototype = prototype_of(btf, function);
	struct field *fields = arena_alloc(catalog->arena, btf_vlen(prototype) * sizeof *fields);
	struct type *type = type_new(catalog->arena, TYPE_STRUCT, 0);
	for (uint32_t i = first; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		struct field *field = &fields[type->count++];
		*field = (struct field){ name_at(btf, parameter->name_off),
					 convert_whole(catalog, btf, parameter->type), .offset = type->size };
		type->size += type_room(field->type);
	}
	type->name = "args";
	type->fields = fields;
	return type;
}

const struct type *catalog_result(struct catalog *catalog, const struct btf *btf, uint32_t function)
{
	return convert_whole(catalog, btf, prototype_of(btf, function)->type);
}
