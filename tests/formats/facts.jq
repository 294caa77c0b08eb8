# What a kept recording must always say of a sample. Later versions of prof may add to it.
[.time_ns, .event, .period, .pid, .tid, .cpu, .comm, .labels, .labels_state, .args, .stack_end,
 (.stack | map("\(.function)@\(.module):\(.address)") | join(" "))]
