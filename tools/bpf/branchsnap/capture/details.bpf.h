/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the BPF programs send the details of a failure.  They read them while the thread is still in
 * the call, as its memory and its descriptors may be gone when the drain gets to it.
 */
#ifndef BRANCHSNAP_DETAILS_BPF_H
#define BRANCHSNAP_DETAILS_BPF_H

#include "capture/threads.bpf.h"

#define NAME_SIZE	256
#define MAX_COMPONENTS	128
#define ADDRESS_SIZE	128
#define STACK_STEP	512
#define SOCKFS_MAGIC	0x534f434b

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	__u32 len;
	const char *name;
};

struct dentry_operations {
	void *d_dname;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	const struct dentry_operations *d_op;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned long i_ino;
	__u32 i_rdev;
	struct super_block *i_sb;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root;
};

struct cred {
	void *security;
};

struct lsm_blob_sizes {
	int lbs_cred;
};

struct aa_label {
	const char *hname;
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct kinds);
} signatures SEC(".maps");

/* The error that was last set on a socket, and who did that. */
struct pending_error {
	__s64 result;
	__u64 callers[MAX_CALLERS];
};

/* By the number of the socket's inode, which is not used again as its address is. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct pending_error);
} pending_errors SEC(".maps");

/* Where a detail is put together.  A file's last name may go beyond MAX_DETAIL. */
struct parcel {
	struct detail_message message;
	__u8 bytes[MAX_DETAIL + NAME_SIZE + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, struct parcel);
} parcels SEC(".maps");

/* The address of apparmor_blob_sizes, if AppArmor is on. */
__u64 apparmor_sizes;

static __always_inline struct parcel *parcel_for(const struct head *head)
{
	struct parcel *parcel;
	int key = 0;

	parcel = bpf_map_lookup_elem(&parcels, &key);
	if (parcel)
		parcel->message = (struct detail_message) {
			.type = MESSAGE_DETAIL, .task = (__u64)bpf_get_current_task_btf(),
			.time = head->time
		};
	return parcel;
}

/* A @size that is an errno sends nothing.  Nor does a task whose parcel another has taken. */
static __always_inline void send_parcel(struct parcel *parcel, enum detail detail, __u32 number,
					__u64 size)
{
	barrier_var(size);
	if (size > sizeof(parcel->bytes) ||
	    parcel->message.task != (__u64)bpf_get_current_task_btf())
		return;

	parcel->message.detail = detail;
	parcel->message.number = number;
	parcel->message.size = size;
	bpf_ringbuf_output(&messages, parcel, sizeof(parcel->message) + size, BPF_RB_NO_WAKEUP);
}

static __always_inline void send_string(struct parcel *parcel, enum detail detail, __u32 number,
					const char *string)
{
	send_parcel(parcel, detail, number,
		    bpf_probe_read_kernel_str(parcel->bytes, MAX_DETAIL, string));
}

static __always_inline void send_callers(struct parcel *parcel, const __u64 *callers)
{
	bpf_probe_read_kernel(parcel->bytes, MAX_CALLERS * sizeof(*callers), callers);
	send_parcel(parcel, DETAIL_CALLERS, 0, MAX_CALLERS * sizeof(*callers));
}

/* The way up from a file to the root.  The size so far is in the parcel's message. */
struct climb {
	struct parcel *parcel;
	struct dentry *dentry, *root;
	struct vfsmount *mnt, *root_mnt;
};

static long climb_up(__u64 index, struct climb *climb)
{
	struct file_name *name = (void *)climb->parcel->bytes;
	struct dentry *dentry = climb->dentry;
	struct vfsmount *mnt = climb->mnt;
	struct mount *mount = (void *)mnt - bpf_core_field_offset(struct mount, mnt), *parent;
	__u64 size = climb->parcel->message.size;
	long length;

	name->whole = dentry == climb->root && mnt == climb->root_mnt;
	barrier_var(size);
	if (name->whole || size >= MAX_DETAIL)
		return 1;

	if (dentry == BPF_CORE_READ(mnt, mnt_root)) {
		parent = BPF_CORE_READ(mount, mnt_parent);
		climb->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		climb->mnt = (void *)parent + bpf_core_field_offset(struct mount, mnt);
		return parent == mount;
	}

	length = bpf_probe_read_kernel_str(climb->parcel->bytes + size, NAME_SIZE,
					   BPF_CORE_READ(dentry, d_name.name));
	climb->parcel->message.size += length > 0 ? length : 0;
	climb->dentry = BPF_CORE_READ(dentry, d_parent);
	return climb->dentry == dentry;
}

/* Return: the number of its inode if the file at @address is a socket, or else 0. */
__noinline __u64 send_file(struct parcel *parcel, __u32 index, __u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct file *file = (void *)address;
	struct climb climb = {
		parcel, BPF_CORE_READ(file, f_path.dentry), BPF_CORE_READ(task, fs, root.dentry),
		BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(task, fs, root.mnt)
	};
	struct dentry *dentry = climb.dentry;
	struct file_name *name;

	if (!parcel || !dentry)
		return 0;

	name = (void *)parcel->bytes;
	name->magic = BPF_CORE_READ(file, f_inode, i_sb, s_magic);
	name->inode = BPF_CORE_READ(file, f_inode, i_ino);
	name->pseudo = BPF_CORE_READ(dentry, d_op, d_dname) &&
		       dentry != BPF_CORE_READ(file, f_path.mnt, mnt_root);
	parcel->message.size = offsetof(struct file_name, names);
	bpf_loop(MAX_COMPONENTS, climb_up, &climb, 0);
	send_parcel(parcel, DETAIL_FILE, index, parcel->message.size);
	return name->magic == SOCKFS_MAGIC ? name->inode : 0;
}

