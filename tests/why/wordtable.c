/* Plants cpu: hash_lookup copies a whole record with memcpy on every probe,
 * where comparing through a pointer would do. */
#include <stdio.h>
#include <string.h>

enum {
	SLOTS = 64,
	LOOKUPS = 750000
};

struct record {
	unsigned key;
	char text[16380];
};

static struct record table[SLOTS];
struct record scratch;
size_t record_size = sizeof(struct record); /* a variable, so that libc's memcpy is called */

__attribute__((noinline)) int hash_lookup(unsigned key)
{
	for (unsigned probe = 0; probe < SLOTS; probe++) {
		memcpy(&scratch, &table[(key / 16 + probe) % SLOTS], record_size);
		if (scratch.key == key)
			return scratch.text[0];
	}
	return 0;
}

int main(void)
{
	long found = 0;

	for (unsigned i = 0; i < SLOTS; i++) {
		table[i].key = i;
		memset(table[i].text, 1, sizeof table[i].text);
	}
	for (unsigned i = 0; i < LOOKUPS; i++)
		found += hash_lookup(i % 20);
	printf("%ld found\n", found);
	return 0;
}
