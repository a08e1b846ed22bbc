// SPDX-License-Identifier: GPL-2.0
/*
 * The packages of a distribution that have its kernel's debug info and sources.
 */
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>

#include "image/files.h"

#define PLAIN	"+-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz~"
/* Every tree has this file, and no package of headers. */
#define MARKER	"/kernel/sys.c"

/* A release goes into paths and commands, and a capture can have any. */
static bool is_plain(const char *text)
{
	return *text && !text[strspn(text, PLAIN)] && strlen(text) < NAME_MAX / 2;
}

/* The length of the "6.12" that @release begins with. */
static int series_length(const char *release)
{
	int major = strcspn(release, ".");

	return major + !!release[major] + strspn(release + major + !!release[major], "0123456789");
}

/* Return: the tree of the kernel's sources that a package has installed, or NULL. */
const char *installed_tree(struct finder *finder)
{
	const char *release = finder->release;
	int series = series_length(release);
	char pattern[PATH_MAX];
	glob_t found = {};

	if (finder->tree)
		return *finder->tree ? finder->tree : NULL;

	/* Fedora's, Debian's, Ubuntu's unpacked in either place, and that of "apt source". */
	snprintf(pattern, sizeof(pattern),
		 "/usr/src/{debug/*/linux-%s,linux-source-%.*s{,.0,.0/*},linux-*%.*s.*}" MARKER,
		 release, series, release, series, release);
	if (is_plain(release) && !glob(pattern, GLOB_BRACE, NULL, &found))
		finder->tree = must(strndup(*found.gl_pathv,
					    strlen(*found.gl_pathv) - strlen(MARKER)));
	else
		finder->tree = must(strdup(""));

	globfree(&found);
	return installed_tree(finder);
}

/* Copy the value of @key in os-release(5) to @value, or "". */
static void read_os_release(const char *key, char value[NAME_MAX])
{
	FILE *file = fopen("/etc/os-release", "re");
	char line[NAME_MAX];

	*value = '\0';
	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, key, strlen(key)) && line[strlen(key)] == '=')
			strcpy(value, strtok(line + strlen(key) + 1, "\"'\n") ?: "");

	if (file)
		fclose(file);
}

static bool is_like(const char *distribution)
{
	char id[NAME_MAX], like[NAME_MAX];

	read_os_release("ID", id);
	read_os_release("ID_LIKE", like);
	return !strcmp(id, distribution) || strstr(like, distribution);
}

/* The package has a tarball, and only that of the kernel's own version will do. */
static void put_linux_source(FILE *out, const char *release, const char *patch_level,
			     const char *compression)
{
	int series = series_length(release);

	fprintf(out, "apt install linux-source-%.*s%s", series, release, patch_level);
	fprintf(out, "=$(dpkg-query -Wf '${Version}' linux-image-%s)", release);
	fprintf(out, " && tar -C /usr/src -xf /usr/src/linux-source-%.*s%s.tar.%s", series, release,
		patch_level, compression);
}

/* Add a list of our own to apt's sources, for @archive's main part and its updates. */
static void put_archive(FILE *out, const char *name, const char *archive)
{
	char suite[NAME_MAX];

	read_os_release("UBUNTU_CODENAME", suite);
	if (!is_plain(suite))
		return;

	fprintf(out, "printf '%s %%s main\\n' %s %s-updates", archive, suite, suite);
	fprintf(out, " >/etc/apt/sources.list.d/branchsnap-%s.list && apt update && ", name);
}

/* Only the generic kernel that a release came with has a linux-source.  A later one has a "~". */
static void put_ubuntu(FILE *out, const struct utsname *system, bool debug, bool source)
{
	const char *release = system->release;

	if (debug) {
		fputs("apt install ubuntu-dbgsym-keyring && ", out);
		put_archive(out, "debug", "deb http://ddebs.ubuntu.com");
		fprintf(out, "apt install linux-image-%s-dbgsym%s", release, source ? " && " : "");
	}

	if (source && strstr(release, "-generic") && !strchr(system->version, '~')) {
		put_linux_source(out, release, ".0", "bz2");
	} else if (source) {
		put_archive(out, "source", "deb-src http://archive.ubuntu.com/ubuntu");
		fprintf(out, "apt install dpkg-dev && cd /usr/src && apt source %s%s",
			"linux-image-unsigned-", release);
	}
}

char *install_command(const struct finder *finder)
{
	struct finder copy = { .release = finder->release };
	bool debug = finder->lacks_debug, source = finder->lacks_source;
	const char *release = finder->release;
	struct utsname system;
	size_t size;
	char *text;
	FILE *out;

	/* Another machine's kernel may be of another distribution. */
	if ((!debug && !source) || finder->kernel_dir || !is_plain(release) || uname(&system) ||
	    strcmp(system.release, release))
		return NULL;

	source |= !installed_tree(&copy);
	free(copy.tree);

	out = must(open_memstream(&text, &size));
	if (is_like("ubuntu")) {
		put_ubuntu(out, &system, debug, source);
	} else if (is_like("debian")) {
		if (debug)
			fprintf(out, "apt install linux-image-%s-dbg%s", release,
				source ? " && " : "");
		if (source)
			put_linux_source(out, release, "", "xz");
	} else if (is_like("fedora")) {
		fprintf(out, "dnf debuginfo-install kernel-core-%s", release);
	}

	fclose(out);
	if (size)
		return text;

	free(text);
	return NULL;
}
