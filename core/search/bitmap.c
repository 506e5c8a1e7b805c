#include "core/search/bitmap.h"

#include "core/base/common.h"

#include <stdlib.h>
#include <string.h>

bool faced_bitmap_reserve(FacedBitmap *bitmap, size_t more, size_t end, FacedError *error) {
    const size_t needed = FACED_MIN(bitmap->count + more, faced_divide_up(end, FACED_WORD_BITS));
    if (needed <= bitmap->capacity)
        return true;
    const size_t capacity = needed + needed / 2;
    FacedWord *words = realloc(bitmap->words, capacity * sizeof *words);
    if (!words)
        return faced_out_of_memory(error);
    bitmap->words = words;
    bitmap->capacity = capacity;
    return true;
}

size_t faced_bitmap_seek(const FacedBitmap *bitmap, size_t position) {
    const size_t first = position - position % FACED_WORD_BITS;
    size_t low = 0, high = bitmap->word_count;
    // Faces arrive at the end.
    if (high && bitmap->words[high - 1].first <= first)
        low = high - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (bitmap->words[middle].first < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void faced_bitmap_flip(FacedBitmap *bitmap, size_t position) {
    const size_t at = faced_bitmap_seek(bitmap, position);
    const uint32_t offset = position % FACED_WORD_BITS, first = (uint32_t)position - offset;
    FacedWord *word = bitmap->words + at;
    if (at == bitmap->word_count || word->first != first) {
        memmove(word + 1, word, (bitmap->word_count++ - at) * sizeof *word);
        *word = (FacedWord){first, 0};
    }
    word->bits ^= 1U << offset;
    bitmap->count = word->bits >> offset & 1 ? bitmap->count + 1 : bitmap->count - 1;
    if (!word->bits)
        memmove(word, word + 1, (--bitmap->word_count - at) * sizeof *word);
}
