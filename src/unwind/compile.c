#include "unwind/compile.h"

#include "unwind/bare.h"
#include "unwind/program.h"

struct rows unwind_compile(const struct image *image)
{
	struct rows rows = { 0 };
	rows_set(&rows, 0, RULE_OF_KIND(image_is_64bit(image) ? RULE_FRAME_POINTER : RULE_UNSUPPORTED));
	if (!image_is_64bit(image))
		return rows;

	SCOPED(frame_entries_free) struct frame_entries entries = frame_entries_read(image);
	SCOPED(bare_code_free) struct bare_code bare = bare_code_new(image, &entries);
	uint32_t done = 0;
	VEC_EACH(fde, &entries.fdes) {
		bare_code_fill(&bare, (struct file_range){ done, fde->start }, &rows);
		if (!bare_code_overrule(&bare, fde, &rows))
			frame_program_run(image, &entries.cies.items[fde->cie], fde, &rows);
		done = fde->end;
	}
	bare_code_fill(&bare, (struct file_range){ done, UINT32_MAX }, &rows);
	return rows;
}
