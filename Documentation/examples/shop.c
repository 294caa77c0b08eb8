/* A service in miniature: three tenants share the same code, and one of them is to blame. */
#include <prof/labels.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	NAME_SIZE = 24
};

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

static __attribute__((noinline)) int search_catalog(const regex_t *query, size_t products)
{
	char(*names)[NAME_SIZE] = calloc(products, NAME_SIZE);
	int found = 0;

	if (!names)
		return 0;
	for (size_t i = 0; i < products; i++)
		snprintf(names[i], NAME_SIZE, "product-%zu", i * 7919 % 10007);
	{
		PROF_SCOPE_STR("phase", "sort");
		qsort(names, products, NAME_SIZE, by_name);
	}
	{
		PROF_SCOPE_STR("phase", "match");
		for (size_t i = 0; i < products; i++)
			found += !regexec(query, names[i], 0, NULL, 0);
	}
	free(names);
	return found;
}

static __attribute__((noinline)) int handle_request(const char *tenant, const regex_t *query,
						    size_t products)
{
	PROF_SCOPE_STR("tenant", tenant);
	return search_catalog(query, products);
}

int main(void)
{
	regex_t query;
	int found = 0;

	if (regcomp(&query, "-[0-9]*42$", REG_EXTENDED | REG_NOSUB))
		return 1;
	for (int i = 0; i < 200; i++) {
		found += handle_request("acme", &query, 7000);
		found += handle_request("globex", &query, 2000);
		found += handle_request("initech", &query, 1000);
	}
	regfree(&query);
	return !found;
}
