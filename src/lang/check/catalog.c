#include "lang/check/catalog.h"

#include <bpf/btf.h>
#include <dirent.h>

#include "out/text.h"

#define BTF_FOLDER "/sys/kernel/btf"

enum {
	/* Each search reads all of the BTF, and a script with a name that is not there is refused anyway. */
	MISSES_MAX = 32
};

static uint64_t *key_of(uint64_t *key, const char *name)
{
	*key = hash_bytes(name, strlen(name));
	return key;
}

#define KEY(name) key_of(&(uint64_t){ 0 }, name)

static void read_btf(struct catalog *catalog, const char *module)
{
	struct btf *base = catalog->kernel.count ? catalog->kernel.items[0].btf : NULL;
	struct btf *btf = btf__parse_raw_split(arena_printf(catalog->arena, BTF_FOLDER "/%s", module), base);
	if (btf)
		VEC_PUSH(&catalog->kernel,
			 { arena_printf(catalog->arena, "%s", module), btf, base ? btf__type_cnt(base) : 1 });
}

const struct kernel_btf *catalog_btf(struct catalog *catalog, size_t index)
{
	if (!catalog->kernel.count)
		read_btf(catalog, "vmlinux");
	DIR *folder = index == 1 && !catalog->modules_read ? opendir(BTF_FOLDER) : NULL;
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (*entry->d_name != '.' && strcmp(entry->d_name, "vmlinux") != 0)
			read_btf(catalog, entry->d_name);
	if (folder)
		closedir(folder);
	catalog->modules_read |= index == 1;
	return index < catalog->kernel.count ? &catalog->kernel.items[index] : NULL;
}

/* One name in the BTF: a type's, or an enumerator's. */
struct entry {
	const struct btf *btf;
	uint32_t id;
	const char *name;
	uint64_t value;
};

typedef bool entry_test(const struct entry *entry, void *context);

static bool find_enumerator(struct entry *entry, const struct btf_type *type, entry_test *test, void *context)
{
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		bool wide = btf_is_enum64(type);
		entry->name = btf__name_by_offset(entry->btf, wide ? btf_enum64(type)[i].name_off
								   : btf_enum(type)[i].name_off);
		entry->value = wide ? btf_enum64_value(&btf_enum64(type)[i])
				    : type_wrap(type_integer(4, btf_kflag(type)), btf_enum(type)[i].val);
		if (test(entry, context))
			return true;
	}
	return false;
}

static bool find_entry(struct catalog *catalog, uint32_t kind, entry_test *test, void *context,
		       struct entry *out)
{
	const struct kernel_btf *part;
	for (size_t i = 0; (part = catalog_btf(catalog, i)); i++) {
		out->btf = part->btf;
		for (out->id = part->first_id; out->id < btf__type_cnt(part->btf); out->id++) {
			const struct btf_type *type = btf__type_by_id(part->btf, out->id);
			if (kind == BTF_KIND_ENUM && btf_is_any_enum(type)) {
				if (find_enumerator(out, type, test, context))
					return true;
			} else if (btf_kind(type) == kind) {
				out->name = btf__name_by_offset(part->btf, type->name_off);
				if (test(out, context))
					return true;
			}
		}
	}
	return false;
}

static bool has_name(const struct entry *entry, void *name)
{
	return strcmp(entry->name, name) == 0;
}

static bool find_name(struct catalog *catalog, const char *name, uint32_t kind, struct entry *out)
{
	bool found = catalog->misses < MISSES_MAX && find_entry(catalog, kind, has_name, (void *)name, out);
	catalog->misses += !found && kind != BTF_KIND_FUNC;
	return found;
}

bool catalog_search(struct catalog *catalog, const char *name, uint32_t kind, const struct btf **btf,
		    uint32_t *id)
{
	struct entry entry;
	if (!find_name(catalog, name, kind, &entry))
		return false;
	*btf = entry.btf;
	*id = entry.id;
	return true;
}

static bool offer(const struct entry *entry, void *nearest)
{
	nearest_offer(nearest, entry->name);
	return false;
}

void catalog_offer(struct catalog *catalog, uint32_t kind, struct nearest *nearest)
{
	find_entry(catalog, kind, offer, nearest, &(struct entry){ 0 });
}

