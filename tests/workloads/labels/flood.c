/* Usage: flood RECORDER. Changes a label while the recorder is stopped and its ring overflows. */
#include "../spin.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/sdt.h>

static KEEP void for_globex(void)
{
	SPIN_MS(30);
}

static KEEP void for_acme(void)
{
	SPIN_MS(300);
}

static KEEP void status(const char *tenant)
{
	volatile char first = *tenant; /* BPF can read only a page that is in memory */

	(void)first;
	STAP_PROBE1(shop, status, tenant);
}

int main(int argc, char **argv)
{
	pid_t recorder = argc > 1 ? (pid_t)strtol(argv[1], NULL, 10) : 0;

	if (recorder <= 0 || kill(recorder, SIGSTOP))
		return 1;
	for (int i = 0; i < 20000; i++)
		status("stale");
	status("globex"); /* this one is lost */
	for_globex();
	kill(recorder, SIGCONT);
	SPIN_MS(300);
	status("acme");
	for_acme();
	return 0;
}
