/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOY_ERR_H
#define TOY_ERR_H

#include <linux/compiler.h>

#define EPERM		1
#define ENOENT		2
#define EINTR		4
#define E2BIG		7
#define EBADF		9
#define EAGAIN		11
#define ENOMEM		12
#define EACCES		13
#define EFAULT		14
#define EBUSY		16
#define EEXIST		17
#define ENODEV		19
#define EINVAL		22
#define EOPNOTSUPP	95
#define EADDRINUSE	98
#define ESTALE		116
#define ERESTARTSYS	512

static inline void *ERR_PTR(long number)
{
	return (void *)number;
}

static inline long PTR_ERR(const void *pointer)
{
	return (long)pointer;
}

static inline bool IS_ERR(const void *pointer)
{
	return unlikely((unsigned long)pointer >= -4095UL);
}

#endif /* TOY_ERR_H */
