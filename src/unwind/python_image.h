/* Recognises a file that holds CPython's interpreter: a python3 program, or libpython. */
#pragma once

#include "abi/python.h"
#include "unwind/bare.h"

enum {
	PYTHON_LOOP_PARTS_MAX = 4
};

struct python_image {
	/* Why its frames cannot be read, as a sentence for the user; or NULL. `build.layout` is then unset.
	 */
	char *refusal;
	struct python_build build;
	uint64_t runtime_size;
	/* _PyEval_EvalFrameDefault, then the parts that the compiler moved away from it. */
	struct file_range loop[PYTHON_LOOP_PARTS_MAX];
	size_t loop_parts;
};

/* NULL if the image holds no interpreter. `path` is for the refusal. */
struct python_image *python_image_new(const struct image *image, const char *path);
void python_image_drop(struct python_image **python);
bool python_image_in_loop(const struct python_image *python, struct file_off off);

/* The anchor's place in the file: that of `struct python_build`. */
static inline struct file_off python_image_anchor(const struct python_image *python)
{
	return (struct file_off){ python->loop[0].start };
}
