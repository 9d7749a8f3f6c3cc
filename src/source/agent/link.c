/* The area is System V memory: a process attaches it by number, so none needs to keep a descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "agent/inject.h"
#include "agent/sys_x86.h"
#include "os/user.h"
#include "out/text.h"
#include "source/agent/internal.h"

enum {
	LANES_MAX = 4096,
	LANES_MIN = 16,
	ADDRESS_SPACE_SHARE = 8,
};

static const char *const obstacle_texts[OBSTACLE_COUNT] = {
	[OBSTACLE_STATIC] = "it is statically linked, so it loads no libraries",
	[OBSTACLE_PRIVILEGED] = "it is setuid, setgid or has capabilities, so its loader admits no agent",
	[OBSTACLE_OTHER_MACHINE] = "it is not an x86-64 program",
	[OBSTACLE_OUT_OF_REACH] =
		"it was started as another user, in another namespace, without /proc or under tight limits",
	[OBSTACLE_NO_PATCHING] = "a security policy forbids changes to its code",
};

static uint64_t whole_pages(uint64_t size)
{
	return (size + PAGE_BYTES - 1) & -PAGE_BYTES;
}

/* Only pages that are touched take memory, but all of them count against a limit on the address space. */
static struct agent_layout lay_out(const struct agent_spec *spec, uint32_t lanes)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	struct agent_layout layout = { .image_size = spec->image.size,
				       .ring_bytes = spec->ring_bytes,
				       .follow = spec->follow };
	getrlimit(RLIMIT_AS, &limit);
	layout.space_size =
		whole_pages(AGENT_MAIL_BYTES + spec->ring_bytes + AGENT_RECORD_MAX + spec->own_bytes);
	layout.lane_count =
		MAX(LANES_MIN, MIN(lanes, limit.rlim_cur / ADDRESS_SPACE_SHARE / layout.space_size));
	layout.image_at = whole_pages(sizeof(struct agent_area));
	layout.settings_at = layout.image_at + whole_pages(spec->image.size);
	layout.lanes_at = layout.settings_at + whole_pages(spec->settings_bytes);
	layout.spaces_at = layout.lanes_at + whole_pages(layout.lane_count * sizeof(struct agent_lane));
	layout.size = layout.spaces_at + layout.lane_count * layout.space_size;
	return layout;
}

static struct error *create_area(struct agent_link *link)
{
	link->area_id = -1;
	for (uint32_t lanes = LANES_MAX; link->area_id < 0 && lanes >= LANES_MIN; lanes /= 4) {
		link->layout = lay_out(&link->spec, lanes);
		link->area_id = shmget(IPC_PRIVATE, link->layout.size, IPC_CREAT | SHM_NORESERVE | 0600);
	}
	void *area = link->area_id < 0 ? (void *)-1 : shmat(link->area_id, NULL, 0);
	int code = errno;
	/* It can still be attached, and vanishes with its last user. */
	shmctl(link->area_id, IPC_RMID, NULL);
	if (area == (void *)-1)
		return error_hint(error_errno(code, "cannot make memory to share with the command"),
				  "see kernel.shmmax and kernel.shmall");
	link->area = area;
	link->area->layout = link->layout;
	memcpy((char *)area + link->layout.image_at, link->spec.image.data, link->spec.image.size);
	return NULL;
}

static struct error *hand_area_to(struct agent_link *link, const char *name)
{
	SCOPED(user_free) struct user user = { 0 };
	TRY(user_find(name, &user));
	link->user = user.uid;
	struct shmid_ds facts = { .shm_perm = { .uid = user.uid, .gid = user.gid, .mode = 0600 } };
	if (shmctl(link->area_id, IPC_SET, &facts) != 0)
		return error_errno(errno, "cannot share memory with user %s", name);
	return NULL;
}

/* In the child. What it finds wrong, agent_link_start reads from the first note. */
static void inject(struct launch_hook *hook, const char *program)
{
	struct agent_link *link = CONTAINER_OF(hook, struct agent_link, hook);
	struct injection injection = { link->spec.image.data, link->spec.image.size, link->area_id, false };
	char **room = xcalloc(1, inject_room(environ));
	enum agent_obstacle obstacle = inject_obstacle(AT_FDCWD, program);
	if (!obstacle && inject_environment(&injection, environ, room) < 0)
		obstacle = OBSTACLE_OUT_OF_REACH;
	link->area->notes[0].obstacle = obstacle;
	environ = room;
}

struct error *agent_link_open(const struct agent_spec *spec, struct agent_link **out)
{
	SCOPED(agent_link_drop) struct agent_link *link = NEW(struct agent_link);
	link->spec = *spec;
	link->hook.before_exec = inject;
	link->readers = xcalloc(LANES_MAX, sizeof *link->readers);
	link->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (link->ready_fd < 0)
		return error_errno(errno, "cannot wait for the command");
	TRY(create_area(link));
	if (spec->user)
		TRY(hand_area_to(link, spec->user));
	*out = TAKE(link);
	return NULL;
}

struct launch_hook *agent_link_hook(struct agent_link *link)
{
	return &link->hook;
}

void *agent_link_settings(struct agent_link *link)
{
	return (char *)link->area + link->layout.settings_at;
}

uid_t agent_link_user(const struct agent_link *link)
{
	return link->user;
}

bool agent_link_is_area(const struct agent_link *link, const struct proc_mapping *mapping)
{
	return mapping->inode == (uint64_t)link->area_id && text_starts(mapping->path, "/SYSV") &&
	       mapping->offset + (mapping->end - mapping->start) == link->layout.size;
}

