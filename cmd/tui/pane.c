#include "cmd/tui/pane.h"

void pane_release(struct pane *pane)
{
	sheet_free(pane->sheet);
	free(pane->search);
	name_set_release(&pane->names);
	vec_release(&pane->lines);
	map_release(&pane->opened);
	map_release(&pane->ranks);
	*pane = (struct pane){ 0 };
}
