/* A program that embeds Python, and runs the script that it is given. */
#include <stdio.h>

/* These are declared here so that the linters need not find Python.h. */
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *command, void *flags);

int main(int argc, char **argv)
{
	char command[4096];

	if (argc < 2)
		return 2;
	snprintf(command, sizeof(command),
		 "p = '%s'; exec(compile(open(p, 'rb').read(), p, 'exec'))", argv[1]);
	Py_Initialize();
	return PyRun_SimpleStringFlags(command, NULL);
}
