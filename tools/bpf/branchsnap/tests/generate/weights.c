// SPDX-License-Identifier: GPL-2.0
/*
 * How often each shape is written.  The weights are an estimate of ordinary kernel code, and
 * not a count of it.
 */
#include "generate.h"

/* Past either of these, only shapes that have no others inside them are written. */
#define MAX_DEPTH	2
#define MANY_CASES	10

static const struct shape {
	int weight;
	bool nests;
	void (*put)(struct function *f);
} shapes[] = {
	{ 240, false, plain_check },
	{  70, false, adjacent_checks },
	{  80, false, any_of },
	{  60, false, all_of },
	{  25, false, range_check },
	{  50, true,  nested_checks },
	{  15, false, twin_checks },
	{  40, true,  switch_check },
	{  15, false, check_in_loop },
	{   8, false, commands },
	{  20, false, capability },
	{  20, false, last_chance },
	{  20, false, static_key },
	{   4, false, opaque_errno },
	{ 110, true,  plain_call },
	{  40, true,  err_ptr_call },
	{  50, false, null_lookup },
	{  45, false, bool_helper },
	{  12, false, last_chance_callee },
	{  10, true,  errno_in_pointer },
	{   8, true,  errno_in_structure },
	{  12, true,  retry },
	{  12, true,  fallback },
	{  10, false, ignored_failure },
	{  10, true,  later_guard },
	{  14, true,  renaming },
};

static const int percentages[] = {
	[WORK_BETWEEN]		= 45,	/* of checks */
	[HINTED]		= 15,	/* of conditions are in unlikely() */
	[ON_SEVERAL_LINES]	= 55,	/* of those with several terms */
	[FROM_ARGUMENT]		= 60,	/* of operands, while an argument is free */
	[CLEANS_UP]		= 35,	/* of functions */
	[PRESETS_ERR]		= 50,	/* of their checks set "err" before the test */
	[KEEPS_STATE]		= 8,	/* of them keep the errno in a local structure */
	[GUARDS_RESULT]		= 8,	/* of them end in "return done ?: err" */
	[ENDS_IN_CALL]		= 20,	/* of functions */
	[ALWAYS_FAILS]		= 6,	/* of the system calls that have no clean-up */
	[INLINED]		= 45,	/* of callees may be inlined */
	[UNPROBED]		= 12,	/* of the others */
};

bool choose(enum choice choice)
{
	return chance(percentages[choice]);
}

void put_shape(struct function *f)
{
	const struct shape *shape;
	int total = 0, left;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		total += shapes[i].weight;

	do {
		left = roll(total);
		for (shape = shapes; left >= shape->weight; shape++)
			left -= shape->weight;
	} while (shape->nests && (f->depth >= MAX_DEPTH || nr_cases >= MANY_CASES));

	f->preset = 0;
	shape->put(f);
}
