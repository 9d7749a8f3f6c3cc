/* make-recording < SCENARIO > sonde.data */
#include "scenario.h"

int main(void)
{
	SCOPED(error_drop) struct error *err = scenario_write(STDOUT_FILENO, stdin);
	if (err)
		fprintf(stderr, "make-recording: %s\n", err->message);
	return err != NULL;
}
