# The slices and instants of a JSON trace, by the rules of its readers: on each thread time never
# goes back, and an end closes the innermost slice, whose name it must have, after its begin.
def slices:
	.traceEvents | map(select(.ph | IN("B", "E", "i"))) | group_by([.pid, .tid]) | map(
		reduce .[] as $e ({open: [], done: [], ts: 0};
			if $e.ts < .ts then error("time goes back at \($e)") else .ts = $e.ts end
			| ($e + {path: ((.open | map(.name)) + [$e.name] | join(";"))}) as $new
			| if $e.ph == "B" then .open += [$new]
			elif $e.ph == "i" then .done += [$new]
			elif .open[-1].name != $e.name or .open[-1].ts == $e.ts then error("\($e) ends \(.open[-1])")
			else .done += [.open[-1] | .dur = $e.ts - .ts | .args += $e.args] | .open |= .[:-1]
			end)
		| if .open == [] then .done[] else error("\(.open[0]) never ends") end);
