/* The structs that ioctl takes. */
#pragma once

#include "syscall/calls/common.h"

/* From terminal.c. */
item_printer item_termios, item_termios2, item_winsize;
/* From interface.c: a struct ifreq, which is copied at both moments, and a struct ifconf. */
value_printer print_ifreq;
item_printer item_ifconf;
