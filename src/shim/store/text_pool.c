#include "shim/store/text_pool.h"

#define CHUNK_BYTES 252

typedef struct Chunk {
    uint32 next;
    char bytes[CHUNK_BYTES];
} Chunk;

typedef struct Pool {
    uint32 chunk_count;
    uint32 touched; /* the chunks past these have never been used, and take no memory yet */
    uint32 first_free;
    uint32 free_count; /* among the touched ones */
    Chunk chunks[FLEXIBLE_ARRAY_MEMBER];
} Pool;

static Pool *pool;

static uint32 chunks_for(Size bytes) {
    return (bytes + CHUNK_BYTES - 1) / CHUNK_BYTES;
}

void text_pool_create(void *place, Size bytes) {
    pool = place;
    *pool = (Pool){(bytes - sizeof *pool) / sizeof(Chunk)};
}

Size text_pool_capacity(void) {
    return (Size)pool->chunk_count * CHUNK_BYTES;
}

Size text_pool_space_for(Size bytes) {
    return (Size)chunks_for(bytes) * CHUNK_BYTES;
}

static uint32 take_chunk(void) {
    const uint32 chunk = pool->first_free;

    if (pool->free_count == 0)
        return pool->touched++;
    pool->first_free = pool->chunks[chunk].next;
    pool->free_count--;
    return chunk;
}

bool text_pool_take(TextChain *chain, Size bytes) {
    if (chunks_for(bytes) > pool->free_count + pool->chunk_count - pool->touched)
        return false;
    *chain = (TextChain){0, bytes};
    for (uint32 left = chunks_for(bytes); left > 0; left--) {
        const uint32 chunk = take_chunk();

        pool->chunks[chunk].next = chain->first;
        chain->first = chunk;
    }
    return true;
}

void text_pool_give_back(TextChain *chain) {
    for (uint32 left = chunks_for(chain->bytes); left > 0; left--) {
        const uint32 chunk = chain->first;

        chain->first = pool->chunks[chunk].next;
        pool->chunks[chunk] = (Chunk){pool->first_free}; /* with no constants left in it */
        pool->first_free = chunk;
        pool->free_count++;
    }
    *chain = (TextChain){0};
}

void text_pool_write(TextChain chain, const char *bytes) {
    Chunk *chunk = &pool->chunks[chain.first];

    for (Size at = 0; at < chain.bytes; at += CHUNK_BYTES, chunk = &pool->chunks[chunk->next])
        memcpy(chunk->bytes, bytes + at, Min(CHUNK_BYTES, chain.bytes - at));
}

char *text_pool_read(TextChain chain) {
    const Chunk *chunk = &pool->chunks[chain.first];
    char *bytes = palloc(chain.bytes);

    for (Size at = 0; at < chain.bytes; at += CHUNK_BYTES, chunk = &pool->chunks[chunk->next])
        memcpy(bytes + at, chunk->bytes, Min(CHUNK_BYTES, chain.bytes - at));
    return bytes;
}

void text_pool_read_string(TextChain chain, int number, char *out, Size capacity) {
    const Chunk *chunk = &pool->chunks[chain.first];
    const char *const last = out + capacity - 1;

    for (Size at = 0; at < chain.bytes && number >= 0 && out < last; at++) {
        const char byte = chunk->bytes[at % CHUNK_BYTES];

        if (byte == '\0')
            number--;
        else if (number == 0)
            *out++ = byte;
        if ((at + 1) % CHUNK_BYTES == 0)
            chunk = &pool->chunks[chunk->next];
    }
    *out = '\0';
}