static __always_inline __u64 file_numbered(__u32 fd)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u64 file = 0;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

/* @next is the argument after @value.  Return: as send_file(). */
__noinline __u64 send_argument(struct parcel *parcel, __u32 index, __u32 kind, __u64 value,
			       __u64 next)
{
	__u64 header[2] = {}, size;

	if (!parcel)
		return 0;
	if (kind == ARG_FD)
		return send_file(parcel, index, file_numbered(value));
	if (kind == ARG_STRING)
		send_parcel(parcel, DETAIL_BYTES, index,
			    bpf_probe_read_user_str(parcel->bytes, MAX_DETAIL, (void *)value));

	if (kind == ARG_MESSAGE) {
		bpf_probe_read_user(header, sizeof(header), (void *)value);
		value = header[0];
		next = *(__u32 *)&header[1];
	}

	size = (__u32)next;
	barrier_var(size);
	if (kind >= ARG_ADDRESS && size <= ADDRESS_SIZE &&
	    !bpf_probe_read_user(parcel->bytes, size, (void *)value))
		send_parcel(parcel, DETAIL_BYTES, index, size);
	return 0;
}

/* If the call has taken @result off its @socket, send who has put it there. */
static __always_inline void send_pending(struct parcel *parcel, __u64 socket, __s64 result)
{
	struct pending_error *error = socket ? bpf_map_lookup_elem(&pending_errors, &socket) : NULL;

	if (error && error->result == result) {
		send_callers(parcel, error->callers);
		bpf_map_delete_elem(&pending_errors, &socket);
	}
}

/* Send the arguments of the present system call, which has this @key. */
__noinline int send_arguments(const struct head *head, __u32 key)
{
	struct kinds *kinds = bpf_map_lookup_elem(&signatures, &key);
	struct parcel *parcel = head ? parcel_for(head) : NULL;
	struct arguments arguments;
	__u64 *values = arguments.values, socket = 0;

	if (!kinds || !parcel || in_compat_call(bpf_get_current_task_btf()))
		return 0;

	read_saved_arguments(&arguments);
	*(struct arguments *)parcel->bytes = arguments;
	send_parcel(parcel, DETAIL_CALL, key, sizeof(arguments));

	for (int i = NR_ARGUMENTS; i--;)
		socket = send_argument(parcel, i, kinds->kinds[i], values[i],
				       values[(i + 1) % NR_ARGUMENTS]);

	send_pending(parcel, socket, head->result);
	return 0;
}

static __always_inline void send_profile(struct parcel *parcel)
{
	struct lsm_blob_sizes *sizes = (void *)apparmor_sizes;
	struct task_struct *task = bpf_get_current_task_btf();
	struct aa_label *label = NULL;

	if (!bpf_core_field_exists(label->hname) || !sizes)
		return;

	bpf_probe_read_kernel(&label, sizeof(label),
			      BPF_CORE_READ(task, cred, security) + BPF_CORE_READ(sizes, lbs_cred));
	send_string(parcel, DETAIL_PROFILE, 0, BPF_CORE_READ(label, hname));
}

static __always_inline void send_user_stack(const struct parcel *parcel)
{
	const char *top = (void *)stack_in(user_registers());
	struct detail_message *message;
	struct user_stack *stack;

	message = sixteenths_in_use() >= 8 ? NULL :
		  bpf_ringbuf_reserve(&messages, sizeof(*message) + sizeof(struct user_stack), 0);
	if (!message)
		return;

	*message = parcel->message;
	message->detail = DETAIL_USER_STACK;
	message->number = 0;
	message->size = sizeof(struct user_stack);
	stack = (void *)(message + 1);
	bpf_probe_read_kernel(stack->words, NR_WORDS * sizeof(__u64), user_registers());
	for (int at = 0; at < MAX_USER_STACK &&
	     !bpf_probe_read_user(stack->bytes + at, STACK_STEP, top + at); at += STACK_STEP)
		message->number = at + STACK_STEP;
	bpf_ringbuf_submit(message, BPF_RB_NO_WAKEUP);
}

/* Send the details that any failure can have.  @noted is as in a thread. */
__noinline int send_notes(const struct head *head, __u32 noted)
{
	struct notes *notes = noted ? storage_in(&thread_notes, false) : NULL;
	struct parcel *parcel = head ? parcel_for(head) : NULL;

	if (!parcel)
		return 0;

	if (settings.user_stacks)
		send_user_stack(parcel);
	if (head->result == -EACCES || head->result == -EPERM)
		send_profile(parcel);
	if (!notes)
		return 0;

	if (noted & NOTED_WALK)
		send_string(parcel, DETAIL_WALKED, notes->in_link, notes->walked);
	if (noted & NOTED_MESSAGE)
		send_string(parcel, DETAIL_MESSAGE, 0, notes->message);
	if (noted & NOTED_CHAIN) {
		send_string(parcel, DETAIL_TABLE, 0, notes->table);
		send_string(parcel, DETAIL_CHAIN, 0, notes->chain);
	}

	return 0;
}

#endif /* BRANCHSNAP_DETAILS_BPF_H */
