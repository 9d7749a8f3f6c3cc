/* Looks into loaded objects without dlsym, which allocates and changes what dlerror says. */
#include "agent/agent.h"

enum {
	VERSION_HIDDEN = 0x8000
};

uintptr_t dynamic_value(const Elf64_Dyn *dynamic, int64_t tag)
{
	for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag)
			return dynamic->d_un.d_val;
	return 0;
}

/* glibc adds the bias to these in place; musl and the vDSO do not. */
const void *dynamic_table(uintptr_t bias, const Elf64_Dyn *dynamic, int64_t tag)
{
	uintptr_t value = dynamic_value(dynamic, tag);
	return (const void *)(value && value < bias ? value + bias : value);
}

const Elf64_Sym *symbol_find(uintptr_t bias, const Elf64_Dyn *dynamic, const char *name)
{
	const uint32_t *table = dynamic_table(bias, dynamic, DT_GNU_HASH);
	const Elf64_Sym *symbols = dynamic_table(bias, dynamic, DT_SYMTAB);
	const uint16_t *versions = dynamic_table(bias, dynamic, DT_VERSYM);
	const char *names = dynamic_table(bias, dynamic, DT_STRTAB);
	if (!table || !table[0] || !symbols || !names)
		return NULL;
	uint32_t hash = 5381;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chain = buckets + table[0] - table[1];
	for (uint32_t i = buckets[hash % table[0]]; i; i = chain[i] & 1 ? 0 : i + 1)
		if ((chain[i] | 1) == (hash | 1) && symbols[i].st_shndx != SHN_UNDEF &&
		    !(versions && versions[i] & VERSION_HIDDEN) &&
		    memcmp(names + symbols[i].st_name, name, strlen(name) + 1) == 0)
			return &symbols[i];
	return NULL;
}