int agent_link_ready_fd(const struct agent_link *link)
{
	return link->ready_fd;
}

uint64_t agent_link_lost(const struct agent_link *link)
{
	return link->area->lost;
}

void futex_wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

static void answer_mail(struct agent_link *link, uint32_t number, struct buffer *question)
{
	struct agent_lane *lane = area_lane(link->area, &link->layout, number);
	if (__atomic_load_n(&lane->mail, __ATOMIC_ACQUIRE) != MAIL_ASKED)
		return;
	uint8_t *mail = area_mail(link->area, &link->layout, number);
	struct agent_identity who = lane->who;
	uint32_t size = __atomic_load_n(&lane->mail_size, __ATOMIC_RELAXED);
	question->size = 0;
	buffer_put(question, mail, MIN(size, AGENT_MAIL_BYTES));
	struct agent_listener *listener = link->listener;
	lane->mail_size =
		listener->answer ? listener->answer(listener, &who, buffer_bytes(question), mail) : 0;
	__atomic_store_n(&lane->mail, MAIL_IDLE, __ATOMIC_RELEASE);
	futex_wake(&lane->mail);
}

/* However this thread ends, the kernel then clears `recorder`. A robust mutex would do the same, but would
 * keep pointers where the target can write. */
static void hold_recorder_word(struct agent_link *link)
{
	static __thread struct robust_list_head list;
	static __thread struct robust_list entry;
	entry.next = &list.list;
	list.list.next = &entry;
	list.futex_offset = (char *)&link->area->recorder - (char *)&entry;
	syscall(SYS_set_robust_list, &list, sizeof list);
	__atomic_store_n(&link->area->recorder, gettid(), __ATOMIC_SEQ_CST);
	sem_post(&link->listening);
}

static void *serve(void *context)
{
	struct agent_link *link = context;
	SCOPED(buffer_free) struct buffer question = { 0 };
	hold_recorder_word(link);
	for (;;) {
		uint32_t rung = __atomic_load_n(&link->area->doorbell, __ATOMIC_SEQ_CST);
		if (__atomic_load_n(&link->stopping, __ATOMIC_SEQ_CST))
			return NULL;
		bool starved = lanes_used(link) == link->layout.lane_count;
		for (uint32_t number = 0; number < lanes_used(link); number++) {
			answer_mail(link, number, &question);
			starved |= area_lane(link->area, &link->layout, number)->starved;
		}
		if (starved)
			eventfd_write(link->ready_fd, 1);
		/* The target could undo the ring that tells this thread to stop. */
		syscall(SYS_futex, &link->area->doorbell, FUTEX_WAIT, rung,
			&(struct timespec){ .tv_sec = 1 });
	}
}

static struct error *server_start(struct agent_link *link)
{
	pthread_attr_t attributes;
	sigset_t blocked;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS); /* See image_changed. */
	sem_init(&link->listening, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &blocked);
	int code = pthread_create(&link->server, &attributes, serve, link);
	pthread_attr_destroy(&attributes);
	if (code)
		return error_errno(code, "cannot start a thread");
	link->serving = true;
	TEMP_FAILURE_RETRY(sem_wait(&link->listening));
	return NULL;
}

void server_stop(struct agent_link *link)
{
	if (!link->serving)
		return;
	__atomic_store_n(&link->stopping, true, __ATOMIC_SEQ_CST);
	__atomic_add_fetch(&link->area->doorbell, 1, __ATOMIC_SEQ_CST);
	futex_wake(&link->area->doorbell);
	pthread_join(link->server, NULL);
	link->serving = false;
}

struct error *agent_link_start(struct agent_link *link, struct launch *launch,
			       struct agent_listener *listener)
{
	uint32_t obstacle = link->area->notes[0].obstacle;
	if (obstacle && obstacle < OBSTACLE_COUNT)
		return error_hint(error_new("cannot work inside %s: %s", launch_program(launch),
					    obstacle_texts[obstacle]),
				  "%s", link->spec.instead);
	link->listener = listener;
	return server_start(link);
}

struct error *tell_obstacles(struct agent_link *link, bool last)
{
	struct agent_listener *listener = link->listener;
	for (; link->notes_told < AGENT_NOTES; link->notes_told++) {
		const struct agent_note *note = &link->area->notes[link->notes_told];
		uint32_t obstacle = __atomic_load_n(&note->obstacle, __ATOMIC_ACQUIRE);
		if (!obstacle || obstacle >= OBSTACLE_COUNT)
			break;
		SCOPED(memory_drop)
		char *text = xasprintf("%.*s was not watched: %s", (int)sizeof note->program, note->program,
				       obstacle_texts[obstacle]);
		TRY(listener->note(listener, text));
	}
	if (last && link->area->note_count > AGENT_NOTES)
		TRY(listener->note(listener, "still more programs were not watched"));
	if (last && !link->area->images)
		TRY(listener->note(listener,
				   "the command ended or was stopped before its loader ran sonde's agent"));
	return NULL;
}

void agent_link_drop(struct agent_link **owner)
{
	struct agent_link *link = TAKE(*owner);
	if (!link)
		return;
	server_stop(link);
	if (link->area)
		shmdt(link->area);
	fd_drop(&link->ready_fd);
	free(link->readers);
	VEC_FREE(&link->pending);
	buffer_free(&link->record);
	free(link);
}
