/* Waiting for data to come from storage. */
#include <fcntl.h>

#include "analysis/cause.h"

bool is_direct_read(const struct moment *is)
{
	return is->object_kind == OBJECT_FILE && is->object_flags & O_DIRECT && in_call_that(is, CALL_READS);
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	static const char *const fetching[] = { "read_pages",          "filemap_read_folio",
						"page_cache_ra_*",     "page_cache_sync_ra",
						"page_cache_async_ra", "do_sync_mmap_readahead",
						"submit_bio*",         NULL };
	(void)scene;
	if (is_running(is))
		return is_direct_read(is) || stack_kernel_find(is->stack, fetching);
	if (!is_waiting(is))
		return false;
	bool on_file = is->object_kind == OBJECT_FILE || is->object_kind == OBJECT_PATH;
	return is->wait_flags & WAIT_IO || (is->reason == LEAVE_UNINTERRUPTIBLE && on_file && !is->inside &&
					    !in_call_that(is, CALL_EXECS));
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct storage_wait wait = finding_storage(scene, finding);
	bool direct = is_direct_read(wait.is);
	fact_text(finding, "open_flag", direct ? "O_DIRECT" : NULL);
	finding->summary = SAY(scene, "Waiting for the disk to read: %s%s", wait.calls,
			       direct ? ", opened with O_DIRECT" : "");
	finding->advice =
		direct ? "O_DIRECT bypasses the page cache: drop it, or keep several reads in flight."
		       : "The data was not cached: read less, read in order, or ask for it ahead.";
}

const struct cause cause_disk_read = {
	.name = "disk-read",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
