/* The native methods of Native.java. It declares what it uses of JNI, so that no JDK is needed. */
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_INT_METHOD = 129,
};

int Java_Native_descend(void ***env, void *class, int count)
{
	void *(*get_method)(void *, void *, const char *, const char *) =
		(*env)[GET_STATIC_METHOD_ID];
	int (*call)(void *, void *, void *, ...) = (*env)[CALL_STATIC_INT_METHOD];

	return call(env, class, get_method(env, class, "callback", "(I)I"), count) + 1;
}

int Java_Native_crunch(void *env __attribute__((unused)), void *class __attribute__((unused)),
		       int count)
{
	volatile unsigned int total = 0;

	while (count--)
		total = total * 31 + 1;
	return (int)total + getppid();
}
