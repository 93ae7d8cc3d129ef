/* Memory for texts, in chains of equal chunks. Any that are free serve any text, so room for one
 * never takes more victims than its length. Chains come and go under the exclusive table lock. */
#pragma once

#include "shim/base/compat.h"

typedef struct TextChain {
    uint32 first;
    uint32 bytes;
} TextChain;

void text_pool_create(void *place, Size bytes);
Size text_pool_capacity(void);
/* What a text of this length takes of that. */
Size text_pool_space_for(Size bytes);
/* False if there is no room. */
bool text_pool_take(TextChain *chain, Size bytes);
/* Leaves it empty. */
void text_pool_give_back(TextChain *chain);

void text_pool_write(TextChain chain, const char *bytes);
/* A copy, in the current memory context. */
char *text_pool_read(TextChain chain);
/* The start of one of its strings, which are numbered from 0. This allocates nothing. */
void text_pool_read_string(TextChain chain, int number, char *out, Size capacity);
