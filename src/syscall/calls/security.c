/* Sandboxes, security modules and keys. */
#include "syscall/calls/common.h"

#include <linux/keyctl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>

static void item_notification_sizes(struct printer *p, const void *item)
{
	const struct seccomp_notif_sizes *sizes = item;
	struct_begin(p);
	FIELD(p, put_uint, sizes, seccomp_notif);
	FIELD(p, put_uint, sizes, seccomp_notif_resp);
	FIELD(p, put_uint, sizes, seccomp_data);
	struct_end(p);
}

static const struct variant seccomp_list[] = {
	VARIANT(SECCOMP_SET_MODE_STRICT, { HEX32("flags"), PTR("uargs") }),
	VARIANT(SECCOMP_SET_MODE_FILTER, { FLAGS("flags", seccomp_flags), SECCOMP_FILTER_IN("uargs") }),
	VARIANT(SECCOMP_GET_ACTION_AVAIL,
		{ HEX32("flags"), BOXED_SYMBOL("uargs", AT_ENTRY, seccomp_actions) }),
	VARIANT(SECCOMP_GET_NOTIF_SIZES,
		{ HEX32("flags"), STRUCT_OUT("uargs", struct seccomp_notif_sizes, item_notification_sizes) }),
};
static const struct variants seccomp_operations = VARIANTS(0, UINT32_MAX, seccomp_list, "SECCOMP_???");

static void print_ruleset(struct printer *p, uint64_t value)
{
	struct {
		uint64_t handled_access_fs, handled_access_net, scoped;
	} rules;
	if (!fetch_sized(p, value, &rules, sizeof rules, sizeof rules.handled_access_fs))
		return;
	struct_begin(p);
	FIELD_FLAGS(p, landlock_file_rights, &rules, handled_access_fs);
	if (rules.handled_access_net)
		FIELD_FLAGS(p, landlock_network_rights, &rules, handled_access_net);
	if (rules.scoped)
		FIELD_FLAGS(p, landlock_scopes, &rules, scoped);
	struct_end(p);
}

/* With a flag, the result is a version instead. */
static const struct variant ruleset_list[] = { { .selector = 0, .result = RET_FD } };
static const struct variants ruleset_uses = VARIANTS(2, UINT32_MAX, ruleset_list, NULL);

static void item_path_rule(struct printer *p, const void *item)
{
	const struct landlock_path_beneath_attr *rule = item;
	struct_begin(p);
	FIELD_FLAGS(p, landlock_file_rights, rule, allowed_access);
	FIELD(p, put_fd, rule, parent_fd);
	struct_end(p);
}

struct port_rule {
	uint64_t allowed_access, port;
};

static void item_port_rule(struct printer *p, const void *item)
{
	const struct port_rule *rule = item;
	struct_begin(p);
	FIELD_FLAGS(p, landlock_network_rights, rule, allowed_access);
	FIELD(p, put_uint, rule, port);
	struct_end(p);
}

static const struct variant rule_list[] = {
	VARIANT(LANDLOCK_RULE_PATH_BENEATH,
		{ STRUCT_IN("rule_attr", struct landlock_path_beneath_attr, item_path_rule),
		  HEX32("flags") }),
	VARIANT_IS(LANDLOCK_RULE_NET_PORT, 2,
		   { STRUCT_IN("rule_attr", struct port_rule, item_port_rule), HEX32("flags") }),
};
static const struct variants rule_types = VARIANTS(1, UINT32_MAX, rule_list, "LANDLOCK_RULE_???");

static void print_key(struct printer *p, uint64_t value)
{
	put_symbol_or_int(p, &special_keys, (int32_t)value);
}

/* The result is the size of the whole, which may exceed the buffer. */
static void print_key_data(struct printer *p, uint64_t value)
{
	if (call_failed(p->call))
		put_address(p, value);
	else
		put_data_at(p, value, MIN((uint64_t)p->call->result, p->call->args[3]));
}

#define KEY(name) ARG(name, print_key)
#define KEY_DATA_OUT                                                                                \
	KEY("key"), ARG("buffer", print_key_data, .copy = COPY(COPY_DATA, AT_SUCCESS, LEN_RESULT)), \
		SIZE("buflen")
#define KEY_DATA_IN KEY("key"), BYTES_IN("payload", LEN_ARG(3)), SIZE("plen")

