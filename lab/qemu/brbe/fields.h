/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of BRBE's registers, from chapter D19 of the Arm architecture's manual. */
#ifndef LAB_BRBE_FIELDS_H
#define LAB_BRBE_FIELDS_H

#define CR_LEVEL_0		BIT_ULL(0)
#define CR_OWN_LEVEL		BIT_ULL(1)
#define CR_CYCLES		BIT_ULL(3)
#define CR_FREEZE		BIT_ULL(8)
#define CR_ERET			BIT_ULL(22)
#define CR_EXCEPTION		BIT_ULL(23)
#define CR_WRITABLE		0xc0017bULL

#define FCR_PAUSED		BIT_ULL(7)
#define FCR_INVERT		BIT_ULL(16)
#define FCR_DIRECT		BIT_ULL(17)
#define FCR_INDIRECT		BIT_ULL(18)
#define FCR_RETURN		BIT_ULL(19)
#define FCR_INDIRECT_CALL	BIT_ULL(20)
#define FCR_DIRECT_CALL		BIT_ULL(21)
#define FCR_CONDITIONAL		BIT_ULL(22)
#define FCR_BANK_SHIFT		28
#define FCR_WRITABLE		0x307f0080ULL

#define INF_TARGET_VALID	BIT_ULL(0)
#define INF_SOURCE_VALID	BIT_ULL(1)
#define INF_LEVEL_SHIFT		6
#define INF_TYPE_SHIFT		8
#define INF_CYCLES_SHIFT	32
#define INF_CYCLES_UNKNOWN	BIT_ULL(46)

#define IDR_FORMAT		0x5000	/* format 0, with a 20-bit cycle counter */
#define BANK_SIZE		32

enum { INF, SRC, TGT };

#endif
