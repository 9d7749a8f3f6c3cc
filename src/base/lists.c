#include "base/lists.h"

#include <string.h>

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void text_list_sort_unique(text_list *texts)
{
	size_t kept = 0;
	VEC_SORT(texts, compare_texts);
	VEC_EACH(text, texts)
		if (!kept || strcmp(texts->items[kept - 1], *text) != 0)
			texts->items[kept++] = *text;
	texts->count = kept;
}
