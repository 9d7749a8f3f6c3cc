#include "os/rights.h"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"

enum {
	GROUPS_MAX = 1024 /* Further ones only give a disguise fewer rights. */
};

/* In a user namespace that does not map root, the system's files have the owner that / has. */
bool user_is_self_or_system(uid_t user)
{
	struct stat top;
	return user == 0 || user == geteuid() || (stat("/", &top) == 0 && user == top.st_uid);
}

bool user_is_stranger(uid_t user)
{
	const char *invoker = getenv("SUDO_UID");
	return !user_is_self_or_system(user) && !(invoker && strtoul(invoker, NULL, 10) == user);
}

/* The calls are made directly, as libc's setgroups would change every thread. */
static bool set_file_identity(uid_t user, gid_t group, const gid_t *groups, int count)
{
	bool grouped = syscall(SYS_setgroups, count, groups) == 0;
	setfsgid(group);
	setfsuid(user);
	return grouped && (gid_t)setfsgid(-1) == group && (uid_t)setfsuid(-1) == user;
}

bool disguise_begin(struct disguise *disguise, uid_t user)
{
	if (!user || geteuid() != 0)
		return true;
	struct passwd entry, *account = NULL;
	char text[4096];
	getpwuid_r(user, &entry, text, sizeof text, &account);
	gid_t group = account ? account->pw_gid : USER_ANYONE, groups[GROUPS_MAX];
	int count = account ? GROUPS_MAX : 0, own = getgroups(0, NULL);
	if (account)
		getgrouplist(account->pw_name, group, groups, &count);
	*disguise = (struct disguise){ true, xcalloc(own, sizeof(gid_t)), own };
	return getgroups(own, disguise->groups) == own &&
	       set_file_identity(user, group, groups, MIN(count, GROUPS_MAX));
}

void disguise_end(struct disguise *disguise)
{
	if (disguise->worn)
		set_file_identity(0, getegid(), disguise->groups, disguise->group_count);
	free(disguise->groups);
}
