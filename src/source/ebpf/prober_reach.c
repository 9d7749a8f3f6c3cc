/* Which processes get a uprobe's breakpoints. The kernel offers one process, without its children, or all
 * that map the file. The second misses nothing, but would slow down bystanders, so it is taken only if there
 * are none. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "os/proc.h"
#include "out/text.h"
#include "source/ebpf/prober_inside.h"

enum {
	POLL_MS = 20,
	FOLLOWED_MAX = 256, /* Each takes the kernel a while to detach. */
};

static struct error *stop_at_inode(void *inode, const struct proc_mapping *mapping)
{
	uint64_t *wanted = inode;
	if (mapping->executable && mapping->inode == *wanted)
		*wanted = 0;
	return NULL;
}

static bool is_listed(const pid_list *pids, pid_t pid)
{
	VEC_EACH(known, pids)
		if (*known == pid)
			return true;
	return false;
}

bool reach_is_shared(const char *path, const pid_list *watched)
{
	SCOPED(vec_drop) pid_list all = { 0 };
	struct stat status;
	uint64_t inode = stat(path, &status) == 0 ? status.st_ino : 0;
	folder_numbers(&all, "/proc");
	VEC_EACH(pid, &all)
		if (inode && *pid != getpid() && !is_listed(watched, *pid))
			error_ignore(proc_each_mapping(*pid, stop_at_inode, &inode));
	return !inode;
}

static struct error *attach_groups(struct prober *prober, pid_t pid)
{
	for (const struct site_group *group = prober->groups; group < prober->groups + GROUP_COUNT; group++) {
		const probe_site_list *sites = pid < 0 ? &group->everywhere : &group->singly;
		TRY(probes_attach(&prober->attached, bpf_program__fd(group->program), sites->items,
				  sites->count, pid));
	}
	return NULL;
}

static int attach_newborn(void *context, void *pid, size_t size)
{
	struct prober *prober = context;
	(void)size;
	if (!prober->stopping && prober->followed < FOLLOWED_MAX)
		prober->followed += !error_ignore(attach_groups(prober, *(const pid_t *)pid));
	return 0;
}

static void *follow_births(void *context)
{
	struct prober *prober = context;
	struct ring_buffer *births =
		ring_buffer__new(bpf_map__fd(prober->programs->maps.births), attach_newborn, prober, NULL);
	while (births && !prober->stopping)
		ring_buffer__poll(births, POLL_MS);
	ring_buffer__free(births);
	return NULL;
}

struct error *reach_attach(struct prober *prober)
{
	TRY(attach_groups(prober, -1));
	if (!prober->groups[GROUP_USER].singly.count)
		return NULL;
	VEC_EACH(pid, &prober->config.pids) {
		SCOPED(error_drop) struct error *err = attach_groups(prober, *pid);
		if (err && err->code != ESRCH)
			return TAKE(err);
	}
	int code = pthread_create(&prober->follower, NULL, follow_births, prober);
	prober->following = !code;
	return code ? error_errno(code, "cannot start a thread") : NULL;
}

void reach_stop(struct prober *prober)
{
	if (!prober->following)
		return;
	prober->stopping = true;
	prober->following = false;
	pthread_join(prober->follower, NULL);
	uint64_t late = prober->programs->bss->new_processes;
	if (!late)
		return;
	buffer_printf(&prober->notes,
		      "the hits of %" PRIu64
		      " new process%s may be incomplete: other programs use %s too, so each is "
		      "probed by itself, some milliseconds after its start",
		      late, late == 1 ? "" : "es",
		      text_basename(prober->groups[GROUP_USER].singly.items[0].path));
	if (prober->followed == FOLLOWED_MAX)
		buffer_printf(&prober->notes, ", and only the first %d", FOLLOWED_MAX);
	buffer_printf(&prober->notes, "; -a misses nothing\n");
}
