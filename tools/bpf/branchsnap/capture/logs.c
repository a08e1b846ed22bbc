// SPDX-License-Identifier: GPL-2.0
/*
 * From the pages of a system call's log to the chunk of its failure.
 */

#include "capture/internal.h"
#include "branchsnap.skel.h"

/* The most items that the logs of all calls in progress may have. */
#define MAX_KEPT_ITEMS	(2 * MAX_ITEMS)
#define MAX_DRAFTS	1024

/* The log of one thread's system call, as far as its pages have come. */
struct log {
	__u64 task;
	union item *items;
	__u32 nr;
	bool lost;
};

/* A failure that the program has not been told of yet.  Its @page has no items. */
struct draft {
	struct log log;
	struct details details;
	struct log_page *page;
};

static struct draft drafts[MAX_DRAFTS];
static void *logs;
static size_t kept_items;

static int compare_logs(const void *a, const void *b)
{
	return compare(((const struct log *)a)->task, ((const struct log *)b)->task);
}

static void resize_log(struct log *log, __u32 nr)
{
	log->items = must(reallocarray(log->items, nr + 1, sizeof(union item)));
	kept_items = kept_items - log->nr + nr;
	log->nr = nr;
}

static struct log *add_page(const struct log_page *page)
{
	struct log key = { .task = page->task }, **known = tfind(&key, &logs, compare_logs), *log;

	log = known ? *known : must(calloc(1, sizeof(*log)));
	log->task = page->task;
	must(tsearch(log, &logs, compare_logs));

	/* The end of the task's previous log may have been dropped, so a first page starts anew. */
	log->lost = page->lost || page->first > log->nr ||
		    (page->first && kept_items > MAX_KEPT_ITEMS);
	if (log->lost || page->kind == PAGE_DISCARD) {
		resize_log(log, 0);
	} else {
		resize_log(log, page->first + page->nr);
		memcpy(log->items + page->first, page->items, page->nr * sizeof(union item));
	}

	return log;
}

/* The item of the entry that goes with the return at the end of @log. */
static __u32 start_of_named(const struct log *log)
{
	__u32 *open = must(reallocarray(NULL, log->nr, sizeof(*open))), nr = 0, start = 0;

	for (__u32 i = 0; i < log->nr; i += 1 + log->items[i].hit.nr) {
		const struct raw_hit *hit = &log->items[i].hit;

		if (hit->kind == HIT_ENTRY && functions[hit->function].named)
			open[nr++] = i;
		if ((hit->kind != HIT_RETURN && hit->kind != HIT_UNIMPORTANT_RETURN) ||
		    !functions[hit->function].named)
			continue;

		while (nr && log->items[open[nr - 1]].hit.function != hit->function)
			nr--;
		start = nr ? open[--nr] : 0;
	}

	free(open);
	return start;
}

/* The part of @log that has the failure in @page.  It is empty if a hook's entry is missing. */
static struct excerpt excerpt_of(const struct log *log, const struct log_page *page)
{
	struct excerpt excerpt = { log->items, 0, log->nr, page };
	__u32 last = log->nr;

	if (page->kind == PAGE_FAILED || !log->nr)
		return excerpt;

	if (!skel->rodata->settings.syscalls) {
		excerpt.start = start_of_named(log);
		return excerpt;
	}

	for (__u32 i = 0; i < log->nr; i += 1 + log->items[i].hit.nr)
		if (log->items[i].hit.kind == HIT_ENTRY &&
		    log->items[i].hit.function == page->head.number)
			last = i;

	if (page->end < END_PASSES || last == log->nr)
		excerpt.start = last;
	else
		excerpt.end = last + 1 + log->items[last].hit.nr;
	return excerpt;
}

static void drop_draft(struct draft *draft)
{
	kept_items -= draft->log.nr;
	free(draft->log.items);
	free(draft->page);
	free_details(&draft->details);
	*draft = (struct draft) {};
}

static struct draft *draft_for(__u64 key)
{
	for (int i = 0; key && i < MAX_DRAFTS; i++)
		if (drafts[i].page && drafts[i].page->draft == key)
			return &drafts[i];

	return NULL;
}

