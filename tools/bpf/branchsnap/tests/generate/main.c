// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: generate SEED BATCH NR_SYSCALLS
 *
 * Writes shapes.c, the inputs.h that it includes, and "labels", which has a line for each
 * input: its number, system call, errno, label, other right line, "because" line and shape.
 * A line that a case does not have is 0.
 */
#include "generate.h"

static FILE *create(const char *path)
{
	FILE *file = fopen(path, "w");

	if (!file)
		die_errno("%s", path);
	return file;
}

static int line_of(struct mark mark)
{
	return mark.function ? mark.function->first_line + mark.line : 0;
}

int main(int argc, char **argv)
{
	FILE *inputs, *labels, *table;
	int number = 0;
	size_t size;
	char *rows;

	if (argc != 4)
		die("usage: generate SEED BATCH NR_SYSCALLS");

	seed_random(atol(argv[1]), atol(argv[2]));
	source = create("shapes.c");
	inputs = create("inputs.h");
	labels = create("labels");
	table = must(open_memstream(&rows, &size));

	write_lines("#include <linux/kernel.h>\n#include <asm/jump_label.h>\n");
	write_object_type();

	for (int i = 0; i < atoi(argv[3]); i++) {
		struct function *syscall = new_syscall(i);

		reset_slots();
		nr_cases = 0;
		put_body(syscall, 2 + roll(3));

		for (const struct test_case *test = cases; test < cases + nr_cases; test++) {
			write_input(inputs, table, syscall->name, ++number, test);
			fprintf(labels, "%d %s %d %d %d %d %s\n", number, syscall->name,
				test->error, line_of(test->label), line_of(test->also),
				line_of(test->because), test->shape);
		}
	}

	write_lines("\n#include \"inputs.h\"");
	fclose(table);
	fprintf(inputs, "\nconst struct input inputs[] = {\n%s\t{}\n};\n", rows);

	if (fclose(source) || fclose(inputs) || fclose(labels))
		die_errno("cannot write");
	return 0;
}
