#include "lib/probe/hit_loader.h"

#include "lib/arch/host.h"
#include "lib/bpf/image.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

void hit_program_init(struct hit_program *p, struct programs *programs)
{
	*p = (struct hit_program){ .programs = programs };
}

bool hit_program_load(struct hit_program *p)
{
	if (p->has_tried)
		return p->object;
	p->has_tried = true;
	if (programs_can_load(p->programs)) {
		struct hit_settings settings = { host_pt_regs_offset(HOST_PC_NAME),
						 p->programs->offsets.mm_at };

		p->object = programs_load(p->programs, BPF_IMAGE(hits),
					  (struct bytes){ &settings, sizeof(settings) });
		/* The kernel may still accept the other programs. */
		free(MOVE(p->programs->load_error));
	}
	return p->object;
}

void hit_program_send_stored_labels(struct hit_program *p)
{
	programs_prepend(p->programs, p->object, "send_stored_labels");
}

void hit_program_attach(struct hit_program *p, const struct probe_set *probes)
{
	const struct program_host *host = &p->programs->host;

	/* The bpf-output events are opened only if the sample programs have loaded. */
	if (!p->object || !p->programs->first_fd)
		return;

	int sites = bpf_object__find_map_fd_by_name(p->object, "sites");

	for (unsigned int number = 1; number <= probes->uprobes.count; number++)
		vec_for(site, &probe_set_get(probes, number)->program_sites)
			bpf_map_update_elem(sites,
					    &(uint32_t){ hit_site_key(number, site->file_offset) },
					    &site->reads, BPF_ANY);
	programs_connect(p->programs, p->object);
	programs_continue_hits(p->programs, p->object);
	host->attach_to_probes(host->context, PROBE_PROGRAM_ARGUMENTS,
			       bpf_object_program_fd(p->object, "read_arguments"));
}

void hit_program_release(struct hit_program *p)
{
	bpf_object__close(MOVE(p->object));
}
