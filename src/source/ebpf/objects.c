/* Spells out the objects and threads that the kernel side describes. */
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "source/awaited.h"
#include "source/ebpf/internal.h"

struct party party_decode(const struct probe_party *raw, char comm[PROBE_COMM_BYTES + 1])
{
	memcpy(comm, raw->comm, PROBE_COMM_BYTES);
	comm[PROBE_COMM_BYTES] = 0;
	return (struct party){ raw->pid, raw->tid, raw->tid ? comm : NULL, raw->watched };
}

/* The names come from the file up, and are wanted from the root down. */
void dentries_join(const struct probe_object *raw, const char *names, char *out)
{
	char *at = stpcpy(out, raw->name_cut ? "..." : raw->name_size ? "" : "/");
	for (size_t end = raw->name_size; end > 0;) {
		const char *before = memrchr(names, 0, end - 1), *name = before ? before + 1 : names;
		*at++ = '/';
		at = mempcpy(at, name, names + end - 1 - name);
		*at = 0;
		end = name - names;
	}
}

static struct probe_inet inet_of(const struct probe_object *raw, const char *raw_name)
{
	struct probe_inet inet = { .since_sent = PROBE_NEVER, .since_received = PROBE_NEVER };
	if (raw->form == FORM_INET)
		memcpy(&inet, raw_name, sizeof inet);
	return inet;
}

/* The coarse clock moves once in each tick. A count is negative if data moved while it was taken. */
static uint64_t ticks_to_time(uint32_t ticks)
{
	struct timespec tick;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return ticks > INT32_MAX ? 0 : ticks * (uint64_t)tick.tv_nsec;
}

uint64_t object_since_received(const struct probe_object *raw, const char *raw_name)
{
	return ticks_to_time(inet_of(raw, raw_name).since_received);
}

uint64_t object_round_trip(const struct probe_object *raw, const char *raw_name)
{
	struct probe_inet inet = inet_of(raw, raw_name);
	bool fresh = inet.since_received < inet.since_sent &&
		     ticks_to_time(inet.since_received) < 100 * MILLISECOND;
	return fresh ? ticks_to_time(inet.since_sent) : 0;
}

bool object_owes_reply(const struct probe_object *raw, const char *raw_name)
{
	struct probe_inet inet = inet_of(raw, raw_name);
	return raw->accepted && inet.since_received < inet.since_sent;
}

/* DNS puts its length before each label. */
static void append_question(char *name, size_t room, const char *labels, size_t size)
{
	size_t used = strlen(name);
	for (size_t at = 0; at < size && labels[at] > 0 && used < room; at += labels[at] + 1)
		used += snprintf(name + used, room - used, "%s%.*s", at ? "." : OBJECT_QUESTION,
				 (int)MIN((size_t)labels[at], size - at - 1), labels + at + 1);
}

static enum object_kind kind_of(const struct probe_object *raw)
{
	if (raw->form == FORM_TEXT)
		return OBJECT_PATH;
	if (S_ISFIFO(raw->mode))
		return OBJECT_PIPE;
	if (S_ISSOCK(raw->mode))
		return OBJECT_SOCKET;
	if (S_ISCHR(raw->mode))
		return OBJECT_DEVICE;
	return raw->form == FORM_PSEUDO ? OBJECT_ANON : OBJECT_FILE;
}

struct object object_decode(const struct probe_object *raw, const char *raw_name, struct decoded *storage)
{
	if (raw->form == FORM_NONE)
		return (struct object){ .fd = -1 };
	char *name = storage->name;
	const size_t room = sizeof storage->name;
	const int size = raw->name_size;
	const unsigned long long inode = raw->inode;
	struct object object = { kind_of(raw), name, inode, raw->flags & (OBJECT_ASKED - 1), raw->fd };
	const struct probe_inet inet = inet_of(raw, raw_name);
	object.flags |= raw->accepted ? OBJECT_ACCEPTED : 0;

	switch (raw->form) {
	case FORM_DENTRIES:
		dentries_join(raw, raw_name, name);
		break;
	case FORM_INET:
		object.flags |= inet.since_sent < inet.since_received ? OBJECT_ASKED : 0;
		object.flags |= awaited_spell_inet(raw->family, &inet, name, room);
		append_question(name, room, raw_name + sizeof inet, size - sizeof inet);
		break;
	case FORM_UNIX:
		/* An abstract name begins with a NUL, which is spelled @. */
		if (size)
			snprintf(name, room, "unix %c%.*s", raw_name[0] ? raw_name[0] : '@', size - 1,
				 raw_name + 1);
		else
			snprintf(name, room, "unix:[%llu]", inode);
		object.flags |= raw->peer_link ? 0 : OBJECT_LISTENS;
		break;
	case FORM_SOCKET:
		snprintf(name, room, "%s:[%llu]", raw->family == AF_NETLINK ? "netlink" : "socket", inode);
		break;
	default:
		if (object.kind == OBJECT_PIPE)
			snprintf(name, room, "pipe:[%llu]", inode);
		else
			snprintf(name, room, "%.*s%s", size, raw_name, raw->name_cut ? "..." : "");
	}
	return object;
}
