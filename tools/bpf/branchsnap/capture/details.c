// SPDX-License-Identifier: GPL-2.0
/*
 * From the details that come before a failure to its facts.
 */
#include <linux/netlink.h>
#include <linux/netfilter/nfnetlink.h>
#include <signal.h>
#include <time.h>

#include "capture/internal.h"

/* A failure may be dropped after its details have come, so only this many can wait. */
#define MAX_WAITING	4096

static struct detail_message *waiting[MAX_WAITING];
static int nr_waiting;

void take_detail(const struct detail_message *message)
{
	size_t size = sizeof(*message) + message->size;

	if (nr_waiting == MAX_WAITING) {
		free(*waiting);
		memmove(waiting, waiting + 1, --nr_waiting * sizeof(*waiting));
	}

	waiting[nr_waiting] = memcpy(must(calloc(1, size + 1)), message, size);
	nr_waiting++;
}

/* Add those of the failure in @page to @details. */
void claim_details(struct details *details, const struct log_page *page)
{
	int kept = 0;

	for (int i = 0; i < nr_waiting; i++) {
		if (waiting[i]->task != page->task)
			waiting[kept++] = waiting[i];
		else if (waiting[i]->time == page->head.time && details->nr < MAX_DETAILS)
			details->all[details->nr++] = waiting[i];
		else
			free(waiting[i]);
	}

	nr_waiting = kept;
}

void free_details(struct details *details)
{
	while (details->nr)
		free(details->all[--details->nr]);
}

const struct detail_message *find_detail(const struct details *details, enum detail kind)
{
	for (int i = 0; i < details->nr; i++)
		if (details->all[i]->detail == kind)
			return details->all[i];

	return NULL;
}

static const char *string_in(const struct detail_message *detail)
{
	return (const char *)(detail + 1);
}

/* @time is by CLOCK_BOOTTIME. */
struct chunk *append_time(struct chunk *chunk, __u64 time)
{
	struct timespec real, boot;

	clock_gettime(CLOCK_REALTIME, &real);
	clock_gettime(CLOCK_BOOTTIME, &boot);
	return append_fact(chunk, FACT_TIME, "%lld", (long long)time + real.tv_nsec - boot.tv_nsec +
			   (real.tv_sec - boot.tv_sec) * 1000000000LL);
}

static struct chunk *append_netlink(struct chunk *chunk, __u32 protocol, __u32 type)
{
	const char *name = NULL;

	if (protocol == NETLINK_ROUTE)
		name = name_in_enum(ENUM_ROUTING, type);
	if (protocol == NETLINK_NETFILTER && NFNL_SUBSYS_ID(type) == NFNL_SUBSYS_NFTABLES)
		name = name_in_enum(ENUM_NFTABLES, NFNL_MSG_TYPE(type));
	if (protocol == NETLINK_NETFILTER && type == NFNL_MSG_BATCH_BEGIN)
		name = "NFNL_MSG_BATCH_BEGIN";

	if (name)
		return append_fact(chunk, FACT_REQUEST, "%s", name);
	if (!type)
		return append_fact(chunk, FACT_REQUEST, "dump");

	return append_fact(chunk, FACT_REQUEST, "message %u of protocol %u", type, protocol);
}

/* @file is the request's, or NULL. */
static struct chunk *append_operation(struct chunk *chunk, __u32 opcode,
				      const struct detail_message *file)
{
	char *text;
	size_t size;
	FILE *out;

	/* The kernel puts a 0 in place of an opcode that it does not know. */
	if (!opcode)
		return chunk;

	if (name_in_enum(ENUM_IO_URING, opcode))
		chunk = append_fact(chunk, FACT_REQUEST, "%s", name_in_enum(ENUM_IO_URING, opcode));
	else
		chunk = append_fact(chunk, FACT_REQUEST, "operation %u", opcode);
	if (!file)
		return chunk;

	out = must(open_memstream(&text, &size));
	print_file(out, file);
	fclose(out);
	chunk = append_fact(chunk, FACT_OBJECT, "file=<%s>", text);
	free(text);
	return chunk;
}

static struct chunk *append_signal(struct chunk *chunk, int signal,
				   const struct detail_message *detail)
{
	const char *code = name_of_code(signal, detail->number);

	if (code)
		chunk = append_fact(chunk, FACT_CODE, "%s", code);
	if (signal == SIGSYS || detail->number == SI_KERNEL)
		return chunk;

	return append_fact(chunk, FACT_ADDRESS, "0x%llx", *(unsigned long long *)(detail + 1));
}

static struct chunk *append_detail(struct chunk *chunk, const struct detail_message *detail,
				   const struct details *details, const struct head *head)
{
	const struct detail_message *read[NR_ARGUMENTS] = {}, *table;

	switch (detail->detail) {
	case DETAIL_CALL:
		for (int i = 0; i < details->nr; i++)
			if (details->all[i]->detail == DETAIL_BYTES ||
			    details->all[i]->detail == DETAIL_FILE)
				read[details->all[i]->number] = details->all[i];
		return append_arguments(chunk, detail, read);
	case DETAIL_WALKED:
		return append_fact(chunk, FACT_WALKED, "%s",
				   detail->number ? "" : string_in(detail));
	case DETAIL_MESSAGE:
		return append_fact(chunk, FACT_MESSAGE, "%s", string_in(detail));
	case DETAIL_PROFILE:
		return append_fact(chunk, FACT_PROFILE, "%s", string_in(detail));
	case DETAIL_CHAIN:
		table = find_detail(details, DETAIL_TABLE);
		return !table ? chunk :
		       append_fact(chunk, FACT_CHAIN, "%s %s", string_in(table), string_in(detail));
	case DETAIL_NETLINK:
		return append_netlink(chunk, detail->number >> 16, detail->number & 0xffff);
	case DETAIL_OPERATION:
		return append_operation(chunk, detail->number, find_detail(details, DETAIL_FILE));
	case DETAIL_SIGNAL:
		return append_signal(chunk, -head->result, detail);
	default:
		return chunk;
	}
}

/* Append the facts to the @chunk of the failure that has this @head. */
struct chunk *append_facts(struct chunk *chunk, const struct details *details,
			   const struct head *head)
{
	size_t before = chunk->size;

	chunk = append_time(chunk, head->time);
	for (int i = 0; i < details->nr; i++)
		chunk = append_detail(chunk, details->all[i], details, head);

	((struct failure_chunk *)chunk->data)->facts_size = chunk->size - before;
	return chunk;
}

/* Queue the user stack among @details, if there is one, with the code of the process @pid. */
void queue_user_stack(const struct details *details, pid_t pid)
{
	const struct detail_message *detail = find_detail(details, DETAIL_USER_STACK);
	const struct user_stack *raw = detail ? (const void *)(detail + 1) : NULL;
	struct stack_chunk stack = {};
	struct mapping *mappings;
	struct chunk *chunk;

	if (!detail || !queue_has_room(CHUNK_FAILURE, sizeof(*raw)))
		return;

	read_sideband();
	take_user_registers(&stack, raw->words);
	stack.nr_mappings = list_mappings(pid, &mappings);
	chunk = append(new_chunk(CHUNK_STACK, 0), &stack, sizeof(stack));
	chunk = append(chunk, mappings, stack.nr_mappings * sizeof(*mappings));
	queue_chunk(append(chunk, raw->bytes, detail->number));
	free(mappings);
}
