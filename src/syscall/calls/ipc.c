/* System V's shared memory, semaphores and messages, and POSIX message queues. */
#include "syscall/calls/common.h"

#include <fcntl.h>
#include <mqueue.h>
#include <signal.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

enum {
	PERMISSIONS = 0777,
	MESSAGE_COPIED = 8 + 8192, /* The type, and the kernel's default limit on the text. */
};

static void print_key(struct printer *p, uint64_t value)
{
	if ((key_t)value == IPC_PRIVATE)
		put_word(p, "IPC_PRIVATE");
	else
		print_hex32(p, value);
}

static void print_creation(struct printer *p, uint64_t value)
{
	flags_begin(p);
	uint64_t rest = flags_known(p, p->arg->names, (uint32_t)value & ~PERMISSIONS);
	flags_wordf(p, "%#03lo", value & PERMISSIONS);
	flags_end(p, rest);
}

/* Opens the struct that the permissions begin. True if the kernel filled in the rest. */
static bool status_begin(struct printer *p, const char *name, const struct ipc_perm *owner)
{
	bool whole = p->arg->copy.moments == AT_SUCCESS;
	struct_begin(p);
	field(p, name);
	struct_begin(p);
	FIELD(p, put_uid, owner, uid);
	FIELD(p, put_uid, owner, gid);
	FIELD(p, print_mode, owner, mode);
	if (whole) {
		field(p, "key");
		print_uint(p, owner->__key);
		FIELD(p, put_uid, owner, cuid);
		FIELD(p, put_uid, owner, cgid);
	}
	struct_end(p);
	return whole;
}

static void item_memory_status(struct printer *p, const void *item)
{
	const struct shmid_ds *status = item;
	if (status_begin(p, "shm_perm", &status->shm_perm)) {
		FIELD(p, put_uint, status, shm_segsz);
		FIELD(p, put_int, status, shm_cpid);
		FIELD(p, put_int, status, shm_lpid);
		FIELD(p, put_uint, status, shm_nattch);
		FIELD(p, put_int, status, shm_atime);
		FIELD(p, put_int, status, shm_dtime);
		FIELD(p, put_int, status, shm_ctime);
	}
	struct_end(p);
}

static void item_semaphore_status(struct printer *p, const void *item)
{
	const struct semid_ds *status = item;
	if (status_begin(p, "sem_perm", &status->sem_perm)) {
		FIELD(p, put_int, status, sem_otime);
		FIELD(p, put_int, status, sem_ctime);
		FIELD(p, put_uint, status, sem_nsems);
	}
	struct_end(p);
}

static void item_queue_status(struct printer *p, const void *item)
{
	const struct msqid_ds *status = item;
	bool whole = status_begin(p, "msg_perm", &status->msg_perm);
	if (whole) {
		FIELD(p, put_int, status, msg_stime);
		FIELD(p, put_int, status, msg_rtime);
		FIELD(p, put_int, status, msg_ctime);
		FIELD(p, put_uint, status, msg_qnum);
	}
	FIELD(p, put_uint, status, msg_qbytes);
	if (whole) {
		FIELD(p, put_int, status, msg_lspid);
		FIELD(p, put_int, status, msg_lrpid);
	}
	struct_end(p);
}

static void item_operation(struct printer *p, const void *item)
{
	const struct sembuf *step = item;
	struct_begin(p);
	FIELD(p, put_uint, step, sem_num);
	FIELD(p, put_int, step, sem_op);
	field(p, "sem_flg");
	put_flags(p, &sem_flags, (uint16_t)step->sem_flg);
	struct_end(p);
}

static void print_message(struct printer *p, uint64_t value)
{
	int64_t type;
	if (!fetch(p, value, &type, sizeof type))
		return;
	struct_begin(p);
	field(p, "mtype");
	put_int(p, type);
	field(p, "mtext");
	put_data_at(p, value + sizeof type,
		    p->arg->copy.moments == AT_ENTRY ? p->call->args[2] : (uint64_t)p->call->result);
	struct_end(p);
}

static void item_queue_attributes(struct printer *p, const void *item)
{
	const struct mq_attr *attributes = item;
	struct_begin(p);
	FIELD_FLAGS(p, open_flags, attributes, mq_flags);
	FIELD(p, put_int, attributes, mq_maxmsg);
	FIELD(p, put_int, attributes, mq_msgsize);
	FIELD(p, put_int, attributes, mq_curmsgs);
	struct_end(p);
}

static bool creates_queue(const struct call *call)
{
	return call->args[1] & O_CREAT;
}

