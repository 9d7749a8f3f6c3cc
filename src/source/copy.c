#include "source/copy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "os/proc.h"
#include "os/sockets.h"
#include "syscall/names.h"

enum {
	WINDOW_SIZE = 512,
	STRING_PIECE = 512,
};

struct copy_host {
	pid_t tid;
	int32_t call;
	bool fd_detail;
	struct buffer out;
	struct sockets sockets;
	/* Numbers are peeked at close together, so one read serves many. */
	uint64_t window_start, window_size;
	uint8_t window[WINDOW_SIZE];
};

/* Returns where the record starts. Its bytes are then appended to `out`. */
static size_t record_begin(struct copy_host *host, enum copied_kind kind, uint64_t key)
{
	buffer_put(&host->out, &(struct copied){ .key = key, .kind = kind }, sizeof(struct copied));
	return host->out.size - sizeof(struct copied);
}

/* Withdraws a record that has got no bytes. Returns how many it has. */
static uint32_t record_end(struct copy_host *host, size_t start)
{
	uint32_t size = host->out.size - start - sizeof(struct copied);
	memcpy(host->out.data + start + offsetof(struct copied, size), &size, sizeof size);
	buffer_put(&host->out, &(uint64_t){ 0 }, -size % 8);
	if (!size)
		host->out.size = start;
	return size;
}

static size_t append_memory(struct copy_host *host, uint64_t address, size_t size)
{
	size_t got = proc_read_memory(host->tid, address, buffer_extend(&host->out, size), size);
	host->out.size -= size - got;
	return got;
}

static __u64 copy_peek(struct copy_host *host, __u64 address, __u32 size)
{
	if (address - host->window_start >= host->window_size ||
	    address - host->window_start + size > host->window_size) {
		host->window_start = address;
		host->window_size = proc_read_memory(host->tid, address, host->window, sizeof host->window);
	}
	__u64 value = 0;
	if (size <= host->window_size)
		memcpy(&value, host->window + (address - host->window_start), size);
	return value;
}

static void copy_memory(struct copy_host *host, __u64 address, __u32 size)
{
	size_t start = record_begin(host, COPIED_MEMORY, address);
	append_memory(host, address, size);
	record_end(host, start);
}

static __u32 copy_string(struct copy_host *host, __u64 address, __u32 size)
{
	size_t start = record_begin(host, COPIED_MEMORY, address);
	for (size_t done = 0, got = STRING_PIECE; done < size && got == STRING_PIECE; done += got) {
		got = append_memory(host, address + done, MIN(size - done, STRING_PIECE));
		const uint8_t *end = memchr(host->out.data + host->out.size - got, 0, got);
		if (end) {
			host->out.size = end + 1 - host->out.data;
			break;
		}
	}
	return record_end(host, start);
}

static void copy_fd_detail(struct copy_host *host, int32_t fd, const char *link)
{
	/* The kind of a file never changes, so a network file system need not be asked. */
	struct statx facts;
	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &facts) != 0)
		return;
	size_t start = record_begin(host, COPIED_FD_DETAIL, fd);
	struct socket_facts socket;
	if (S_ISSOCK(facts.stx_mode) && sockets_find(&host->sockets, link, facts.stx_ino, &socket))
		descriptor_spell_socket(&host->out, &socket);
	else
		descriptor_spell_device(&host->out, facts.stx_mode, facts.stx_rdev_major,
					facts.stx_rdev_minor);
	record_end(host, start);
}

static void copy_fd(struct copy_host *host, __s32 fd)
{
	char link[64], name[COPY_PATH_MAX];
	if (fd == AT_FDCWD)
		snprintf(link, sizeof link, "/proc/%d/cwd", host->tid);
	else
		snprintf(link, sizeof link, "/proc/%d/fd/%d", host->tid, fd);
	ssize_t size = readlink(link, name, sizeof name);
	if (size <= 0)
		return;
	size_t start = record_begin(host, COPIED_FD, fd);
	buffer_put(&host->out, name, size);
	record_end(host, start);
	if (host->fd_detail && fd != AT_FDCWD)
		copy_fd_detail(host, fd, link);
}

static void copy_cut(struct copy_host *host, __u64 address)
{
	record_begin(host, COPIED_CUT, address);
}

static int compare_variants(const void *left, const void *right)
{
	const struct plan_variant *a = left, *b = right;
	return a->call != b->call ? COMPARE(a->call, b->call) : COMPARE(a->selector, b->selector);
}

static bool copy_variant(struct copy_host *host, __u32 selector, struct copy_plan *plan)
{
	size_t count;
	const struct plan_variant *all = syscall_variants(&count),
				  key = { .call = host->call, .selector = selector };
	const struct plan_variant *found =
		count ? bsearch(&key, all, count, sizeof key, compare_variants) : NULL;
	if (found)
		*plan = found->plan;
	return found;
}

#include "abi/copy_step.h"

struct copying {
	struct copier copier;
	bool wanted;
};

struct copying *copying_new(const struct trace_config *config)
{
	struct copying *copying = NEW(struct copying);
	copying->wanted = !config->counts_only;
	copying->copier.options = (struct copy_options){ config->string_limit, config->verbose,
							 config->whole_data, config->fd_detail };
	copying->copier.host.fd_detail = config->fd_detail > 1;
	sockets_init(&copying->copier.host.sockets);
	return copying;
}

struct bytes copying_run(struct copying *copying, pid_t tid, int32_t call, const uint64_t args[6],
			 const int64_t *result)
{
	if (!copying->wanted)
		return (struct bytes){ 0 };
	struct copier *copier = &copying->copier;
	copier->host.tid = tid;
	copier->host.call = call;
	copier->host.out.size = copier->host.window_size = 0;
	memcpy(copier->args, args, sizeof copier->args);
	copier->result = result ? *result : 0;
	copier->word = call & CALL_COMPAT ? 4 : 8;
	copier->plan = syscall_plan(call);
	copy_begin(copier, !result ? AT_ENTRY : result_errno(*result) ? AT_FAILURE : AT_SUCCESS);
	while (copy_turn(copier))
		continue;
	return buffer_bytes(&copier->host.out);
}

void copying_drop(struct copying **copying)
{
	buffer_free(&(*copying)->copier.host.out);
	sockets_free(&(*copying)->copier.host.sockets);
	free(TAKE(*copying));
}
