/* Plants failed-lookups: find_theme walks a long search path, on which
 * nothing exists, again for every widget. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
	DIRS = 100,
	WIDGETS = 14000
};

static char candidates[DIRS][48];

__attribute__((noinline)) int find_theme(void)
{
	for (int i = 0; i < DIRS; i++) {
		int fd = open(candidates[i], O_RDONLY);

		if (fd >= 0) {
			close(fd);
			return 1;
		}
	}
	return 0;
}

int main(void)
{
	int themed = 0;

	for (int i = 0; i < DIRS; i++)
		snprintf(candidates[i], sizeof candidates[i], "skins-%02d/theme.conf", i);
	for (int i = 0; i < WIDGETS; i++)
		themed += find_theme();
	printf("%d widgets themed\n", themed);
	return 0;
}
