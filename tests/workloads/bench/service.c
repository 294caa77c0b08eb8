/*
 * Usage: service SECONDS [THREADS]
 * Each thread serves requests for that much CPU time, with a tenant and a phase as thread labels.
 */
#include "../spin.h"

#include <prof/labels.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_THREADS = 64,
	NAMES = 2000,
	NAME_SIZE = 24
};

PROF_DEFINE_STR(tenant);
PROF_DEFINE_ENUM(phase, "format", "sort", "match");

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEEP static int serve(const regex_t *query, char (*names)[NAME_SIZE], size_t count)
{
	int found = 0;

	PROF_SET(phase, 0);
	for (size_t i = 0; i < count; i++)
		snprintf(names[i], NAME_SIZE, "product-%zu", i * 7919 % 10007);
	PROF_SET(phase, 1);
	qsort(names, count, NAME_SIZE, by_name);
	PROF_SET(phase, 2);
	for (size_t i = 0; i < count; i++)
		found += !regexec(query, names[i], 0, NULL, 0);
	return found;
}

static void *work(void *until_ms)
{
	static const char *const tenants[] = { "acme", "globex", "initech", "umbrella" };
	char(*names)[NAME_SIZE] = calloc(NAMES, NAME_SIZE);
	regex_t query;

	if (!names || regcomp(&query, "-[0-9]*42$", REG_EXTENDED | REG_NOSUB))
		abort();
	for (size_t i = 0; THREAD_CPU_MS() < *(uint64_t *)until_ms; i++) {
		PROF_SET(tenant, tenants[i % 4]);
		serve(&query, names, NAMES / (1 + i % 4));
	}
	regfree(&query);
	free(names);
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t until_ms = argc > 1 ? (uint64_t)(1000 * strtod(argv[1], NULL)) : 0;
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 2;
	pthread_t threads[MAX_THREADS];

	if (count > MAX_THREADS)
		return 2;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, &until_ms);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
