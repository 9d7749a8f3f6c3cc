#include "probe/attach.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "os/perf_event.h"
#include "os/proc.h"
#include "probe/flow.h"
#include "x86/disassemble.h"

enum {
	CONFIG_RETURN = 1,
	CONFIG_SEMAPHORE_SHIFT = 32,
	UPROBE_MULTI = 48, /* BPF_TRACE_UPROBE_MULTI, which Linux 6.1's headers lack. */
	UPROBE_MULTI_RETURN = 1,
	LINK_OF_KPROBE = 3,
	LINK_OF_KRETPROBE = 4,
	KERNEL_ENOTSUPP = 524,
	CLOSERS_MAX = 32,
};

/* The part of `union bpf_attr` that creates such a link. */
struct multi_link {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags;
	int32_t pid;
	uint32_t zero;
};

static long pmu_type(bool in_kernel)
{
	return file_read_number(in_kernel ? "/sys/bus/event_source/devices/kprobe/type"
					  : "/sys/bus/event_source/devices/uprobe/type",
				-1);
}

struct error *probes_available(bool in_kernel)
{
	if (pmu_type(in_kernel) >= 0)
		return NULL;
	if (in_kernel)
		return error_hint(error_new("this kernel has no kprobes"),
				  "use a tracepoint, or a kernel built with CONFIG_KPROBE_EVENTS");
	return error_hint(error_new("this kernel has no uprobes"), "it needs CONFIG_UPROBE_EVENTS");
}

/* The event points into `site`. Never set `inherit` on it: the kernel would read that pointer again in the
 * target at each fork, and fail the fork. */
static struct error *probe_attr(const struct probe_site *site, struct perf_event_attr *out)
{
	long type = pmu_type(!site->path);
	*out = (struct perf_event_attr){
		.size = sizeof *out,
		.type = type,
		.config = (uint64_t)site->semaphore << CONFIG_SEMAPHORE_SHIFT |
			  (site->at_return ? CONFIG_RETURN : 0),
		.config1 = (uintptr_t)(site->path ? site->path : site->function),
		.config2 = site->offset,
	};
	if (site->address) {
		out->kprobe_func = 0;
		out->kprobe_addr = site->address;
	}
	return type < 0 ? probes_available(!site->path) : NULL;
}

static struct error *refusal(int code, const struct probe_site *site)
{
	if (code == KERNEL_ENOTSUPP)
		code = EOPNOTSUPP;
	struct error *err = error_errno(code, "cannot probe %s+%#" PRIx64,
					site->path ? site->path : site->function, site->offset);
	if (code == EACCES || code == EPERM)
		return error_hint(err, geteuid() ? "run sonde with sudo"
						 : "sonde needs CAP_SYS_ADMIN, and a kernel not in lockdown");
	if (code == EOPNOTSUPP || code == EILSEQ)
		return error_hint(err, "the kernel cannot probe the instruction there");
	if (!site->path && (code == ENOENT || code == EINVAL || code == EADDRNOTAVAIL))
		return error_hint(err, "the function may be inlined, not unique, or barred from probing");
	return err;
}

struct error *probe_open(const struct probe_site *site, pid_t pid, int *fd)
{
	struct perf_event_attr attr;
	TRY(probe_attr(site, &attr));
	*fd = perf_open(&attr, pid, pid == PERF_ANY ? 0 : PERF_ANY);
	return *fd < 0 ? refusal(errno, site) : NULL;
}

static int link_multi(struct multi_link link)
{
	link.attach_type = UPROBE_MULTI;
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link);
	return fd < 0 ? -errno : fd;
}

/* At first such a link took its pid to mean one thread. The kernels that mend this refuse a negative pid. */
static bool has_multi_links(void)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = (int)UPROBE_MULTI);
	SCOPED(fd_drop)
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, COUNT_OF(nothing), &options);
	uint64_t offset = 0;
	struct multi_link link = {
		.program = program, .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset, .count = 1
	};
	if (program < 0 || link_multi(link) != -EBADF)
		return false;
	link.pid = -1;
	return link_multi(link) == -EINVAL;
}

int uprobe_attach_type(void)
{
	static int type = -1;
	if (type < 0)
		type = has_multi_links() ? UPROBE_MULTI : 0;
	return type;
}

