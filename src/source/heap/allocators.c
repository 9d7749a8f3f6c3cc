/* Recognises allocators that sonde does not see into. */
#include <string.h>

#include "out/text.h"
#include "probe/functions.h"
#include "source/heap/engine.h"

static const struct {
	const char *function, *allocator;
} linked_in[] = {
	{ "_rjem_malloc", "jemalloc" },
	{ "je_malloc_default", "jemalloc" },
	{ "mi_malloc_aligned", "mimalloc" },
};

static bool mentions(const struct image *image, const char *function)
{
	struct bytes names = image_section(image, ".strtab").bytes;
	return names.size && memmem(names.data, names.size, function, strlen(function) + 1);
}

void warn_of_allocators(struct warnings *warnings, const struct image *image, const char *path)
{
	struct image_symbol symbol;
	const char *name = text_basename(path),
		   *allocator = file_moves_stacks(image) ? "Go's allocator" : NULL;
	if (image_find_symbol(image, "PyObject_Malloc", &symbol))
		warnings_add(warnings,
			     "Python keeps objects of up to 512 bytes in mappings of its own, unless "
			     "it is run with PYTHONMALLOC=malloc");
	if (image_find_symbol(image, "malloc", &symbol))
		return;
	for (size_t i = 0; i < COUNT_OF(linked_in); i++)
		if (mentions(image, linked_in[i].function))
			allocator = linked_in[i].allocator;
	if (allocator)
		warnings_add(warnings, "%s has %s built in, whose blocks are not seen", name, allocator);
}
