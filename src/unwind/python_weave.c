/* Each call of the interpreter's loop runs one group of Python frames, of which the outermost is an entry. */
#include "unwind/python.h"

static bool is_loop(const struct python_host *host, size_t level)
{
	const struct site site = host->trail.sites[level];
	return site.module == host->module &&
	       python_image_in_loop(host->image, (struct file_off){ site.address });
}

size_t python_host_loops(const struct python_host *host)
{
	size_t count = 0;
	for (size_t level = 0; level < host->trail.count; level++)
		count += is_loop(host, level);
	return count;
}

size_t python_capture_entries(struct python_capture python)
{
	size_t count = 0;
	for (size_t i = 0; i < python.count; i++)
		count += python.frames[i].is_entry != 0;
	return count;
}

/* Takes the innermost group off the frames. */
static void move_group(struct python_capture *python, const struct python_codes *codes, site_list *out)
{
	for (bool ended = false; python->count && !ended; python->frames++, python->count--) {
		if (python->frames->code != PYTHON_HIDDEN)
			VEC_PUSH(out, python_codes_site(codes, *python->frames));
		ended = python->frames->is_entry;
	}
}

static void move_all(struct python_capture *python, const struct python_codes *codes, site_list *out)
{
	while (python->count)
		move_group(python, codes, out);
}

static void interleave(const struct python_host *host, struct python_capture python,
		       const struct python_codes *codes, site_list *out)
{
	size_t loops = python_host_loops(host);
	/* In its first and last instructions, the innermost call of the loop has no frame. */
	bool idle = !host->trail.cut && python.outcome == PYTHON_WHOLE &&
		    loops == python_capture_entries(python) + 1;
	for (size_t level = 0; level < host->trail.count; level++) {
		if (is_loop(host, level)) {
			if (!--loops && !host->trail.cut)
				move_all(&python, codes, out);
			else if (!idle)
				move_group(&python, codes, out);
			idle = false;
		}
		VEC_PUSH(out, host->trail.sites[level]);
	}
	move_all(&python, codes, out);
}

static void join_loosely(const struct python_host *host, struct python_capture python,
			 const struct python_codes *codes, site_list *out)
{
	static const struct script_function mark = { { .kind = MODULE_SCRIPT, .path = SCRIPT_MARKS },
						     SCRIPT_LOOSE_MARK,
						     0 };
	size_t seam = host->trail.count, level = 0;
	while (!host->trail.cut && seam && !is_loop(host, seam - 1))
		seam--;
	for (; level < seam; level++)
		VEC_PUSH(out, host->trail.sites[level]);
	/* Native frames that were outside all Python have nothing to do with these. */
	if (seam) {
		VEC_PUSH(out, { &mark.module, 0 });
		move_all(&python, codes, out);
	}
	for (; level < host->trail.count; level++)
		VEC_PUSH(out, host->trail.sites[level]);
}

void python_weave(const struct python_host *host, struct python_capture python,
		  const struct python_codes *codes, site_list *out)
{
	if (python.loose)
		join_loosely(host, python, codes, out);
	else
		interleave(host, python, codes, out);
}