static struct error *attach_batch(attachments *into, int program, const struct probe_site *sites,
				  size_t count, pid_t pid)
{
	SCOPED(memory_drop) uint64_t *offsets = xcalloc(count, 3 * sizeof(uint64_t));
	uint64_t *semaphores = offsets + count, *cookies = semaphores + count;
	for (size_t i = 0; i < count; i++) {
		offsets[i] = sites[i].offset;
		semaphores[i] = sites[i].semaphore;
		cookies[i] = sites[i].cookie;
	}
	int link = link_multi((struct multi_link){
		.program = program,
		.path = (uintptr_t)sites->path,
		.offsets = (uintptr_t)offsets,
		.semaphores = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.flags = sites->at_return ? UPROBE_MULTI_RETURN : 0,
		.pid = MAX(pid, 0),
	});
	if (link < 0)
		return refusal(-link, sites);
	VEC_PUSH(into, link);
	return NULL;
}

static struct error *attach_one(attachments *into, int program, const struct probe_site *site, pid_t pid)
{
	SCOPED(fd_drop) int event = -1; /* The link keeps it open. */
	TRY(probe_open(site, pid, &event));
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->cookie);
	int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	if (link < 0)
		return refusal(-link, site);
	VEC_PUSH(into, link);
	return NULL;
}

static size_t batch_size(const struct probe_site *sites, size_t count)
{
	size_t size = 1;
	while (size < count && sites[size].path && strcmp(sites[size].path, sites->path) == 0 &&
	       sites[size].at_return == sites->at_return)
		size++;
	return size;
}

static struct error *check_instruction(const struct probe_site *site)
{
	uint8_t code[X86_INSTRUCTION_MAX];
	SCOPED(fd_drop) int fd = open(site->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = pread(fd, code, sizeof code, (off_t)site->offset);
	if (size <= 0 || !flow_is_mistaken((struct bytes){ code, size }))
		return NULL;
	return error_hint(error_new("cannot probe %s+%#" PRIx64 ": a kernel may take the vector instruction "
				    "there for a jump, and so change what the program computes",
				    site->path, site->offset),
			  "probe another instruction, with FUNCTION+OFFSET");
}

struct error *probes_attach(attachments *into, int program, const struct probe_site *sites, size_t count,
			    pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		TRY(sites[i].path ? check_instruction(&sites[i]) : NULL);
	for (size_t at = 0, size = 0; at < count; at += size) {
		bool batched = sites[at].path && uprobe_attach_type();
		size = batched ? batch_size(sites + at, count - at) : 1;
		TRY(batched ? attach_batch(into, program, sites + at, size, pid)
			    : attach_one(into, program, sites + at, pid));
	}
	return NULL;
}

/* The start of `struct bpf_link_info` for a kprobe. */
struct kprobe_link {
	uint32_t type, id, program, padding;
	uint32_t probe_type, reserved;
	uint64_t name;
	uint32_t name_size, offset;
	uint64_t address, missed;
};

uint64_t probes_missed(const attachments *attached)
{
	uint64_t missed = 0;
	VEC_EACH(fd, attached) {
		struct kprobe_link link = { 0 };
		if (bpf_obj_get_info_by_fd(*fd, &link, &(uint32_t){ sizeof link }) == 0 &&
		    link.type == BPF_LINK_TYPE_PERF_EVENT &&
		    (link.probe_type == LINK_OF_KPROBE || link.probe_type == LINK_OF_KRETPROBE))
			missed += link.missed;
	}
	return missed;
}

struct closing {
	const attachments *attached;
	atomic_size_t next;
};

static void *close_some(void *shared)
{
	struct closing *closing = shared;
	for (size_t i; (i = closing->next++) < closing->attached->count;)
		close(closing->attached->items[i]);
	return NULL;
}

void probes_detach(attachments *attached)
{
	struct closing closing = { .attached = attached };
	pthread_t closers[CLOSERS_MAX];
	size_t started = 0;
	while (started + 1 < MIN(attached->count, CLOSERS_MAX) &&
	       pthread_create(&closers[started], NULL, close_some, &closing) == 0)
		started++;
	close_some(&closing);
	while (started)
		pthread_join(closers[--started], NULL);
	VEC_FREE(attached);
}
