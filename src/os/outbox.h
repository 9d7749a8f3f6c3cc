/* Messages that wait on disk to be sent, the oldest first. They outlive the process, and several processes
 * may share a folder. */
#pragma once

#include <limits.h>

#include "base/buffer.h"

struct outbox {
	int folder;
	uint64_t bytes_max;
};

/* So many messages, which together stand for so many things. */
struct outbox_count {
	uint64_t messages, things;
};

/* One that nobody else will take while `fd` is open. */
struct outbox_message {
	int fd;
	char name[NAME_MAX + 1];
	uint64_t things;
	struct buffer bytes; /* Empty if the file is damaged. */
};

/* Makes room by removing the oldest messages, and adds those to `dropped`; this one too, if it cannot be
 * kept. The same message is kept only once. */
struct error *outbox_put(const struct outbox *outbox, uint64_t date, uint64_t things, struct bytes message,
			 struct outbox_count *dropped);
/* False if there is none. */
bool outbox_take(const struct outbox *outbox, struct outbox_message *out);
/* Unless `done`, it stays for later. */
void outbox_release(const struct outbox *outbox, struct outbox_message *message, bool done);
struct outbox_count outbox_count(const struct outbox *outbox);
