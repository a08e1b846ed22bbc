// SPDX-License-Identifier: GPL-2.0
/*
 * The branches that a toy kernel really takes, from QEMU's user mode.
 *
 * A dump of the registers at every instruction would take most of the test's time.  So the
 * program runs twice, side by side: one QEMU logs the address of each instruction, and the
 * other the registers at each return instruction.
 */
#include <string.h>

#include "record.h"

static const struct {
	const char *qemu;
	const char *before_result;	/* in a dump of the registers */
	int skip;			/* how many other registers come between */
} targets[] = {
	[ARCH_X86]	= { "qemu-x86_64", "RAX=", 0 },
	[ARCH_ARM64]	= { "qemu-aarch64", "X00=", 0 },
	[ARCH_POWERPC]	= { "qemu-ppc64le", "GPR00 ", 3 },
};

static FILE *run_qemu(const struct vmlinux *vmlinux, const char *options, const char *path)
{
	char *command;
	FILE *log;

	if (asprintf(&command, "exec %s -one-insn-per-tb -D /dev/stdout %s %s",
		     targets[vmlinux->arch->id].qemu, options, path) < 0)
		die("out of memory");

	log = must(popen(command, "re"));
	free(command);
	return log;
}

/* Return: 0 at the end.  A line is "Trace CPU: HOST [BASE/ADDRESS/FLAGS/FLAGS] SYMBOL". */
static __u64 read_address(struct stepper *stepper)
{
	char line[256], *slash;

	if (!fgets(line, sizeof(line), stepper->steps))
		return 0;

	slash = strchr(line, '/');
	if (!slash)
		die("cannot read QEMU's line: %s", line);
	return strtoull(slash + 1, NULL, 16);
}

static __u64 read_result(struct stepper *stepper)
{
	enum arch_id id = stepper->vmlinux->arch->id;
	char line[256], *at = NULL;

	while (!at) {
		if (!fgets(line, sizeof(line), stepper->registers))
			die("QEMU has logged too few registers");
		at = strstr(line, targets[id].before_result);
	}

	at += strlen(targets[id].before_result);
	for (int i = 0; i < targets[id].skip; i++)
		strtoull(at, &at, 16);
	return strtoull(at, NULL, 16);
}

void start_stepper(struct stepper *stepper, const struct vmlinux *vmlinux, const char *path)
{
	const char *separator = "-d cpu,nochain -dfilter ";
	struct insn insn;
	char *options;
	size_t size;
	FILE *list = must(open_memstream(&options, &size));

	for (__u64 addr = vmlinux->start; addr < vmlinux->end; addr += insn.size) {
		toy_insn_at(vmlinux, addr, &insn);
		if (insn.flow == FLOW_RETURN) {
			fprintf(list, "%s%#llx+1", separator, addr);
			separator = ",";
		}
	}
	fclose(list);

	stepper->vmlinux = vmlinux;
	stepper->steps = run_qemu(vmlinux, "-d exec,nochain", path);
	stepper->registers = run_qemu(vmlinux, options, path);
	stepper->next = read_address(stepper);
	free(options);
}

static void finish_qemu(FILE *log)
{
	while (getc(log) != EOF)
		;
	if (pclose(log))
		die("the toy kernel has not run to its end");
}

/* Return: false once the program has exited. */
bool next_branch(struct stepper *stepper, struct taken_branch *branch)
{
	struct insn *insn = &branch->insn;

	while ((branch->to = read_address(stepper))) {
		toy_insn_at(stepper->vmlinux, stepper->next, insn);
		stepper->next = branch->to;

		if (insn->flow == FLOW_RETURN)
			branch->result = read_result(stepper);

		branch->fallen = branch->to == insn->addr + insn->size && insn->condition.flags;
		if (branch->to == insn->addr + insn->size) {
			if (insn->flow != FLOW_NEXT && branch->fallen)
				return true;
			/* A branch may go to the next instruction, as a last tail call does. */
			if (insn->flow != FLOW_NEXT && !insn->condition.flags &&
			    (!insn->target || insn->target == branch->to))
				return true;
		} else if (insn->flow != FLOW_NEXT &&
			   (!insn->target || insn->target == branch->to)) {
			return true;
		} else if (branch->to != insn->addr) {
			die("the decoder does not have %#llx go to %#llx", insn->addr, branch->to);
		}
	}

	finish_qemu(stepper->steps);
	finish_qemu(stepper->registers);
	return false;
}