static const struct variant key_list[] = {
	VARIANT(KEYCTL_GET_KEYRING_ID, { KEY("key"), INT("create") }),
	VARIANT(KEYCTL_JOIN_SESSION_KEYRING, { TEXT_IN("name") }),
	VARIANT(KEYCTL_UPDATE, { KEY_DATA_IN }),
	VARIANT(KEYCTL_INSTANTIATE, { KEY_DATA_IN, KEY("keyring") }),
	VARIANT(KEYCTL_REVOKE, { KEY("key") }),
	VARIANT(KEYCTL_CLEAR, { KEY("keyring") }),
	VARIANT(KEYCTL_INVALIDATE, { KEY("key") }),
	VARIANT(KEYCTL_ASSUME_AUTHORITY, { KEY("key") }),
	VARIANT(KEYCTL_CHOWN, { KEY("key"), UID("uid"), UID("gid") }),
	VARIANT(KEYCTL_SETPERM, { KEY("key"), HEX32("perm") }),
	VARIANT(KEYCTL_DESCRIBE, { KEY_DATA_OUT }),
	VARIANT(KEYCTL_READ, { KEY_DATA_OUT }),
	VARIANT(KEYCTL_GET_SECURITY, { KEY_DATA_OUT }),
	VARIANT(KEYCTL_LINK, { KEY("key"), KEY("keyring") }),
	VARIANT(KEYCTL_UNLINK, { KEY("key"), KEY("keyring") }),
	VARIANT(KEYCTL_SEARCH,
		{ KEY("keyring"), TEXT_IN("type"), TEXT_IN("description"), KEY("destination") }),
	VARIANT(KEYCTL_NEGATE, { KEY("key"), UINT("timeout"), KEY("keyring") }),
	VARIANT(KEYCTL_SET_REQKEY_KEYRING, { SYMBOL("default", key_defaults) }),
	VARIANT(KEYCTL_SET_TIMEOUT, { KEY("key"), UINT("timeout") }),
	VARIANT(KEYCTL_SESSION_TO_PARENT, NO_ARGS),
	VARIANT(KEYCTL_GET_PERSISTENT, { UID("uid"), KEY("keyring") }),
};
static const struct variants key_operations = VARIANTS(0, UINT32_MAX, key_list, NULL);

static const struct call_row rows[] = {
	ROW(317, seccomp, 0, 0, RET_INT, { SELECTOR("op"), HEX32("flags"), PTR("uargs") },
	    .variants = &seccomp_operations),
	ROW(444, landlock_create_ruleset, 0, IS_DESC, RET_INT,
	    { SIZED_IN("attr", print_ruleset, 1), SIZE("size"), FLAGS("flags", landlock_flags) },
	    .variants = &ruleset_uses),
	ROW(445, landlock_add_rule, 0, IS_DESC, RET_INT,
	    { FD("ruleset_fd"), SELECTOR("rule_type"), PTR("rule_attr"), HEX32("flags") },
	    .variants = &rule_types),
	ROW(446, landlock_restrict_self, 0, IS_DESC, RET_INT, { FD("ruleset_fd"), HEX32("flags") }),
	ROW(459, lsm_get_self_attr, 0, 0, RET_INT,
	    { SYMBOL("attr", lsm_attributes), PTR("ctx"), BOXED_OUT("size", uint32_t, item_uint),
	      HEX32("flags") }),
	ROW(460, lsm_set_self_attr, 0, 0, RET_INT,
	    { SYMBOL("attr", lsm_attributes), PTR("ctx"), UINT("size"), HEX32("flags") }),
	ROW(461, lsm_list_modules, 0, 0, RET_INT,
	    { ARRAY_OUT("ids", uint64_t, item_ulong, LEN_RESULT), BOXED_OUT("size", uint32_t, item_uint),
	      HEX32("flags") }),
	ROW(248, add_key, 0, 0, RET_INT,
	    { TEXT_IN("_type"), TEXT_IN("_description"), BYTES_IN("_payload", LEN_ARG(3)), SIZE("plen"),
	      KEY("ringid") }),
	ROW(249, request_key, 0, 0, RET_INT,
	    { TEXT_IN("_type"), TEXT_IN("_description"), TEXT_IN("_callout_info"), KEY("destringid") }),
	ROW(250, keyctl, 0, 0, RET_INT,
	    { SYMBOL("option", key_commands), HEX("arg2"), HEX("arg3"), HEX("arg4"), HEX("arg5") },
	    .variants = &key_operations),
};

FAMILY(security, rows);
