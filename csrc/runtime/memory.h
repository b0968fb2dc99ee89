#pragma once

#include <stddef.h>

/* malloc and calloc, but the memory kept for results is given back before they fail. */
void *fa_allocate(size_t size);
void *fa_allocate_zeros(size_t size);
