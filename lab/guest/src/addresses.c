// SPDX-License-Identifier: GPL-2.0
/*
 * List the real addresses of the running kernel's symbols that the capture in the input has.
 * The low half of any address in the kernel counts too, in x86's "mov $address, %reg".
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_SYMBOLS	(1024 * 1024)
#define MAX_INPUT	(64 << 20)
/* The part of vmlinux that has its code. */
#define MAX_IMAGE	(32 << 20)
/* The tool's CONCEALED_32, which replaces each address.  KASLR can put the kernel around it. */
#define CONCEALED	0xffffffff9c3d9c3dUL
/* The size of the file's head, and of each chunk's.  A chunk's second word is its data's size. */
#define HEAD		16

/*
 * Only x86's code has an address at any alignment.  Elsewhere addresses are mostly zeroes, and
 * the end of one field would spell them with the start of the next.
 */
#ifdef __x86_64__
#define ALIGNMENT	1
#else
#define ALIGNMENT	4
#endif

static unsigned long symbols[MAX_SYMBOLS], kernel_end;
static size_t nr_symbols;
static char input[MAX_INPUT];

static int compare(const void *a, const void *b)
{
	unsigned long x = *(const unsigned long *)a, y = *(const unsigned long *)b;

	return (x > y) - (x < y);
}

static void read_symbols(void)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	char line[1024];

	while (file && nr_symbols < MAX_SYMBOLS && fgets(line, sizeof(line), file)) {
		unsigned long addr = strtoul(line, NULL, 16);

		if ((long)addr < 0)
			symbols[nr_symbols++] = addr;
		if (!strchr(line, '[') && addr > kernel_end)
			kernel_end = addr;
	}

	if (!nr_symbols)
		errx(2, "/proc/kallsyms shows no addresses");
	qsort(symbols, nr_symbols, sizeof(*symbols), compare);
}

static bool is_symbol(unsigned long addr)
{
	return (long)addr < 0 && bsearch(&addr, symbols, nr_symbols, sizeof(addr), compare);
}

/* Code can spell an address by chance, as "mov $-1, %eax" does after three zeroes. */
static bool is_in_vmlinux(const char *bytes, size_t size)
{
	glob_t paths;
	char *file;
	int fd;

	if (glob("{,/usr/lib/debug}/boot/vmlinux-*", GLOB_BRACE, NULL, &paths))
		errx(2, "there is no vmlinux-RELEASE in /boot or /usr/lib/debug/boot");

	fd = open(paths.gl_pathv[0], O_RDONLY);
	file = mmap(NULL, MAX_IMAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file == MAP_FAILED)
		err(2, "%s", paths.gl_pathv[0]);

	return memmem(file, MAX_IMAGE, bytes, size);
}

static void search(size_t start, size_t end)
{
	for (size_t i = start; i < end; i += ALIGNMENT) {
		unsigned long word, operand;

		memcpy(&word, input + i, sizeof(word));
		operand = (long)word >> 32;

		/* An errno, with the three bytes before it, can look like an address. */
		if (is_symbol(word) && memcmp(input + i + 8, "\xff\xff\xff", 3) &&
		    !is_in_vmlinux(input + i, sizeof(word)))
			printf("%lx at %zu\n", word, i);
		if ((word & 0xf8fffe00) == 0xc0c74800 && operand >= *symbols &&
		    operand <= kernel_end && operand != CONCEALED)
			printf("%lx at %zu\n", operand, i + 4);
	}
}

int main(void)
{
	size_t size = fread(input, 1, sizeof(input) - HEAD, stdin), next = HEAD;
	unsigned int length;

	read_symbols();
	while (next < size) {
		memcpy(&length, input + next + sizeof(length), sizeof(length));
		if (next + HEAD + length > size)
			break;
		search(next + HEAD, next + HEAD + length);
		next += HEAD + length;
	}

	if (next != size)
		errx(2, "the input is not a whole capture of up to %d MB", MAX_INPUT >> 20);
	return 0;
}
