/* What the compiler expects of a C library. libc's own use vector registers, and may be traced. */
#include <stddef.h>

/* Calls of these may appear after the linker has dropped what nobody uses. */
#define KEPT __attribute__((used))

KEPT void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = ((const char *)from)[i];
	return to;
}

KEPT void *memset(void *to, int value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = (char)value;
	return to;
}

/* Reads nothing past the first difference. */
KEPT int memcmp(const void *left, const void *right, size_t size)
{
	for (const unsigned char *a = left, *b = right; size--; a++, b++)
		if (*a != *b)
			return *a - *b;
	return 0;
}

KEPT size_t strlen(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}
