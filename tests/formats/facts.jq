# What a kept recording must always say of a sample. Later versions of prof may add to it.
[.time_ns, .event, .period, .pid, .tid, .cpu, .comm, .labels, .labels_state, .args, .stack_end,
 (.stack[:50] | map("\(.function)@\(.module):\(if .kind | IN("python", "ruby", "php") then .line else .address end)") | join(" "))]
