# Print one CPU's figures from two logs: the stock kernel's, then the patched one's.

FNR == 1 { kernel = kernel ? "patched" : "stock" }

$1 == "table:" || $1 == "cost:" {
	row = $2 " " $3
	if (kernel == "patched" && !(row in listed))
		listed[rows[++nr_rows] = row]
	for (i = 4; i <= NF; i++)
		figure[kernel, row, i - ($1 == "table:" ? 3 : 1)] = $i
}

$1 == "idle:" || $1 == "standby:" || $1 == "software:" {
	if (kernel == "patched")
		others[++nr_others] = $1 " " $2
	figure[kernel, $1 " " $2, 1] = $3
}

function one(kernel, row, column) {
	return (kernel, row, column) in figure ? figure[kernel, row, column] : "-"
}

function both(row, column) {
	return one("stock", row, column) "/" one("patched", row, column)
}

END {
	format = "%-27s %7s %6s %8s %11s %8s %11s %6s %7s\n"
	printf "\n%s, mitigations %s\n", cpu, mitigations
	printf "%-42s %20s %20s %14s\n", "", "4 entries", "32 entries", "ignored hit"
	printf format, "trigger", "wasted", "lost", "accesses", "insns", "accesses", "insns", "acc.", "insns"
	for (r = 1; r <= nr_rows; r++)
		printf format, rows[r], both(rows[r], 1), both(rows[r], 2), both(rows[r], 3),
		       both(rows[r], 4), both(rows[r], 5), both(rows[r], 6),
		       one("patched", rows[r], 7), one("patched", rows[r], 8)
	for (r = 1; r <= nr_others; r++)
		printf "%-50s %s\n", others[r], both(others[r], 1)
}
