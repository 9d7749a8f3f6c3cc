#include "os/user.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/syscall.h>

#include "base/alloc.h"

struct error *user_find(const char *word, struct user *out)
{
	char *end;
	unsigned long number = strtoul(word, &end, 10);
	bool numeric = isdigit((unsigned char)*word) && !*end && number < (uid_t)-1;
	const struct passwd *account = getpwnam(word);
	if (!account && numeric)
		account = getpwuid(number);
	if (account)
		*out = (struct user){ account->pw_uid, account->pw_gid, xstrdup(account->pw_name),
				      xstrdup(account->pw_dir) };
	else if (numeric)
		*out = (struct user){ .uid = number, .gid = number };
	else
		return error_hint(error_new("there is no user '%s'", word),
				  "give a name that getent passwd lists, or a number");
	return NULL;
}

/* A change of user leaves the inheritable set, and under some secure bits all the others. */
static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capset, &header, none) == 0;
}

static bool change_identity(const struct user *user)
{
	return (user->name ? initgroups(user->name, user->gid) : setgroups(0, NULL)) == 0 &&
	       setresgid(user->gid, user->gid, user->gid) == 0 &&
	       setresuid(user->uid, user->uid, user->uid) == 0;
}

int user_become(const struct user *user)
{
	bool already = user->uid != 0 && user->uid == getuid() && user->uid == geteuid();
	if ((!already && !change_identity(user)) || (user->uid != 0 && !drop_capabilities()))
		return errno;
	if (user->name) {
		setenv("USER", user->name, 1);
		setenv("LOGNAME", user->name, 1);
		setenv("HOME", user->home, 1);
	}
	return 0;
}

void user_free(struct user *user)
{
	free(user->name);
	free(user->home);
}
