/* The types of variables, the same whether DWARF or BTF describes them. */
#pragma once

#include "base/buffer.h"
#include "probe/subject.h"

enum type_kind {
	TYPE_UNKNOWN, /* Or void. */
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_FLOAT,
	TYPE_POINTER, /* Or a reference. */
	TYPE_ARRAY,
	TYPE_RECORD, /* A struct, a class or a union. */
};

/* All zeros is the unknown type. */
struct type {
	enum type_kind kind; /* Beneath its typedefs and qualifiers, as is `size`. */
	uint64_t size;
	bool is_char;

	Dwarf_Die die;             /* As declared, unless `btf` is set. */
	unsigned dimensions_taken; /* Of an array of arrays, which DWARF describes as one. */
	const struct btf *btf;
	uint32_t id;
};

struct member {
	struct type type;
	uint64_t bit_offset;
	uint32_t bits; /* Of a bit field; otherwise 0. */
};

/* That of a variable or a member, or what a function returns. */
struct type dwarf_type_of(Dwarf_Die *die);
struct type btf_type_numbered(const struct btf *btf, uint32_t id);

enum {
	TYPE_DEPTH_MAX = 16 /* Damaged types may contain themselves. */
};

/* `depth` is 0 in the outermost call. */
struct type_reader {
	/* What a pointer points to, or an array's element. */
	struct type (*target)(struct subject *subject, struct type type);
	/* Looks in nameless members and base classes too. Appends the names that it passes to `seen`. */
	bool (*member)(struct type type, const char *name, struct member *out, text_list *seen,
		       unsigned depth);
	/* Appends "struct file*". */
	void (*spell)(struct type type, struct buffer *into, unsigned depth);
};

extern const struct type_reader dwarf_types, btf_types;

static inline const struct type_reader *type_reader(struct type type)
{
	return type.btf ? &btf_types : &dwarf_types;
}
