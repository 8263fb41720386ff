// Gathers and histograms, whose expression gives an index for each element.

// Counts as no place.
#define NOWHERE ULONG_MAX

// Records one index that is out of range. `fault` starts as three zeros, and gets a flag, the index
// and its place.
INLINE void report(global ulong* fault, ulong index, ulong place) {
    if (place != NOWHERE && atomic_xchg((global uint*)fault, 1) == 0) {
        fault[1] = index;
        fault[2] = place;
    }
}

// Runs `use` for each `index` that is under `limit`, with its `place`, and reports the others. A
// whole round with no fault takes a path that has no branch for each item.
#define EACH_INDEX(limit, use)                                          \
    ulong bad_index = 0, bad_place = NOWHERE;                           \
    EACH_ROUND(base, len, rounds) {                                     \
        const uint length = round_length(len, base);                    \
        T items[ITEMS];                                                 \
        EVALUATE(items, 0, base, length);                               \
        bool is_usual = length == ROUND;                                \
        EACH_ITEM(i, length) is_usual &= items[i] < limit;              \
        if (is_usual) {                                                 \
            EACH_ITEM(i, length) {                                      \
                const ulong index = items[i], place = base + OFFSET(i); \
                use;                                                    \
            }                                                           \
            continue;                                                   \
        }                                                               \
        EACH_ITEM(i, length) {                                          \
            const ulong index = items[i], place = base + OFFSET(i);     \
            if (OFFSET(i) >= length) continue;                          \
            if (index < limit) {                                        \
                use;                                                    \
            } else {                                                    \
                bad_index = index;                                      \
                bad_place = place;                                      \
            }                                                           \
        }                                                               \
    }                                                                   \
    report(fault, bad_index, bad_place);
