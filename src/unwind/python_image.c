#include "unwind/python_image.h"

#include "unwind/instruction.h"
#include "unwind/python_layouts.h"

/* Py_Version has a byte each for the major, minor and micro version, then 4 bits for the release's level. */
enum {
	RELEASE_CANDIDATE = 0xc
};

static bool has_symbol(const struct image *image, const char *name)
{
	return image_find_symbol(image, name, &(struct image_symbol){ 0 });
}

/* As in Py_Version, which exists since 3.11. Before, the newest function tells. 0 for one older than 3.9. */
static uint32_t version_of(const struct image *image)
{
	struct image_symbol symbol;
	struct file_off off;
	if (image_find_symbol(image, "Py_Version", &symbol) && image_file_off(image, symbol.address, &off)) {
		struct cursor c = cursor_over(image_bytes(image));
		cursor_seek(&c, off.value);
		return cursor_u32(&c);
	}
	if (has_symbol(image, "PyAIter_Check"))
		return 0x030a00f0;
	return has_symbol(image, "PyCMethod_New") ? 0x030900f0 : 0;
}

/* What keeps a build from having the layout of its version, or NULL. */
static const char *oddity_of(const struct image *image, uint32_t version)
{
	if (!image_is_64bit(image))
		return "a 32-bit build";
	if (has_symbol(image, "_Py_DecRefShared"))
		return "a free-threaded build";
	if (has_symbol(image, "_Py_NegativeRefcount"))
		return "a debug build";
	return (version >> 4 & 15) < RELEASE_CANDIDATE ? "an alpha or beta release" : NULL;
}

/* Sets the layout, or says what the interpreter is. */
static char *choose_layout(struct python_image *python, const struct image *image)
{
	const uint32_t version = version_of(image), major = version >> 24, minor = version >> 16 & 255;
	if (!version)
		return xstrdup("older than Python 3.9");
	const char *oddity = oddity_of(image, version);
	if (oddity)
		return xasprintf("%s of Python %u.%u", oddity, major, minor);
	for (size_t i = 0; i < COUNT_OF(python_layouts); i++) {
		if (major == 3 && python_layouts[i].minor == minor) {
			python->build.layout = python_layouts[i];
			return NULL;
		}
	}
	return xasprintf("Python %u.%u", major, minor);
}

bool python_image_in_loop(const struct python_image *python, struct file_off off)
{
	for (size_t i = 0; i < python->loop_parts; i++)
		if (off.value >= python->loop[i].start && off.value < python->loop[i].end)
			return true;
	return false;
}

static int compare_with_fde(const void *offset, const void *entry)
{
	const uint64_t at = *(const uint64_t *)offset;
	const struct fde *fde = entry;
	return at < fde->start ? -1 : at >= fde->end;
}

/* A stripped file has no name for the loop's cold parts. They show by being jumped into the middle of. */
static void add_cold_parts(struct python_image *python, struct bytes file,
			   const struct frame_entries *entries, struct file_range part)
{
	for (size_t at = part.start; at < MIN(part.end, file.size);) {
		struct instruction instruction = instruction_apply(file, at, NULL);
		const uint64_t target = instruction.target;
		at = MAX(instruction.end, at + 1);
		if ((instruction.flow != FLOW_BRANCH && instruction.flow != FLOW_JUMP) ||
		    instruction.indirect || python_image_in_loop(python, (struct file_off){ target }))
			continue;
		const struct fde *fde = bsearch(&target, entries->fdes.items, entries->fdes.count,
						sizeof *fde, compare_with_fde);
		if (fde && fde->start != target && python->loop_parts < PYTHON_LOOP_PARTS_MAX)
			python->loop[python->loop_parts++] = (struct file_range){ fde->start, fde->end };
	}
}

struct python_image *python_image_new(const struct image *image, const char *path)
{
	struct image_symbol loop, runtime = { 0 }, code_type;
	struct file_off start;
	bool has_loop = image_find_symbol(image, "_PyEval_EvalFrameDefault", &loop) ||
			image_find_symbol(image, "PyEval_EvalFrameEx", &loop);
	if (!has_loop || !image_file_off(image, loop.address, &start) ||
	    !image_find_symbol(image, "PyCode_Type", &code_type))
		return NULL;
	image_find_symbol(image, "_PyRuntime", &runtime);

	struct python_image *python = NEW(struct python_image);
	python->build.runtime = (int64_t)(runtime.address.value - loop.address.value);
	python->build.code_type = (int64_t)(code_type.address.value - loop.address.value);
	python->runtime_size = runtime.size;
	python->loop[python->loop_parts++] = (struct file_range){ start.value, start.value + loop.size };
	SCOPED(memory_drop) char *unknown = choose_layout(python, image);
	if (unknown) {
		python->refusal = xasprintf("Python functions are not shown for %s: it is %s, and sonde "
					    "reads ordinary builds of 3.%u to 3.%u",
					    path, unknown, python_layouts[0].minor,
					    python_layouts[COUNT_OF(python_layouts) - 1].minor);
		return python;
	}
	SCOPED(frame_entries_free) struct frame_entries entries = frame_entries_read(image);
	for (size_t i = 0; entries.fdes.count && i < python->loop_parts; i++)
		add_cold_parts(python, image_bytes(image), &entries, python->loop[i]);
	return python;
}

void python_image_drop(struct python_image **python)
{
	if (*python)
		free((*python)->refusal);
	free(TAKE(*python));
}