#define CONTROLS(name, selector_arg, type, item)                      \
	static const struct variant name##_list[] = {                 \
		VARIANT(IPC_STAT, { STRUCT_OUT("buf", type, item) }), \
		VARIANT(IPC_SET, { STRUCT_IN("buf", type, item) }),   \
	};                                                            \
	static const struct variants name = VARIANTS(selector_arg, UINT32_MAX, name##_list, NULL)

CONTROLS(memory_controls, 1, struct shmid_ds, item_memory_status);
CONTROLS(semaphore_controls, 2, struct semid_ds, item_semaphore_status);
CONTROLS(queue_controls, 1, struct msqid_ds, item_queue_status);

#define KEY ARG("key", print_key)
#define CREATION(name, names_) ARG(name, print_creation, .names = &names_)
#define OPERATIONS INT("semid"), ARRAY_IN("tsops", struct sembuf, item_operation, LEN_ARG(2)), UINT("nsops")
#define MESSAGE(moments) ARG("msgp", print_message, .copy = COPY(COPY_BLOCK, moments, .unit = MESSAGE_COPIED))
#define DEADLINE STRUCT_IN("u_abs_timeout", struct timespec, item_timespec)

static const struct call_row rows[] = {
	ROW(29, shmget, 0, IS_IPC, RET_INT, { KEY, SIZE("size"), CREATION("shmflg", shm_creation) }),
	ROW(30, shmat, 0, IS_IPC | IS_MEMORY, RET_ADDRESS,
	    { INT("shmid"), PTR("shmaddr"), FLAGS("shmflg", shm_attach_flags) }),
	ROW(31, shmctl, 0, IS_IPC, RET_INT, { INT("shmid"), SYMBOL("cmd", shm_commands), PTR("buf") },
	    .variants = &memory_controls),
	ROW(67, shmdt, 0, IS_IPC | IS_MEMORY, RET_INT, { PTR("shmaddr") }),
	ROW(64, semget, 0, IS_IPC, RET_INT, { KEY, INT("nsems"), CREATION("semflg", ipc_creation) }),
	ROW(65, semop, 0, IS_IPC, RET_INT, { OPERATIONS }),
	ROW(220, semtimedop, 0, IS_IPC, RET_INT,
	    { OPERATIONS, STRUCT_IN("timeout", struct timespec, item_timespec) }),
	ROW(66, semctl, 0, IS_IPC, RET_INT,
	    { INT("semid"), INT("semnum"), SYMBOL("cmd", sem_commands), PTR("arg") },
	    .variants = &semaphore_controls),
	ROW(68, msgget, 0, IS_IPC, RET_INT, { KEY, CREATION("msgflg", ipc_creation) }),
	ROW(69, msgsnd, 0, IS_IPC, RET_INT,
	    { INT("msqid"), MESSAGE(AT_ENTRY), SIZE("msgsz"), FLAGS("msgflg", msg_flags) }),
	ROW(70, msgrcv, 0, IS_IPC, RET_INT,
	    { INT("msqid"), MESSAGE(AT_SUCCESS), SIZE("msgsz"), LONG("msgtyp"), FLAGS("msgflg", msg_flags) }),
	ROW(71, msgctl, 0, IS_IPC, RET_INT, { INT("msqid"), SYMBOL("cmd", msg_commands), PTR("buf") },
	    .variants = &queue_controls),
	ROW(240, mq_open, 0, IS_DESC, RET_FD,
	    { PATH_IN("u_name"), ARG("oflag", put_open_flags), MODE("mode", .shown = creates_queue),
	      STRUCT_IN("u_attr", struct mq_attr, item_queue_attributes, .shown = creates_queue) }),
	ROW(241, mq_unlink, 0, 0, RET_INT, { PATH_IN("u_name") }),
	ROW(242, mq_timedsend, CALL_FD, IS_DESC, RET_INT,
	    { FD("mqdes"), BYTES_IN("u_msg_ptr", LEN_ARG(2)), SIZE("msg_len"), UINT("msg_prio"), DEADLINE }),
	ROW(243, mq_timedreceive, CALL_FD, IS_DESC, RET_INT,
	    { FD("mqdes"), BYTES_OUT("u_msg_ptr", LEN_RESULT), SIZE("msg_len"),
	      BOXED_OUT("u_msg_prio", unsigned, item_uint), DEADLINE }),
	ROW(244, mq_notify, 0, IS_DESC, RET_INT,
	    { FD("mqdes"), STRUCT_IN("u_notification", struct sigevent, item_sigevent) }),
	ROW(245, mq_getsetattr, 0, IS_DESC, RET_INT,
	    { FD("mqdes"), STRUCT_IN("u_mqstat", struct mq_attr, item_queue_attributes),
	      STRUCT_OUT("u_omqstat", struct mq_attr, item_queue_attributes) }),
};

FAMILY(ipc, rows);
