#include "view/callgrind_names.h"

#include "out/text.h"

struct name_numbers name_numbers_new(void)
{
	struct map numbers = MAP_OF(void *, uint32_t);
	return (struct name_numbers){ numbers, numbers, numbers };
}

void name_numbers_free(struct name_numbers *numbers)
{
	map_free(&numbers->objects);
	map_free(&numbers->files);
	map_free(&numbers->functions);
}

void callgrind_put_name(FILE *out, const char *key, struct map *numbers, const void *identity,
			const char *name)
{
	bool fresh;
	uint32_t *number = map_put(numbers, &identity, &fresh);
	if (fresh)
		*number = numbers->count;
	fprintf(out, "%s=(%u)%s", key, *number, fresh ? " " : "");
	if (fresh)
		text_put(out, name ? name : "???");
	fputc('\n', out);
}
