# For grade.  First come the files of labels, and then the records.

BEGIN {
	# The verdicts, from the best to the worst.
	split("sure hedged missed WRONG", verdicts, " ")
	SURE = 1; HEDGED = 2; MISSED = 3; WRONG = 4
}

function add_label(key, value) {
	if (key == "case")
		name = value
	else if (key == "also")
		also[name, ++alsos[name]] = value
	else
		label[name, key] = value

	if (key == "errno" || key == "signal") {
		label[name, "what"] = value
		names[++cases] = name
		errnos[value]
	}
}

# Leave the record's own members in member[], and its decided_by in file[] and line[].
# Returns how many lines that has.  Between quotes, the odd parts are all but the strings.
function parse(text,    part, parts, i, depth, top, value, lines) {
	split("", member)
	gsub(/\\./, "_", text)
	parts = split(text, part, "\"")
	for (i = 1; i + 2 <= parts; i += 2) {
		value = part[i]
		depth += gsub(/[[{]/, "", value) - gsub(/[]}]/, "", value)
		if (top == "decided_by" && depth == 3 && part[i] ~ /[{] *$/) {
			file[++lines] = ""
			line[lines] = 0
		}
		if (depth > 3 || part[i + 2] !~ /^ *:/)
			continue

		value = part[i + 2]
		sub(/^ *: */, "", value)
		value = value == "" ? part[i + 3] : value + 0
		if (depth == 1)
			member[top = part[i + 1]] = value
		else if (top == "decided_by" && depth == 3 && part[i + 1] == "file")
			file[lines] = value
		else if (top == "decided_by" && depth == 3 && part[i + 1] == "line")
			line[lines] = value
	}
	return lines + 0
}

function belongs_to(name,    pids) {
	if (member["errno"] member["signal"] != label[name, "what"] ||
	    (label[name, "via"] != "" && member["via"] != label[name, "via"]) ||
	    (label[name, "ignore"] != "" && index(" " label[name, "ignore"] " ", " " member["syscall"] " ")))
		return 0
	if (label[name, "syscall"] != "" &&
	    !index(" " label[name, "syscall"] " ", " " member["syscall"] " "))
		return 0
	if (split(label[name, "pids"], pids, " "))
		return member["pid"] >= pids[1] + 0 && member["pid"] <= pids[2] + 0
	return member["comm"] == name
}

# A label that names its file gives a whole line, and one that does not, a part of a line.
function matches(text, wanted, in_file) {
	if (wanted == "" || !index(text, wanted))
		return 0
	gsub(/^[ \t]+|[ \t]+$/, "", text)
	return !in_file || text == wanted
}

# Does the line lie in the case's condition, or is it one of its other right lines?
function is_right(name, path, number,    source, n, text, wanted, in_file, span, nth, seen, found, i, bar) {
	if (index(path, linux "/") == 1)
		path = substr(path, length(linux) + 2)
	sub(/^\.\//, "", path)
	if (path == "")
		return 0
	in_file = label[name, "file"] != ""
	if (!in_file || label[name, "file"] == path)
		wanted = label[name, "line"]
	span = label[name, "span"] ? label[name, "span"] + 0 : 1
	nth = label[name, "nth"] + 0

	source = linux "/" path
	for (n = 0; n < number && (getline text <source) > 0; n++)
		if ((nth || number - n <= span) && matches(text, wanted, in_file) && (!nth || ++seen == nth))
			found = number - n <= span
	close(source)
	if (n < number)
		return 0

	for (i = 1; i <= alsos[name]; i++) {
		bar = index(also[name, i], "|")
		if ((bar == 1 || substr(also[name, i], 1, bar - 1) == path) &&
		    matches(text, substr(also[name, i], bar + 1), bar > 1))
			found = 1
	}
	return found
}

function judge(name, lines,    i, right, answer, verdict, slot) {
	answer = member["syscall"] "()"
	for (i = 1; i <= lines; i++) {
		answer = answer " " file[i] ":" line[i]
		right += i <= 3 && is_right(name, file[i], line[i])
	}
	if (!lines)
		answer = answer " no line: " member["reason"]

	if (lines == 1)
		verdict = right ? SURE : WRONG
	else
		verdict = right ? HEDGED : MISSED

	# If the labels name the system call, its worst answer counts.  Otherwise the last one does.
	slot = name SUBSEP (slots[name] = each ? slots[name] + 1 : 1)
	if (label[name, "syscall"] == "" || verdict > grades[slot]) {
		grades[slot] = verdict
		answers[slot] = answer
	}
}

function report(name, verdict, answer) {
	printf "%-9s %-16s %s\n", verdicts[verdict], name, answer
	total[verdict]++
	counted++
}

function require(condition, complaint) {
	if (!condition) {
		print "Missed a target: " complaint
		failed = 1
	}
}

!reading {
	if (FNR == 1) {
		name = FILENAME
		gsub(/.*\/|\.sh$/, "", name)
	}
	if (match($0, /^# [a-z]+: /))
		add_label(substr($0, 3, RLENGTH - 4), substr($0, RLENGTH + 1))
	next
}

# Most records are of no case, and parsing is slow in a guest.
/^[{]/ {
	for (errno in errnos)
		if (index($0, "\"" errno "\"")) {
			lines = parse($0)
			for (c = 1; c <= cases; c++)
				if (belongs_to(names[c]))
					judge(names[c], lines)
			break
		}
}

END {
	for (c = 1; c <= cases; c++) {
		name = names[c]
		for (s = 1; s <= slots[name]; s++)
			report(name, grades[name, s], answers[name, s])
		if (!slots[name])
			report(name, MISSED, "no record has " label[name, "what"])
	}

	right = total[SURE] + total[HEDGED]
	printf "Of %d: %d sure and right, %d right within three, %d sure and wrong\n",
	       counted, total[SURE], right, total[WRONG]
	require(cases, "the labels have no case, as each needs an errno or a signal")
	require(!total[WRONG], "no answer may be sure and wrong")
	require(100 * total[SURE] >= least_sure * counted, least_sure "% must be sure and right")
	require(100 * right >= least_right * counted, least_right "% must be right within three")
	exit failed
}
