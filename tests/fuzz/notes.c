/* An ELF file's markers, and from each one's operands to what the kernel is asked to fetch. */
#include "lib/probe/fetch.h"
#include "sdt/note.h"
#include "tests/fuzz/fuzz.h"

static bool find_symbol(void *context UNUSED, const char *name, uint64_t *elf_addr)
{
	*elf_addr = strlen(name) << 12;
	return *name != '_';
}

static void plan_site(const struct sdt_site *site, uint16_t machine)
{
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };
	SCOPED(buffer_release) struct buffer definition = { 0 };

	sdt_operands_parse(&operands, site->arguments, machine);
	fetch_plan_init(&plan, &(struct fetch_request){ .operands = &operands,
							.spec = &(struct event_spec){ 0 },
							.site_addr = site->elf_addr,
							.machine = machine,
							.find_symbol = find_symbol });
	fetch_plan_define(&plan, &definition);
	/* These would end the definition in tracefs, and start another. */
	REQUIRE(!strpbrk(buffer_text(&definition), "\n#;"));
}

void fuzz(struct bytes input)
{
	SCOPED(sdt_file_release) struct sdt_file file;

	sdt_file_read(&file, fuzz_file(input)->fd, "input");
	vec_for(site, &file.sites) {
		plan_site(site, EM_X86_64);
		plan_site(site, EM_AARCH64);
	}
}
