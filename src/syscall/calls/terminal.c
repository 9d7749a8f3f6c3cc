/* A terminal's settings. */
#include "syscall/calls/ioctl.h"

#include <asm/termbits.h>
#include <asm/termios.h>

/* Where strace has no flag to show, it shows nothing. */
static void put_modes(struct printer *p, const struct names *names, uint32_t modes)
{
	if (modes || in_json(p))
		put_flags(p, names, modes);
	else
		put_word(p, "");
}

static void put_output_modes(struct printer *p, uint32_t modes)
{
	flags_begin(p);
	uint64_t rest = flags_known(p, &output_delays, modes);
	flags_end(p, flags_known(p, &output_modes, rest));
	if (!rest)
		put_suffix(p, "|");
}

static void put_control_modes(struct printer *p, uint32_t modes)
{
	flags_begin(p);
	flags_word(p, name_of(&line_speeds, modes & CBAUD));
	if (modes & CIBAUD)
		flags_wordf(p, "%s<<IBSHIFT", name_of(&line_speeds, (modes & CIBAUD) >> IBSHIFT));
	flags_end(p, flags_known(p, &control_modes, modes & ~(CBAUD | CIBAUD)));
}

static void put_characters(struct printer *p, const cc_t characters[NCCS])
{
	array_begin(p);
	for (int i = 0; i < NCCS; i++) {
		char index[sizeof "[-2147483648]="];
		const char *name = name_of(&control_characters, i);
		if (name)
			snprintf(index, sizeof index, "[%s]=", name);
		else
			snprintf(index, sizeof index, "[%d]=", i);
		put_prefix(p, index);
		put_hex(p, characters[i]);
	}
	array_end(p);
}

static void put_settings(struct printer *p, const struct termios *settings)
{
	field(p, "c_iflag");
	put_modes(p, &input_modes, settings->c_iflag);
	FIELD(p, put_output_modes, settings, c_oflag);
	FIELD(p, put_control_modes, settings, c_cflag);
	field(p, "c_lflag");
	put_modes(p, &local_modes, settings->c_lflag);
	if (!p->options->verbose) {
		put_more(p);
		return;
	}
	FIELD_SYMBOL(p, line_disciplines, settings, c_line);
	FIELD(p, put_characters, settings, c_cc);
}

void item_termios(struct printer *p, const void *item)
{
	struct_begin(p);
	put_settings(p, item);
	struct_end(p);
}

void item_termios2(struct printer *p, const void *item)
{
	const struct termios2 *settings = item;
	struct_begin(p);
	put_settings(p, item);
	if (p->options->verbose) {
		FIELD(p, put_uint, settings, c_ispeed);
		FIELD(p, put_uint, settings, c_ospeed);
	}
	struct_end(p);
}

void item_winsize(struct printer *p, const void *item)
{
	const struct winsize *size = item;
	struct_begin(p);
	FIELD(p, put_uint, size, ws_row);
	FIELD(p, put_uint, size, ws_col);
	FIELD(p, put_uint, size, ws_xpixel);
	FIELD(p, put_uint, size, ws_ypixel);
	struct_end(p);
}
