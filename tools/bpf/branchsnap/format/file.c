// SPDX-License-Identifier: GPL-2.0
/*
 * Writing chunks to a file, and reading them back.  Each head has a checksum of its own,
 * so that a damaged size cannot pass for a file that was cut short.
 */
#include <byteswap.h>
#include <string.h>
#include <zlib.h>

#include "format/format.h"

static __u32 crc_of(const void *bytes, size_t size)
{
	return crc32(0, bytes, size);
}

bool write_file_head(FILE *file)
{
	struct file_head head = { .version = CAPTURE_VERSION };

	memcpy(head.magic, CAPTURE_MAGIC, sizeof(head.magic));
	head.crc = crc_of(&head, offsetof(struct file_head, crc));
	return fwrite(&head, sizeof(head), 1, file);
}

bool write_chunk(FILE *file, const struct chunk *chunk)
{
	struct chunk_head head = { chunk->type, chunk->size, crc_of(chunk->data, chunk->size), 0 };

	head.crc = crc_of(&head, offsetof(struct chunk_head, crc));
	return fwrite(&head, sizeof(head), 1, file) &&
	       fwrite(chunk->data, 1, chunk->size, file) == chunk->size;
}

static enum read_status read_bytes(FILE *file, void *bytes, size_t size)
{
	if (fread(bytes, 1, size, file) == size)
		return READ_OK;

	return ferror(file) ? READ_FAILED : READ_CUT;
}

enum read_status read_file_head(FILE *file)
{
	struct file_head head = {};
	enum read_status status = read_bytes(file, &head, sizeof(head));
	__u32 crc = crc_of(&head, offsetof(struct file_head, crc));

	if (status != READ_FAILED && memcmp(head.magic, CAPTURE_MAGIC, sizeof(head.magic)))
		return READ_FOREIGN;
	if (status)
		return status;
	if (head.crc != crc && head.crc == bswap_32(crc))
		return READ_BYTE_ORDER;
	/* A later version need not keep the checksum. */
	if (head.version > CAPTURE_VERSION)
		return READ_LATER;

	return head.crc == crc && head.version ? READ_OK : READ_DAMAGED;
}

/* On success, @chunk is well formed, and the caller frees it. */
enum read_status read_chunk(FILE *file, struct chunk **chunk)
{
	struct chunk_head head;
	enum read_status status = read_bytes(file, &head, sizeof(head));

	if (status)
		return status;
	if (head.crc != crc_of(&head, offsetof(struct chunk_head, crc)))
		return READ_DAMAGED;
	if (head.size > MAX_CHUNK)
		return READ_OVERSIZED;

	*chunk = new_chunk(head.type, head.size);
	status = read_bytes(file, (*chunk)->data, head.size);
	if (!status && (head.data_crc != crc_of((*chunk)->data, head.size) ||
			!is_well_formed(*chunk)))
		status = READ_DAMAGED;
	if (status)
		free(*chunk);

	return status;
}