struct type *catalog_record(struct catalog *catalog, enum type_tag tag, const char *name)
{
	const char *full = arena_printf(catalog->arena, "%s %s", tag == TAG_UNION ? "union" : "struct",
					name ? name : "{...}");
	struct type *unnamed = NULL, **type = name ? map_put(&catalog->named, KEY(full), NULL) : &unnamed;
	if (!*type) {
		*type = type_new(catalog->arena, TYPE_STRUCT, 0);
		(*type)->name = full;
		(*type)->incomplete = true;
	}
	return *type;
}

/* The kernel has other names for some of the C library's structs. */
static const char *kernel_name(const char *name)
{
	if (strcmp(name, "timespec") == 0)
		return "__kernel_timespec";
	return strcmp(name, "timeval") == 0 ? "__kernel_old_timeval" : name;
}

bool catalog_complete(struct catalog *catalog, const struct type *type)
{
	if (!type->incomplete)
		return true;
	struct type *record = (struct type *)type;
	uint32_t kind = text_starts(type->name, "union") ? BTF_KIND_UNION : BTF_KIND_STRUCT;
	if (!type->btf && !catalog_search(catalog, kernel_name(strchr(type->name, ' ') + 1), kind,
					  &record->btf, &record->btf_id))
		return false;
	catalog_convert_fields(catalog, record);
	return true;
}

/* The names whose meaning is known without BTF: uint8, u8, __u8, uint8_t and their kin. */
static const struct type *plain_type(const char *name)
{
	static const struct {
		const char *name, *meaning;
	} synonyms[] = { { "bool", "u8" },     { "_Bool", "u8" },      { "pid_t", "s32" },
			 { "uid_t", "u32" },   { "gid_t", "u32" },     { "size_t", "u64" },
			 { "ssize_t", "s64" }, { "loff_t", "s64" },    { "umode_t", "u16" },
			 { "dev_t", "u32" },   { "uintptr_t", "u64" }, { "intptr_t", "s64" },
			 { "time_t", "s64" },  { "socklen_t", "u32" } };
	static const char *const prefixes[] = { "uint", "u", "__u", "int", "s", "__s" };
	if (strcmp(name, "void") == 0 || strcmp(name, "char") == 0)
		return *name == 'v' ? &type_void : &type_char;
	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (strcmp(name, synonyms[i].name) == 0)
			name = synonyms[i].meaning;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		char *end = "";
		long bits = text_starts(name, prefixes[i]) ? strtol(name + strlen(prefixes[i]), &end, 10) : 0;
		if ((bits == 8 || bits == 16 || bits == 32 || bits == 64) &&
		    (!*end || strcmp(end, "_t") == 0))
			return type_integer(bits / 8, i >= COUNT_OF(prefixes) / 2);
	}
	return NULL;
}

const struct type *catalog_typedef(struct catalog *catalog, const char *name)
{
	const struct type **known = map_find(&catalog->named, KEY(name));
	const struct type *type = known ? *known : plain_type(name);
	struct entry entry;
	if (!type && find_name(catalog, name, BTF_KIND_TYPEDEF, &entry)) {
		type = catalog_convert(catalog, entry.btf, entry.id);
		catalog_add_typedef(catalog, name, type);
	}
	return type;
}

void catalog_add_typedef(struct catalog *catalog, const char *name, const struct type *type)
{
	*(const struct type **)map_put(&catalog->named, KEY(name), NULL) = type;
}

bool catalog_constant(struct catalog *catalog, const char *name, uint64_t *value)
{
	const uint64_t *known = map_find(&catalog->constants, KEY(name));
	struct entry entry = { .value = known ? *known : 0 };
	if (!known && !header_constant(name, &entry.value) &&
	    !find_name(catalog, name, BTF_KIND_ENUM, &entry))
		return false;
	catalog_add_constant(catalog, name, *value = entry.value);
	return true;
}

void catalog_add_constant(struct catalog *catalog, const char *name, uint64_t value)
{
	*(uint64_t *)map_put(&catalog->constants, KEY(name), NULL) = value;
}

void catalog_init(struct catalog *catalog, struct arena *arena)
{
	*catalog = (struct catalog){
		.arena = arena,
		.named = MAP_OF(uint64_t, struct type *),
		.constants = MAP_OF(uint64_t, uint64_t),
		.converted = MAP_OF(uint64_t[2], struct type *),
	};
}

void catalog_free(struct catalog *catalog)
{
	while (catalog->kernel.count)
		btf__free(catalog->kernel.items[--catalog->kernel.count].btf);
	VEC_FREE(&catalog->kernel);
	map_free(&catalog->named);
	map_free(&catalog->constants);
	map_free(&catalog->converted);
}
