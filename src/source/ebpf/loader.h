/* What every user of eBPF programs needs around libbpf. */
#pragma once

#include "abi/probe.h"
#include "base/buffer.h"

struct bpf_object;
struct bpf_program;

/* Silences libbpf, unless SONDE_BPF_LOG is set. */
void loader_prepare(void);
/* The error, with its remedy, for the errno with which opening, loading or attaching failed. */
struct error *loader_refusal(int code);
/* The sum over all CPUs. */
struct probe_tally loader_tally(const struct bpf_object *object);
/* The kernel skips a program that is already running on the CPU, as when it was preempted there. */
uint64_t loader_skipped_runs(const struct bpf_object *object);
/* Opens a descriptor that is readable after each wake-up of the ring, until epoll_wait takes that. */
struct error *loader_await_ring(int ring_fd, int *ready_fd);
/* Replaces the contents of `into` with what an iterator program writes. */
struct error *iterator_run(struct bpf_program *program, struct buffer *into);
