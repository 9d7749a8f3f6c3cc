/* What the compiler expects of a C library. libc's own use vector registers, and may be traced. */
#include <stddef.h>

/* Calls of these may appear after the linker has dropped what nobody uses. */
#define KEPT __attribute__((used))
/* Or the compiler would turn each loop into a call of the function that it is in. */
#define STAY_A_LOOP() __asm__ volatile("" ::: "memory")

KEPT void *memmove(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t at = to < from ? i : size - 1 - i;
		((char *)to)[at] = ((const char *)from)[at];
		STAY_A_LOOP();
	}
	return to;
}

KEPT void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		((char *)to)[i] = ((const char *)from)[i];
		STAY_A_LOOP();
	}
	return to;
}

KEPT void *memset(void *to, int value, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		((char *)to)[i] = (char)value;
		STAY_A_LOOP();
	}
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
	for (; text[length]; length++)
		STAY_A_LOOP();
	return length;
}