static void keep_draft(const struct log_page *page, const struct log *log)
{
	static unsigned int next;
	struct draft *draft = draft_for(page->draft) ?: &drafts[next++ % MAX_DRAFTS];
	struct excerpt excerpt = excerpt_of(log, page);

	drop_draft(draft);
	draft->page = memcpy(must(malloc(offsetof(struct log_page, items))), page,
			     offsetof(struct log_page, items));
	claim_details(&draft->details, page);
	if (kept_items > MAX_KEPT_ITEMS || excerpt.start == excerpt.end)
		return;

	resize_log(&draft->log, excerpt.end - excerpt.start);
	memcpy(draft->log.items, log->items + excerpt.start, draft->log.nr * sizeof(union item));
	for (union item *item = draft->log.items; item < draft->log.items + draft->log.nr;
	     item += 1 + item->hit.nr)
		if (item->hit.kind == HIT_RETURN || item->hit.kind == HIT_UNIMPORTANT_RETURN)
			item->hit.entry -= excerpt.start;
}

/* Return: the chunk of the failure in @page, as far as its log goes. */
static struct chunk *chunk_for(const struct log_page *page, struct excerpt excerpt, bool lost,
			       const struct details *details)
{
	const struct detail_message *callers = find_detail(details, DETAIL_CALLERS);
	const struct detail_message *message = find_detail(details, DETAIL_MESSAGE);

	if (callers)
		return with_callers((const __u64 *)(callers + 1), page->head.result);
	if (excerpt.start < excerpt.end)
		return with_log(&excerpt, page->head.result, message ? (char *)(message + 1) : "");

	return without_log(lost || excerpt.page->kind != PAGE_NO_LOG ? LOG_LOST : LOG_NONE, 0);
}

static enum fate queue_failure(const struct log_page *page, struct excerpt excerpt, bool lost,
			       const struct details *details)
{
	struct failure_chunk *failure;
	char name[sizeof(failure->syscall)] = "";
	struct chunk *chunk;

	if (!name_syscall(page, name, sizeof(name)))
		return NO_RECORD;
	if (!queue_has_room(CHUNK_FAILURE, 0))
		return page->via == VIA_SIGNAL ? NO_RECORD : DROPPED;

	chunk = append_facts(chunk_for(page, excerpt, lost, details), details, &page->head);
	failure = (void *)chunk->data;
	failure->task = task_in(&page->head);
	failure->result = page->head.result;
	failure->via = page->via ?: find_detail(details, DETAIL_CALLERS) ? VIA_SOCKET : VIA_RESULT;
	memcpy(failure->syscall, name, sizeof(name));

	note_failure(failure, page->progress);
	queue_user_stack(details, page->head.pid);
	queue_chunk(chunk);
	return page->via == VIA_SIGNAL ? NO_RECORD : QUEUED;
}

static enum fate take_failure(const struct log_page *page, const struct log *log)
{
	struct draft *draft = page->kind == PAGE_NO_LOG ? draft_for(page->draft) : NULL;
	struct excerpt excerpt = excerpt_of(log, page);
	struct details details = {};
	enum fate fate;

	/* A request may have got another errno since its draft. */
	if (draft && (page->via != VIA_IO_URING || draft->page->head.result == page->head.result)) {
		excerpt = (struct excerpt) { draft->log.items, 0, draft->log.nr, draft->page };
		details = draft->details;
		draft->details.nr = 0;
	}

	claim_details(&details, page);
	fate = queue_failure(page, excerpt, log->lost, &details);
	free_details(&details);
	if (draft)
		drop_draft(draft);
	return fate;
}

enum fate take_page(const struct log_page *page)
{
	enum fate fate = NO_RECORD;
	struct log *log;

	/* This may have come in the middle of a call whose log goes on. */
	if (page->kind == PAGE_NO_LOG)
		return take_failure(page, &(struct log) { .lost = page->lost });

	log = add_page(page);
	if (page->kind == PAGE_DRAFT)
		keep_draft(page, log);
	if (page->kind == PAGE_FAILED || page->kind == PAGE_INNER)
		fate = take_failure(page, log);
	if (page->kind != PAGE_FAILED && page->kind != PAGE_DISCARD)
		return fate;

	tdelete(log, &logs, compare_logs);
	kept_items -= log->nr;
	free(log->items);
	free(log);
	return fate;
}
