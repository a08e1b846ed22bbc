// SPDX-License-Identifier: GPL-2.0
/*
 * The names of common flags and constants.  The kernel describes its enums in BTF, but not its
 * macros, so those come from the headers that the tool is built with.
 */
#include <bpf/btf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/internal.h"

#define N(macro)	{ #macro, (__u32)(macro) }

struct constant {
	const char *name;
	__u64 value;
};

/* Among the @constants of a set, a value has one of those within @choice, and any of the others. */
struct set {
	__u64 choice;
	const struct constant *constants;
};

#define SET(choice, ...)	{ choice, (const struct constant[]) { __VA_ARGS__, {} } }
#define FLAGS(...)		SET(0, __VA_ARGS__)
#define CHOICE(...)		SET(~0ULL, __VA_ARGS__)

static const struct set open_flags = SET(O_ACCMODE,
	N(O_RDONLY), N(O_WRONLY), N(O_RDWR), N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC),
	N(O_APPEND), N(O_NONBLOCK), N(O_SYNC), N(O_DSYNC), N(O_DIRECT), N(O_TMPFILE),
	N(O_DIRECTORY), N(O_NOFOLLOW), N(O_NOATIME), N(O_CLOEXEC), N(O_PATH));
static const struct set descriptor_flags = FLAGS(N(O_CLOEXEC), N(O_NONBLOCK));
static const struct set at_flags = FLAGS(N(AT_SYMLINK_NOFOLLOW), N(AT_SYMLINK_FOLLOW),
	N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH));
static const struct set unlink_flags = FLAGS(N(AT_REMOVEDIR));
static const struct set access_modes = FLAGS(N(F_OK), N(R_OK), N(W_OK), N(X_OK));
static const struct set protections = FLAGS(N(PROT_NONE), N(PROT_READ), N(PROT_WRITE),
	N(PROT_EXEC));
static const struct set map_flags = SET(MAP_TYPE, N(MAP_SHARED), N(MAP_PRIVATE),
	N(MAP_SHARED_VALIDATE), N(MAP_FIXED), N(MAP_ANONYMOUS), N(MAP_GROWSDOWN), N(MAP_DENYWRITE),
	N(MAP_LOCKED), N(MAP_NORESERVE), N(MAP_POPULATE), N(MAP_STACK), N(MAP_HUGETLB),
	N(MAP_FIXED_NOREPLACE));
static const struct set mount_flags = FLAGS(N(MS_RDONLY), N(MS_NOSUID), N(MS_NODEV), N(MS_NOEXEC),
	N(MS_SYNCHRONOUS), N(MS_REMOUNT), N(MS_NOATIME), N(MS_NODIRATIME), N(MS_BIND), N(MS_MOVE),
	N(MS_REC), N(MS_SILENT), N(MS_UNBINDABLE), N(MS_PRIVATE), N(MS_SLAVE), N(MS_SHARED),
	N(MS_RELATIME), N(MS_STRICTATIME));
static const struct set umount_flags = FLAGS(N(MNT_FORCE), N(MNT_DETACH), N(MNT_EXPIRE),
	N(UMOUNT_NOFOLLOW));
static const struct set clone_flags = FLAGS(N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES),
	N(CLONE_SIGHAND), N(CLONE_VFORK), N(CLONE_PARENT), N(CLONE_THREAD), N(CLONE_NEWNS),
	N(CLONE_SYSVSEM), N(CLONE_NEWCGROUP), N(CLONE_NEWUTS), N(CLONE_NEWIPC), N(CLONE_NEWUSER),
	N(CLONE_NEWPID), N(CLONE_NEWNET));
static const struct set wait_flags = FLAGS(N(WNOHANG), N(WUNTRACED), N(WEXITED), N(WCONTINUED),
	N(WNOWAIT), N(__WALL));
static const struct set whences = CHOICE(N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA),
	N(SEEK_HOLE));
static const struct set file_commands = CHOICE(N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL),
	N(F_SETFL), N(F_GETLK), N(F_SETLK), N(F_SETLKW), N(F_SETLEASE), N(F_DUPFD_CLOEXEC),
	N(F_SETPIPE_SZ), N(F_ADD_SEALS), N(F_GET_SEALS));
