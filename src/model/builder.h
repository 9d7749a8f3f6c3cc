/* What the files that build a timeline share. */
#pragma once

#include "model/timeline.h"

enum {
	FINISHES_KEPT = 8
};

/* A thread ended, or blocked after `length` of unbroken work. */
struct finish {
	struct thread *thread;
	uint64_t time, length;
};

struct open_request {
	struct process *process;
	uint64_t since;
};

struct builder {
	struct event_sink sink;
	struct timeline *timeline;
	struct map threads, processes; /* By id: the newest that had it */
	struct finish finishes[FINISHES_KEPT];
	size_t finish_count;
	uint64_t last_timeout; /* The newest turn in which a wait on a futex timed out. */
	struct map meanings;   /* A stack to struct meaning */
	struct map polls;      /* An event loop to its newest turn */
	uint64_t last_look;    /* When holders were last looked for. */
	VEC(struct open_request) unanswered;
};

struct thread *builder_find(const struct builder *builder, uint32_t tid);

/* turns.c */
void turns_begin(struct builder *builder, struct thread *thread, const struct event *event);
void turns_leave(struct builder *builder, struct thread *thread, const struct event *event);
void turns_enter(struct builder *builder, struct thread *thread, const struct event *event);
/* For an event that only a running thread can cause. */
void turns_prove_running(struct builder *builder, struct thread *thread, const struct event *event);
void turns_return(struct builder *builder, struct thread *thread, const struct event *event);
void turns_add_holder(struct builder *builder, struct thread *thread, const struct event *event);
/* At the thread's end, or at the timeline's. */
void turns_close(struct builder *builder, struct thread *thread, uint64_t time);

/* clients.c */
/* For the wait that has just become the thread's last. */
void clients_leave(struct builder *builder, struct thread *thread, struct wait *wait);
void clients_enter(struct builder *builder, struct thread *thread, const struct event *event);
void clients_return(struct builder *builder, struct thread *thread, const struct wait *wait);
void clients_add_sum(struct builder *builder, struct thread *thread, const struct event *event);
void clients_add_holder(struct builder *builder, struct thread *thread, const struct event *event);
void clients_close(struct builder *builder);
