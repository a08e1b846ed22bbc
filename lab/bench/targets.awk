# After report.awk: name each target that the patched kernel misses, and fail if there is one.

function at_most(row, column, limit, what,    value) {
	value = one("patched", row, column)
	if (value ~ /^[0-9.]+$/ && value + 0 <= limit)
		return
	printf "MISSED %s, %s: %s, where the target is %s\n", row, what, value, limit
	missed = 1
}

# Nothing is wasted, and at most so many slots are lost.  0 is for no limit.
function held(row, on_x86, on_power9,    limit) {
	limit = cpu == "power9" ? on_power9 : x86 ? on_x86 : 0
	at_most(row, 1, 0, "wasted entries")
	if (limit)
		at_most(row, 2, limit, "lost slots")
	# A call hits an fsession program twice.
	if (x86 && row ~ /held/)
		at_most(row, 7, row ~ /fsession/ ? 2 * 4 : 4, "accesses of an ignored call")
}

END {
	x86 = cpu !~ /^(power|brbe)/
	for (r = 1; r <= nr_others; r++)
		if (others[r] ~ /^idle/)
			at_most(others[r], 1, one("stock", others[r], 1) * 1.005, "instructions")

	if (mitigations != "off") {
		if (cpu == "zen4")
			at_most("fexit held", 2, 4, "lost slots")
		exit missed
	}

	at_most("fexit plain", 1, x86 ? 6 : 10, "wasted entries")
	per_entry = cpu ~ /^(zen4|power)/ ? 2 : 3
	depth = cpu ~ /^(zen4|power)/ ? 16 : cpu ~ /^brbe/ ? 64 : 32
	extra = cpu == "skylake" ? 6 : cpu == "arch-lbr" ? 4 : x86 ? 5 : cpu ~ /^brbe/ ? 9 : 0
	at_most("fexit plain", 3, 4 * per_entry + extra, "accesses for 4 entries")
	if (cpu == "arch-lbr")
		at_most("fexit plain", 3, one("stock", "fexit plain", 3), "accesses for 4 entries")
	at_most("fexit plain", 5, depth * per_entry + extra, "accesses for all")

	if (x86) {
		at_most("fexit plain", 6, one("stock", "fexit plain", 6) / 2, "instructions for all")
		at_most("software: switch-accesses-cpu", 1, 12, "accesses")
		at_most("software: switch-accesses-one-task", 1, 12, "accesses")
		at_most("software: switch-accesses-two-tasks", 1, 12, "accesses")
		at_most("software: fault-accesses-ten-events", 1,
			one("patched", "software: fault-accesses-one-event", 1), "accesses")
		at_most("software: hook-accesses-recorder-off", 1, 0, "accesses")
	}

	for (i = 0; i < 6 && x86 && cpu != "zen4"; i++) {
		row = "software: stack-switch-" (i < 3 ? "accesses" : "instructions")
		at_most(row "-dummy-" i % 3, 1, one("patched", row "-cycles-" i % 3, 1) + 0,
			"cost")
	}

	if (cpu ~ /^brbe/) {
		at_most("fexit held", 2, 4, "lost slots")
		at_most("fexit plain", 6, 3500, "instructions for all")
	}

	held("fexit held", 1, 2)
	held("fsession held", 1, 2)
	held("fentry held", 2, 5)
	held("kretprobe held", 2, 0)
	held("kretprobe_multi held", 2, 0)
	held("kprobe held", 4, 0)
	held("kprobe_multi held", 4, 0)
	held("tracepoint held", 4, 8)
	held("raw_tp held", 4, 8)
	held("tp_btf held", 4, 8)
	held("tracepoint sample", 4, 8)
	held("context-switch sample", 4, 6)
	held("page-fault sample", 9, 0)
	held("clock sample", 9, 0)

	for (r = 1; r <= nr_rows; r++)
		if (rows[r] ~ /sample-user/)
			at_most(rows[r], 1, 0, "wasted entries")

	at_most("software: accesses-without-overflow", 1, 0, "accesses")
	at_most("software: instructions-per-sample-of-1000", 1,
		one("patched", "software: instructions-per-sample-of-10", 1) * 1.1, "instructions")
	exit missed
}