static const struct set families = CHOICE(N(AF_UNSPEC), N(AF_UNIX), N(AF_INET), N(AF_INET6),
	N(AF_NETLINK), N(AF_PACKET), N(AF_ALG), N(AF_VSOCK), N(AF_XDP));
static const struct set socket_types = SET(0xf, N(SOCK_STREAM), N(SOCK_DGRAM), N(SOCK_RAW),
	N(SOCK_SEQPACKET), N(SOCK_CLOEXEC), N(SOCK_NONBLOCK));
static const struct set socket_flags = FLAGS(N(SOCK_CLOEXEC), N(SOCK_NONBLOCK));
static const struct set message_flags = FLAGS(N(MSG_OOB), N(MSG_PEEK), N(MSG_TRUNC),
	N(MSG_DONTWAIT), N(MSG_WAITALL), N(MSG_ERRQUEUE), N(MSG_NOSIGNAL), N(MSG_MORE),
	N(MSG_ZEROCOPY), N(MSG_FASTOPEN), N(MSG_CMSG_CLOEXEC));
static const struct set levels = CHOICE(N(SOL_IP), N(SOL_SOCKET), N(IPPROTO_TCP), N(IPPROTO_UDP),
	N(SOL_IPV6), N(SOL_PACKET), N(SOL_NETLINK));
static const struct set socket_options = CHOICE(N(SO_REUSEADDR), N(SO_ERROR), N(SO_BROADCAST),
	N(SO_SNDBUF), N(SO_RCVBUF), N(SO_KEEPALIVE), N(SO_PRIORITY), N(SO_LINGER), N(SO_REUSEPORT),
	N(SO_PASSCRED), N(SO_PEERCRED), N(SO_RCVTIMEO), N(SO_SNDTIMEO), N(SO_BINDTODEVICE),
	N(SO_ATTACH_FILTER), N(SO_SNDBUFFORCE), N(SO_RCVBUFFORCE), N(SO_MARK));
static const struct set signals = CHOICE(N(SIGHUP), N(SIGINT), N(SIGQUIT), N(SIGABRT), N(SIGKILL),
	N(SIGUSR1), N(SIGUSR2), N(SIGTERM), N(SIGCHLD), N(SIGCONT), N(SIGSTOP));

static const struct set codes[] = {
	[SIGILL]	= CHOICE(N(ILL_ILLOPC), N(ILL_ILLOPN), N(ILL_PRVOPC), N(SI_KERNEL)),
	[SIGFPE]	= CHOICE(N(FPE_INTDIV), N(FPE_INTOVF), N(FPE_FLTDIV), N(FPE_FLTINV)),
	[SIGTRAP]	= CHOICE(N(TRAP_BRKPT), N(TRAP_TRACE), N(SI_KERNEL)),
	[SIGBUS]	= CHOICE(N(BUS_ADRALN), N(BUS_ADRERR), N(BUS_MCEERR_AR), N(SI_KERNEL)),
	[SIGSEGV]	= CHOICE(N(SEGV_MAPERR), N(SEGV_ACCERR), N(SEGV_PKUERR), N(SI_KERNEL)),
	[SIGSYS]	= CHOICE({ "SYS_SECCOMP", 1 }, { "SYS_USER_DISPATCH", 2 }),
};

/* The enums that are wanted from BTF, each by its first name. */
static struct set enums[NR_ENUMS];
static const char *const first_names[NR_ENUMS] = {
	[ENUM_ROUTING]	= "RTM_BASE",
	[ENUM_NFTABLES]	= "NFT_MSG_NEWTABLE",
	[ENUM_IO_URING]	= "IORING_OP_NOP",
	[ENUM_BPF]	= "BPF_MAP_CREATE",
	[ENUM_FSCONFIG]	= "FSCONFIG_SET_FLAG",
};

