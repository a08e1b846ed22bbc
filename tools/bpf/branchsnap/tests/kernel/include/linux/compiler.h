/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOY_COMPILER_H
#define TOY_COMPILER_H

#define NULL		((void *)0)
#define bool		_Bool
#define false		0
#define true		1

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)

#define noinline	__attribute((__noinline__))
#define __always_inline	__attribute((__always_inline__))
#define __cold		__attribute((__cold__))

#endif /* TOY_COMPILER_H */
