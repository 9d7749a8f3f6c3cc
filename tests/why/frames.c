/* Plants page-faults: every frame gets a fresh mapping, so paint_frame takes
 * a minor fault on each page it touches. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
	FRAME_BYTES = 32 << 20,
	FRAMES = 80,
	PAGE = 4096
};

__attribute__((noinline)) void paint_frame(volatile char *pixels)
{
	for (long offset = 0; offset < FRAME_BYTES; offset += PAGE)
		pixels[offset] = 1;
}

int main(void)
{
	for (int i = 0; i < FRAMES; i++) {
		char *pixels =
			mmap(NULL, FRAME_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (pixels == MAP_FAILED)
			err(1, "mmap");
		madvise(pixels, FRAME_BYTES, MADV_NOHUGEPAGE);
		paint_frame(pixels);
		munmap(pixels, FRAME_BYTES);
	}
	printf("%d frames\n", FRAMES);
	return 0;
}