/* Nothing in the kernel says which set an argument takes, so this goes by the names of both. */
static const struct {
	const char *calls, *parameters;
	const struct set *set;
} uses[] = {
	{ "@(open|openat|open_by_handle_at)", "flags", &open_flags },
	{ "@(pipe2|dup3)", "flags", &descriptor_flags },
	{ "@(*stat*|*chown*|linkat|execveat|utimensat|fchmodat2)", "flag?(s)", &at_flags },
	{ "unlinkat", "flag", &unlink_flags },
	{ "*access*", "mode", &access_modes },
	{ "*", "prot", &protections },
	{ "mmap", "flags", &map_flags },
	{ "mount", "flags", &mount_flags },
	{ "umount", "flags", &umount_flags },
	{ "@(clone|unshare|setns)", "*flags", &clone_flags },
	{ "wait*", "options", &wait_flags },
	{ "*", "whence", &whences },
	{ "fcntl", "cmd", &file_commands },
	{ "*", "family", &families },
	{ "socket*", "type", &socket_types },
	{ "accept4", "flags", &socket_flags },
	{ "@(send|recv)*", "flags", &message_flags },
	{ "*sockopt", "level", &levels },
	{ "*", "sig", &signals },
	{ "bpf", "cmd", &enums[ENUM_BPF] },
	{ "fsconfig", "cmd", &enums[ENUM_FSCONFIG] },
};

/* Keep the enum @type of @btf, if it is wanted. */
void learn_enum(const struct btf *btf, const struct btf_type *type)
{
	const struct btf_enum *members = btf_enum(type);
	const char *first = btf_vlen(type) ? btf__name_by_offset(btf, members->name_off) : "";
	struct constant *constants;

	for (int which = 0; which < NR_ENUMS; which++) {
		if (enums[which].constants || strcmp(first, first_names[which]))
			continue;

		/* The first routing message has the number of RTM_BASE. */
		constants = must(calloc(btf_vlen(type) + 1, sizeof(*constants)));
		for (int i = 0, skip = which == ENUM_ROUTING; i + skip < (int)btf_vlen(type); i++)
			constants[i] = (struct constant) {
				must(strdup(btf__name_by_offset(btf, members[i + skip].name_off))),
				members[i + skip].val
			};
		enums[which] = (struct set) { ~0ULL, constants };
	}
}

static void print_in_set(FILE *out, const struct set *set, __u64 value)
{
	const char *before = "";
	__u64 left = value;

	for (const struct constant *at = set->constants; at && at->name; at++) {
		bool chosen = set->choice && !(at->value & ~set->choice);

		if (chosen ? *before || (value & set->choice) != at->value :
		    at->value ? (left & at->value) != at->value : !!value)
			continue;

		fprintf(out, "%s%s", before, at->name);
		left &= ~at->value;
		before = "|";
	}

	if (left || !*before)
		fprintf(out, set->choice == ~0ULL ? "%s%llu" : "%s%#llx", before,
			(unsigned long long)left);
}

/* Print the argument @index of a call.  Return: false if it has no names. */
bool print_named(FILE *out, const struct signature *signature, const __u64 *values, int index)
{
	const char *name = signature->parameters[index].name;
	__u64 value = strstr(signature->parameters[index].type, "long") ? values[index] :
									  (__u32)values[index];
	const struct set *set = NULL;

	for (size_t i = 0; !set && i < ARRAY_SIZE(uses); i++)
		if (!fnmatch(uses[i].parameters, name, FNM_EXTMATCH) &&
		    !fnmatch(uses[i].calls, signature->call, FNM_EXTMATCH))
			set = uses[i].set;
	if (index && !strcmp(name, "optname") && (int)values[index - 1] == SOL_SOCKET)
		set = &socket_options;

	/* The kernel drops this old mark, whose bits now have other meanings. */
	if (set == &mount_flags && (value & MS_MGC_MSK) == MS_MGC_VAL) {
		fputs("MS_MGC_VAL|", out);
		value &= ~MS_MGC_MSK;
	}

	if (set)
		print_in_set(out, set, value);
	return set;
}

static const char *name_in(const struct set *set, __u64 value)
{
	for (const struct constant *at = set->constants; at && at->name; at++)
		if (at->value == value)
			return at->name;

	return NULL;
}

/* These give NULL for a number that has no name. */

const char *name_in_enum(enum kernel_enum which, __u32 value)
{
	return name_in(&enums[which], value);
}

const char *name_of_family(__u32 family)
{
	return name_in(&families, family);
}

const char *name_of_code(__u32 signal, __u32 code)
{
	return signal < ARRAY_SIZE(codes) ? name_in(&codes[signal], code) : NULL;
}
