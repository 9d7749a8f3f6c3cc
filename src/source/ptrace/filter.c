#include "source/ptrace/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
	COMPAT_CLONE = CALL_COMPAT | 120,
	COMPAT_PRCTL = CALL_COMPAT | 172,
	COMPAT_SECCOMP = CALL_COMPAT | 354,
	COMPAT_CLONE3 = CALL_COMPAT | 435,
};

enum call_role call_role(int32_t call)
{
	switch (call) {
	case SYS_clone:
	case COMPAT_CLONE:
		return ROLE_CLONE;
	case SYS_clone3:
	case COMPAT_CLONE3:
		return ROLE_CLONE3;
	case SYS_prctl:
	case COMPAT_PRCTL:
		return ROLE_PRCTL;
	case SYS_seccomp:
	case COMPAT_SECCOMP:
		return ROLE_SECCOMP;
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return ROLE_MAPS;
	default:
		return ROLE_NONE;
	}
}

static bool is_narrow(const struct call_set *calls)
{
	int count = 0;
	for (int32_t call = 0; call < CALL_NUMBERS; call++)
		count += call_set_has(calls, call);
	return count < CALL_NUMBERS / 2;
}

/* A duration means detaching, and a filter that sonde has inherited would hide the calls that it refuses. */
bool filter_suits(const struct trace_config *config, const struct target *target)
{
	return target->from_exec && !config->duration && !config->injections && is_narrow(&config->calls) &&
	       prctl(PR_GET_SECCOMP) == 0;
}

static bool needs_stop(const struct trace_config *config, int32_t call)
{
	enum call_role role = call_role(call);
	return call_set_has(&config->calls, call) || (role == ROLE_MAPS ? config->stacks : role != ROLE_NONE);
}

static void load(filter_program *into, uint32_t offset)
{
	VEC_PUSH(into, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset));
}

static void stop_if(filter_program *into, uint16_t test, uint32_t value, bool outcome)
{
	VEC_PUSH(into, BPF_JUMP(BPF_JMP | BPF_K | test, value, !outcome, outcome));
	VEC_PUSH(into, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | FILTER_MARK));
}

/* The kernel works out beforehand which numbers a filter like this allows, so its length costs nothing. */
void filter_build(const struct trace_config *config, filter_program *into)
{
	load(into, offsetof(struct seccomp_data, arch));
	stop_if(into, BPF_JEQ, AUDIT_ARCH_X86_64, false);
	load(into, offsetof(struct seccomp_data, nr));
	stop_if(into, BPF_JGE, CALL_NUMBERS, true);
	for (int32_t call = 0; call < CALL_NUMBERS; call++)
		if (needs_stop(config, call))
			stop_if(into, BPF_JEQ, call, true);
	VEC_PUSH(into, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
}
