/* The requests about network interfaces. */
#include "syscall/calls/ioctl.h"

#include <linux/sockios.h>
#include <net/if.h>

#include "syscall/calls/network.h"

static void put_protocol_address(struct printer *p, const struct sockaddr *address)
{
	put_sockaddr(p, (struct bytes){ (const uint8_t *)address, sizeof *address });
}

static void put_hardware_address(struct printer *p, const struct sockaddr *address)
{
	const uint8_t *b = (const uint8_t *)address->sa_data;
	struct_begin(p);
	FIELD_SYMBOL(p, hardware_types, address, sa_family);
	field(p, "sa_data");
	put_wordf(p, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3], b[4], b[5]);
	struct_end(p);
}

static void put_setting(struct printer *p, const struct ifreq *request)
{
	switch ((uint32_t)p->call->args[1]) {
	case SIOCGIFINDEX:
		FIELD(p, put_int, request, ifr_ifindex);
		break;
	case SIOCGIFFLAGS:
	case SIOCSIFFLAGS:
		field(p, "ifr_flags");
		put_flags(p, &interface_flags, (uint16_t)request->ifr_flags);
		break;
	case SIOCGIFMTU:
	case SIOCSIFMTU:
		FIELD(p, put_int, request, ifr_mtu);
		break;
	case SIOCGIFTXQLEN:
	case SIOCSIFTXQLEN:
		FIELD(p, put_int, request, ifr_qlen);
		break;
	case SIOCGIFHWADDR:
	case SIOCSIFHWADDR:
		FIELD_AT(p, put_hardware_address, request, ifr_hwaddr);
		break;
	case SIOCGIFNETMASK:
	case SIOCSIFNETMASK:
		FIELD_AT(p, put_protocol_address, request, ifr_netmask);
		break;
	case SIOCGIFBRDADDR:
		FIELD_AT(p, put_protocol_address, request, ifr_broadaddr);
		break;
	default:
		FIELD_AT(p, put_protocol_address, request, ifr_addr);
	}
}

void print_ifreq(struct printer *p, uint64_t value)
{
	struct ifreq request;
	if (!fetch(p, value, &request, sizeof request))
		return;
	bool by_index = (uint32_t)p->call->args[1] == SIOCGIFNAME;
	bool whole = p->arg->copy.moments == AT_ENTRY || !call_failed(p->call);
	struct_begin(p);
	if (by_index)
		FIELD(p, put_int, &request, ifr_ifindex);
	if (!by_index || whole)
		FIELD_CHARS(p, &request, ifr_name);
	if (!by_index && whole)
		put_setting(p, &request);
	struct_end(p);
}

static void item_interface(struct printer *p, const void *item)
{
	const struct ifreq *request = item;
	struct_begin(p);
	FIELD_CHARS(p, request, ifr_name);
	FIELD_AT(p, put_protocol_address, request, ifr_addr);
	struct_end(p);
}

static void put_list_size(struct printer *p, int size)
{
	put_int(p, size);
	if (size > 0 && size % sizeof(struct ifreq) == 0)
		put_comment(p, "%zu * sizeof(struct ifreq)", size / sizeof(struct ifreq));
}

void item_ifconf(struct printer *p, const void *item)
{
	const struct ifconf *list = item;
	struct ifconf given = *list;
	if (list->ifc_buf)
		peek_entry(p, p->call->args[2], &given, sizeof given);
	struct_begin(p);
	FIELD(p, put_list_size, &given, ifc_len);
	if (given.ifc_len != list->ifc_len) {
		put_changed(p);
		put_list_size(p, list->ifc_len);
	}
	field(p, "ifc_buf");
	put_array_at(p, (uintptr_t)list->ifc_buf, (uint32_t)list->ifc_len / sizeof(struct ifreq),
		     sizeof(struct ifreq), item_interface);
	struct_end(p);
}
