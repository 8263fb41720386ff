// `reduce` makes a total for each tile, and `merge` combines totals, both in a fixed order.

// What a kernel writes. Only a launch of one group gives a result.
#define TOTALS 0
#define RESULT 1
// The mean: of a sum in place of it, and of moments ahead of the variance.
#define WITH_MEAN 2

INLINE void put(global ulong* to, Total total, ulong len, ulong ending) {
    if (get_local_id(0) != 0) return;
    if (ending == TOTALS) {
        ((global Total*)to)[get_group_id(0)] = total;
        return;
    }
#if defined(IS_ARGMIN) || defined(IS_ARGMAX)
    *to = total.index;
#elif defined(IS_MOMENTS)
    global T* results = (global T*)to;
    if (ending == WITH_MEAN) *results++ = total.value;
    *results = total.squares / (T)len;
#else
#ifdef IS_FLOAT
    if (ending == WITH_MEAN) total.value /= (T)len;
#endif
    *(global OUT*)to = BITS_OF(total.value);
#endif
}

// Returns the total of this work-item's items, and spoils them.
INLINE Total total_of_items(T* items, ulong base, uint length) {
    Total total = neutral();
#if defined(IS_ARGMIN) || defined(IS_ARGMAX)
    if (FIRST >= length) return total;
    uint best = FIRST;
    total.value = items[0];
    EACH_ITEM(i, length) {
        if (OFFSET(i) < length && beats(items[i], total.value)) {
            total.value = items[i];
            best = OFFSET(i);
        }
    }
    total.index = base + best;
#elif defined(IS_MOMENTS)
    if (FIRST >= length) return total;
    uint count = 0;
    EACH_ITEM(i, length) count += OFFSET(i) < length;
    // Distances from one of the items are small where the variance is, and often exact.
    const T origin = items[0];
    T terms[ITEMS];
    EACH_ITEM(i, length) terms[i] = items[i] - origin;
    PAD(terms, length, 0)
    FOLD(terms, PLUS)
    const T shift = terms[0] / (T)count;
    EACH_ITEM(i, length) terms[i] = (items[i] - origin - shift) * (items[i] - origin - shift);
    PAD(terms, length, 0)
    FOLD(terms, PLUS)
    total.value = origin + shift;
    total.squares = terms[0];
    total.count = count;
#else
    PAD(items, length, IDENTITY)
    FOLD(items, OPERATION)
    total.value = items[0];
#endif
    return total;
}

SIZED_FOR_TILES
kernel void reduce(global ulong* to, ulong ending, ulong len, ulong rounds PARAMETERS) {
    local Exchange exchange;
    Total total = neutral();
    EACH_ROUND(base, len, rounds) {
        const uint length = round_length(len, base);
        T items[ITEMS];
        EVALUATE(items, 0, base, length);
        total = combine(total, total_of_items(items, base, length));
    }
    put(to, group_total(total, &exchange), len, ending);
}

// Each work-item takes MERGED of the `count` totals. The order is that of `group_total` throughout,
// so the host gets the same bits when it does this step.
SIZED_FOR_TILES
kernel void merge(global ulong* to, ulong ending, ulong len, global const ulong* from, ulong count) {
    local Exchange exchange;
    const ulong first = (ulong)get_global_id(0) * MERGED;
    Total totals[MERGED];
    UNROLL for (uint i = 0; i < MERGED; i++) {
        totals[i] = neutral();
        if (first + i < count) totals[i] = ((global const Total*)from)[first + i];
    }
    UNROLL for (uint step = 1; step < MERGED; step *= 2) {
        UNROLL for (uint i = 0; i < MERGED; i += 2 * step) {
            totals[i] = combine(totals[i], totals[i + step]);
        }
    }
    put(to, group_total(totals[0], &exchange), len, ending);
}
